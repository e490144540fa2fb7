"""Models as PyTorch and onnxruntime export them, against the shapes that onnxruntime recorded as it ran them."""

import gzip
import json
from math import prod

import numpy as np
import pytest

from aicpu_engine import size_file
from tests.onnx_models import outputs_of
from tests.support import SAMPLES, needs_samples

EXPORTS = SAMPLES / "exports"
MODELS = [path.name.removesuffix(".truth.json.gz") for path in sorted(EXPORTS.glob("*.truth.json.gz"))]

pytestmark = [needs_samples, pytest.mark.parametrize("name", MODELS or ["absent"])]


def recorded_runs(name):
    return json.loads(gzip.decompress((EXPORTS / f"{name}.truth.json.gz").read_bytes()))["runs"]


def assert_covers(report, run):
    outputs = outputs_of(report)
    real = {name: prod(t["shape"]) * np.dtype(t["dtype"]).itemsize for name, t in run["tensors"].items()}
    assert report.summary.refused == 0
    assert [name for name, output in outputs.items() if output.max_size is None] == []
    assert report.summary.total_max_size is not None
    assert real
    assert [name for name, size in real.items() if outputs[name].max_size < size] == []
    assert [name for name, size in real.items() if outputs[name].bound == "upper" and outputs[name].size < size] == []
    assert [name for name, size in real.items() if outputs[name].bound == "exact" and outputs[name].size != size] == []


def test_ranges_bound_every_tensor_of_every_run(name):
    runs = recorded_runs(name)
    ranges = {dim: (1, max(run["dims"][dim] for run in runs)) for dim in runs[0]["dims"]}
    report = size_file(EXPORTS / f"{name}.onnx.gz", dim=ranges)
    for run in runs:
        assert_covers(report, run)


def test_the_dims_of_a_run_bound_every_tensor_of_it(name):
    for run in recorded_runs(name):
        dims = [f"{dim}={value}" for dim, value in run["dims"].items()]
        assert_covers(size_file(EXPORTS / f"{name}.onnx.gz", dim=dims), run)
