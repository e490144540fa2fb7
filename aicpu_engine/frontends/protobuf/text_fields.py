"""Telling a model in protobuf's text format by the names of its first fields."""

from contextlib import suppress
from itertools import chain

from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.protobuf.text_tokens import CLOSE, OPEN, VALUE, events

_DEEPEST = 4


def field_paths(start: str) -> set[str]:
    """Return the outer fields at the start of a text, up to any fault in it.

    A value is `node.name`. A message is `node{`, and also `node}` once it has closed.
    """
    paths: set[str] = set()
    around: list[str] = []
    with suppress(AicpuError):
        for _, (kind, name, _) in chain.from_iterable(events(iter([start.encode(errors="replace").splitlines()]))):
            if kind == CLOSE and not around:
                break
            last = f"{around.pop()}}}" if kind == CLOSE else f"{name}{{" if kind == OPEN else name
            if kind in (OPEN, CLOSE, VALUE) and len(around) < _DEEPEST:
                paths.add(".".join((*around, last)))
            if kind == OPEN:
                around.append(name)
    return paths


def names_in(paths: set[str], message: str = "") -> set[str]:
    """Return the names of a message's own fields, each with `{` if it is a message. The default is the whole text."""
    prefix = message and f"{message}."
    own = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
    return {name for name in own if "." not in name and not name.endswith("}")}
