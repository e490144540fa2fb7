"""Text in and out: decoding what editors save, and showing values that users supplied."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

# What a Chinese or Japanese input method types for ASCII: the full-width block, and the marks outside it.
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u3001\u3002\u301c\u3010\u3011\u2212", " ,.~[]-"
)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM."""
    return data.decode(json.detect_encoding(data), errors)


def plain_forms(text: str) -> str:
    """Replace each full-width character with its ASCII form. Every character keeps its position."""
    return text.translate(_PLAIN_FORMS)


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot move a cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quoted(value: object) -> str:
    """Show a value in a message: as JSON where it can be, on one line, and cut if long."""
    try:
        text = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        text = f"a value of type {type(value).__name__}"
    return printable(text if len(text) <= 100 else f"{text[:97]}...")


def suggestion(word: object, known: Iterable[str]) -> str:
    """Return '; did you mean "x"?' for the nearest known word, or nothing."""
    return _suggestion(plain_forms(str(word)[:100]).lower(), tuple(known))


@lru_cache(maxsize=64)  # a search takes milliseconds, and a generated batch repeats its mistake in every op
def _suggestion(word: str, known: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word, by_lower, n=1)
    return f"; did you mean {quoted(by_lower[near[0]])}?" if near else ""


def dims_text(dims: Sequence[object]) -> str:
    """Write a shape or a range as JSON does."""
    return "[" + ", ".join(dims_text(d) if isinstance(d, tuple | list) else str(d) for d in dims) + "]"


def binary_size(nbytes: int) -> str:
    """Write a byte count in the largest binary unit that it fills."""
    if nbytes < 1024:
        return f"{nbytes} B"
    units = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
    power = min((nbytes.bit_length() - 1) // 10, len(units))
    return f"{nbytes / 1024**power:.1f} {units[power - 1]}"


def counted(count: int, noun: str) -> str:
    """Write '1 op' or '2 ops'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
