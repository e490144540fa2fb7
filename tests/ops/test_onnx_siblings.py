"""Kinds of model whose sizes are easy to get too small, each run in onnxruntime for every value of its dims."""

import itertools

import numpy as np
import onnx
import pytest

from aicpu_engine import plan_memory
from tests.onnx_models import faults, outputs_of, report_of, runner
from tests.support import codes

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 five = {5},
    int64 most = {9223372036854775807}, int64[1] k0 = {0}, int64[1] k1 = {1}, int64[1] k2 = {2}, int64[1] k4 = {4},
    int64[1] k100 = {100}, bool yes = {1}, bool no = {0}>"""


def model_of(inputs, nodes, opset=20):
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {CONSTANTS} {{ {nodes} }}")


def constant(name, dtype, values):
    array = np.array(values)
    shape = f"[{','.join(map(str, array.shape))}]" if array.ndim else ""
    return f"{name} = Constant<value = {dtype}{shape} {{{','.join(map(str, array.ravel()))}}}>()"


def compared(model, spans, **fixed):
    """Check each size and each dim's range against every run. Return the bound on y, and its largest real size."""
    report = report_of(model, dim=spans)
    outputs, execute, sizes = outputs_of(report), runner(model), []
    assert report.summary.refused == 0
    for point in itertools.product(*(range(low, high + 1) for low, high in spans.values())):
        values = dict(zip(spans, point, strict=True))
        feed = {
            info.name: np.ones([values.get(d.dim_param, d.dim_value) for d in info.type.tensor_type.shape.dim], "f")
            for info in model.graph.input
        }
        try:
            real = execute(**feed | {name: np.array(value) for name, value in fixed.items()})
        except Exception:
            continue
        assert faults(outputs, real) == []
        for name, array in real.items():
            if isinstance(array, np.ndarray) and (output := outputs[name]).shape != (-2,):
                ranges = output.shape_range or [(dim, dim) for dim in output.shape]
                for (low, high), dim in zip(ranges, array.shape, strict=True):
                    assert low <= dim <= (dim if high < 0 else high), (name, values)
        sizes.append(real["y"].nbytes)
    return outputs["y"].max_size, max(sizes)


def unsigned(node):
    return f"u = Cast<to=13>(s) c = Cast<to=13>(k1) v = {node} t = Cast<to=7>(v)"


@pytest.mark.parametrize(
    "nodes",
    [
        "t = Mod<fmod=1>(s, k4)",
        "a = Sub(k4, s) b = Mod<fmod=1>(a, k4) t = Add(b, k4)",
        "a = Neg(k4) b = Mod(s, a) t = Neg(b)",
        "a = Cast<to=1>(s) b = Cast<to=1>(k4) c = Mod<fmod=1>(a, b) t = Cast<to=7>(c)",
        unsigned('BitShift<direction="LEFT">(u, c)'),
        unsigned('BitShift<direction="RIGHT">(u, c)'),
        unsigned('BitShift<direction="LEFT">(c, u)'),
        "t = BitwiseAnd(s, five)",
        "a = Neg(k4) t = BitwiseAnd(s, a)",
        "t = BitwiseOr(s, k2)",
        "t = BitwiseXor(s, five)",
        "a = BitwiseNot(s) t = Neg(a)",
        "a = Sub(s, k2) b = Sign(a) t = Add(b, k1)",
        "a = Greater(s, k0) b = Xor(a, no) t = Where(b, s, k100)",
        f"{constant('i', 'int64', [[1]])} t = ScatterND(s, i, k4)",
        f'{constant("i", "int64", [[-1]])} t = ScatterND<reduction="add">(s, i, k4)',
        "t = ScatterElements(s, k0, k2)",
        't = ScatterElements<reduction="mul">(s, k1, k2)',
        f"{constant('i', 'int64', [1, 1, 0])} t = GatherElements(s, i)",
        f"{constant('i', 'int64', [[1], [1]])} t = GatherND(s, i)",
        "t = CumSum(s, zero)",
        "a = CumSum<exclusive=1, reverse=1>(s, zero) t = Add(a, k1)",
        f"{constant('p', 'int64', [1, -1])} t = Pad(s, p, five)",
        "t = ReduceL1(s)",
        "t = ReduceSumSquare(s)",
        "t = ReduceMean(s)",
        "t = ReduceL2(s)",
        "a = Unsqueeze(s, k0) b = Concat<axis=0>(a, a) t = ReduceSum<keepdims=0>(b, k0)",
        f"{constant('w', 'int64', [[1, 0], [2, 1]])} t = MatMul(s, w)",
        't = Einsum<equation="i,i->i">(s, s)',
        "t, i = TopK<largest=0>(s, k1)",
        f"{constant('c', 'bool', [0, 1])} t = Compress(s, c)",
        "a = Unsqueeze(s, k1) b = ReverseSequence(a, k2) t = Gather(b, zero)",
        "a = Unsqueeze(s, k0) b = Concat<axis=0>(a, a) c = Trilu(b) t = ReduceSum<keepdims=0>(c, k0)",
        "a = Unsqueeze(s, k0) b = EyeLike(a) c = Add(a, b) t = Squeeze(c, k0)",
        "a = OneHot(k1, two, s) t = Squeeze(a, k0)",
    ],
)
def test_a_shape_through_an_integer_op(nodes):
    model = model_of("float[n,m] x", f"s = Shape(x) {nodes} y = ConstantOfShape(t)")
    bound, real = compared(model, {"n": (1, 9), "m": (2, 5)})
    assert bound == real


@pytest.mark.parametrize(
    ("shape", "nodes", "opset"),
    [
        ("1,n,1", "s = Size(x) k = Mul(s, two) y = DFT<onesided=1>(x, k)", 17),
        ("1,n,3,2", "s = Size(x) y = DFT<inverse=1>(x, s, one)", 20),
        ("1,n,2", "y = DFT<inverse=1, onesided=1>(x)", 20),
        ("1,n,1", "s = Size(x) k = Add(s, five) y = DFT(x, k)", 20),
        ("n,1,4", "p, i = MaxPool<kernel_shape=[2], strides=[2]>(x) y = MaxUnpool<kernel_shape=[3]>(p, i)", 20),
        ("1,1,n", "p, i = MaxPool<kernel_shape=[1]>(x) s = Shape(x) y = MaxUnpool<kernel_shape=[1]>(p, i, s)", 11),
        ("n,3", "s = Shape(x) t = Add(s, k2) y = CenterCropPad(x, t)", 18),
        ("n,3", "s = Shape<end=1>(x) y = CenterCropPad<axes=[-1]>(x, s)", 18),
        ("1,4,n", "s = Shape<start=2>(x) t = Add(s, k1) y = Col2Im(x, t, k2)", 18),
        ("1,n", 's = Shape(x) f = Cast<to=1>(s) y = Resize(x, "", f)', 18),
    ],
)
def test_a_size_input_that_is_computed(shape, nodes, opset):
    bound, real = compared(model_of(f"float[{shape}] x", nodes, opset), {"n": (2, 8)})
    assert bound == real


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
@pytest.mark.parametrize("sizes", [(15, 15), (7, 13), (29, 3)])
def test_resize_rounds_a_half_either_way(policy, sizes):
    node = f'y = Resize<axes=[0,1], keep_aspect_ratio_policy="{policy}">(x, "", "", s)'
    model = model_of("float[h,w] x", f"{constant('s', 'int64', sizes)} {node}")
    compared(model, {"h": (3, 11), "w": (20, 22)})
    for height, width in ((11, 22), (22, 11), (13, 26), (23, 46), (14, 7), (41, 82), (21, 14), (6, 9)):
        compared(model, {"h": (height, height), "w": (width, width)})


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize("padding", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_the_windows_of_a_pool_are_within_their_range(op, padding, ceil_mode):
    for kernel, stride, dilation in ((3, 1, 2), (2, 3, 3), (4, 2, 1), (3, 2, 2)):
        attrs = f"kernel_shape=[{kernel}], strides=[{stride}], dilations=[{dilation}], ceil_mode={ceil_mode}"
        model = model_of("float[1,1,n] x", f'y = {op}<{attrs}, auto_pad="{padding}">(x)')
        for span in ((1, 9), (4, 4), (9, 9)):
            compared(model, {"n": span})


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Concat<axis=0>(x, w)",
        "y = Concat<axis=1>(w, x, w)",
        "z = NonZero(x) f = Cast<to=1>(z) y = Concat<axis=0>(f, w)",
        "r = Reshape(x, t) y = ReduceSum(r, k0)",
        "r = Reshape<allowzero=1>(x, t) y = ReduceSum(r, k0)",
        "q = Squeeze(x) r = Flatten<axis=0>(q) y = Concat<axis=0>(r, w)",
        "s = Shape<end=1>(x) u = Slice(t, k1, k2) v = Concat<axis=0>(s, u) r = Reshape(x, v) y = ReduceSum(r, k0)",
    ],
)
@pytest.mark.parametrize("least", [0, 1])
def test_an_empty_operand(nodes, least):
    model = model_of("float[a,b] x, float[c,d] w, int64[2] t", nodes)
    spans = {"a": (0, 2), "b": (0, 2), "c": (least, 2), "d": (least, 5)}
    bound, real = compared(model, spans, t=[0, 50])
    assert "Reshape" in nodes if bound is None else bound >= real


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MatMul(r, w)",
        "y = ReduceSum(r, k0)",
        "y = Concat<axis=-1>(r, r)",
        "e = Exp(r) y = Add(e, r)",
        "s = Shape(r) y = ConstantOfShape(s)",
        "y = NonZero(r)",
        "y = Gather(r, k0)",
        "t = Transpose(r) y = Softmax(t)",
        "y, i = TopK(r, k2)",
        "u = Unsqueeze(r, k0) y = Flatten(u)",
        "y = Gemm(r, w)",
    ],
)
def test_what_follows_a_squeeze_with_no_axes(nodes):
    model = model_of("float[n,m,1,4] x, float[4,2] w", f"r = Squeeze(x) {nodes}")
    bound, real = compared(model, {"n": (1, 5), "m": (1, 3)})
    assert bound == real


def loop(condition, trips="most", number="int64 i", dtype="int64", first=0, step=1):
    """A loop with a counter j, whose next value is k, and a value h that grows by two on each trip."""
    start = f"{constant('first', dtype, first)} {constant('step', dtype, step)} s = Size(x)"
    ports = f"({number}, bool c, {dtype} j, int64 e, float[?] h) => (bool d, k, f, g, o)"
    nodes = f"k = Add(j, step) f = Identity(e) g = Concat<axis=0>(h, w) o = Identity(x) {condition}"
    return model_of(
        "float[n] x, float[2] w",
        f"{start} a, b, z, y = Loop<body = b {ports} {{ {nodes} }}>({trips}, yes, first, s, w)",
    )


@pytest.mark.parametrize(
    "model",
    [
        loop("d = Less(i, five)", '""'),
        loop("d = LessOrEqual(i, s)"),
        loop("d = Less(i, five)", "two"),
        loop("d = Less(i, k4)", number="int64[1] i"),
        loop("l = Greater(e, k) d = Cast<to=9>(l)"),
        loop("l = GreaterOrEqual(k, five) d = Not(l)", step=2),
        loop("l = Equal(k, s) d = Not(l)"),
        loop("l = Less(j, five) d = And(c, l)"),
        loop("d = Greater(k, zero)", first=9, step=-2),
        loop("t = Mul(i, two) d = Less(t, s)"),
        loop("t = Cast<to=1>(i) u = Cast<to=1>(s) d = Less(t, u)"),
        loop("t = Cast<to=6>(s) d = Less(k, t)", dtype="int32"),
        loop("t = Cast<to=7>(k) d = Less(t, five)", dtype="int8"),
        loop("t = Size(g) u = Mul(five, two) d = Less(t, u)"),
        loop("d = Identity(no)"),
    ],
)
def test_a_while_loop_that_counts(model):
    bound, real = compared(model, {"n": (1, 5)})
    assert bound == real


@pytest.mark.parametrize(
    "model",
    [
        loop(f"{constant('t', 'int8', 120)} d = Less(j, t)", dtype="int8", step=100),
        loop(f"{constant('t', 'int32', 7 * 2**28)} d = Less(j, t)", dtype="int32", step=2**30 + 2**28),
        loop(f"{constant('t', 'uint8', 5)} d = Greater(k, t)", dtype="uint8", first=9, step=200),
        loop(f"{constant('t', 'int8', 120)} u = Cast<to=3>(k) d = Less(u, t)", step=100),
    ],
)
def test_a_counter_that_wraps_bounds_nothing(model):
    assert compared(model, {"n": (1, 2)})[0] is None


def test_a_counter_has_a_range_in_the_body():
    body = "b (int64 i, bool c, int64 j, float[?] h) => (bool d, k, g)"
    nodes = "k = Add(j, two) d = Less(k, s) u = Unsqueeze(k, k0) g = ConstantOfShape(u)"
    model = model_of("float[n] x", f's = Size(x) a, y = Loop<body = {body} {{ {nodes} }}>("", yes, zero, x)')
    assert compared(model, {"n": (1, 9)}) == (40, 40)


FAILS = "p () => (float[?] u) { t, i = TopK(x, k100) u = Relu(t) }"
RUNS = "q () => (float[?] v) { v = Identity(x) }"
NESTED = f"r () => (float[?] w) {{ w = If<then_branch = {FAILS}, else_branch = {FAILS}>(c) }}"
BODY = "b (int64 j, bool a, float[?] h) => (bool d, float[?] u) { d = Identity(a) u, i = TopK(h, k100) }"


@pytest.mark.parametrize(
    ("nodes", "is_warned"),
    [
        (f"y = If<then_branch = {FAILS}, else_branch = {RUNS}>(c)", True),
        (f"y = If<then_branch = {FAILS}, else_branch = {RUNS}>(no)", False),
        (f"s = Size(x) l = Less(s, k100) y = If<then_branch = {RUNS}, else_branch = {FAILS}>(l)", False),
        (f"y = If<then_branch = {NESTED}, else_branch = {RUNS}>(c)", True),
        (f"y = Loop<body = {BODY}>(two, c, x)", True),
        (f"y = Loop<body = {BODY}>(zero, yes, x)", False),
    ],
)
def test_an_op_that_cannot_run_in_a_part_that_need_not(nodes, is_warned):
    model = model_of("float[n] x, bool c", nodes)
    report = report_of(model, dim="n=1~50")
    assert runner(model)(x=np.ones(50, "f"), c=np.array(False))["y"].nbytes == 200
    assert (report.summary.refused, "RUNS_IN_PART" in codes(report)) == (0, is_warned)
    assert [r.outputs[0].max_size for r in report.results if r.outputs[0].name == "y"] == [200]
    assert plan_memory(model.SerializeToString(), dim="n=1~50", device="1GiB").device.fits


@pytest.mark.parametrize(
    "nodes",
    [
        f"y = If<then_branch = {FAILS}, else_branch = {RUNS}>(yes)",
        f"y = If<then_branch = {FAILS}, else_branch = {FAILS}>(c)",
        f"y = Loop<body = {BODY.replace('(h, k100)', '(x, k100)')}>(two, yes, x)",
        f"y = If<then_branch = p () => (u) {{ u = Unheard(x) }}, else_branch = {RUNS}>(no)",
    ],
)
def test_an_op_that_must_run_or_that_nothing_knows_is_still_refused(nodes):
    assert report_of(model_of("float[n] x, bool c", nodes), dim="n=1~50").summary.refused
