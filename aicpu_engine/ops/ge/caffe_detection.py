"""The ops that ATC adds to Caffe for SSD, Faster R-CNN and YOLO. Their outputs are padded, whatever is found."""

from collections.abc import Sequence

from aicpu_engine.ops.ge.caffe_layers import positive
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)

_BLOCK = 16  # halves in the 32 bytes that AI Core moves at once
_ROW = 8  # a count, or a box with its score and labels, is padded to this many values
_SSD_BLOCK, _SSD_MOST = 128, 1024
_YOLO_BOX = 6  # four edges, the score and the label


def _rounded_up(length: Dim, block: int) -> Dim:
    return dims.ceil_div(length, block) * block


def _batch(x: Value) -> Dim:
    return x.with_rank(1, or_more=True)[0]


@family.rule("PriorBox", shape_type=1, ge_types="PriorBoxD")
def prior_boxes(
    x: Value,
    img: Value | None = None,
    *,
    min_size: Sequence[float],
    max_size: Sequence[float] = (),
    aspect_ratio: Sequence[float] = (),
    flip: bool = True,
) -> Value:
    """The boxes of every pixel, and then their variances. A ratio that is listed already adds no box."""
    ratios = [1.0]
    known = {1.0}
    for ratio in aspect_ratio:
        if not ratio > 0:
            raise CannotRunError(f"expected numbers above 0, found {ratio}", "aspect_ratio")
        if round(ratio, 6) not in known:
            added = [ratio, 1 / ratio] if flip else [ratio]
            ratios += added
            known.update(round(item, 6) for item in added)
    _, _, height, width = x.with_rank(4)
    return x.shaped(1, 2, height * width * 4 * (len(min_size) * len(ratios) + len(max_size)))


@family.rule("Proposal", outputs="rois actual_rois_num:int32", shape_type=1, ge_types="ProposalD")
def proposals(cls_prob: Value, bbox_delta: Value, im_info: Value, *, post_nms_topn: int = 304) -> list[Value]:
    batch, count = _batch(cls_prob), _rounded_up(positive(post_nms_topn, "post_nms_topn"), _BLOCK)
    return [cls_prob.shaped(batch, 5, count), cls_prob.shaped(batch, _ROW)]


@family.rule("Yolo", outputs="coord_data obj_prob classes_prob", shape_type=1)
def yolo(x: Value, *, boxes: int = 3, coords: int = 4, classes: int = 80) -> list[Value]:
    """Each row is rounded up to whole blocks, and has one to spare."""
    batch, _, height, width = x.with_rank(4)
    pixels, scores = (_rounded_up(height * width * n, _BLOCK) + _BLOCK for n in (1, positive(boxes, "boxes")))
    return [
        x.shaped(batch, boxes * positive(coords, "coords"), pixels),
        x.shaped(batch, scores),
        x.shaped(batch, positive(classes, "classes"), scores),
    ]


@family.rule("YoloV2DetectionOutput YoloV3DetectionOutput", outputs="box_out box_out_num:int32", shape_type=1)
def yolo_detections(x: Value, *others: Value, post_nms_topn: int = 1024) -> list[Value]:
    return yolo_detections_v2(x, post_nms_topn=post_nms_topn, out_box_dim=2)


@family.rule("YoloV3DetectionOutputV2", outputs="box_out box_out_num:int32", shape_type=1)
def yolo_detections_v2(x: Value, *others: Value, post_nms_topn: int = 1024, out_box_dim: int = 3) -> list[Value]:
    batch, count = _batch(x), positive(post_nms_topn, "post_nms_topn")
    boxes = (_YOLO_BOX * count,) if out_box_dim == 2 else (_YOLO_BOX, count)
    return [x.shaped(batch, *boxes), x.shaped(batch, _ROW)]


@family.rule("SSDDetectionOutput", outputs="out_boxnum:int32 y:bbox_delta", shape_type=1)
def ssd_detections(bbox_delta: Value, score: Value, anchors: Value, *, keep_top_k: int = -1) -> list[Value]:
    batch, count = _batch(bbox_delta), _rounded_up(keep_top_k, _SSD_BLOCK) if keep_top_k > 0 else _SSD_MOST
    return [bbox_delta.shaped(batch, _ROW), bbox_delta.shaped(batch, count, _ROW)]


@family.rule("FSRDetectionOutput", outputs="actual_bbox_num:int32 box:rois", shape_type=1)
def faster_rcnn_detections(rois: Value, *others: Value, num_classes: int, batch_rois: int = 1) -> list[Value]:
    """The shapes are what the kernel writes, which is more than its header says. Rois of [R, 5] may be one image's."""
    first, _, *rest = rois.with_rank(2, or_more=True)
    batch, count = (first, dims.product(rest)) if rest else (positive(batch_rois, "batch_rois"), first)
    classes = positive(num_classes, "num_classes")
    return [rois.shaped(batch, classes, _ROW), rois.shaped(batch * classes, count, _ROW)]


family.describe("YoloV2DetectionOutput", ge_types="YoloV2DetectionOutputD")
family.describe("YoloV3DetectionOutput YoloV3DetectionOutputV2", ge_types="YoloV3DetectionOutputV2D")
