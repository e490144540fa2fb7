"""Precision modes, in-place ops and the blocks that are set apart. The figures follow from the rules."""

from collections import Counter

import pytest

from aicpu_engine.compiler import passes
from tests.compiler.test_passes import after, made, merged
from tests.support import SAMPLES, needs_samples

EVERY_PASS = " ".join(step.__name__ for step in passes.PASSES[3:])


def dtypes(compilation):
    return " ".join(f"{t.producer.type}:{t.desc.dtype.name.removeprefix('DT_').lower()}" for t in made(compilation))


@pytest.mark.parametrize(
    ("dtype", "mode", "expected"),
    [
        ("float", "force_fp16", "Cast:float16 MatMul:float16 Relu:float16 Log:float16 Cast:float"),
        ("bfloat16", "force_fp16", "Cast:float16 MatMul:float16 Relu:float16 Log:float16 Cast:bf16"),
        ("float16", "force_fp32", "MatMul:float Relu:float Log:float Cast:float16"),
        ("float16", "cube_fp16in_fp32out", "MatMul:float Relu:float Log:float Cast:float16"),
        ("float", "force_fp32", "Cast:float16 MatMul:float Relu:float Log:float"),
        ("float", "must_keep_origin_dtype", "MatMul:float Relu:float Log:float"),
        ("float", "allow_fp32_to_bf16", "MatMul:float Relu:float Log:float"),
        ("float", "allow_fp32_to_fp16", "Cast:float16 MatMul:float16 Cast:float Relu:float Log:float"),
        ("float", "allow_mix_precision", "Cast:float16 MatMul:float16 Relu:float16 Cast:float Log:float"),
        ("float", "allow_mix_precision_bf16", "Cast:bf16 MatMul:bf16 Relu:bf16 Cast:float Log:float"),
    ],
)
def test_precision_modes(dtype, mode, expected):
    source = f"g ({dtype}[4,4] x) => (y) {{ a = MatMul(x, x) b = Relu(a) y = Log(b) }}"
    assert dtypes(after("apply_precision_mode", source, precision_mode=mode)) == expected


def parts(body, shape="1,16", outputs="y", **options):
    source = f"g (float16[{shape}] x) => ({outputs}) {{ a = Exp(x) b = Abs(x) {body} }}"
    found = after("take_largest_shapes share_views note_views join_in_place", source, **options)
    return {part.name: whole.name for part, whole in found.wholes.items()}


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        pytest.param("y = Concat<axis=1>(a, b)", {}, {"a": "y", "b": "y"}, id="the-dims-before-the-axis-are-1"),
        pytest.param("y = Concat<axis=1>(a, b)", {"shape": "2,16"}, {}, id="one-is-not"),
        pytest.param("y = Concat<axis=1>(a, b)", {"shape": "1,15"}, {}, id="a-part-is-no-multiple-of-32-bytes"),
        pytest.param("y = Concat<axis=0>(a, b)", {"shape": "N,16", "dim": "N=1~2"}, {}, id="a-dim-varies"),
        pytest.param("y = Concat<axis=1>(a, b, x)", {}, {}, id="a-part-is-an-input"),
        pytest.param("y = Concat<axis=1>(a, b)", {"outputs": "y, a"}, {}, id="a-part-is-an-output"),
        pytest.param("y = Concat<axis=1>(a, b, a)", {}, {}, id="a-part-is-given-twice"),
        pytest.param(
            "c = Concat<axis=1>(a, b) d = Neg(x) y = Concat<axis=1>(c, d)", {}, {"a": "c", "b": "c"}, id="nested"
        ),
        pytest.param(
            "c = Flatten<axis=0>(a) d = Flatten<axis=0>(b) y = Concat<axis=1>(c, d)",
            {"shape": "4,4"},
            {"a": "y", "b": "y"},
            id="through-views",
        ),
        pytest.param("c, d = Split<axis=1>(a) y = Add(c, d)", {}, {"c": "a", "d": "a"}, id="a-split"),
        pytest.param("c, d = Split<axis=2>(a) y = Add(c, d)", {"shape": "1,1,16"}, {}, id="on-a-later-axis"),
        pytest.param("c, d = Split<axis=1>(x) y = Add(c, d)", {}, {}, id="of-an-input"),
        pytest.param("c, y = Split<axis=1>(a)", {}, {}, id="to-an-output"),
        pytest.param("c, d = Split<axis=1>(a) y = RandomNormalLike(c)", {}, {}, id="for-aicpu"),
        pytest.param(
            "e = Concat<axis=1>(a, b) c, d = Split<axis=1>(e) y = Add(c, d)",
            {},
            {"c": "e", "d": "e"},
            id="splits-first",
        ),
    ],
)
def test_in_place(body, options, expected):
    assert parts(body, **options) == expected


@needs_samples
def test_in_place_ops_of_yolo():
    found = after(EVERY_PASS, (SAMPLES / "exports/yolov8n.onnx.gz").read_bytes(), soc_version="Ascend310B4")
    ops = {part.producer if part.producer.type == "Split" else whole.producer for part, whole in found.wholes.items()}
    assert Counter(node.type for node in ops) == {"Split": 8, "Concat": 7}
    types = Counter(node.type for node in found.model.nodes())
    assert [types[op_type] for op_type in ("Split", "Concat", "TransData", "Cast")] == [8, 17, 9, 2]


def test_an_aicpu_op_that_reads_nothing_computed_keeps_its_block():
    source = "g (float[4] x) => (y) { r = RandomNormal<shape=[4]>() a = Add(x, r) s = RandomNormalLike(a) y = Neg(s) }"
    found = after("reserve_aicpu_blocks", source)
    assert ([tensor.name for tensor in found.unshared], len(found.tensorflow_kernels)) == (["r"], 2)


@pytest.mark.parametrize(
    ("soc", "copies"), [("Ascend310P3", 2), ("Ascend910B", 2), ("Ascend910B2", 0), ("Ascend910_9391", 0)]
)
def test_some_chips_multiply_plain_matrices(soc, copies):
    found = after("pad_layouts", "g (float16[3,3] x) => (y) { y = MatMul(x, x) }", soc_version=soc)
    assert sum(node.type == "TransData" for node in found.model.nodes()) == copies


def test_a_quantised_convolution_is_one_kernel():
    source = """g (int8[1,32,4,4] x, int8[32,32,1,1] w, uint64[32] scale) => (y) {
        a = Conv(x, w) b = AscendDequant(a, scale) c = Relu(b) y = AscendQuant(c) }"""
    assert merged(after("fuse_ops", source)) == {"a", "b", "c"}


def test_a_float_convolution_does_not_take_in_a_quantiser():
    source = "g (float[1,32,4,4] x, float[32,32,1,1] w) => (y) { a = Conv(x, w) y = AscendQuant(a) }"
    assert merged(after("fuse_ops", source)) == set()


def test_a_cast_between_two_convolutions_stays_padded():
    source = "g (float16[1,16,4,4] x, float16[16,16,1,1] w) => (y) { a = Conv(x, w) y = Conv(a, w) }"
    found = after("apply_precision_mode pad_layouts", source, precision_mode="force_fp32")
    steps = [node.type for node in found.model.nodes() if any(node.inputs)]
    assert steps[steps.index("Conv") :] == ["Conv", "Cast", "Conv", "TransData", "Cast"]
