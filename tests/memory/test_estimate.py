"""The estimate of what ATC produces: against real compiles, and as a whole on graphs worked out by hand."""

import numpy as np
import pytest
from onnx import numpy_helper

from aicpu_engine import AicpuError, plan_memory
from tests.compiled_pairs import PAIRS
from tests.onnx_models import parse
from tests.support import SAMPLES, needs_samples

KEEP = {"precision_mode": "must_keep_origin_dtype"}


def footprint(text, weights=(), **options):
    model = parse(text)
    for name, shape in dict(weights).items():
        values = np.random.default_rng(len(name)).random(shape, dtype=np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return plan_memory(model.SerializeToString(), **options).footprint


@needs_samples
@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_an_estimate_is_close_to_the_real_compile_and_its_margin_covers_it(pair):
    ours = pair.footprint()
    assert ours.work == pytest.approx(pair.memory_size, rel=pair.tolerance, abs=0)
    assert ours.weights == pytest.approx(pair.weight_size, rel=0.02)
    assert 1 <= (ours.work + ours.weights + ours.margin) / (pair.memory_size + pair.weight_size) <= 1.35


@needs_samples
def test_a_ge_graph_from_before_inference_is_close_to_its_last_stage():
    plan = plan_memory(SAMPLES / "graphs/protein_ge_proto_00001_BeforeSummaryHandle.txt.gz", soc_version="Ascend310")
    assert 0.8 <= plan.footprint.work / 55_577_600 <= 1.07  # a 1.x compiler made it, which nests fewer blocks


def test_the_input_is_not_reused():
    found = footprint("g (float[32,32] x) => (y) { a = Softmax(x) b = Softmax(a) y = Softmax(b) }", **KEEP)
    assert found.work == 4 * (4096 + 512)


def test_a_pool_over_one_dim_pads_its_channels():
    found = footprint("g (float16[1,1,1024] x) => (y) { y = MaxPool<kernel_shape=[1]>(x) }")
    assert found.work == 2 * 2560 + 2 * (16 * 1024 * 2 + 512)


def test_a_batch_norm_after_an_activation_keeps_its_weights():
    text = "g (float[1,16,8,8] x) => (y) { a = Conv(x, w) b = Relu(a) y = BatchNormalization(b, s, ss, sss, ssss) }"
    found = footprint(text, {"w": (16, 16, 1, 1)} | {"s" * count: (16,) for count in (1, 2, 3, 4)})
    assert found.weights == 5 * 512 + 1024


def test_a_convolution_pads_its_channels_to_16():
    found = footprint("g (float[1,3,32,32] x) => (y) { y = Conv(x, w) }", {"w": (1, 3, 1, 1)})
    ports, padded = 12_800 + 4608, 16 * 32 * 32 * 2 + 512
    assert found.work == ports + 2 * padded
    assert found.weights == 16 * 16 * 2 + 1024


def test_a_depthwise_filter_takes_eight_times_its_float32_size():
    found = footprint("g (float[1,64,8,8] x) => (y) { y = Conv<group=64>(x, w) }", {"w": (64, 1, 3, 3)})
    assert found.weights == 8 * 64 * 9 * 4 + 1024


def test_what_follows_from_constants_is_one_weight():
    found = footprint("g (float[1,20] x) => (y) { t = Transpose(w) n = Neg(t) y = MatMul(x, n) }", {"w": (40, 20)})
    assert found.weights == 32 * 48 * 2 + 1024


def test_a_range_is_estimated_at_its_largest():
    text = "g (float[N,3,32,32] x) => (y) { y = Conv(x, w) }"
    ranged, fixed = (footprint(text, {"w": (8, 3, 3, 3)}, dim=dim) for dim in ("N=1~4", "N=4"))
    assert ranged == fixed


def test_a_filter_that_is_computed_is_cleared_on_later_chips_only():
    text = """g (float16[1,16,8,8] x, float16[16,1,3,3] w) => (y) {
        a = Conv<group=16>(x, w) b = Resize(a, , scales) y = Softmax(b) }"""
    text = text.replace("a = Conv", "scales = Constant<value=float[4]{1,1,4,4}>() a = Conv")
    old, new = (footprint(text, soc_version=soc).work for soc in ("Ascend310", "Ascend310B4"))
    assert new - old == 9 * 16 * 16 * 2 + 512


@pytest.mark.parametrize(("option", "real"), [("soc_version", "Ascend310B4"), ("precision_mode", "force_fp16")])
def test_an_unknown_name_lists_the_real_ones(option, real):
    with pytest.raises(AicpuError, match=real):
        footprint("g (float[1] x) => (y) { y = Relu(x) }", **{option: "nonsense"})


def test_each_input_takes_its_largest_size_over_the_gears():
    text = "g (float[a,256] x, float[b,256] w) => (y, z) { y = Relu(x) z = Relu(w) }"
    found = footprint(text, input_shape="x:-1,256;w:-1,256", dynamic_dims="1,1024;1024,1", **KEEP)
    assert found.buffers == 4 * 2**20
    assert found.work >= found.buffers


def test_a_last_op_that_reads_only_constants_is_still_an_output():
    graph = """node { name: "c" op: "Const" attr { key: "dtype" value { type: DT_INT32 } } attr { key: "value" value {
        tensor { dtype: DT_INT32 tensor_shape { dim { size: 4096 } } int_val: 1 } } } }
        node { name: "n" op: "Neg" input: "c" attr { key: "T" value { type: DT_INT32 } } }"""
    assert plan_memory(graph.encode()).footprint.work == 4096 * 4 + 512
