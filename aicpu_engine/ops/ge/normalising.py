"""GE's softmaxes, the norms other than batch norm, and the activations that have weights or halve an axis."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, checked_axis
from aicpu_engine.text import quoted

_CHANNEL_AXES = {"NHWC": -1, "NDHWC": -1, "NCHW": 1, "NCDHW": 1}


def _channel_axis(data_format: str) -> int:
    if data_format not in _CHANNEL_AXES:
        raise CannotRunError(f"expected one of {', '.join(_CHANNEL_AXES)}, found {quoted(data_format)}", "data_format")
    return _CHANNEL_AXES[data_format]


def _check_axes(x: Value, axes: Sequence[int], attr: str) -> None:
    """GE treats a scalar as a vector of one element."""
    for axis in axes if x.dims is not None else ():
        checked_axis(axis, max(x.rank, 1), attr)


@ge.rule("BiasAdd")
def bias_add(x: Value, bias: Value, *, data_format: str) -> Value:
    axis, (length,) = _channel_axis(data_format), bias.with_rank(1)
    if x.dims is None:
        return x.like()
    shape = x.with_rank(2, or_more=True)
    channels = dims.merge(shape[axis], length, "the channels of x and the length of the bias", bias)
    return x.like().replace(dims=with_dim(shape, axis % x.rank, channels))


@ge.rule("SoftmaxV2 LogSoftmaxV2")
def softmax(x: Value, *, axes: Sequence[int], half_to_float: bool = False) -> Value:
    _check_axes(x, axes, "axes")
    return x.like(DataType.DT_FLOAT if half_to_float and x.dtype in (DataType.DT_FLOAT16, DataType.DT_BF16) else None)
