"""What a model only claims, in a declared shape or a dim's name, and what a counter or an empty tensor hides."""

import pytest

from aicpu_engine import size_file
from tests.onnx_models import outputs_of, parse, report_of
from tests.support import GOLDEN, codes
from tests.tensorflow_graphs import const, function, node, placeholder, refusals, sized, tensors


@pytest.mark.parametrize(
    ("name", "options", "tensor", "real"),
    [
        ("empty_reshape.pbtxt", {}, "y:0", 16384),
        ("int8_counter.pbtxt", {}, "y:0", 240),
        ("int8_counter.pbtxt", {"dim": "loop.trips=0~14"}, "y:0", 240),
        ("stale_shape.onnx", {"dim": "batch=8"}, "t", 512),
        ("stale_shape.onnx", {"dim": "batch=1~8"}, "y", 512),
        ("stale_shape.onnx", {"input_shape": "x:8,4,4"}, "y", 512),
    ],
)
def test_a_misread(name, options, tensor, real):
    size = outputs_of(size_file(GOLDEN / "misreads" / name, **options))[tensor].max_size
    assert size is None or size >= real


@pytest.mark.parametrize(
    ("declared", "last", "batch", "size"),
    [
        pytest.param("1,4,4", "?,4,4", 8, None, id="a-number-where-the-batch-is"),
        pytest.param("1,16", "?,?", 8, None, id="a-leading-1"),
        pytest.param("2,16", "batch,16", 8, None, id="a-later-shape-contradicts-it"),
        pytest.param("1,4,4", "batch,4,4", 1, 64, id="the-batch-that-it-was-declared-for"),
        pytest.param("batch,2,4", "batch,2,4", 8, 256, id="it-names-the-batch"),
        pytest.param("batch,4,4", "1,4,4", 8, 512, id="only-the-later-shape-is-stale"),
        pytest.param("10", "10", 8, 40, id="nothing-speaks-against-it"),
    ],
)
def test_a_declared_shape_of_an_unknown_op(declared, last, batch, size):
    nodes = "a = Relu(x) t = my.domain.Odd(a) y = Relu(t)"
    model = parse(f"g (float[batch,4,4] x) => (float[{last}] y) <float[{declared}] t> {{ {nodes} }}")
    assert outputs_of(report_of(model, dim={"batch": batch}))["y"].max_size == size


@pytest.mark.parametrize(("source", "size"), [("p", None), ("x", 96)])
def test_a_declared_shape_does_not_hold_for_a_value_that_grows(source, size):
    ports = "(int64 i, bool c, float[?] p) => (bool d, float[?] r) <float[6] q>"
    body = f"b {ports} {{ d = Identity(c) q = my.domain.Odd({source}) r = Concat<axis=0>(q, p) }}"
    model = parse(f'g (float[6] x) => (y) <int64 m = {{3}}> {{ y = Loop<body = {body}>(m, "", x) }}')
    assert outputs_of(report_of(model))["y"].max_size == size


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ("float[n] x, float[n] w", {"input_shape": "x:1~8;w:1~8"}),
        ("float[n] x, float[n] w", {"input_shape": "w:1~8", "dim": "x.0=1~8"}),
        ("float[n] x, float[n,n] w", {"dim": "x.0=1~8;w.0=2;w.1=1~8"}),
    ],
)
def test_dims_of_one_name_with_limits_of_their_own_can_differ(inputs, options):
    model = parse(f"g ({inputs}) => (y) {{ a = Shape(x) b = Shape<start=-1>(w) d = Sub(a, b) y = ConstantOfShape(d) }}")
    assert outputs_of(report_of(model, **options))["y"].max_size == 7 * 4


def test_dims_of_one_name_are_one_dim_in_inputs_that_meet():
    model = parse("g (float[n] x, float[n] w) => (y) { y = Add(x, w) }")
    assert codes(report_of(model, input_shape="x:1~8;w:1~8")) == ["DIMS_SHARED"]


@pytest.mark.parametrize(
    ("ids", "mask", "options", "elements"),
    [
        ("batch,seq", "batch,1,seq", {"dim": "seq=1~6"}, None),
        ("batch,seq", "batch,1,seq", {"dim": "seq=1"}, 2 * 5),
        ("seq", "seq", {"dim": "seq=1~6"}, None),
        ("batch,?", "batch", {"dim": "ids.1=1~6"}, None),
        ("batch,1", "batch", {"input_shape": "ids:2,6"}, None),
        ("batch,1", "batch", {}, 2 * 5),
    ],
)
def test_the_1_in_a_masks_last_dim_may_stand_for_the_tokens(ids, mask, options, elements):
    model = parse(f'g (float[batch,past] k, float[{ids}] ids, float[{mask},"1 + past"] m) => (y) {{ y = Relu(m) }}')
    report = report_of(model, **options | {"dim": ["batch=2", "past=1~4", *filter(None, [options.get("dim")])]})
    assert outputs_of(report)["y"].max_size == (elements and elements * 4)


def test_a_tensorflow_branch_that_cannot_run():
    report = sized(
        placeholder("x", 6),
        placeholder("c", dtype="BOOL"),
        node("y", "If", "c", "x", then_branch='func { name: "fails" }', else_branch='func { name: "runs" }'),
        function("fails", "a", "r:output:0", const("s", "int_val: 7", 1), node("r", "Reshape", "a", "s:output:0")),
        function("runs", "a", "n:y:0", node("n", "Neg", "a")),
    )
    assert (refusals(report), tensors(report)["y:0"].max_size, codes(report)) == ({}, 24, ["RUNS_IN_PART"])


@pytest.mark.parametrize(("source", "refused"), [("switch:1", []), ("x", ["r"])])
def test_a_branch_of_a_switch_that_cannot_run(source, refused):
    report = sized(
        placeholder("x", 6),
        placeholder("c", dtype="BOOL"),
        const("s", "int_val: 7", 1),
        node("switch", "Switch", "x", "c"),
        node("r", "Reshape", source, "s"),
        node("y", "Merge", "switch", "r"),
    )
    assert (list(refusals(report)), tensors(report)["y:0"].max_size) == (refused, None if refused else 24)


def test_what_follows_a_tensorflow_squeeze_with_no_axes():
    parts = placeholder("x", -1, 1, 4), placeholder("w", 4, 2), node("r", "Squeeze", "x"), node("y", "MatMul", "r", "w")
    assert tensors(sized(*parts, dim="x.0=1~8"))["y:0"].max_size == 8 * 2 * 4
