"""`load_priority` in `vendors/config.ini`: as GE reads it, and as its author meant it."""

import os
import re
import warnings
from typing import NamedTuple

from aicpu_engine.arguments import conformed
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath, read_bytes
from aicpu_engine.text import decode_text, printable, quoted

_KEY = "load_priority"
_BLANKS_AND_QUOTES = re.compile("^[\\s\"'\u2018\u2019\u201c\u201d]+|[\\s\"'\u2018\u2019\u201c\u201d]+$")
_SETTING = re.compile(rf"[\"']?{_KEY}[\"']?(?:\s*[=:\uff1d\uff1a](.*)|\s.*|)", re.IGNORECASE | re.DOTALL)

_WIDE_SEPARATORS = {"\uff0c": "full-width comma", "\u3001": "ideographic comma", "\uff1b": "full-width semicolon"}
UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


class Reading(NamedTuple):
    """The vendors found, and on which line. `vendors` is None if that line has no `=`."""

    line: int | None
    vendors: list[str] | None


def read_load_priority(path: FilePath, *, verbatim: bool = False) -> list[str]:
    """Return the vendors that a `config.ini` lists, highest priority first.

    By default this is what the author meant, with a UserWarning wherever GE would read something
    else. With `verbatim` it is what GE's ReadConfigFile returns, stray blanks included.
    Raises AicpuError if the file is missing or unreadable, or the setting has no `=`.
    """
    data = read_bytes(conformed(path, FilePath | bytes, "path"))
    verbatim = conformed(verbatim, bool, "verbatim")
    reading = as_ge_reads(data) if verbatim else as_meant(data)
    if reading.vendors is None:
        reason = f'no "=" on the line; write {_KEY}=vendor_a,vendor_b'
        raise AicpuError(ErrorCode.INVALID_CONFIG, reason, source=f"{os.fspath(path)}: line {reading.line}")
    if not verbatim and (difference := misreading(data)):
        warnings.warn(printable(f"{os.fspath(path)}: {difference}"), UserWarning, stacklevel=2)
    return reading.vendors


def as_ge_reads(data: bytes) -> Reading:
    """ReadConfigFile: the first line that contains the key anywhere, split at commas and never trimmed."""
    for number, raw in enumerate(data.decode(errors="surrogateescape").split("\n"), 1):
        line = raw.strip("\r")
        if _KEY in line and not line.startswith("#"):
            _, equals, value = line.partition("=")
            return Reading(number, [item for item in value.split(",") if item] if equals else None)
    return Reading(None, [])


def as_meant(data: bytes) -> Reading:
    """Read the file as an ordinary INI file, in any encoding and letter case."""
    lines = re.split(r"\r*\n|\r", _readable(data))
    for number, line in enumerate(lines, 1):
        if setting := _SETTING.fullmatch(_uncommented(line)):
            value = setting[1]
            if value is None:
                continue
            for following in lines[number:]:  # after a comma, an indented line goes on with the list
                if not value.endswith(",") or not following[:1].isspace() or re.search(r"[=\[]", following):
                    break
                value += _uncommented(following)
            items = (_BLANKS_AND_QUOTES.sub("", item) for item in re.split(f"[,{''.join(_WIDE_SEPARATORS)}]", value))
            return Reading(number, [item for item in items if item])
    bare = (number for number, line in enumerate(lines, 1) if _SETTING.fullmatch(_uncommented(line)))
    return next((Reading(number, None) for number in bare), Reading(None, []))


def _readable(data: bytes) -> str:
    """Chinese Windows saves a file as GBK, so a full-width mark may come in that encoding."""
    text = decode_text(data, errors="replace")
    if UNDECODABLE not in text:
        return text
    for mark in (*_WIDE_SEPARATORS, "\uff1d", "\uff1a"):
        data = data.replace(mark.encode("gbk"), mark.encode())
    return decode_text(data, errors="replace")


def _uncommented(line: str) -> str:
    return re.split("[#;]", line, maxsplit=1)[0].strip()


def misreading(data: bytes) -> str | None:
    """Say how GE's reading differs from what was meant, and how to mend the file."""
    ge, meant = as_ge_reads(data), as_meant(data)
    if ge.vendors == meant.vendors or meant.vendors is None:
        return None
    if ge.vendors is None:
        effect = f'GE takes this line for {_KEY}, finds no "=" in it and so loads no vendor'
    elif ge.line is None:
        effect = f"GE finds no {_KEY} here (it needs lower case, UTF-8 and LF line ends) and so loads no vendor"
    else:
        wrong = [_readable(name.encode(errors="surrogateescape")) for name in ge.vendors if name not in meant.vendors]
        effect = f"GE looks for {', '.join(map(quoted, wrong))}" if wrong else f"GE reads {quoted(ge.vendors)}"
        if marks := [f"{name} (U+{ord(mark):X})" for mark, name in _WIDE_SEPARATORS.items() if mark in "".join(wrong)]:
            effect += f", as it does not split the list at the {' or the '.join(marks)}"
        if meant.line is not None and ge.line != meant.line:
            effect += f", taking this line in place of line {meant.line}"
        if lost := [name for name in meant.vendors if name not in ge.vendors and UNDECODABLE not in name]:
            effect += f", and so does not load {', '.join(map(quoted, lost))}"
    fix = f"Write {_KEY}={','.join(meant.vendors)} as the first line" if meant.line else "Remove the line"
    if UNDECODABLE in fix:
        fix = f"The line is not UTF-8; type it again with plain commas, as in {_KEY}=vendor_a,vendor_b"
    return f"line {ge.line or meant.line}: {effect}. {fix}."
