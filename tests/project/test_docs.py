"""The examples in the README and docs/ print what they show."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aicpu_engine.errors import ErrorCode
from tests.support import ROOT, needs_program

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = [
    pytest.param(command, output, id=command, marks=[needs_program("curl")] if "curl" in command else [])
    for text in PAGES.values()
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL)
    for command, _, output in (step.partition("\n") for step in re.split(r"(?m)^\$ ", block)[1:])
]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in ("examples", "config"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize(("command", "output"), COMMANDS)
def test_command(command, output, service, clone):
    command = command.replace("http://127.0.0.1:8000", service.url)
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.stdout.rstrip() == output.rstrip()


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if ">>> " in text])
def test_python(name, clone):
    examples = doctest.DocTestParser().get_doctest(PAGES[name].replace("```", ""), {}, name, name, 0)
    assert examples.examples
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_every_error_and_warning_code_is_documented():
    source = "".join(p.read_text("utf-8") for folder in ("aicpu_engine", "api") for p in (ROOT / folder).rglob("*.py"))
    used = set(re.findall(r'(?:Notice|found\.append\()\(\s*"([A-Z_]+)"', source)) | set(ErrorCode.__members__)
    assert len(used) > 15
    assert {code for code in used if f"`{code}`" not in "".join(PAGES.values())} == set()
