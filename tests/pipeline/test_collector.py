"""Pausing the garbage collector leaves it as it was found."""

import gc

import pytest

from aicpu_engine import AicpuError, plan_memory
from aicpu_engine.pipeline.collector import collector_paused


def test_only_the_outermost_pause_restarts_the_collector():
    with collector_paused():
        with collector_paused():
            assert not gc.isenabled()
        assert not gc.isenabled()
    assert gc.isenabled()


def test_the_collector_runs_again_after_a_file_is_refused(tmp_path):
    with pytest.raises(AicpuError):
        plan_memory(tmp_path / "absent.onnx")
    assert gc.isenabled()
