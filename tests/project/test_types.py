"""What a type checker tells a user of the library."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT

PROGRAM = """\
from aicpu_engine import OpResult, Plan, Refusal, Report, plan_memory, size_file
report: Report = size_file("f", input_shape="x:1", max_ops=5)
first: OpResult | Refusal = report.results[0]
plan: Plan = plan_memory("f", budget="1GiB", max_upload="1MiB")
size_file("f", input_shap="x:1")
plan_memory("f", budgett="1GiB")
from pathlib import Path
import onnx
from aicpu_engine import Footprint, devices
footprint: Footprint = plan_memory(onnx.ModelProto(), input_shape={"x": [None, (1, 8), 3]}).footprint
plans: list[Plan] = plan_memory([Path("a"), b"b"], device=devices()[0], dynamic_image_size=[(8, 8), (16, 16)])
"""


def test_a_misspelt_keyword_is_a_type_error(tmp_path):
    pytest.importorskip("mypy")
    program = tmp_path / "user.py"
    program.write_text(PROGRAM, "utf-8")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(program)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r"user\.py:(\d+): error: .*\[([a-z-]+)\]", done.stdout)
    assert set(errors) == {("5", "call-arg"), ("6", "call-overload")}, done.stdout + done.stderr
    assert 'did you mean "budget"' in done.stdout
