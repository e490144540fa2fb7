"""ONNX's ops on signals."""

from functools import reduce

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families.windows import window_count
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, checked_axis, join, to_shape

family = onnx.family(Trait.UNCOMMON)

_AXIS_IS_INPUT = 20  # the opset from which DFT takes its axis as an input


@family.rule("DFT")
def fourier_transform(
    x: Value,
    dft_length: Value | None = None,
    axis_: Value | None = None,
    *,
    axis: int = 1,
    inverse: bool = False,
    onesided: bool = False,
    context: RuleContext,
) -> Value:
    """The last dim holds the real and imaginary parts. The inverse of a one-sided transform is real."""
    shape, is_real = x.with_rank(2, or_more=True), inverse and onesided
    given = to_shape([dft_length.as_dim()], dft_length, dft_length.ceiling)[0] if dft_length else None

    def along(at: int) -> Value:
        length = given if given is not None else dims.maximum(2 * (shape[at] - 1), 0) if is_real else shape[at]
        length = dims.floor_div(length, 2) + 1 if onesided and not inverse else length
        return x.shaped(*with_dim(shape[:-1], at, length), 1 if is_real else 2)

    chosen = axis_.as_dim() if axis_ else axis if context.opset < _AXIS_IS_INPUT else -2
    if not isinstance(chosen, int):
        return reduce(join, map(along, range(x.rank - 1)))
    if (at := checked_axis(chosen, x.rank, axis_ or "axis")) == x.rank - 1:
        raise CannotRunError("the last dim holds the real and imaginary parts, so it is no axis", axis_ or "axis")
    return along(at)


@family.rule("STFT", ge_types=SAME)
def short_time_fourier_transform(
    signal: Value,
    frame_step: Value,
    window: Value | None = None,
    frame_length: Value | None = None,
    *,
    onesided: bool = True,
) -> Value:
    """PyTorch exports a signal of rank 2, with no dim for the real and imaginary parts."""
    batch, length = signal.with_rank(2, or_more=True)[:2]
    step, span = frame_step.as_dim(), window.with_rank(1)[0] if window else frame_length and frame_length.as_dim()
    if not dims.is_dim(span):
        span = found_at_run_time(0, length) if frame_length else length
    frames = window_count(length, span, step) if isinstance(step, int) else found_at_run_time(0, length - span + 1)
    return signal.shaped(batch, frames, dims.floor_div(span, 2) + 1 if onesided else span, 2)


@family.rule("BlackmanWindow HammingWindow HannWindow")
def window_function(size: Value, *, output_datatype: int = 1) -> Value:
    return Value(onnx_dtype(output_datatype), to_shape([size.as_dim()], size, size.ceiling))


@family.rule("MelWeightMatrix")
def mel_weights(num_mel_bins: Value, dft_length: Value, *frequencies: Value, output_datatype: int = 1) -> Value:
    length, bins = (to_shape([size.as_dim()], size, size.ceiling)[0] for size in (dft_length, num_mel_bins))
    return Value(onnx_dtype(output_datatype), (dims.floor_div(length, 2) + 1, bins))
