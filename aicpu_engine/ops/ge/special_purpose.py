"""GE's AICPU ops that serve one model or one solver each."""

from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.OPAQUE)


@family.rule("SdcaOptimizerV2", outputs="out_example_state_data out_delta_sparse_weights* out_delta_dense_weights*")
def dual_ascent(
    *inputs: Value, num_sparse_features: int, num_sparse_features_with_values: int, num_dense_features: int
) -> list[Value]:
    """The last inputs are the sparse weights, the dense weights and the state. Each gets an output of its shape."""
    counts = {
        "num_sparse_features": num_sparse_features,
        "num_sparse_features_with_values": num_sparse_features_with_values,
        "num_dense_features": num_dense_features,
    }
    for attr, count in counts.items():
        if count < 0:
            raise CannotRunError(f"expected 0 or more, found {count}", attr)
    needed = 4 * num_sparse_features + num_sparse_features_with_values + 2 * num_dense_features + 3
    if len(inputs) != needed:
        raise CannotRunError(f"the numbers of features call for {needed} inputs, but the op has {len(inputs)}")
    weights = inputs[-1 - num_sparse_features - num_dense_features : -1]
    return [inputs[-1].shaped(*inputs[-1].with_rank(2)), *(value.like() for value in weights)]


@family.rule("RotatedNMS", outputs="selected_detections keep_indices:labels")
def rotated_suppression(boxes: Value, scores: Value, labels: Value) -> list[Value]:
    kept = found_at_run_time(0, boxes.with_rank(2)[0])
    return [boxes.shaped(kept, 5), boxes.shaped(kept)]


@family.rule("AdaptiveAvgPool2dAssistMatrix", outputs="left_matrix:float32 right_matrix:float32 weight_matrix:float32")
@family.rule("ProdEnvMatACalcRij", outputs="rij nlist:int32 distance rij_x rij_y rij_z")
def unpublished(first: Value, *others: Value) -> Value:
    raise ShapeUnknownError("takes its shapes from the values of an input, by a rule that is not known")
