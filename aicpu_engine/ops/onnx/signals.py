"""ONNX's ops on signals."""

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families.windows import window_count
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.values import Value, to_shape


@onnx.rule("STFT")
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


@onnx.rule("BlackmanWindow HammingWindow HannWindow")
def window_function(size: Value, *, output_datatype: int = 1) -> Value:
    return Value(onnx_dtype(output_datatype), to_shape([size.as_dim()], size))


@onnx.rule("MelWeightMatrix")
def mel_weights(num_mel_bins: Value, dft_length: Value, *frequencies: Value, output_datatype: int = 1) -> Value:
    length, bins = to_shape([dft_length.as_dim(), num_mel_bins.as_dim()])
    return Value(onnx_dtype(output_datatype), (dims.floor_div(length, 2) + 1, bins))
