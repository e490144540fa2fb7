"""GE's array ops, on cases that no recorded run covers. The answers are worked by hand, or are numpy's."""

import random

import numpy as np
import pytest

from aicpu_engine import AicpuError, DataType
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import describe
from aicpu_engine.symbolic.values import Value


def tensor(*shape):
    return Value(DataType.DT_FLOAT, shape)


def ints(*shape):
    return Value(DataType.DT_INT32, shape)


def constant(items):
    array = np.array(items, dtype=np.int64)
    return Value(DataType.DT_INT32, array.shape, tuple(array.ravel().tolist()))


def run(op_type, *inputs, **attrs):
    values = [item if item is None or isinstance(item, Value) else constant(item) for item in inputs]
    return ge.rules[op_type].apply(values, RuleContext(attrs))


X = tensor(2, 3, 4)
EXACT = [
    ("Reshape", [X, [0, -1]], {}, [(2, 12)]),
    ("Reshape", [tensor(3, 0), [0, 5]], {}, [(0, 5)]),
    ("Reshape", [X], {"shape": [3, 1], "axis": 1, "num_axes": 1}, [(2, 3, 1, 4)]),
    ("Flatten", [X], {}, [(2, 12)]),
    ("FlattenV2", [X], {"axis": 0, "end_axis": 1}, [(6, 4)]),
    ("Squeeze", [tensor(1, 3, 1)], {"axis": [-1]}, [(1, 3)]),
    ("Unsqueeze", [X], {"axes": [0, -1]}, [(1, 2, 3, 4, 1)]),
    ("ExpandDims", [X, -2], {}, [(2, 3, 1, 4)]),
    ("Permute", [X], {"order": [2]}, [(4, 2, 3)]),
    ("ShapeN", [X, tensor()], {}, [(3,), (0,)]),
    ("Expand", [tensor(3, 1), [2, -1, 5]], {}, [(2, 3, 5)]),
    ("Range", [1, 7, 3], {"is_closed": True}, [(3,)]),
    ("TileWithAxis", [X], {"tiles": 2}, [(2, 6, 4)]),
    ("AffineGrid", [tensor(2, 2, 3), [2, 3, 5, 7]], {}, [(2, 35, 2)]),
    ("Combinations", [tensor(5)], {"r": 3}, [(10, 3)]),
    ("Combinations", [tensor(3)], {"with_replacement": True}, [(6, 2)]),
    ("PadV3", [tensor(5, 5), [1, 2, 3, -4]], {}, [(8, 4)]),
    ("PadV3", [tensor(5, 5), [1, 2, 3, -4]], {"paddings_contiguous": False}, [(9, 3)]),
    ("PadV3Grad", [tensor(8, 5), [1, 2, 0, 1]], {}, [(5, 4)]),
    ("StridedSliceV2", [X, [1], [9], [-1], [2]], {}, [(2, 3, 2)]),
    ("GatherV2", [X, ints(2, 7), 2], {"batch_dims": 1}, [(2, 3, 7)]),
    ("Gather", [X, ints(2, 7)], {"batch_dims": 1}, [(2, 7, 4)]),
    ("DepthToSpace", [tensor(1, 8, 3, 5)], {"block_size": 2, "data_format": "NCHW"}, [(1, 2, 6, 10)]),
    ("BroadcastGradientArgs", [[1, 3], [1, 3]], {}, [(0,), (0,)]),
    ("BroadcastGradientArgs", [[1, 3], [1, 1]], {}, [(1,), (2,)]),
    ("TransposeD", [X], {"perm": [2, 0, 1]}, [(4, 2, 3)]),
    ("ConcatD", [X, X], {"concat_dim": -1}, [(2, 3, 8)]),
    ("SplitD", [X], {"split_dim": 2, "num_split": 2}, [(2, 3, 2)] * 2),
    ("SplitVD", [X], {"size_splits": [1, -1], "split_dim": 2, "num_split": 2}, [(2, 3, 1), (2, 3, 3)]),
    ("SliceD", [X], {"offsets": [0, 1, 1], "size": [1, -1, 2]}, [(1, 2, 2)]),
    ("StridedSliceD", [X], {"begin": [1], "end": [2], "strides": [1], "shrink_axis_mask": 1}, [(3, 4)]),
    ("PadD", [tensor(2, 3)], {"paddings": [[1, 1], [0, 2]]}, [(4, 5)]),
    ("OneHotD", [ints(5), tensor(), tensor()], {"depth": 3, "axis": 0}, [(3, 5)]),
    ("TopKD", [X], {"k": 2}, [(2, 3, 2)] * 2),
    ("SpaceToBatchNDD", [X], {"block_shape": [2], "paddings": [1, 0]}, [(4, 2, 4)]),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "shapes"), EXACT, ids=[row[0] for row in EXACT])
def test_shapes_follow_from_the_descriptor(op_type, inputs, attrs, shapes):
    assert [output.dims for output in run(op_type, *inputs, **attrs)] == shapes


BOUNDED = [
    ("Reshape", [X, ints(2)], {}, [24]),
    ("Transpose", [X, ints(3)], {}, [24]),
    ("ConcatV2", [X, X, ints()], {}, [48]),
    ("Split", [ints(), X], {"num_split": 2}, [12, 12]),
    ("SplitV", [X, ints(2), 2], {"num_split": 2}, [24, 24]),
    ("GatherV2", [X, ints(5), ints()], {}, [60]),
    ("StridedSlice", [tensor(9), [3], ints(1), [2]], {}, [3]),
    ("MirrorPad", [tensor(4), ints(1, 2)], {"mode": "REFLECT"}, [10]),
    ("BatchToSpaceND", [X, ints(1), ints(1, 2)], {}, [24]),
    ("MaskedSelect", [tensor(4), Value(DataType.DT_BOOL, (3, 4))], {}, [12]),
    ("Pad", [X, ints(3, 2)], {}, [None]),
    ("Tile", [X, ints(3)], {}, [None]),
    ("PadV3", [X, [1, 1]], {}, [None]),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "counts"), BOUNDED, ids=[row[0] for row in BOUNDED])
def test_an_open_parameter_gives_the_most_elements_or_no_bound(op_type, inputs, attrs, counts):
    assert [describe(output).extent.max_elements for output in run(op_type, *inputs, **attrs)] == counts


REFUSED = [
    ("Reshape", [X, [5, -1]], {}, ("inputs", 1)),
    ("Squeeze", [X], {"axis": [0]}, ("inputs", 0)),
    ("Transpose", [X, [0, 0, 1]], {}, ("inputs", 1)),
    ("TransposeD", [X], {"perm": [0, 1]}, ("attrs", "perm")),
    ("ConcatV2", [X, tensor(2, 4, 4), 0], {}, ("inputs", 1)),
    ("ConcatD", [X, X], {"concat_dim": 3}, ("attrs", "concat_dim")),
    ("Split", [1, X], {"num_split": 2}, ("inputs", 1)),
    ("Split", [0, tensor(0)], {"num_split": 2**40}, ("attrs", "num_split")),
    ("Unpack", [X], {"num": 3}, ("attrs", "num")),
    ("Slice", [tensor(4), [2], [3]], {}, ("inputs", 2)),
    ("StridedSlice", [X, [0], [1], [0]], {}, ("inputs", 3)),
    ("StridedSlice", [X, [2], [3], [1]], {"shrink_axis_mask": 1}, ("inputs", 1)),
    ("MirrorPad", [tensor(4), [[4, 0]]], {"mode": "REFLECT"}, ("inputs", 1)),
    ("BroadcastTo", [X, [2, 3, 1]], {}, ("inputs", 1)),
    ("SpaceToDepth", [tensor(1, 3, 4, 1)], {"block_size": 2}, ("inputs", 0)),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "path"), REFUSED, ids=[row[0] for row in REFUSED])
def test_an_op_that_cannot_run_is_refused_at_its_cause(op_type, inputs, attrs, path):
    with pytest.raises(AicpuError) as caught:
        run(op_type, *inputs, **attrs)
    assert caught.value.path == path


def test_a_shape_that_a_graph_computes_keeps_its_varying_dim():
    batch = dims.between(1, 8, ())
    x = tensor(batch, 3, 4)
    (shape,) = run("Shape", x)
    (first,) = run("StridedSlice", shape, [0], [1], [1], shrink_axis_mask=1)
    (head,) = run("Pack", first, run("Unpack", shape, num=3)[2])
    (target,) = run("ConcatV2", head, *run("Slice", shape, [1], [1]), 0)
    assert run("Reshape", x, target)[0].dims == (batch, 4, 3)
    assert run("Fill", *run("Tile", *run("GatherV2", shape, [0], 0), [2]), tensor())[0].dims == (batch, batch)


def random_slice(rng):
    """Return a numpy index for a tensor of rank 3, with the inputs and the masks that say the same."""
    kinds = rng.choices(["range", "range", "shrink_axis", "new_axis"], k=rng.randint(1, 3))
    if rng.random() < 0.4:
        kinds.insert(rng.randint(0, len(kinds)), "ellipsis")
    index, rows, masks = [], [], {}
    for at, kind in enumerate(kinds):
        begin, end = (rng.randint(-2, 1) if kind == "shrink_axis" else rng.randint(-7, 7) for _ in range(2))
        step = rng.choice([-3, -1, 1, 2]) if kind == "range" else 1
        bits = [name for name in ("begin", "end") if rng.random() < 0.3] + [kind] * (kind != "range")
        for name in bits:
            masks[f"{name}_mask"] = masks.get(f"{name}_mask", 0) | 1 << at
        part = slice(None if "begin" in bits else begin, None if "end" in bits else end, step)
        index.append({"range": part, "shrink_axis": begin, "new_axis": None, "ellipsis": ...}[kind])
        rows.append((begin, end, step))
    return tuple(index), list(zip(*rows, strict=True)), masks


def test_strided_slices_agree_with_numpy_and_bound_every_length_in_a_range():
    rng = random.Random(0)
    for _ in range(500):
        index, inputs, masks = random_slice(rng)
        array = np.arange(60).reshape(5, 3, 4)
        assert run("StridedSlice", array, *inputs, **masks) == [constant(array[index])]
        (ranged,) = run("StridedSlice", tensor(dims.between(2, 5, ()), 3, 4), *inputs, **masks)
        for length in range(2, 6):
            for dim, real in zip(ranged.dims, array[:length][index].shape, strict=True):
                assert dims.low(dim) <= real <= dims.high(dim)
