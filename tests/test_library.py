"""The public names, and what they take."""

import doctest
import importlib
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aicpu_engine
from aicpu_engine import AicpuError, DataType, OpDesc, TensorDesc, range_size, size_op, tensor_size, tensor_sizes
from tests.support import op


def test_every_public_name_imports():
    assert [getattr(aicpu_engine, name).__name__ for name in aicpu_engine.__all__] == aicpu_engine.__all__


def test_sizing_an_op_loads_no_heavy_package():
    code = "import sys, aicpu_engine as a; a.size_op, a.size_file; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "fastapi", "google.protobuf", "onnx", "rich"}.isdisjoint(loaded)


@pytest.mark.parametrize("module", ["sizing.tensor", "sizing.op", "sizing.batch"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"aicpu_engine.{module}"))
    assert failed == 0
    assert attempted > 0


@pytest.mark.parametrize(
    "spelling", ["DT_FLOAT", "dt_float", "Float", "float32", "fp32", "torch.float32", 0, np.float32, np.dtype("f4")]
)
def test_spellings_of_float(spelling):
    assert DataType(spelling) is TensorDesc(spelling, []).dtype is DataType.DT_FLOAT


@pytest.mark.parametrize("spelling", ["int", "flaot", True, 5, 1.0, None, float, ["float"]])
def test_a_doubtful_dtype_is_refused(spelling):
    with pytest.raises(AicpuError, match="unknown dtype"):
        tensor_size(spelling, [1])


def test_descriptors_are_normalised_and_frozen():
    tensor = TensorDesc(dtype="int64", shape=np.array([-1, 2]), shape_range=[[0, "8192"], (2, 2)])
    assert (tensor.shape, tensor.shape_range) == ((-1, 2), ((0, 8192), (2, 2)))
    assert range_size(tensor.dtype, tensor.shape_range) == 131072
    assert OpDesc(type="T", outputs=[{"dtype": "int8", "shape": [3]}]).outputs == (TensorDesc("int8", (3,)),)
    with pytest.raises(AttributeError):
        tensor.shape = ()


@pytest.mark.parametrize(
    ("descriptor", "pointer", "words"),
    [
        (op(shape=[True]), "/outputs/0/shape/0", "expected an integer, found true"),
        (op(shape=[1, 1.5]), "/outputs/0/shape/1", "found 1.5"),
        (op(shape=[2**64]), "/outputs/0/shape/0", "18446744073709551616 does not fit in int64"),
        (op(shape_rnage=[]), "/outputs/0/shape_rnage", 'did you mean "shape_range"'),
        (op(shape_range=[1, 2]), "/outputs/0/shape_range/0", "pair"),
        ({"type": "T", "outputs": [{"dtype": "int8"}]}, "/outputs/0/shape", "missing"),
        ({"type": "T", "outputs": [{"dtype": "int8", "shape": "23"}]}, "/outputs/0/shape", "expected a list"),
        ({"type": "T"}, "/outputs", "missing"),
        ([], "", "expected an object"),
    ],
)
def test_a_malformed_descriptor_is_placed(descriptor, pointer, words):
    with pytest.raises(AicpuError, match=words) as caught:
        size_op(descriptor)
    assert pickle.loads(pickle.dumps(caught.value)).pointer == pointer


DIMS = st.one_of(st.integers(-2, 9), st.sampled_from([-3, -(2**63), 2**31, 3037000499, 3037000500, 2**61, 2**63 - 1]))
ROW_DTYPES = st.sampled_from(["int8", "float32", "complex128", 9] * 5 + ["int4", "nope"])


@given(st.integers(0, 5).flatmap(lambda rank: st.lists(st.tuples(ROW_DTYPES, st.tuples(*[DIMS] * rank)), min_size=1)))
def test_tensor_sizes_agrees_with_tensor_size(rows):
    good, first_error = [], None
    for index, row in enumerate(rows):
        try:
            good.append((*row, tensor_size(*row)))
        except AicpuError as error:
            first_error = first_error or (error.code, f"row {index}: {error}")
    if good:
        dtypes, shapes, sizes = zip(*good, strict=True)
        assert tensor_sizes(dtypes, np.array(shapes, np.int64)).tolist() == list(sizes)
    if first_error:
        with pytest.raises(AicpuError) as caught:
            tensor_sizes([dtype for dtype, _ in rows], np.array([shape for _, shape in rows], np.int64))
        assert (caught.value.code, str(caught.value)) == first_error


def test_tensor_sizes_over_many_blocks():
    dims = np.random.default_rng(1).integers(-2, 50, (30_000, 3))
    before = dims.copy()
    assert tensor_sizes("float16", dims).tolist() == [tensor_size("float16", row) for row in dims.tolist()]
    assert (dims == before).all()
    dims[[25_000, 29_000]] = 2**32  # the product wraps to 0
    with pytest.raises(AicpuError, match="row 25000: int64 overflow"):
        tensor_sizes("int8", dims)


@pytest.mark.parametrize(
    "shapes", [np.array([[1.5]]), np.array([[2**63]], np.uint64), [[2**64]], [[True]], [[1], [1, 2]], [1, 2]]
)
def test_tensor_sizes_never_casts_silently(shapes):
    with pytest.raises(AicpuError):
        tensor_sizes("int8", shapes)


def test_a_numpy_scalar_is_a_plain_attr():
    attrs = {"_aicpu_unknown_shape": np.True_, "_unknown_shape_type": np.int32(4)}
    assert size_op(op(attrs=attrs)).output_memsize_vector == [32]


def test_a_misspelt_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="stict"):
        aicpu_engine.size_file(b"{}", stict=True)
