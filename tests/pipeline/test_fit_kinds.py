"""One small model for each kind of fault that `make fuzz` has found. The values are those at which onnxruntime runs."""

import pytest

from aicpu_engine import plan_memory
from tests.onnx_models import outputs_of, parse, report_of
from tests.random_models.checks import Case, check

PRELUDE = """g (float[a,b] x, float[a,b] w) => (y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2},
    int64[1] four = {4}, int64[1] far = {99}, int64[1] back = {-1}, int64[2] front = {0, 1}, int64 i0 = {0},
    int64 i1 = {1}, int64 i2 = {2}, float[1] odd = {2.5}, float[2] pair = {0, 1}, float[1,1,2,1] k = {1, 1},
    bool yes = {1}> { n = Shape<end=1>(x) m = Shape<start=1>(x) left = Sub(four, n)"""
SHRINKS = "l = Max(left, zero)"
IMAGE = f"{SHRINKS} z = Concat<axis=0>(one, one, l, m) e = ConstantOfShape(z)"  # it has 4 - a rows
ROWS = f"{SHRINKS} z = Concat<axis=0>(l, m) e = ConstantOfShape(z)"
FRACTION = "f = Cast<to=1>(n) r = Mod<fmod=1>(f, odd) j = Cast<to=7>(r)"


def loop(body):
    return f"Loop<body = b (int64 i, bool go, float[?,?] v) => (d, u) {{ d = Identity(go) {body} }}>(i2, yes, x)"


def fitted(body, a=(1, 8), b=(2, 3)):
    """Return the value of a and the warnings on it, once the model's runs have borne them out."""
    model = parse(f"{PRELUDE} {body} }}", 19)
    text = f'<ir_version: 9, opset_import: ["": 19]> {PRELUDE} {body} }}'
    found, counts = check(Case(text, ("a", "b"), {"a": a, "b": b}, "a"))
    assert (found, counts["not_loaded"]) == ([], 0)
    plan = plan_memory(model.SerializeToString(), dim={"a": a, "b": b}, fit="a", budget="1GiB")
    return plan.fit.value, [note.code for note in plan.warnings if note.code.startswith("FIT_")]


VALUES = {
    "empty-pool": (f"{IMAGE} y = AveragePool<kernel_shape=[2,1], pads=[1,0,1,0]>(e)", 3),
    "empty-convolution": (f'{IMAGE} y = Conv<auto_pad="SAME_UPPER">(e, k)', 3),
    "empty-transposed-output": (f"{IMAGE} y = ConvTranspose<pads=[1,0,1,0]>(e, k)", 2),
    "empty-edge": (f'{ROWS} p = Concat<axis=0>(one, zero) y = Pad<mode="edge">(e, p, "", zero)', 3),
    "empty-signal": (f"{ROWS} u = Unsqueeze(e, zero) v = Unsqueeze(u, back) y = DFT(v, i2)", 3),
    "empty-sequence": (f"{ROWS} q = SplitToSequence(e) y = ConcatFromSequence<axis=0>(q)", 3),
    "rest-beside-0": (f"{ROWS} q = Concat<axis=0>(zero, back) y = Reshape(e, q)", 3),
    "resized-from-0": (f'{ROWS} y = Resize<axes=[0]>(e, "", "", two)', 3),
    "resized-to-0": (f'{SHRINKS} y = Resize<axes=[0]>(x, "", "", l)', 3),
    "scale-of-0": (f'{SHRINKS} f = Cast<to=1>(l) y = Resize<axes=[0]>(x, "", f)', 3),
    "depth-of-0": (f"{SHRINKS} y = OneHot(front, l, pair)", 3),
    "reshaped-to-0": ("z = Concat<axis=0>(zero, m) y = Reshape<allowzero=1>(x, z)", None),
    "negative-padding": (
        'e = Unsqueeze(x, front) y = MaxPool<kernel_shape=[1,1], strides=[3,1], auto_pad="SAME_UPPER">(e)',
        7,
    ),
    "empty-last-part": ("p = Slice(x, zero, four, zero) y, q, r = Split<num_outputs=3>(p)", 8),
    "no-indices": ("e = Squeeze(n) r = Range(i1, e, i1) f = Add(r, far) y = Gather(x, f)", 1),
    "no-trips": (
        "t = Sub(n, four) e = Neg(t) c = Squeeze(e) y = Loop<body = b (int64 i, bool go, float[?,?] v) => (d, u) "
        "{ d = Identity(go) j = Gather(pair, n) u = Add(v, j) }>(c, yes, x)",
        8,
    ),
    "no-indices-from-floats": (
        "f = Mod(n, two) s = Concat<axis=0>(four, zero, n) j = Gather(s, f) e = Squeeze(n) c = Squeeze(j) "
        "q = Range(e, c, i1) y = Gather(pair, q)",
        8,
    ),
    "cropped-to-nothing": (f'{ROWS} p = Concat<axis=0>(back, zero) y = Pad<mode="reflect">(e, p, "", zero)', 2),
    "dilated-same-pool": (
        f'{IMAGE} y = MaxPool<kernel_shape=[4,1], dilations=[2,1], auto_pad="SAME_UPPER">(e)',
        1,
    ),
    "negative-k": (
        "r = Sub(left, m) c = Cast<to=5>(r) s = Cast<to=7>(c) j = Min(s, one) y, at = TopK<axis=1>(x, s)",
        1,
    ),
    "empty-to-a-negative-size": (
        f'{ROWS} q = Concat<axis=0>(back, one) y = Resize<keep_aspect_ratio_policy="not_smaller">(e, "", "", q)',
        3,
    ),
    "negative-repeats": ("e = Slice(x, zero, zero, zero) r = Concat<axis=0>(left, one) y = Tile(e, r)", 4),
    "negative-size-that-does-not-decide": (
        'z = Concat<axis=0>(one, left) y = Resize<keep_aspect_ratio_policy="not_smaller">(x, "", "", z)',
        8,
    ),
    "backwards-to-the-largest-index": (
        "l = Constant<value_ints=[2147483647]>() e = Slice(x, back, l, zero, back) s = Slice(x, zero, four, zero) "
        "y = Add(e, s)",
        4,
    ),
    "float-remainder": (f"{FRACTION} y = Gather(odd, j)", 8),
}


@pytest.mark.parametrize(("body", "value"), VALUES.values(), ids=VALUES)
def test_the_largest_value_that_runs(body, value):
    found, warnings = fitted(body)
    assert (found, warnings) == (value, []) or (value is None and warnings == ["FIT_IN_PART"])


DOUBTS = {
    "other-dim-alone": ("y, q = Split<axis=1>(x, front)", {"b": (1, 3)}),
    "other-dim-in-floats": (
        "f = Cast<to=1>(m) r = Div(f, odd) j = Cast<to=7>(r) y = Gather(odd, j)",
        {},
    ),
    "two-that-may-be-empty": ("t = Transpose(x) y = Concat<axis=0>(x, t)", {"a": (0, 2), "b": (0, 7)}),
    "carried-dim": (f"c = {loop('u = Concat<axis=1>(v, x)')} y = Add(c, x)", {}),
    "first-trip": (f"j = Mul(n, n) y = {loop('u, at = TopK<axis=0>(v, j)')}", {}),
    "found-among-stored": ("j = ArgMin(front) y = OneHot(front, j, pair)", {}),
    "stored-shape": ("j = ArgMin(front) z = Concat<axis=0>(j, two) y = Reshape<allowzero=1>(pair, z)", {}),
    "other-dim-once-fixed": (
        f"{FRACTION} p = Slice(x, zero, one, zero) t = Transpose(p) s = Slice(t, j, far, zero) q = Shape<end=1>(s) "
        "h = Div(q, two) z = Concat<axis=0>(h, two) y = Reshape<allowzero=1>(s, z)",
        {"a": (2, 9)},
    ),
    "found-among-dims": (
        "s = Concat<axis=0>(two, n) j = ArgMax(s) z = Concat<axis=0>(j, back) f = Add(z, z) y = Expand(x, f)",
        {},
    ),
}


@pytest.mark.parametrize(("body", "spans"), DOUBTS.values(), ids=DOUBTS)
def test_a_value_that_may_not_run_has_a_warning(body, spans):
    value, warnings = fitted(body, **spans)
    assert warnings or value in (None, 1)


def test_a_value_with_no_bound_above_one_that_does_not_run_cuts_the_search_short():
    body = (
        'c = Constant<value_floats=[0.3, 1.3]>() e = Resize(x, "", c) t = ReduceMax(e, one) s = Size(x) '
        "u = Unsqueeze(s, zero) f = Cast<to=1>(u) r = Mod<fmod=1>(f, odd) h = Round(r) j = Cast<to=7>(h) "
        "l = Shape<end=1>(e) z = Concat<axis=0>(j, l) y = Expand(t, z)"
    )
    assert fitted(body, a=(2, 4), b=(3, 3))[1] == ["FIT_CUT_SHORT"]


def test_a_0_that_copies_a_dim_empties_the_rest():
    model = parse(f"{PRELUDE} t = Transpose(x) z = Concat<axis=0>(back, m) y = Reshape(t, z) }}", 19)
    assert outputs_of(report_of(model, dim=["a=3", "b=0~4"]))["y"].shape_range[0] == (0, 3)


def test_an_empty_tensor_takes_any_dims_beside_its_0():
    body = "e = Mul(m, two) z = Concat<axis=0>(zero, e) y = Reshape(x, z)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=0~1", "b=1~4"]))["y"].shape_range[1] == (
        2,
        8,
    )


def test_one_hot_with_a_depth_that_varies_up_to_0():
    body = "r = Range(i0, i2, i1) d = Sub(m, four) y = OneHot(r, d, pair)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=1", "b=1~4"]))["y"].max_size == 0


def test_the_rest_of_an_empty_tensor_takes_its_other_dims():
    body = "e = Mul(n, m) z = Concat<axis=0>(back, e) r = Reshape<allowzero=1>(x, z) y = ReduceSum(r, one)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=6", "b=0~4"]))["y"].max_size >= 6 * 4


def test_known_elements_joined_to_an_empty_tensor_of_other_dims():
    body = "u = Unsqueeze(pair, one) y = Concat<axis=1>(u, x)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=1", "b=0"]))["y"].max_size == 2 * 4


def test_an_edge_cannot_be_padded_once_another_axis_is_cropped_to_nothing():
    body = f"{SHRINKS} z = Concat<axis=0>(m, l) e = ConstantOfShape(z) p = Concat<axis=0>(one, back, zero, zero)"
    assert fitted(f'{body} y = Pad<mode="edge">(e, p)') == (2, [])


def test_a_carried_dim_that_starts_empty_can_grow():
    grows = "e = Unsqueeze(v, front) c = Conv<strides=[3,1], pads=[1,0,1,0]>(e, k) u = Squeeze(c, front)"
    body = f"s = Slice(x, two, n, zero, back) y = {loop(grows).replace('yes, x', 'yes, s')}"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=1~4", "b=3"]))["y"].max_size >= 3 * 4


def test_a_reduction_over_an_unknown_axis_may_leave_an_empty_one():
    body = "j = Mod(m, two) r = ReduceSum<keepdims=0>(x, j) z = Concat<axis=0>(back, one) y = Reshape(r, z)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=0~1", "b=2~3"]))["y"].shape_range[0][0] == 0


def test_a_branch_that_runs_only_on_an_empty_input_counts():
    joins = "t () => (p) { v = Unsqueeze(pair, zero) p = Concat<axis=0>(x, v) }"
    body = (
        f"c = Less(n, one) y = If<then_branch = {joins}, else_branch = e () => (q) {{ q = Slice(x, zero, zero) }}>(c)"
    )
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=0~2", "b=3"]))["y"].max_size >= 2 * 4


def test_the_rest_beside_a_0_is_1_if_every_dim_is_empty():
    body = "z = Concat<axis=0>(back, n) r = Reshape<allowzero=1>(x, z) y = ReduceSum(r, one)"
    assert outputs_of(report_of(parse(f"{PRELUDE} {body} }}", 19), dim=["a=0~4", "b=0"]))["y"].max_size >= 4
