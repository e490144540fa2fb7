"""GE's ops that rank detected boxes and drop those that overlap."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.image_layouts import checked_size
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.OPAQUE)

_COUNTS_IN_BLOCK = 8  # of int32, in the 32 bytes that an AI Core writes at once


def _limit(limit: Value, least: int = 0) -> Dim:
    """Return the number in an input. It has no bound if it is not known."""
    return checked_size([limit.as_dim()], 1, limit, least)[0]


def _kept(count: Dim, scores: Value, max_output_size: Value, is_padded: bool = False) -> Value:
    count = dims.merge(count, scores.with_rank(1)[0], "the numbers of boxes and of scores", scores)
    limit = _limit(max_output_size)
    if is_padded:
        return scores.shaped(limit)
    return scores.shaped(
        found_at_run_time(0, count if max_output_size.as_dim() is None else dims.minimum(count, limit))
    )


def _box_count(boxes: Value) -> Dim:
    count, corners = boxes.with_rank(2)
    dims.merge(corners, 4, "the last dim and a box's 4 coordinates", boxes)
    return count


@family.rule("NonMaxSuppression NonMaxSuppressionV2", outputs="selected_indices:int32")
def suppress(boxes: Value, scores: Value, max_output_size: Value, iou_threshold: Value | None = None) -> Value:
    return _kept(_box_count(boxes), scores, max_output_size)


@family.rule("NonMaxSuppressionWithOverlaps", outputs="selected_indices:int32")
def suppress_by_overlaps(overlaps: Value, scores: Value, max_output_size: Value, *thresholds: Value) -> Value:
    rows, columns = overlaps.with_rank(2)
    return _kept(dims.merge(rows, columns, "the rows and the columns", overlaps), scores, max_output_size)


@family.rule("NonMaxSuppressionV4", outputs="selected_indices:int32 valid_outputs:int32")
def suppress_and_count(
    boxes: Value, scores: Value, max_output_size: Value, *thresholds: Value, pad_to_max_output_size: bool = False
) -> list[Value]:
    return [_kept(_box_count(boxes), scores, max_output_size, pad_to_max_output_size), scores.shaped()]


@family.rule("NonMaxSuppressionV5", outputs="selected_indices:int32 selected_scores valid_outputs:int32")
def suppress_softly(
    boxes: Value,
    scores: Value,
    max_output_size: Value,
    *thresholds: Value,
    pad_to_max_output_size: bool = False,
    T: DataType | None = None,
) -> list[Value]:
    kept = _kept(_box_count(boxes), scores, max_output_size, pad_to_max_output_size)
    return [kept, kept.like(T), scores.shaped()]


@family.rule(
    "CombinedNonMaxSuppression",
    outputs="nmsed_boxes:float32 nmsed_scores:float32 nmsed_classes:float32 valid_detections:int32",
)
def suppress_by_class(
    boxes: Value,
    scores: Value,
    max_output_size_per_class: Value,
    max_total_size: Value,
    *thresholds: Value,
    pad_per_class: bool = False,
) -> list[Value]:
    images, count, _, corners = boxes.with_rank(4)
    batch, scored, classes = scores.with_rank(3)
    dims.merge(corners, 4, "the last dim and a box's 4 coordinates", boxes)
    dims.merge(count, scored, "the numbers of boxes and of scores", scores)
    batch = dims.merge(images, batch, "the batches", scores)
    kept = _limit(max_total_size, least=1)
    if pad_per_class:
        kept = dims.minimum(kept, _limit(max_output_size_per_class, least=1) * classes)
    return [boxes.shaped(batch, kept, 4), boxes.shaped(batch, kept), boxes.shaped(batch, kept), boxes.shaped(batch)]


@family.rule(
    "BatchMultiClassNonMaxSuppression",
    outputs="nmsed_boxes:boxes nmsed_scores:boxes nmsed_classes:boxes nmsed_num:int32",
    shape_type=1,
)
def suppress_in_batches(
    boxes: Value,
    scores: Value,
    clip_window: Value | None = None,
    num_valid_boxes: Value | None = None,
    *,
    max_total_size: int,
    transpose_box: bool = False,
) -> list[Value]:
    """The compiler sets `transpose_box`. The coordinates then come before the boxes, and each count fills a block."""
    batch = dims.merge(boxes.with_rank(3, or_more=True)[0], scores.with_rank(3)[0], "the batches", scores)
    kept = checked_size([max_total_size], 1, "max_total_size")[0]
    of_boxes, of_counts = ((4, kept), (_COUNTS_IN_BLOCK,)) if transpose_box else ((kept, 4), ())
    return [boxes.shaped(batch, *rest) for rest in (of_boxes, (kept,), (kept,), of_counts)]


@family.rule("Sort", outputs="y1 y2:y2_dtype", trait=Trait.UNCOMMON)
def sort(x: Value, *, axis: int = -1, y2_dtype: DataType = DataType.DT_INT32) -> list[Value]:
    if x.dims is not None:
        checked_axis(axis, max(x.rank, 1), "axis")
    return [x.like(), x.like()]
