"""GE's ops that decode and encode images and sound."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.image_layouts import checked_size, is_channels_first
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.OPAQUE)

UINT8 = DataType.DT_UINT8


def _from_file(what: str) -> Dim:
    return found_at_run_time(why=f"the encoded file sets the {what}")


def _channels(channels: int, most: int = 4) -> Dim:
    """0 keeps the channels that the file has."""
    allowed = [count for count in (0, 1, 3, 4) if count <= most]
    if channels not in allowed:
        raise CannotRunError(f"expected one of {allowed}, found {channels}", "channels")
    return channels or found_at_run_time(1, most)


def _image(contents: Value, height: Dim, width: Dim, channels: Dim, layout: str = "HWC") -> Value:
    contents.number()
    if is_channels_first(layout, "dst_img_format"):
        return contents.shaped(channels, height, width)
    return contents.shaped(height, width, channels)


@family.rule("DecodeJpeg DecodeBmp", outputs="image:uint8")
def decode(contents: Value, *, channels: int = 0, dst_img_format: str = "HWC") -> Value:
    """Each of TensorFlow's decoders also takes other formats than its own, so even DecodeJpeg may give 4 channels."""
    return _image(contents, _from_file("height"), _from_file("width"), _channels(channels), dst_img_format)


@family.rule("DecodePng", outputs="image:dtype")
def decode_png(contents: Value, *, channels: int = 0, dtype: DataType = UINT8) -> Value:
    return decode(contents, channels=channels)


@family.rule("DecodeGif", outputs="image:uint8")
def decode_gif(contents: Value) -> Value:
    return contents.shaped(_from_file("number of frames"), *decode(contents, channels=3).shape)


@family.rule("DecodeImage", outputs="image:dtype")
def decode_image(
    contents: Value, *, channels: int = 0, dtype: DataType = UINT8, expand_animations: bool = True
) -> Value:
    image = decode(contents, channels=channels)
    if expand_animations:
        raise ShapeUnknownError("takes the image's size, and whether it has frames, from the encoded file")
    return image


@family.rule("DecodeAndCropJpeg", outputs="image:uint8")
def decode_and_crop(contents: Value, crop_window: Value, *, channels: int = 0, dst_img_format: str = "HWC") -> Value:
    dims.merge(crop_window.with_rank(1)[0], 4, "its length and a window's 4 numbers", crop_window)
    height, width = checked_size(crop_window.data[2:] if crop_window.data else [None] * 2, 2, crop_window)
    return _image(contents, height, width, _channels(channels, most=3), dst_img_format)


@family.rule("ExtractJpegShape", outputs="image_shape:output_type")
def jpeg_shape(contents: Value, *, output_type: DataType) -> Value:
    contents.number()
    return contents.shaped(3)


@family.rule("EncodeJpeg EncodeJpegVariableQuality EncodePng", outputs="contents:string")
def encode_image(image: Value, quality: Value | None = None) -> Value:
    image.with_rank(3)
    return image.shaped()


@family.rule("DecodeWav", outputs="audio:float32 sample_rate:int32")
def decode_wav(contents: Value, *, desired_channels: int = -1, desired_samples: int = -1) -> list[Value]:
    contents.number()
    audio = contents.shaped(_desired(desired_samples, "samples"), _desired(desired_channels, "channels"))
    return [audio, contents.shaped()]


def _desired(count: int, what: str) -> Dim:
    return _from_file(f"number of {what}") if count == -1 else checked_size([count], 1, f"desired_{what}", least=0)[0]


@family.rule("EncodeWav", outputs="contents:string")
def encode_wav(audio: Value, sample_rate: Value) -> Value:
    audio.with_rank(2)
    return audio.shaped()
