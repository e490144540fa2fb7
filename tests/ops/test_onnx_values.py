"""Shapes that a model computes from its dims, or from data that has limits."""

import itertools

import numpy as np
import onnx
import pytest

from aicpu_engine import size_file
from tests.onnx_models import faults, outputs_of, parse, report_of, runner
from tests.support import SAMPLES, needs_samples

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 seven = {7}, int64 cap = {300}, int32 big = {1048576},
    float low = {0}, float half = {0.5}, float top = {4}>"""
MASK = "m = Greater(x, low) c = Cast<to=7>(m)"


def counting_to(nodes, **options):
    """Return the most elements of a Range up to the `t` that the nodes make of x [n] and its size s."""
    graph = f"g (float[n] x) => (int64[?] y) {CONSTANTS} {{ s = Size(x) {nodes} y = Range(zero, t, one) }}"
    size = outputs_of(report_of(parse(graph), **options))["y"].max_size
    return size and size // 8


@pytest.mark.parametrize(
    ("nodes", "most"),
    [
        (f"{MASK} t = ReduceSum<keepdims=0>(c)", 50),
        (f"{MASK} r = CumSum(c, zero) t = ReduceMax<keepdims=0>(r)", 50),
        (f"{MASK} d = Sub(one, c) e = Mul(d, seven) t = ReduceSum<keepdims=0>(e)", 350),
        ("m = Greater(x, low) c = Cast<to=1>(m) r = ReduceSum<keepdims=0>(c) t = Cast<to=7>(r)", 50),
        ("t = ArgMax<keepdims=0>(x)", 49),
        ("c = Clip(x, low, top) d = Cast<to=7>(c) t = ReduceSum<keepdims=0>(d)", 200),
        ("c = Cast<to=7>(x) r = ReduceMax<keepdims=0>(c) t = Min(r, seven)", 7),
        ("c = Cast<to=7>(x) t = ReduceMax<keepdims=0>(c)", None),
        ("c = Cast<to=7>(x) d = Min(c, seven) t = ReduceSum<keepdims=0>(d)", None),  # the sum can wrap
        ("f = Cast<to=1>(s) r = Sqrt(f) t = Cast<to=7>(r)", 7),
        ("f = Cast<to=1>(s) r = Pow(f, half) c = Ceil(r) t = Cast<to=7>(c)", 8),
        ("r = Mod(s, seven) d = Sub(seven, r) e = Mod(d, seven) t = Add(s, e)", 56),
    ],
)
def test_a_range_up_to_a_computed_number(nodes, most):
    assert counting_to(nodes, dim=["n=1~50"]) == most


def test_the_user_can_lower_a_limit_that_comes_from_data():
    assert counting_to(f"{MASK} t = ReduceSum<keepdims=0>(c)", dim=["n=1~50", "y.0=0~5"]) == 5


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Cast<to=2>(s) b = Cast<to=7>(a) d = Sub(s, b)",
        "w = Cast<to=7>(big) p = Mul(s, w) a = Cast<to=6>(p) b = Cast<to=7>(a) d = Sub(p, b)",
        "a = Cast<to=6>(s) p = Mul(a, big) q = Div(p, big) b = Cast<to=7>(q) d = Sub(s, b)",
        "p = Sub(s, seven) a = Cast<to=12>(p) b = Cast<to=7>(a) d = Sub(b, p)",
    ],
)
def test_an_integer_that_may_wrap_is_not_taken_for_the_dim(nodes):
    assert counting_to(f"{nodes} t = Min(d, cap)") == 300


def test_the_limits_of_a_carried_value_do_not_outlast_a_trip():
    loop = 'k = Loop(seven, "", c) <body = b (int64 i, bool go, int64[n] v) => (bool on, int64[n] w)'
    nodes = f"{MASK} {loop} {{ on = Identity(go) w = Add(v, v) }}> t = ReduceSum<keepdims=0>(k)"
    assert counting_to(nodes, dim=["n=1~50"]) is None


@pytest.mark.parametrize("source", ["Squeeze(x)", "Identity(x)"])
def test_a_reshape_may_copy_the_dims_of_an_empty_tensor(source):
    nodes = f"q = {source} r = Reshape(q, shape) y = ReduceSum(r, first)"
    model = parse(f"g (float[a,b] x, int64[2] shape) => (float[?,?] y) <int64[1] first = {{0}}> {{ {nodes} }}")
    real = runner(model)(x=np.zeros((0, 100), "f"), shape=np.array([0, 0]))
    assert real["y"].size == 100
    assert faults(outputs_of(report_of(model, dim=["a=0", "b=1~100"])), real) == []


@needs_samples
@pytest.mark.parametrize("name", ["unet", "duration", "swin"])
def test_each_bound_of_an_idiom_is_reached(name):
    path = SAMPLES / "exports" / f"idiom_{name}.onnx"
    outputs = outputs_of(size_file(path, dim=["batch=1~3", "height=8~40", "width=8~40"]))
    execute, largest = runner(onnx.load(path)), {}
    for batch, height, width in itertools.product((1, 3), (8, 21, 39, 40), (8, 13, 40)):
        real = execute(x=np.full((batch, 4, height, width), 99, "f"))
        assert faults(outputs, real) == []
        sizes = {key: array.nbytes for key, array in real.items() if isinstance(array, np.ndarray)}
        largest = {key: max(size, largest.get(key, 0)) for key, size in sizes.items()}
    assert {key: outputs[key].max_size for key in largest} == largest
    assert all(output.max_size is not None for output in outputs.values())
