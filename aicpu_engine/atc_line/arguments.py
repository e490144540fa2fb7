"""From words to the value of each flag, with the checks that concern one flag alone."""

import os
import re
from collections import deque
from collections.abc import Iterable

from aicpu_engine.atc_line.flags import FLAGS, flags_meant_by
from aicpu_engine.atc_line.shell import UNEXPANDED
from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.text import quoted, suggestion

_QUOTES = "\"'\u201c\u201d\u2018\u2019\uff02\uff07"
_NOT_IN_A_PATH = re.compile(r"[^A-Za-z0-9./_\u4e00-\u9fa5-]")


class Arguments:
    """`given` names every flag that is set, and `values` holds those whose value is known and can be used."""

    def __init__(self, words: Iterable[str], findings: list[Finding]) -> None:
        self.findings = findings
        self.given: set[str] = set()
        self.values: dict[str, str] = {}
        self.may_hide_flags = False  # a variable stands where a flag could
        self._unexpanded: dict[str, None] = {}
        for name, value in self._last_values(deque(words)).items():
            if value != "" or FLAGS[name].choices or not FLAGS[name].takes_value:
                self.given.add(name)
                if value is not None and self._is_usable(name, value):
                    self.values[name] = value
        if self._unexpanded:
            message = f"The line still holds {', '.join(map(quoted, self._unexpanded))}, whose value we cannot know."
            self.report(FindingCode.SHELL_SYNTAX, None, message, "Write the value in its place.", "warning")

    def report(
        self, code: FindingCode, atc_code: str | None, message: str, remedy: str | None, severity: Severity = "error"
    ) -> None:
        self.findings.append(Finding(severity, code, atc_code, message, remedy))

    def check_paths(self, must_exist: Iterable[str]) -> None:
        """Only the files of these flags are looked for. A flag whose file is missing loses its value."""
        for name, path in self.values.items():
            if FLAGS[name].path and (found := _NOT_IN_A_PATH.search(path)):
                message = f"The path {quoted(path)} of --{name} holds {quoted(found[0])}, which ATC does not allow."
                remedy = "Use only letters, digits, Chinese characters and . / _ - in the path."
                self.report(FindingCode.BAD_PATH, "E10001", message, remedy)
        for name in must_exist:
            if name in self.values and not os.path.isfile(self.values[name]):
                message = f"--{name} names {quoted(self.values.pop(name))}, and there is no such file."
                remedy = "Correct the path. A relative one starts at the working directory."
                self.report(FindingCode.BAD_PATH, "E10001", message, remedy)

    def _last_values(self, words: deque[str]) -> dict[str, str | None]:
        values: dict[str, str | None] = {}
        strays = []
        while words:
            word = words.popleft()
            spelling, equals, value = word.partition("=")
            if self._is_unexpanded(spelling):
                self.may_hide_flags = True
            elif not re.match(r"--?[^-]", spelling):
                strays.append(word)
            elif (name := self._name(spelling)) and (equals or not FLAGS[name].takes_value):
                values[name] = value
            elif not equals and words and not re.match(r"--|-\w+=", words[0]):
                value = words.popleft()
                values.update({name: value} if name else {})
            elif name:
                values[name] = None
                self.report(FindingCode.BAD_FLAG_VALUE, None, f"--{name} has no value.", f"Write --{name}=VALUE.")
        if strays:
            message = f"ATC stops at a word that belongs to no flag: {', '.join(map(quoted, strays[:10]))}."
            remedy = "Start each flag with two plain hyphens, put no blank round =, and quote a value with blanks."
            self.report(FindingCode.UNKNOWN_FLAG, None, message, remedy)
        return values

    def _name(self, spelling: str) -> str | None:
        bare = spelling.lstrip("-")
        names = flags_meant_by(bare)
        if len(names) == 1:
            if len(bare) < len(names[0]):
                message = f"{quoted(spelling)} is read as --{names[0]}. Old releases of ATC need the whole name."
                self.report(FindingCode.UNKNOWN_FLAG, None, message, f"Write --{names[0]}.", "note")
            return names[0]
        if names:
            message = f"{quoted(spelling)} could be any of {', '.join(f'--{name}' for name in names)}."
            self.report(FindingCode.UNKNOWN_FLAG, None, message, "Write the flag's whole name.")
        else:
            near = suggestion(f"--{bare}", (f"--{name}" for name in FLAGS))
            message = f"ATC has no flag {quoted(spelling)}{near or '.'}"
            self.report(FindingCode.UNKNOWN_FLAG, None, message, "Correct the flag, or leave it out.")
        return None

    def _is_unexpanded(self, text: str) -> bool:
        found = UNEXPANDED.findall(text)
        self._unexpanded.update(dict.fromkeys(found))
        return bool(found)

    def _is_usable(self, name: str, value: str) -> bool:
        flag = FLAGS[name]
        if flag.is_retired:
            message = f"--{name} is retired: old releases of ATC take it, and current ones refuse it."
            self.report(FindingCode.RETIRED_FLAG, flag.code, message, "Leave it out.", "warning")
        elif self._is_unexpanded(value):
            return False
        elif value.strip(_QUOTES) != value:
            kind = "Quotes" if value.isascii() else "Curly quotes"
            message = f"{kind} reach ATC as part of the value of --{name}, and spoil it: {quoted(value)}."
            remedy = "Use straight quotes in a shell, and none in a list of words."
            is_checked = flag.code or flag.choices or name == "soc_version"
            self.report(FindingCode.SHELL_SYNTAX, flag.code, message, remedy, "error" if is_checked else "warning")
        elif flag.choices and value not in flag.choices:
            message = f"--{name} does not take {quoted(value)}{suggestion(value, flag.choices) or '.'}"
            self.report(FindingCode.BAD_FLAG_VALUE, flag.code, message, f"Give one of {', '.join(flag.choices)}.")
        else:
            return True
        return False
