"""`tensor_size` for many shapes at once, with numpy."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, invalid, parse_dims
from aicpu_engine.dtypes import DataType, find_dtype, parse_dtype
from aicpu_engine.errors import AicpuError
from aicpu_engine.sizing.tensor import tensor_size

Int64s = NDArray[np.int64]

_BLOCK_DIMS = 65536  # a block and its temporaries stay in the CPU's cache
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
    # Dims from 0 to `plain` cannot overflow, even with the widest element of 16 bytes.
    plain = 2 ** (58 // max(rank, 1))
    sizes = np.empty(count, np.int64)
    lacks_width = not (widths if per_row else widths[:1]).all()
    step = max(1, _BLOCK_DIMS // max(rank, 1))
    for start in range(0, count, step):
        block, out = dims[start : start + step], sizes[start : start + step]
        # A negative dim is a huge unsigned one. A row that is listed twice is only sized twice.
        rows = start + np.flatnonzero(block.view(np.uint64) > plain) // max(rank, 1)
        if lacks_width:
            rows = np.union1d(rows, start + np.flatnonzero(widths[start : start + step] == 0))
        product = widths[start : start + step]
        for column in block.T:
            product = np.multiply(product, column, out=out)
        if not rank:
            out[:] = product
        if len(rows):
            sizes[rows], doubtful = _size_carefully(dims.take(rows, axis=0).T.copy(), widths[rows])
            for row in rows[doubtful].tolist():
                sizes[row] = _size_row(dtype, dims[row].tolist(), row)
    return sizes


def _size_carefully(columns: Int64s, widths: Int64s) -> tuple[Int64s, NDArray[np.bool_]]:
    """Size rows with unknown or large dims. Also mark those that may be errors, for the scalar rule to settle."""
    doubtful = widths == 0
    counted = np.ones(len(widths), bool)
    for column in columns:
        doubtful |= counted & (column < UNKNOWN_RANK)
        counted &= column >= 0
        column[:] = np.where(counted, column, 1)
    if prod(columns.max(axis=1, initial=1).tolist()) * int(widths.max()) > INT64_MAX:
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.cumprod(columns, axis=0, dtype=np.float64)
            doubtful |= ~(np.maximum(steps.max(axis=0), steps[-1] * widths) < _NEAR_OVERFLOW)
    return columns.prod(axis=0) * widths, doubtful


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
