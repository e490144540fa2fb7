"""What the checks of one option find."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from aicpu_engine.chips.families import CHIPS, Chip
from aicpu_engine.chips.target import Target
from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.text import plain_forms, printable

BAD_VALUE = "E10001"


class Faults(NamedTuple):
    findings: list[Finding]
    target: Target
    is_exact: bool  # words are read as ATC reads them, and not in any letter case
    place: str = ""
    code: FindingCode = FindingCode.BAD_IO_OPTION

    def at(self, place: str) -> "Faults":
        return self._replace(place=place)

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def error(self, atc_code: str | None, cause: str, remedy: str) -> None:
        self._add("error", self.code, atc_code, cause, remedy)

    def unsure(self, atc_code: str | None, cause: str, remedy: str) -> None:
        self._add("warning", self.code, atc_code, cause, remedy)

    def ignored(self, cause: str) -> None:
        self._add("note", FindingCode.OPTION_IGNORED, None, cause, None)

    def on_chips(self, refuses: Callable[[Chip], bool], atc_code: str | None, cause: str, remedy: str) -> bool:
        """Return whether it is an error. Where the user names no chip, that takes every chip's refusal."""
        refusals = [refuses(chip) for chip in ([self.target.chip] if self.target.soc_version else CHIPS)]
        if all(refusals):
            self.error(atc_code, cause, remedy)
        elif any(refusals):
            self.unsure(atc_code, f"{cause}, and no chip is named", f"Give --soc_version. {remedy}")
        return all(refusals)

    def word(self, text: str, words: Collection[str]) -> str | None:
        """Return the one of the words that the text is."""
        if self.is_exact:
            return text if text in words else None
        return next((word for word in words if word.lower() == plain_forms(text).strip().lower()), None)

    def _add(self, severity: Severity, code: FindingCode, atc_code: str | None, cause: str, remedy: str | None) -> None:
        message = printable(f"{self.place}: {cause}{'' if cause.endswith('?') else '.'}")
        self.findings.append(Finding(severity, code, atc_code, message, remedy and printable(remedy)))


def items_of(text: str) -> list[str]:
    """Split a list at its semicolons. One may end it."""
    return text.removesuffix(";").split(";")


def switches_of(text: str, faults: Faults) -> list[bool]:
    """Read a list such as `true,false`."""
    words = [faults.word(item.strip(), ("true", "false")) for item in text.split(",")] if text else []
    if None in words:
        faults.error("E10005", "each item must be true or false", "Write it as in true,false.")
        return []
    return [word == "true" for word in words]
