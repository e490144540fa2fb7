"""The words that a shell would hand to ATC."""

import re
import shlex
from collections.abc import Iterator, Sequence

from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.text import quoted

_PLACEHOLDER = r"<[\w.-]+>"
_SUBSTITUTION = r"\$\([^()]*\)|\$\{[^{}]*\}|`[^`]*`"
UNEXPANDED = re.compile(rf"{_SUBSTITUTION}|\$[\w@*({{]\w*|{_PLACEHOLDER}")
# shlex knows quotes and escapes, but not where a command ends.
_PIECE = re.compile(
    rf"""(?P<continuation>\\\n)
    | (?P<quoted>\\.|'[^']*'|"(?:\\.|[^"\\])*")
    | (?P<unexpanded>{_SUBSTITUTION}|{_PLACEHOLDER})
    | (?P<ignored>(?<!\S)\#[^\n]*|(?:(?<!\S)[0-9]|&)?(?:>>?|<)&?[ \t]*[^\s;|&]*|\\\Z)
    | (?P<end>[;\n]|[|&]+)
    | (?P<unclosed>['"])
    | .""",
    re.VERBOSE | re.DOTALL,
)
_PROGRAM = re.compile(r"!?(?:[^=]*/)?atc(?:\.bin)?")


def words_of(line: str | Sequence[str], findings: list[Finding]) -> list[str]:
    """Return the words after `atc`. Of several commands, the first that runs ATC is taken."""
    if not isinstance(line, str):
        words = list(map(str, line))
        return words[_start_of_flags(words) :]
    text = re.sub(r"\r\n?", "\n", line.removeprefix("\ufeff")).lstrip().removeprefix("$ ")
    commands = [command for command in _commands(text, findings) if command[0]] or [([], len(text))]
    words, end = next((command for command in commands if _start_of_flags(command[0])), commands[0])
    findings += _cut_short(text[end : end + 1], text[end + 1 :])
    return words[_start_of_flags(words) :]


def _start_of_flags(words: Sequence[str]) -> int:
    for index, word in enumerate(words):
        if word.startswith("-"):
            break
        if _PROGRAM.fullmatch(word):
            return index + 1
    return 0


def _commands(text: str, findings: list[Finding]) -> Iterator[tuple[list[str], int]]:
    """Yield the words of each command, and where it ends."""
    pieces: list[str] = []
    for piece in _PIECE.finditer(text):
        if piece["end"]:
            yield shlex.split("".join(pieces)), piece.start()
            pieces = []
        elif piece["unclosed"]:
            message = f"The quote at {quoted(text[piece.start() : piece.start() + 40])} is never closed."
            findings.append(Finding("error", FindingCode.SHELL_SYNTAX, None, message, "Close the quote."))
        elif piece["unexpanded"]:
            pieces.append(shlex.quote(piece[0]))
        elif not (piece["continuation"] or piece["ignored"]):
            pieces.append(piece[0].replace("\\\n", "") if piece[0].startswith('"') else piece[0])
    yield shlex.split("".join(pieces)), len(text)


def _cut_short(mark: str, rest: str) -> Iterator[Finding]:
    lost = quoted(rest.strip())
    if mark == ";" and rest.strip():
        is_command = re.match(r"\s+[A-Za-z./][^\s:]*(\s|$)", rest)
        message = f"An unquoted ; cuts the line short, so ATC never sees {lost}."
        remedy = "Put double quotes round a value that holds a semicolon."
        yield Finding("note" if is_command else "warning", FindingCode.SHELL_SYNTAX, None, message, remedy)
    elif mark == "\n" and rest.lstrip().startswith("-"):
        message = f"A line break cuts the line short, so ATC never sees {lost}."
        remedy = "End each line but the last with a backslash, and put nothing after it."
        yield Finding("warning", FindingCode.SHELL_SYNTAX, None, message, remedy)
