"""Typed access to a message that was parsed with no schema. A field may hold a value or a list of them.

These run for every field of a dump, so the busiest do not call each other.
"""

from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted

Fields = dict[str, Any]


def damaged(reason: str, *path: str | int) -> AicpuError:
    return AicpuError(ErrorCode.DAMAGED_FILE, reason, path)


def _unexpected(what: str, value: object, key: str) -> AicpuError:
    found = "a message" if isinstance(value, dict) else quoted(as_text(value) if type(value) is bytes else value)
    return damaged(f"expected {what}, found {found}", key)


def values(tree: Fields, key: str) -> list[Any]:
    value = tree.get(key)
    return value if type(value) is list else [] if value is None else [value]


def last(tree: Fields, key: str) -> Any:
    value = tree.get(key)
    return value if type(value) is not list else value[-1] if value else None


def messages(tree: Fields, key: str) -> list[Fields]:
    """ATC's JSON writes an empty message as null."""
    found = values(tree, key)
    for item in found:
        if type(item) is not dict:
            return [message({key: [item]}, key) for item in found]
    return found


def message(tree: Fields, key: str) -> Fields:
    value = tree.get(key)
    if type(value) is list:
        value = value[-1] if value else None
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise _unexpected("a message", value, key)
    return value


def integers(tree: Fields, key: str) -> list[int]:
    found: list[int] | None = tree.get(key)
    if type(found) is not list:
        found = values(tree, key)
    for item in found:
        if type(item) is not int or not -(2**63) <= item < 2**63:
            return [_whole(item, key) for item in found]
    return found


def _whole(value: Any, key: str) -> int:
    """Some JSON tools write 2 as 2.0."""
    if (type(value) is int and -(2**63) <= value < 2**63) or (
        type(value) is float and value.is_integer() and abs(value) <= 2**53
    ):
        return int(value)
    raise _unexpected("an int64", value, key)


def integer(tree: Fields, key: str) -> int:
    return (integers(tree, key) or [0])[-1]


def floats(tree: Fields, key: str) -> list[float]:
    try:
        return [float(item) for item in values(tree, key)]
    except (TypeError, ValueError, OverflowError):
        raise _unexpected("a number", last(tree, key), key) from None


def bools(tree: Fields, key: str) -> list[bool]:
    found = values(tree, key)
    for item in found:
        if item not in (True, False):
            raise _unexpected("true or false", item, key)
    return list(map(bool, found))


def as_text(value: bytes | str) -> str:
    """Return valid Unicode, with anything else spelt out."""
    data = value if isinstance(value, bytes) else value.encode(errors="backslashreplace")
    return data.decode(errors="backslashreplace")


def texts(tree: Fields, key: str) -> list[str]:
    found = []
    for item in values(tree, key):
        if type(item) is bytes:
            found.append(item.decode("utf-8", "backslashreplace"))
        elif type(item) is str:
            found.append(as_text(item))
        else:
            raise _unexpected("a string", item, key)
    return found


def text(tree: Fields, key: str) -> str:
    value = tree.get(key)
    if type(value) is list and value:
        value = value[-1]
    return value.decode("utf-8", "backslashreplace") if type(value) is bytes else (texts(tree, key) or [""])[-1]
