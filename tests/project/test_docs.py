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
from aicpu_engine.warning_codes import WarningCode
from tests.support import ROOT, needs_program

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SESSIONS = {
    name: [step.partition("\n")[::2] for block in blocks for step in re.split(r"(?m)^\$ ", block)[1:]]
    for name, text in PAGES.items()
    if (blocks := re.findall(r"```console\n(.*?)```", text, re.DOTALL))
}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in ("examples", "config"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@needs_program("curl")
@pytest.mark.parametrize("name", SESSIONS)
def test_commands(name, service, clone):
    for command, output in SESSIONS[name]:
        local = command.replace("http://127.0.0.1:8000", service.url)
        done = subprocess.run(local, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.stdout.rstrip() == output.rstrip(), command


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = folder / (path or name)
            assert target.exists(), (name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (name, anchor)


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if ">>> " in text])
def test_python(name, clone):
    examples = doctest.DocTestParser().get_doctest(PAGES[name].replace("```", ""), {}, name, name, 0)
    assert examples.examples
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_every_error_and_warning_code_is_documented():
    used = {*WarningCode.__members__, *ErrorCode.__members__}
    assert {code for code in used if f"`{code}`" not in "".join(PAGES.values())} == set()


def test_the_index_lists_every_page():
    assert {name for name in PAGES if f"({name})" not in PAGES["index.md"]} == {"README.md", "index.md"}


def test_no_command_of_ours_stands_where_it_is_not_run():
    unrun = (block for text in PAGES.values() for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    assert [line for block in unrun for line in block.splitlines() if line.startswith("aicpu-engine")] == []
