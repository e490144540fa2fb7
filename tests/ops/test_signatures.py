"""An editor or a documentation tool can read the signature and the types of every public name."""

import inspect
from importlib import import_module
from typing import get_type_hints

import pytest


def public_callables(package):
    for name in package.__all__:
        if inspect.isclass(item := getattr(package, name)):
            yield item
            members = (getattr(item, key) for key in vars(item) if not key.startswith("_") or key == "__init__")
            functions = (member.fget if isinstance(member, property) else member for member in members)
            yield from filter(inspect.isfunction, functions)
        elif inspect.isfunction(item):
            yield item


@pytest.mark.parametrize("package", ["aicpu_engine", "aicpu_engine.ops", "aicpu_engine.kernels"])
def test_every_public_name_has_a_signature_and_types(package):
    items = list(public_callables(import_module(package)))
    assert items
    for item in items:
        assert not any(isinstance(hint, str) for hint in get_type_hints(item).values()), item
        if not (inspect.isclass(item) and issubclass(item, Exception)):  # Python gives a plain exception none
            assert isinstance(inspect.signature(item), inspect.Signature)
