"""Fitting a table to a terminal."""

import json
import os
import subprocess

import pytest
from rich.cells import cell_len

from aicpu_engine.render.columns import columns
from tests.support import COMMAND, encode, op, run

NAME = "model/encoder/layer_12/attention/self/MatMul_345"
ROWS = [
    ["op", "shape", "output", "bytes"],
    [NAME, "[1, 3, 1024, 1024]", "y", "12345678901234567"],
    ["\u7f16\u7801\u5668" * 12, "[]", f"{NAME}_output_0", "4"],
]


@pytest.mark.parametrize("width", range(57, 170, 7))
def test_names_give_way_and_numbers_do_not(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = list(columns(ROWS, [3]))
    assert max(map(cell_len, lines)) <= width
    assert "  [1, 3, 1024, 1024]  " in lines[1]
    assert lines[1].endswith(" 12345678901234567")
    head, _, tail = lines[1].split()[0].partition("\u2026")
    assert NAME.startswith(head)
    assert NAME.endswith(tail)
    assert not head.endswith("_1")
    assert not tail.startswith(("2/", "45", "5"))


def test_a_last_column_of_remarks_costs_the_names_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert list(columns([[NAME, "a remark " * 20]])) == [f"{NAME}  {'a remark ' * 20}".rstrip()]


def test_a_list_loses_whole_items(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    assert list(columns([["batch, height, width", "4"]], [1])) == ["batch, height,\u2026  4"]


def test_a_pipe_json_and_csv_keep_whole_names():
    data = encode(op(name=NAME * 3))
    assert NAME * 3 in run("size", "-", stdin=data).stdout
    assert NAME * 3 in run("size", "-", "--csv", stdin=data, env={"COLUMNS": "80"}).stdout
    assert (
        json.loads(run("size", "-", "--json", stdin=data, env={"COLUMNS": "80"}).stdout)["results"][0]["name"]
        == NAME * 3
    )


def test_a_terminal_gives_the_width():
    termios = pytest.importorskip("termios")
    import fcntl
    import struct

    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 90, 0, 0))
    env = os.environ | {"NO_COLOR": "1"}
    subprocess.run([*COMMAND, "size", "-"], input=encode(op(name=NAME * 3)), stdout=terminal, env=env, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        lines = shown.read(4096).decode().splitlines()
    assert max(map(len, lines)) == 90
    assert lines[2].split()[0].endswith("/MatMul_345")
