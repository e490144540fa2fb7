"""Checking a caller's arguments against the types that the library declares for them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Integral, Number
from types import NoneType, UnionType
from typing import IO, Any, ForwardRef, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from aicpu_engine.errors import ArgumentTypeError
from aicpu_engine.text import quoted

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _is_switch(value: Any) -> bool:
    is_numpy_bool = getattr(value, "ndim", None) == 0 and getattr(value, "dtype", None) == "bool"
    return value is None or isinstance(value, Integral) or is_numpy_bool


def _has_items(value: Any) -> bool:
    """Text, a dict and a file can be iterated too, but none of them is meant as a list."""
    is_one_thing = isinstance(value, str | bytes | bytearray | memoryview | Mapping) or hasattr(value, "read")
    return isinstance(value, Iterable) and not is_one_thing and getattr(value, "ndim", 1) != 0


def _is_ordered(value: Any) -> bool:
    """A `range` is left out, as it would be taken for a pair of limits."""
    return (
        _has_items(value) and not isinstance(value, range) and (isinstance(value, Sequence) or hasattr(value, "ndim"))
    )


# The types that stand for more than their instances: each one's name in a message, and its test.
_KINDS: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    Any: ("anything", lambda value: True),
    NoneType: ("None", lambda value: value is None),
    bool: ("a bool", _is_switch),
    int: ("an int", lambda value: isinstance(value, Integral) and not isinstance(value, bool)),
    float: ("a float", lambda value: isinstance(value, Number) and not isinstance(value, Integral | complex)),
    bytes: ("bytes", lambda value: isinstance(value, bytes)),
    os.PathLike: ("a path", lambda value: isinstance(value, os.PathLike) and isinstance(value.__fspath__(), str)),
    IO: ("an open file", lambda value: callable(getattr(value, "read", None))),
    Literal: ("a str", lambda value: isinstance(value, str)),
    Iterable: ("a list", _has_items),
    Sequence: ("a list", _is_ordered),
    Mapping: ("a dict", lambda value: isinstance(value, Mapping)),
}


def conformed(value: Any, kind: Any, *path: str | int) -> Any:
    """Return the value with plain lists, dicts, ints and bools in it. Raises ArgumentTypeError, placed at `path`.

    `int` takes numpy's integers too, `Sequence` an array, and `Iterable` also a set or a generator.
    """
    choices = _choices(kind)
    for choice in choices:
        origin, members = get_origin(choice) or choice, get_args(choice)
        if not _is_a(value, origin):
            continue
        if origin is Mapping:
            return {conformed(k, members[0], *path): conformed(v, members[1], *path, k) for k, v in value.items()}
        if origin in (Iterable, Sequence):
            return [conformed(item, members[0], *path, index) for index, item in enumerate(value)]
        return origin(value) if origin in (int, bool) and value is not None else value
    *others, last = dict.fromkeys(_called(get_origin(choice) or choice) for choice in choices)
    expected = f"{', '.join(others)} or {last}" if others else last
    found = f"the class {value.__name__}" if isinstance(value, type) else quoted(value)
    raise ArgumentTypeError(f"expected {expected}, found {found}", path)


def _choices(kind: Any) -> Sequence[Any]:
    """A type that is in quotes, to spare start-up its import, is known by its name."""
    if isinstance(kind, ForwardRef):
        return [NoneType if name == "None" else name for name in kind.__forward_arg__.split(" | ")]
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]


def _is_a(value: Any, kind: Any) -> bool:
    if isinstance(value, type) and kind is not Any:  # it has the methods that its instances are known by
        return False
    if isinstance(kind, str):
        return any(base.__name__ == kind for base in type(value).__mro__)
    return _KINDS[kind][1](value) if kind in _KINDS else isinstance(value, kind)


def _called(kind: Any) -> str:
    if kind in _KINDS:
        return _KINDS[kind][0]
    name: str = kind if isinstance(kind, str) else kind.__name__
    return f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"


def names_wrong_types(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """If the function trips over an argument, say which. A call that works pays for no check."""

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        try:
            return function(*arguments, **keywords)
        except (AttributeError, TypeError, ValueError):
            code, kinds = function.__code__, get_type_hints(function)
            given = dict(zip(code.co_varnames[: code.co_argcount], arguments, strict=False), **keywords)
            for name, value in given.items():
                conformed(value, kinds.get(name, Any), name)
            raise

    return checked
