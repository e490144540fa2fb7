import csv
import json
import os
import subprocess
import sys

import pytest

from tests.support import EXAMPLES, encode, op, run


def test_table_has_rows_a_total_and_then_warnings():
    done = run("size", "-", stdin=encode([op(shape=[512, 3], name="a"), op(shape=[4, -1], name="b")]))
    lines = [line.split() for line in done.stdout.splitlines()]
    assert lines[2] == ["a", "T", "0", "DT_FLOAT", "[512,", "3]", "6144", "6.0", "KiB", "exact", "6144"]
    assert lines[4] == ["total", "6160", "6.0", "KiB", "unbounded"]
    assert lines[6][:2] == ["warning:", "b,"]
    assert done.returncode == 0
    assert "\x1b" not in done.stdout


def test_json_is_a_line_a_file_and_a_bad_file_stops_no_other():
    done = run("size", "--json", "examples/where.json", "absent.json", "examples/ops.jsonl")
    assert [json.loads(line)["summary"]["ops"] for line in done.stdout.splitlines()] == [1, 3]
    assert (done.returncode, done.stderr) == (2, "aicpu-engine: error: absent.json: no such file\n")


def test_csv_has_one_header_and_a_row_an_output():
    done = run("size", "--csv", "examples/ops.jsonl", "examples/where.json")
    rows = [(row["size"], row["max_size"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert rows == [("640", "640"), ("1280", "1280"), ("131072", "131072"), ("16", ""), ("131072", "131072")]


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["size", "examples/ops.jsonl", "--strict"], 1),
        (["size", "examples/where.json", "--strict"], 0),
        (["size", "examples/where.json", "--json", "--csv"], 2),
        (["size"], 2),
        (["size", "README.md"], 2),
        ([], 2),
    ],
)
def test_exit_status(args, status):
    assert run(*args).returncode == status


@pytest.mark.parametrize("args", [[], ["size"]])
def test_help_shows_examples(args):
    assert "Examples:\n    aicpu-engine size" in run(*args, "--help").stdout


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["table", "json"])
def test_sizing_a_descriptor_loads_only_what_it_uses(form):
    script = "import atexit, sys, aicpu_engine.cli as c; atexit.register(lambda: print(*sys.modules)); c.main()"
    words = [sys.executable, "-c", script, "size", *form, EXAMPLES / "where.json"]
    loaded = set(subprocess.check_output(words, text=True, env=os.environ | {"COLUMNS": ""}).split())
    assert "aicpu_engine.cli.size" in loaded
    unused = ("memory", "compiler", "ops", "kernels", "symbolic", "ir.model", "frontends.listing", "cli.info")
    assert loaded.isdisjoint(f"aicpu_engine.{name}" for name in unused)
    assert loaded.isdisjoint(("rich", "numpy", "orjson", "google.protobuf", "gzip", "pickle", "shutil"))
