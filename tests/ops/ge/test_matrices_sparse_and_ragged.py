from math import prod

import pytest

from aicpu_engine import DataType, Refusal
from tests.ops.op_cases import results_of


def tensor(*shape, dtype="DT_FLOAT"):
    return {"dtype": dtype, "shape": list(shape)}


def ints(*shape):
    return tensor(*shape, dtype="DT_INT64")


def const(value, dtype="DT_INT64"):
    is_list = isinstance(value, list)
    return tensor(*[len(value)] if is_list else [], dtype=dtype) | {"const_value": value if is_list else [value]}


def sparse(entries, shape):
    return [ints(entries, len(shape)), tensor(entries), const(shape)]


def result_of(op_type, inputs, attrs):
    return results_of([{"name": "op", "type": op_type, "inputs": inputs, "attrs": attrs}])[0]


ROW_IDS = {"row_partition_types": ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]}


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "shapes"),
    [
        ("Einsum", [tensor(2, 3, 4), tensor(2, 4, 5)], {"equation": "bij,bjk->bki"}, [[2, 5, 3]]),
        ("MatMulV2", [tensor(4, 3), tensor(4, 5), tensor(5)], {"transpose_x1": True}, [[3, 5]]),
        ("Pinverse", [tensor(2, 3, 5)], {}, [[2, 5, 3]]),
        ("Tril", [tensor(3, 5)], {}, [[3, 5]]),
        ("Svd", [tensor(2, 3, 5)], {"compute_uv": False}, [[2, 3], [], []]),
        ("MatrixTriangularSolve", [tensor(7, 1, 3, 3), tensor(2, 3, 4)], {}, [[7, 2, 3, 4]]),
        ("ScatterElements", [tensor(3, 5), ints(1, 2), tensor(1, 2)], {"axis": -1}, [[3, 5]]),
        ("AddSparseToTensorsMap", sparse(4, [3, 5]), {}, [[]]),
        ("RaggedGather", [const([0, 3, 4]), tensor(4, 2), const([0, 0, 1])], {}, [[4], [7, 2]]),
        ("RaggedGather", [const([0, 1, 3]), const([0, 2, 2, 7]), tensor(7), const(1)], {}, [[3], [5]]),
        ("RaggedRange", [const([5, 0]), const(1), const(-2)], {"Tsplits": "DT_INT64"}, [[3], [2]]),
        (
            "RaggedTensorToTensor",
            [const(-1), tensor(4, 2), tensor(), const(6), const([0, 2, 2, 2])],
            ROW_IDS,
            [[6, 3, 2]],
        ),
    ],
)
def test_shapes_that_follow_from_the_descriptor(op_type, inputs, attrs, shapes):
    assert [list(output.shape) for output in result_of(op_type, inputs, attrs).outputs] == shapes


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "largest"),
    [
        pytest.param("RaggedGather", [ints(3), tensor(10), ints(6)], {}, [[7], [60]], id="one-row-six-times"),
        pytest.param("RaggedGather", [const([0, 7, 10]), tensor(10), ints(6)], {}, [[7], [42]], id="longest-row"),
        pytest.param("MatrixDiagPartV3", [tensor(2, 3, 5), ints(2), tensor()], {}, [[2, 7, 3]], id="every-diagonal"),
        pytest.param(
            "SparseSlice",
            [*sparse(30, [6, 7]), const([4, 0]), const([5, 3])],
            {},
            [[6, 2], [6], [2]],
            id="window-cut-by-the-edge",
        ),
        pytest.param(
            "SparseSplit",
            [const(0), *sparse(8, [5, 3])],
            {"num_split": 2},
            [[8, 2], [6, 2], [8], [6], [2], [2]],
            id="three-rows-and-two",
        ),
    ],
)
def test_bounds_of_shapes_that_depend_on_data(op_type, inputs, attrs, largest):
    outputs = result_of(op_type, inputs, attrs).outputs
    assert [output.max_size // output.dtype.aicpu_size for output in outputs] == list(map(prod, largest))


@pytest.mark.parametrize(
    ("op_type", "inputs", "dtype"),
    [
        ("Trace", [tensor(3, 3, dtype="DT_INT8")], DataType.DT_INT64),
        ("MatMulV2", [tensor(3, 3, dtype="DT_INT8")] * 2, DataType.DT_INT32),
    ],
)
def test_sums_of_small_integers_are_wider(op_type, inputs, dtype):
    assert result_of(op_type, inputs, {}).outputs[0].dtype is dtype


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "words"),
    [
        ("BatchMatMulV2", [tensor(2, 3, 4), tensor(5, 4, 3)], {}, "x2: the dims 2 and 5 do not broadcast"),
        ("Cholesky", [tensor(3, 4)], {}, "x: the rows and the columns"),
        ("MatrixSolve", [tensor(3, 3), tensor(4, 2)], {}, "rhs: the rows"),
        ("MatrixDiagPartV2", [tensor(3, 4), const(4), tensor()], {}, "k: there is no diagonal 4"),
        (
            "MatrixDiagV2",
            [tensor(3), const(1), const(2), const(-1), tensor()],
            {},
            "num_rows: expected -1, or at least 3",
        ),
        ("ScatterAdd", [tensor(5, 2), ints(3), tensor(3, 4)], {}, "updates: the lengths of dim 1"),
        ("SparseReorder", [ints(4, 2), tensor(5), ints(2)], {}, "values: the numbers of indices and of values"),
        ("SparseReshape", [ints(4, 2), const([3, 5]), const([2, -1])], {}, "new_shape: the new shape cannot hold"),
        ("DenseToDenseSetOperation", [ints(2, 3), ints(2, 4)], {"set_operation": "xor"}, "expected one of a-b"),
        ("RaggedRange", [ints(2), ints(2), const(0)], {"Tsplits": "DT_INT64"}, "deltas: a delta is 0"),
    ],
)
def test_an_op_that_cannot_run_is_refused(op_type, inputs, attrs, words):
    result = result_of(op_type, inputs, attrs)
    assert isinstance(result, Refusal)
    assert words in result.error.detail
