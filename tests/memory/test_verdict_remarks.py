"""What stands beside a verdict: what sharing the buffers saves, and how far the estimate has been checked."""

import pytest

from aicpu_engine import plan_memory
from tests.onnx_models import parse
from tests.support import SAMPLES, needs_samples, run

SOFTMAXES = "g (float16[N,1024] x) => (y) { a = Softmax(x) y = Softmax(a) }"
BLOCK_OF_8_ROWS = 8 * 2048 + 512


def model(text):
    parsed = parse(text)
    del parsed.opset_import[1:]  # ATC takes only one
    return parsed.SerializeToString()


@pytest.mark.parametrize("limits", [{"dim": "N=8"}, {"input_shape": "x:-1,1024", "dynamic_batch_size": "1,8"}])
def test_shared_buffers_leave_the_work_memory(limits):
    twice, once = (plan_memory(model(SOFTMAXES), share_io=share_io, **limits) for share_io in (False, True))
    assert (twice.footprint.work, once.footprint.work) == (3 * BLOCK_OF_8_ROWS, BLOCK_OF_8_ROWS)
    assert twice.footprint.total - once.footprint.total == twice.shareable == 2 * BLOCK_OF_8_ROWS
    assert [(row.name, row.estimated_offset) for row in once.tensors if row.size] == [("a", 0)]
    assert once.made_for.share_io


def test_fit_counts_shared_buffers_once():
    value = plan_memory(model(SOFTMAXES), budget=BLOCK_OF_8_ROWS, fit="N", share_io=True).fit.value
    assert value == 8


@needs_samples
def test_a_compiled_model_saves_its_zero_copy_memory():
    plan = plan_memory(SAMPLES / "pairs/nanotrack_backbone_310B4.om.gz", share_io=True)
    assert plan.footprint.work == 648_192


def test_the_table_names_the_option_only_while_it_would_help():
    ask = ("memory", "-", "--dim", "N=8")
    assert "ACL_MDL_WORKSPACE_MEM_OPTIMIZE (--share-io) would save 33.0 KiB" in run(*ask, stdin=model(SOFTMAXES)).stdout
    assert "--share-io" not in run(*ask, "--share-io", stdin=model(SOFTMAXES)).stdout


@pytest.mark.parametrize(
    ("body", "options", "kinds"),
    [
        ("y = Softmax(x)", {}, ()),
        ("y = Softmax(x)", {"soc_version": "Ascend310"}, ()),
        ("y = Softmax(x)", {"soc_version": "Ascend310P3"}, ("an Ascend310P3",)),
        ("y = Softmax(x)", {"precision_mode": "force_fp32"}, ("force_fp32",)),
        ("y = Softmax(x)", {"dim": "N=1~4"}, ("dynamic shapes",)),
        ("s = MatMul(x, x) p = Softmax(s) d = Identity(p) y = MatMul(d, x)", {}, ("a transformer",)),
        ("y = AscendQuant(x)", {}, ("a quantised model",)),
    ],
)
def test_unchecked_kinds(body, options, kinds):
    assert plan_memory(model(f"g (float[N,4] x) => (y) {{ {body} }}"), **{"dim": "N=4"} | options).unchecked == kinds


def test_the_line_on_trust_follows_the_verdict():
    lines = run(
        "memory", "-", "--dim", "N=1~8", "--device", "Atlas-300I-Pro", stdin=model(SOFTMAXES)
    ).stdout.splitlines()
    assert lines[-2].startswith("Fits Atlas-300I-Pro")
    assert lines[-1] == "No real compile has checked this estimate for dynamic shapes or an Ascend310P3."
