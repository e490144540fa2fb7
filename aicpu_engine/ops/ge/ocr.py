"""GE's ops for text recognition. A list of polygons or images is three tensors: data, offsets and sizes."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.image_layouts import checked_size, is_channels_first, resized
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, End, found_at_run_time
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.OPAQUE)

_STRIP_SIZE = (64, 512)  # the height and width of the pieces into which a line of text is cut


def _list_up_to(x: Value, most: Dim) -> Value:
    return x.shaped(found_at_run_time(0, most))


def _colour_images(x: Value, count: Dim, height: Dim, width: Dim, data_format: str) -> Value:
    return x.shaped(count, 3, height, width) if is_channels_first(data_format) else x.shaped(count, height, width, 3)


def _square_side(long_side: End) -> int:
    return 480 if long_side <= 720 else 960 if long_side <= 1440 else 1920


@family.rule("OCRDetectionPreHandle", outputs="resized_img:uint8 h_scale:float32 w_scale:float32")
def before_detection(img: Value, *, data_format: str = "NHWC") -> list[Value]:
    def square(size: tuple[Dim, ...]) -> list[Dim]:
        long_side = dims.maximum(*size)
        return [dims.between(_square_side(dims.low(long_side)), _square_side(dims.high(long_side)), size)] * 2

    return [resized(img, square, ["CHW" if is_channels_first(data_format) else "HWC"]), img.shaped(), img.shaped()]


@family.rule("OCRFindContours", outputs="polys_data:int32 polys_offset:int32 polys_size:int32")
def find_contours(img: Value) -> list[Value]:
    polygons = _list_up_to(img, img.elements)
    return [_list_up_to(img, img.elements), polygons, polygons]


@family.rule("BatchDilatePolys", outputs="dilated_polys_data:int32 dilated_polys_offset:int32 dilated_polys_size:int32")
def dilate(polys_data: Value, polys_offset: Value, polys_size: Value, score: Value, *others: Value) -> list[Value]:
    polygons = _list_up_to(polys_offset, polys_offset.elements)
    return [_list_up_to(polys_data, score.elements), polygons, polygons]


@family.rule(
    "ResizeAndClipPolys",
    outputs="clipped_polys_data:int32 clipped_polys_offset:int32 clipped_polys_size:int32 clipped_polys_num:int32",
)
def resize_and_clip(polys_data: Value, polys_offset: Value, *others: Value) -> list[Value]:
    polygons = _list_up_to(polys_offset, polys_offset.elements)
    return [_list_up_to(polys_data, polys_data.elements), polygons, polygons, polys_data.shaped()]


@family.rule("OCRDetectionPostHandle", outputs="imgs_data:uint8 imgs_offset:int32 imgs_size:int32 rect_points:int32")
def after_detection(img: Value, polys_data: Value, polys_offset: Value, polys_size: Value) -> list[Value]:
    count = found_at_run_time(0, polys_offset.elements)
    return [_list_up_to(img, img.elements), img.shaped(count), img.shaped(count, 3), img.shaped(count, 4, 2)]


@family.rule("OCRIdentifyPreHandle", outputs="resized_imgs:uint8")
def before_identifying(
    imgs_data: Value, imgs_offset: Value, imgs_size: Value, *, size: tuple[int, ...], data_format: str = "NHWC"
) -> Value:
    height, width = checked_size(size, 2, "size")
    return _colour_images(imgs_data, imgs_offset.elements, height, width, data_format)


@family.rule(
    "OCRRecognitionPreHandle", outputs="imgs:uint8 imgs_relation:int32 imgs_lang:int32 imgs_piece_fillers:int32"
)
def before_recognition(imgs_data: Value, *others: Value, data_format: str = "NHWC") -> list[Value]:
    why = "the number of pieces depends on how wide each line of text is"
    images = _colour_images(imgs_data, found_at_run_time(why=why), *_STRIP_SIZE, data_format)
    return [images, *(imgs_data.shaped(found_at_run_time(why=why)) for _ in range(3))]


@family.rule("BatchEnqueue", outputs="enqueue_count:int32")
def batch_enqueue(x: Value, queue_id: Value | None = None) -> Value:
    return x.shaped()


@family.rule("Dequeue", outputs="data:output_type")
def dequeue(queue_id: Value | None = None, *, output_type: DataType, output_shape: tuple[int, ...]) -> Value:
    if output_shape == (-2,):
        return Value(output_type, None, None, dims.unbounded("has an output_shape of unknown rank"))
    return Value(output_type, to_shape([None if dim == -1 else dim for dim in output_shape], "output_shape"))
