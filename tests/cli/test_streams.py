"""Output that cannot be written."""

import os
import shlex
import subprocess

import pytest

from aicpu_engine.cli.commands import command
from tests.support import COMMAND, ROOT, encode, op

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
DUMP = "examples/ge_proto_Build.txt"
ARGUMENTS = dict.fromkeys(("check", "size", "memory", "info"), DUMP)
ARGUMENTS |= {"diff": f"{DUMP} {DUMP}", "serve": "--help", "ops": "--help"}
USES = [f"{name} {ARGUMENTS.get(name, '')}" for name in command.commands]


def shell(line, **options):
    return subprocess.run(f"{shlex.join(COMMAND)} {line}", shell=True, cwd=ROOT, stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize("use", [*USES, "--version", f"size {DUMP} --csv", f"memory {DUMP} --html -"])
def test_a_full_disk(use):
    done = shell(f"{use} >/dev/full")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.endswith(b": No space left on device")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("--help >&-", b"aicpu-engine: error: cannot write the output: the stream is closed\n"),
        ("size - <&-", b"aicpu-engine: error: cannot be read: Bad file descriptor\n"),
        ("size absent.json 2>/dev/full", b""),
    ],
)
def test_a_closed_stream(use, message):
    done = shell(use)
    assert (done.returncode, done.stderr) == (2, message)


def test_no_standard_error_is_needed():
    done = shell("size examples/where.json 2>&-", stdout=subprocess.PIPE)
    assert done.returncode == 0
    assert b"131072" in done.stdout


@pytest.mark.parametrize(
    ("use", "unbuffered"), [("size", ""), ("size --json", "1"), ("size --csv", ""), ("memory --html -", "")]
)
def test_a_reader_that_leaves(tmp_path, use, unbuffered):
    (path := tmp_path / "ops.json").write_bytes(encode([op(name=f"{'n' * 200}{index}") for index in range(1000)]))
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *use.split(), path], env=env, cwd=ROOT, **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
