"""GE's Fourier transforms, and the features of sound that are made from them."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.families.windows import window_count
from aicpu_engine.ops.ge.image_layouts import checked_size, size_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import unknown_count
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)

_COMPLEX = (DataType.DT_COMPLEX64, DataType.DT_COMPLEX128)


def _precision(x: Value) -> tuple[ElementType, ElementType]:
    """Return the real and the complex dtype that are as precise as the input."""
    if x.dtype in (DataType.DT_DOUBLE, DataType.DT_COMPLEX128):
        return DataType.DT_DOUBLE, DataType.DT_COMPLEX128
    return DataType.DT_FLOAT, DataType.DT_COMPLEX64


def _of_unknown_rank(x: Value, dtype: ElementType) -> Value:
    return Value(dtype, None, None, unknown_count([x], "has an input of unknown rank"))


@family.rule("FFT IFFT")
def transform(x: Value) -> Value:
    return x.like() if x.dims is None else x.shaped(*x.with_rank(1, or_more=True))


@family.rule("FFT2D IFFT2D")
def transform_2d(x: Value) -> Value:
    return x.like() if x.dims is None else x.shaped(*x.with_rank(2, or_more=True))


@family.rule("RFFT")
def real_transform(x: Value, fft_length: Value) -> Value:
    (length,) = size_input(fft_length, 1, least=0)
    return _with_last_dim(x, length, _bins(length), _precision(x)[1])


@family.rule("IRFFT")
def inverse_real_transform(x: Value, fft_length: Value) -> Value:
    (length,) = size_input(fft_length, 1, least=0)
    return _with_last_dim(x, dims.floor_div(length, 2) + 1, length, _precision(x)[0])


@family.rule("RFFT2D", shape_type=2)
def real_transform_2d(x: Value, fft_length: Value) -> Value:
    rows, length = size_input(fft_length, least=0)
    return _with_last_dims(x, rows, _bins(length), _precision(x)[1])


@family.rule("IRFFT2D", shape_type=2)
def inverse_real_transform_2d(x: Value, fft_length: Value) -> Value:
    rows, length = size_input(fft_length, least=0)
    return _with_last_dims(x, rows, length, _precision(x)[0])


def _bins(length: Dim) -> Dim:
    return dims.floor_div(length, 2) + dims.minimum(length, 1)  # a length of 0 gives none


def _with_last_dims(x: Value, rows: Dim, columns: Dim, dtype: ElementType) -> Value:
    if x.dims is None:
        return _of_unknown_rank(x, dtype)
    return Value(dtype, (*x.with_rank(2, or_more=True)[:-2], rows, columns))


def _with_last_dim(x: Value, needed: Dim, length: Dim, dtype: ElementType) -> Value:
    """TensorFlow crops the input to what it needs, and pads only an empty one."""
    if x.dims is None:
        return _of_unknown_rank(x, dtype)
    *batch, given = x.with_rank(1, or_more=True)
    if dims.low(given) > 0 and dims.high(given) < dims.low(needed):
        raise CannotRunError(f"fft_length needs a last dim of at least {dims.low(needed)}, not {dims.text(given)}", x)
    return Value(dtype, (*batch, length))


@family.rule("STFT")
def short_time_transform(
    x: Value,
    window: Value | None = None,
    *,
    n_fft: int,
    hop_length: int = 0,
    onesided: bool = True,
    return_complex: bool = True,
) -> Value:
    """PyTorch's op, on a signal that is already padded."""
    dtype = _precision(x)[return_complex]
    if x.dims is None:
        return _of_unknown_rank(x, dtype)
    *batch, length = x.with_rank(1, or_more=True)
    checked_size([n_fft], 1, "n_fft")
    checked_size([hop := hop_length or n_fft // 4], 1, "hop_length")
    if dims.high(length) < n_fft:
        raise CannotRunError(f"a frame of {n_fft} does not fit in a signal of {dims.text(length)}", "n_fft")
    bins: Dim = n_fft // 2 + 1 if onesided else n_fft
    if x.dtype in _COMPLEX or (window and window.dtype in _COMPLEX):  # such a spectrum has no half to spare
        bins = dims.either(bins, n_fft)
    return Value(dtype, (*batch, bins, window_count(length, n_fft, hop), *(() if return_complex else (2,))))


@family.rule("AudioSpectrogram", outputs="spectrogram:float32")
def audio_spectrogram(x: Value, *, window_size: int, stride: int) -> Value:
    """The transform's length is the window's, rounded up to a power of two."""
    samples, channels = x.with_rank(2)
    checked_size([window_size], 1, "window_size", least=2)
    checked_size([stride], 1, "stride")
    frames = dims.maximum(dims.floor_div(samples - window_size, stride) + 1, 0)
    return x.shaped(channels, frames, (1 << (window_size - 1).bit_length()) // 2 + 1)


@family.rule("Mfcc", outputs="y:float32")
def mfcc(spectrogram: Value, sample_rate: Value, *, dct_coefficient_count: int = 13) -> Value:
    channels, frames, _ = spectrogram.with_rank(3)
    return spectrogram.shaped(channels, frames, *checked_size([dct_coefficient_count], 1, "dct_coefficient_count"))
