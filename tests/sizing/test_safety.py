"""What we say beside GE's number: rule, bound, safe size, warnings and the arithmetic."""

from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicpu_engine import AicpuError, DataType, size_file, size_op
from tests.support import codes, encode, op, shape_type

ROWS = {"dtype": "int64", "shape": [-1, 2], "shape_range": [[0, 800], [2, 2]]}
OPEN = ROWS | {"shape_range": [[0, -1], [2, 2]]}
NO_TILING = {"_op_no_tiling": True}
PADDED = {"format": "NC1HWC0", "shape_range": [[1, 2], [3, 3], [4, 4], [4, 4]]}
CASES = {
    "static": (op(), 24, "exact", 24, []),
    "stops-at-unknown-dim": (op(shape=[4, -1, 16]), 16, "none", None, ["UNKNOWN_DIM"]),
    "unknown-rank": (op(shape=[-2]), 4, "none", None, ["UNKNOWN_DIM"]),
    "empty-whatever-the-unknown": (op(shape=[-1, 0]), 4, "upper", 0, ["UNKNOWN_DIM"]),
    "open-range": (op(**OPEN, attrs=shape_type(3)), 8, "none", None, ["UNKNOWN_DIM"]),
    "bounded-range": (op(**ROWS, attrs=shape_type(3)), 12800, "upper", 12800, []),
    "summary": (op(**ROWS, attrs=shape_type(4)), 32, "deferred", 12800, []),
    "range-without-attrs": (op(**ROWS), 8, "none", 12800, ["RANGE_IGNORED"]),
    "range-under-type-1": (op(**ROWS, attrs=shape_type(1)), 8, "none", 12800, ["RANGE_IGNORED"]),
    "placeholder-is-allocated": (
        op(**ROWS, attrs=shape_type(4, **NO_TILING)),
        *(8, "none", 12800, ["RANGE_IGNORED", "NO_TILING_UNDERALLOCATION"]),
    ),
    "no-tiling-with-max-shape": (op(**OPEN, max_shape=[9, 2], attrs=shape_type(4, **NO_TILING)), 144, "upper", 144, []),
    "range-narrows-max-shape": (op(**ROWS, max_shape=[1000, 2]), 16000, "upper", 12800, []),
    "max-shape-caps-range": (op(**ROWS, max_shape=[10, 2]), 160, "upper", 160, ["RANGE_CAPPED"]),
    "invalid-dim-past-the-stop": (op(shape=[-1, -5]), 4, "none", None, ["SHAPE_CONFLICT", "UNKNOWN_DIM"]),
    "max-shape-below-static": (op(shape=[100], max_shape=[2]), 8, "none", 400, ["SHAPE_CONFLICT"]),
    "max-shape-below-range": (op(shape=[-1], shape_range=[[5, 9]], max_shape=[2]), 8, "none", 36, ["SHAPE_CONFLICT"]),
    "range-misses-a-dim": (
        op(shape=[-1, 4], shape_range=[[0, 7]], attrs=shape_type(3)),
        *(28, "none", None, ["SHAPE_CONFLICT"]),
    ),
    "range-below-static-dim": (
        op(shape=[-1, 4], shape_range=[[0, 7], [2, 2]], attrs=shape_type(3)),
        *(56, "none", 112, ["SHAPE_CONFLICT"]),
    ),
    "origin-range-of-a-padded-shape": (op(**PADDED, shape=[1, 1, 4, 4, 16]), 1024, "exact", 1024, []),
    "origin-range-of-a-padded-filter": (
        op(**PADDED | {"format": "FRACTAL_Z"}, shape=[16, 1, 16, 16]),
        *(16384, "exact", 16384, []),
    ),
    "origin-range-read-by-ge": (
        op(**PADDED, shape=[1, 1, 4, 4, 16], attrs=shape_type(3)),
        *(384, "none", 1024, ["ORIGIN_RANGE"]),
    ),
    "origin-range-bounds-nothing": (
        op(**PADDED, shape=[-1, 1, 4, 4, 16], attrs=shape_type(3)),
        *(384, "none", None, ["ORIGIN_RANGE"]),
    ),
    "origin-range-beside-max-shape": (
        op(**PADDED, shape=[-1, 1, 4, 4, 16], max_shape=[2, 1, 4, 4, 16]),
        *(2048, "upper", 2048, []),
    ),
    "reversed-range": (
        op(shape=[-1], shape_range=[[10, 3]], attrs=shape_type(3)),
        12,
        "none",
        None,
        ["SHAPE_CONFLICT"],
    ),
    "bound-past-int64": (
        op(shape=[-1], shape_range=[[0, 2**62]]),
        4,
        "none",
        None,
        ["RANGE_IGNORED", "BOUND_OVERFLOW"],
    ),
    "sub-byte": (op("uint1", [9]), 9, "exact", 9, ["SUB_BYTE_DTYPE"]),
    "flag-false-counts": (
        op(**ROWS, attrs=shape_type(3, _aicpu_unknown_shape=False)),
        12800,
        "upper",
        12800,
        ["ATTR_MISREAD"],
    ),
    "no-tiling-as-int": (op(**ROWS, attrs=shape_type(4, _op_no_tiling=1)), 32, "deferred", 12800, ["ATTR_MISREAD"]),
}


@pytest.mark.parametrize("case", CASES)
def test_size_bound_and_warnings(case):
    descriptor, *expected = CASES[case]
    result = size_op(descriptor)
    output = result.outputs[0]
    assert [output.size, output.bound, output.max_size, codes(result)] == expected


def test_strict_refuses_only_a_placeholder():
    assert size_op(op(**ROWS, attrs=shape_type(4)), strict=True).outputs[0].bound == "deferred"
    with pytest.raises(AicpuError, match=r"outputs\[0\].*Give dim 1 an upper limit") as caught:
        size_op(op(shape=[4, -1]), strict=True)
    assert caught.value.code == "UNSAFE_SIZE"


@pytest.mark.parametrize(
    ("descriptor", "expected"),
    [
        (op(**ROWS, attrs=shape_type(3)), "800 x 2 x 8 bytes (DT_INT64), from the range's upper bounds"),
        (op("bool", []), "1 x 1 byte (DT_BOOL), from the shape"),
        (op(shape=[4, -1, 16]), "4 x 4 bytes (DT_FLOAT), from the shape, stopping at unknown dim 1"),
        (op(shape=[-1], max_shape=[5]), "5 x 4 bytes (DT_FLOAT), from max_shape"),
    ],
)
def test_explain_shows_the_arithmetic(descriptor, expected):
    assert size_file(encode(descriptor), explain=True).results[0].outputs[0].explanation == expected


@pytest.mark.parametrize(
    ("descriptor", "words"),
    [
        (op(shape=[2**62, 4, 0]), r"outputs\[0\].shape: int64 overflow at dim 1 .* 4611686018427387904 x 4 passes"),
        (op(shape=[2**61]), "at the element size: 2305843009213693952 elements x 4 bytes"),
        (op(shape=[2, -3]), "dim 1 is -3"),
        (op("int4", [7]), "no size for DT_INT4.* takes 4 bytes"),
        (op(attrs=shape_type("3")), 'as an int32, but it is "3"'),
    ],
)
def test_an_error_names_the_step(descriptor, words):
    with pytest.raises(AicpuError, match=words):
        size_op(descriptor)


@st.composite
def descriptor_and_shape(draw):
    """A concrete shape, and a descriptor that allows it."""
    real = draw(st.lists(st.integers(0, 40), max_size=4))
    slack = st.integers(0, 5)
    tensor = {"shape": [draw(st.sampled_from([dim, -1])) for dim in real]}
    if draw(st.booleans()):
        highs = [draw(st.sampled_from([-1, dim, dim + draw(slack)])) for dim in real]
        tensor["shape_range"] = [[max(0, dim - draw(slack)), high] for dim, high in zip(real, highs, strict=True)]
    if draw(st.booleans()):
        tensor["max_shape"] = [draw(st.sampled_from([-1, dim, dim + draw(slack)])) for dim in real]
    attrs = draw(st.sampled_from([{}, *map(shape_type, (1, 2, 3, 3, 4))])) | draw(st.sampled_from([{}, NO_TILING]))
    dtype = draw(st.sampled_from([dtype for dtype in DataType if dtype.aicpu_size]))
    return op(dtype, attrs=attrs, **tensor), prod(real) * dtype.aicpu_size


@given(descriptor_and_shape())
def test_no_allowed_shape_passes_a_bound(case):
    descriptor, real_bytes = case
    result = size_op(descriptor)
    output = result.outputs[0]
    assert "SHAPE_CONFLICT" not in codes(result)
    tensor = descriptor["outputs"][0]
    claims = [tensor["shape"], tensor.get("max_shape"), [high for _, high in tensor.get("shape_range", ())]]
    limits = [max(dims) for dims in zip(*filter(None, claims), strict=True)]
    if -1 in limits and 0 not in limits:
        assert output.max_size is None
    else:
        assert real_bytes <= output.max_size
    if output.bound in ("exact", "upper"):
        assert real_bytes <= output.max_size <= output.size
    if output.bound == "exact":
        assert real_bytes == output.size
