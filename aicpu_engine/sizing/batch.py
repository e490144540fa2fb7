"""`tensor_size` for many shapes at once, with numpy."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, invalid, parse_dims
from aicpu_engine.dtypes import DataType, find_dtype, parse_dtype
from aicpu_engine.errors import AicpuError
from aicpu_engine.sizing.tensor import tensor_size

Int64s = NDArray[np.int64]

_BLOCK_DIMS = 131072  # a block and its temporaries stay in the CPU's cache
_NEAR_OVERFLOW = float(INT64_MAX) * (1 - 1e-9)  # leaves room for the rounding of a float product


def tensor_sizes(dtype: DataType | str | int | Sequence[Any] | NDArray[Any], shapes: ArrayLike) -> Int64s:
    """Return `tensor_size` of each row of `shapes`, an integer array `[n, rank]`.

    `dtype` is one type, or one for each row. Pad a shorter shape with 1s. Raises the
    AicpuError that `tensor_size` raises for the first bad row, and names that row.

    >>> tensor_sizes("float32", [[2, 3], [4, -1]]).tolist()
    [24, 16]
    """
    dims = _as_dims(shapes, dtype)
    per_row = _is_per_row(dtype)
    count, rank = dims.shape
    widths = _widths(dtype, count) if per_row else np.broadcast_to(parse_dtype(dtype).aicpu_size or 0, count)
    sizes = np.empty(count, np.int64)
    step = max(1, _BLOCK_DIMS // max(rank, 1))
    for start in range(0, count, step):
        rows = slice(start, start + step)
        for row in _size_block(dims[rows], widths[rows] if per_row else widths[:1], sizes[rows]):
            sizes[start + row] = _size_row(dtype, dims[start + row].tolist(), start + row)
    return sizes


def _size_block(dims: Int64s, widths: Int64s, sizes: Int64s) -> list[int]:
    """Fill `sizes`, and return the rows that may be errors, for the scalar rule to settle."""
    lowest, highest = int(dims.min(initial=0)), int(dims.max(initial=1))
    narrowest = np.min_scalar_type(min(lowest, -highest - 1))  # numpy works on more of a narrow type at once
    columns = dims.astype(narrowest).T.copy()
    if lowest < 0:  # GE stops at the first unknown dim, so that and all after it become 1
        stopped = columns >> (8 * narrowest.itemsize - 1)  # -1 for a negative dim, and 0 for any other
        for before, column in pairwise(stopped):
            column |= before
        columns |= stopped
        np.abs(columns, out=columns)
    np.multiply(columns[0] if len(columns) else 1, widths, out=sizes)
    for column in columns[1:]:
        sizes *= column

    doubtful = widths == 0
    if lowest < UNKNOWN_RANK:
        doubtful = doubtful | (dims < UNKNOWN_RANK).any(axis=1)
    most_elements = INT64_MAX // int(widths.max(initial=1))
    if highest ** len(columns) > most_elements and prod(columns.max(axis=1, initial=1).tolist()) > most_elements:
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.cumprod(columns, axis=0, dtype=np.float64)
            doubtful = doubtful | ~(np.maximum(steps.max(axis=0), steps[-1] * widths) < _NEAR_OVERFLOW)
    return np.flatnonzero(np.broadcast_to(doubtful, len(sizes))).tolist() if doubtful.any() else []


def _is_per_row(dtype: Any) -> bool:
    return dtype.ndim > 0 if isinstance(dtype, np.ndarray) else isinstance(dtype, list | tuple)


def _size_row(dtype: Any, shape: Any, row: int) -> int:
    try:
        return tensor_size(dtype[row] if _is_per_row(dtype) else dtype, shape)
    except AicpuError as error:
        raise AicpuError(error.code, error.detail, source=f"row {row}") from None


def _widths(dtypes: Any, rows: int) -> Int64s:
    """Return each row's element size, with 0 for a type that has none or is unknown."""
    if len(dtypes) != rows:
        raise invalid(f"{len(dtypes)} dtypes were given for {rows} shapes; give one dtype, or one for each row")
    values = dtypes.tolist() if isinstance(dtypes, np.ndarray) else dtypes
    keys = list(zip(map(type, values), values, strict=True))  # the type keeps True and 1.0 apart from 1
    try:
        table = {key: getattr(find_dtype(key[1]), "aicpu_size", None) or 0 for key in set(keys)}
    except TypeError:
        raise invalid("the dtypes must be a flat list, with one for each row") from None
    return np.fromiter(map(table.__getitem__, keys), np.int64, rows)


def _as_dims(shapes: Any, dtype: Any) -> Int64s:
    """Convert to int64 without numpy's silent casts from floats, bools and larger integers."""
    if not isinstance(shapes, np.ndarray):
        shapes = np.array(shapes, dtype=object)
    if np.ma.is_masked(shapes):
        raise invalid("shapes has masked dims; fill them with -1 (unknown) or 1 (absent)")
    shapes = np.asarray(shapes)
    if shapes.shape == (0,):
        return np.empty((0, 0), np.int64)
    if shapes.ndim != 2:
        raise invalid("shapes must be an array [n, rank] with rows of one length; pad a shorter shape with 1s")
    kind = shapes.dtype.kind
    if not (kind == "i" or (kind == "u" and shapes.max(initial=0) <= INT64_MAX)):
        for row, shape in enumerate(shapes.tolist()):
            try:
                parse_dims(shape)
            except AicpuError:
                tensor_sizes(dtype[:row] if _is_per_row(dtype) else dtype, shapes[:row])  # an earlier row goes first
                _size_row(dtype, shape, row)
    dims: Int64s = shapes.astype(np.int64, copy=False)
    return dims
