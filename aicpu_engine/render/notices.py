"""Warnings for people: one line for each kind, or each in full."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from aicpu_engine.render.columns import Line
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

_DIM_FLAG = re.compile(r"--dim \S.*?=MIN~MAX")
_MOST_FLAGS = 8


def warning_lines(notes: Iterable[Notice], explain: bool) -> Iterator[Line]:
    if explain:
        return (("warning", f"warning: {note.message} [{note.code}]") for note in notes)
    by_code: dict[str, list[str]] = defaultdict(list)
    for note in notes:
        by_code[note.code].append(note.message)
    return (("warning", f"warning: {_summary(code, messages)} [{code}]") for code, messages in by_code.items())


def more_of_this_kind(count: int) -> str:
    return f" ({count:,} more of this kind; --explain lists them.)" if count else ""


def some(names: Sequence[str], most: int, separator: str = ", ") -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _summary(code: str, messages: list[str]) -> str:
    """The dims that want a limit are all named, so that one more run gives the answer."""
    flags = {message: found[0] for message in messages if (found := _DIM_FLAG.search(message))}
    others = [message for message in messages if message not in flags]
    if code != WarningCode.UNBOUNDED or len(messages) == 1 or not flags:
        return messages[0] + more_of_this_kind(len(messages) - 1)
    wanted = list(dict.fromkeys(flags.values()))
    remedy = some(wanted, _MOST_FLAGS, " ")
    if others:
        return f"{others[0]}{more_of_this_kind(len(messages) - 1)} Also add {remedy}."
    subject = f"{len(wanted):,} dims have" if len(wanted) > 1 else "1 dim has"
    return f"{subject} no limit; --explain says where. Add {remedy}."
