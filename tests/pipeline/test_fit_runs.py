"""`--fit` gives the largest value that onnxruntime runs, on one small model for each kind of limit."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

from aicpu_engine import plan_memory
from tests.support import golden

TOP = 300  # past the size up to which a tensor's elements are followed
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 nine = {9}, int64 many = {999},
    int64[1] zeros = {0}, int64[1] ones = {1}, int64[1] back = {-1}, int64[1] forty = {40}, int64[1] far = {9999},
    bool yes = {1}, float half = {0.5}, float[1] odd = {0.7}, int64[3] block = {1, 1, 40}>"""
COUNT = "s = Shape<end=1>(x) k = Squeeze(s) r = Range(zero, k, one)"
X, TABLE = "float[n] x", "float[n] x, float[280] t"
LOOP = "b (int64 i, bool c) => (bool d, float e) { d = Identity(c) j = Add(i, nine) e = Gather(t, j) }"
WHILE = """b (int64 i, bool c, int64 j) => (bool d, int64 m, float e)
    { e = Gather(t, j) m = Add(j, one) d = Less(m, k) }"""
GATES = "float[1,{0},3] w, float[1,{0},4] r"
COLUMN = "u = Unsqueeze(r, ones)"
HEADS = "float[1,2,n,4] q, float[1,2,n,4] k"

KINDS = {
    "offset": (TABLE, f"{COUNT} i = Add(r, nine) y = Gather(t, i)"),
    "stride": (TABLE, f"{COUNT} i = Mul(r, two) y = Gather(t, i)"),
    "halved": ("float[n] x, float[140] t", f"{COUNT} i = Div(r, two) y = Gather(t, i)"),
    "wrapped": (TABLE, f"{COUNT} i = Mod(r, nine) y = Gather(t, i)"),
    "clipped": (TABLE, f"{COUNT} i = Clip(r, zero, nine) y = Gather(t, i)"),
    "from-the-end": (TABLE, f"{COUNT} i = Neg(r) y = Gather(t, i)"),
    "reversed": (TABLE, f"{COUNT} i = Slice(r, back, zeros, zeros, back) y = Gather(t, i)"),
    "last-only": (TABLE, f"{COUNT} y = Gather(t, k)"),
    "cast-and-tiled": (TABLE, f"{COUNT} c = Cast<to=6>(r) i = Tile(c, ones) y = Gather(t, i)"),
    "relative": (TABLE, f"{COUNT} {COLUMN} d = Sub(u, r) i = Add(d, nine) y = Gather(t, i)"),
    "sliced-from-9": (TABLE, f"{COUNT} a = Range(nine, many, one) i = Slice(a, zeros, s) y = Gather(t, i)"),
    "counted-mask": (TABLE, "m = Greater(x, half) c = Cast<to=7>(m) i = CumSum(c, zero) y = Gather(t, i)"),
    "argmax": (TABLE, "i = ArgMax<select_last_index=1>(x) y = Gather(t, i)"),
    "found": (TABLE, "i = NonZero(x) y = Gather(t, i)"),
    "elements": (TABLE, f"{COUNT} y = GatherElements(t, r)"),
    "coordinates": ("float[n] x, float[999,280] t", f"{COUNT} {COLUMN} i = Concat<axis=1>(u, u) y = GatherND(t, i)"),
    "scatter-slices": (TABLE, f"{COUNT} {COLUMN} y = ScatterND(t, u, x)"),
    "scatter-elements": (TABLE, f"{COUNT} y = ScatterElements(t, r, x)"),
    "scatter-off-axis": ("float[32,4] t, int64[n,1] i, float[n,1] u", "y = ScatterElements<axis=1>(t, i, u)"),
    "scatter-updates": ("float[32,4] t, int64[n,1] i, float[20,4] u", "y = ScatterND(t, i, u)"),
    "loop-counter": (TABLE, f"{COUNT} y = Loop<body = {LOOP}>(k, yes)"),
    "while-counter": (TABLE, f'{COUNT} o, y = Loop<body = {WHILE}>("", yes, zero)'),
    "after-squeeze": ("float[n,1] x, float[280] t", f"{COUNT} u = Unsqueeze(r, zeros) i = Squeeze(u) y = Gather(t, i)"),
    "sequence": ("float[n] x, float[30] t", f"{COUNT} q = SplitToSequence(t) y = SequenceAt(q, k)"),
    "sequence-parts": (X, "q = SplitToSequence(x, forty) y = SequenceAt(q, zero)"),
    "negative-dim": (X, f"{COUNT} d = Sub(forty, s) y = ConstantOfShape(d)"),
    "reflection": ("float[n] x, float[30] t", f'{COUNT} p = Concat<axis=0>(zeros, s) y = Pad<mode="reflect">(t, p)'),
    "top-k": (TABLE, f"{COUNT} y, i = TopK(t, s)"),
    "uneven-split": (X, f"{COUNT} p = Slice(x, zeros, forty) y, a, b = Split<num_outputs=3>(p) z = Add(y, b)"),
    "odd-scale": ("float[n] x, float[70] t", 'a = Resize(x, "", odd) y = Add(a, t)'),
    "gru": (f"float[5,n,3] x, {GATES.format(12)}, float[1,7,4] h", 'y = GRU<hidden_size=4>(x, w, r, "", "", h)'),
    "rnn-lengths": (f"float[5,n,3] x, {GATES.format(4)}, int32[6] l", 'y = RNN<hidden_size=4>(x, w, r, "", l)'),
    "rnn-width": (f"float[5,1,n] x, {GATES.format(4)}", "y = RNN<hidden_size=4>(x, w, r)"),
    "reverse": ("float[5,n] x, int64[6] l", "y = ReverseSequence(x, l)"),
    "layer-norm": ("float[2,n] x, float[8] g", "y = LayerNormalization(x, g)"),
    "scale-per-axis": ("int8[2,n] x, float[8] g", "y = DequantizeLinear(x, g)"),
    "determinant": ("float[n,5] x", "y = Det(x)"),
    "grid": ("float[n,1,2,2] x, float[3,2,2,2] g", "y = GridSample(x, g)"),
    "boxes": ("float[1,n,4] b, float[1,1,30] c", "y = NonMaxSuppression(b, c, ones)"),
    "unpool": ("float[1,1,n] x, int64[1,1,n] i", "y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, i, block)"),
    "attention-mask": (f"{HEADS}, float[24,24] m", "y = Attention(q, k, k, m)"),
    "rotary": ("float[1,2,n,4] x, float[50,2] c, int64[1,n] p", "y = RotaryEmbedding(x, c, c, p)"),
    "fused-rotary": ("float[1,2,n,4] x, float[50,2] c", "y = com.microsoft.RotaryEmbedding(x, zeros, c, c)"),
    "fused-embedding": (
        "int32[1,n] i, float[9,4] w, float[64,4] p, float[4] g",
        'y, m = com.microsoft.EmbedLayerNormalization(i, "", w, p, "", g, g)',
    ),
    "fused-mask": (
        "float[1,n,8] q, int32[1,20] m",
        'y = com.microsoft.MultiHeadAttention<num_heads=2>(q, q, q, "", m)',
    ),
    "fused-bias": ("float[2,n] x, float[8] b", "y = com.microsoft.BiasGelu(x, b)"),
}


def model_of(inputs, nodes):
    opset = 23 if " Attention" in nodes or " Rotary" in nodes else 18
    head = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "my": 1]>'
    return onnx.parser.parse_model(f"{head} g ({inputs}) => (y) {CONSTANTS} {{ {nodes} }}")


def runs(model):
    """Return a test of whether the model runs with some dims, on floats and masks of ones and on indices of 0."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def test(**values):
        feed = {}
        for info in model.graph.input:
            kind = info.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
            shape = [values.get(dim.dim_param, dim.dim_value) for dim in kind.shape.dim]
            feed[info.name] = np.full(shape, dtype.kind != "i", dtype)
        try:
            session.run(None, feed)
        except Exception:
            return False
        return True

    return test


def fitted(model, fit="n", **options):
    plan = plan_memory(model.SerializeToString(), fit=fit, **options)
    return plan.fit, [note.code for note in plan.warnings if note.code.startswith("FIT_")]


@pytest.mark.parametrize("case", golden("fit_cases.jsonl"), ids=lambda case: case["id"])
def test_golden_case(case):
    model = onnx.parser.parse_model(case["model"])
    options = {flag[2:]: value for flag, value in zip(case["args"][::2], case["args"][1::2], strict=True)}
    fit, warnings = fitted(model, case["dim"], **options)
    assert runs(model)(**{case["dim"]: fit.value}, **case.get("others", {}))
    assert not warnings
    if case["largest"] is None:
        larger = plan_memory(model.SerializeToString(), dim={case["dim"]: fit.value * 11 // 10}, **options)
        assert (fit.stopped_by, larger.budget.fits) == ("budget", False)
    else:
        assert (fit.value, fit.stopped_by) == (case["largest"], "model")


@pytest.mark.parametrize("kind", KINDS)
def test_the_value_is_the_largest_that_onnxruntime_runs(kind):
    model = model_of(*KINDS[kind])
    test = runs(model)
    largest = next(value for value in range(TOP, 0, -1) if test(n=value))
    fit, warnings = fitted(model, dim=f"n=1~{TOP}", budget="1GiB")
    assert (fit.value, fit.stopped_by, warnings) == (largest, "limit" if largest == TOP else "model", [])


AFTER_PAST = "a = Size(x) b = Size(p) e = Add(a, b)"


@pytest.mark.parametrize(
    "nodes",
    [
        pytest.param(f"{AFTER_PAST} r = Range(b, e, one) y = Gather(t, r)", id="gathered"),
        pytest.param(
            "a = Shape(x) b = Shape(p) e = Add(a, b) s = Slice(t, b, e) y = Concat<axis=0>(s, s) z = Sum(s, x)",
            id="sliced",
        ),
        pytest.param(
            f"{AFTER_PAST} f = Cast<to=1>(e) g = Mul(f, half) i = Cast<to=7>(g) y = Gather(t, i)", id="through-floats"
        ),
    ],
)
def test_the_value_runs_for_every_value_of_the_other_dims(nodes):
    model = model_of("float[n] x, float[past] p, float[448] t", nodes)
    fit, warnings = fitted(model, dim="past=0~16", budget="1MiB")
    test = runs(model)
    outcomes = [all(test(n=value, past=past) for past in range(17)) for value in (fit.value, fit.value + 1)]
    assert (outcomes, warnings) == ([True, False], [])
    assert "past=16" in fit.cause


@pytest.mark.parametrize(
    ("inputs", "nodes", "options", "value", "warning"),
    [
        pytest.param(X, "y = my.Op(x)", {}, TOP, "FIT_UNCHECKED", id="no-rule"),
        pytest.param(TABLE, f"{COUNT} i = Mul(r, r) y = Gather(t, i)", {}, TOP, "FIT_UNCHECKED", id="squares"),
        pytest.param(
            "int64[n] m, float[280] t", "i = CumSum(m, zero) y = Gather(t, i)", {}, TOP, "FIT_UNCHECKED", id="sums"
        ),
        pytest.param(
            f"{TABLE}, int64 o", f"{COUNT} i = Add(r, o) y = Gather(t, i)", {}, TOP, "FIT_UNCHECKED", id="given-offset"
        ),
        pytest.param(
            "float[n,1] x, float[m,1] z", "y = Concat<axis=1>(x, z)", {"m": "1~50"}, 50, "FIT_IN_PART", id="untied"
        ),
        pytest.param(
            f"{TABLE}, float[m] z",
            f"{COUNT} y = Gather(t, r)".replace("(x)", "(z)"),
            {"m": "1~281"},
            TOP,
            "FIT_IN_PART",
            id="another-dim-passes-the-table",
        ),
    ],
)
def test_a_value_that_may_not_run_has_a_warning(inputs, nodes, options, value, warning):
    model = model_of(inputs, nodes)
    if "my." in nodes:
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n"]))
    limits = [f"n=1~{TOP}", *itertools.starmap("{}={}".format, options.items())]
    fit, warnings = fitted(model, dim=limits, budget="1GiB")
    assert (fit.value, warnings) == (value, [warning])


def test_an_op_with_no_rule_that_does_not_see_the_dim_has_no_warning():
    model = model_of(TABLE, "y = my.Op(t) z = Relu(x)")
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [280]))
    assert fitted(model, dim="n=1~9", budget="1MiB")[1] == []
