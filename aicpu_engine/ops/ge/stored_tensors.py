"""GE's ops on queues, tables, maps and other state that outlives a step, and those that give no tensor at all."""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.ops.families.elementwise import same_as_input, unchanged
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value, to_shape
from aicpu_engine.text import quoted

family = ge.family(Trait.OPAQUE)

INT32, INT64 = DataType.DT_INT32, DataType.DT_INT64


def listed_dtypes(names: Sequence[Any], attr: str) -> list[DataType]:
    dtypes = []
    for name in names:
        if (dtype := find_dtype(name)) is None:
            raise CannotRunError(f"expected a list of dtypes, but it holds {quoted(name)}", attr)
        dtypes.append(dtype)
    return dtypes


def _stored(dtype: DataType) -> Value:
    return Value(dtype, None, None, dims.unbounded("gives what other ops have stored, whose shape it does not state"))


def _all_stored(names: Sequence[Any], attr: str) -> list[Value]:
    if not names:
        raise CannotRunError("the op needs the dtype of each output, but the list is empty", attr)
    return [_stored(dtype) for dtype in listed_dtypes(names, attr)]


@family.rule(
    "AccumulatorApplyGradient AccumulatorSetGlobalStep Assert AssignAddVariableOp AssignSubVariableOp AssignVariableOp "
    "BarrierClose BarrierInsertMany DeinitEmbeddingHashmapV2 DeleteSeedGenerator EmbeddingFeatureMappingInsert "
    "InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2 LookupTableInsert LookupTableInsertV2 "
    "LookupTableRemove MapClear MapStage OrderedMapClear OrderedMapStage OutfeedEnqueueOp OutfeedEnqueueOpV2 Print "
    "PrintV2 QueueClose QueueCloseV2 QueueEnqueue QueueEnqueueV2 QueueEnqueueMany QueueEnqueueManyV2 "
    "ResourceAccumulatorApplyGradient ResourceAccumulatorSetGlobalStep RngSkip SparseAccumulatorApplyGradient "
    "Stage StageClear"
)
def nothing(*inputs: Value) -> list[Value]:
    return []


def scalar(*inputs: Value) -> Value:
    """The table gives the dtype."""
    return Value(DataType.DT_UNDEFINED, ())


def handle_pair(*inputs: Value) -> Value:
    """TensorFlow's older handles hold a container and a name."""
    return Value(DataType.DT_UNDEFINED, (2,))


family.add(
    "DummySeedGenerator FIFOQueue FIFOQueueV2 HashTable HashTableV2 MutableDenseHashTable MutableDenseHashTableV2 "
    "MutableHashTable MutableHashTableV2 MutableHashTableOfTensors MutableHashTableOfTensorsV2 PaddingFIFOQueue "
    "PaddingFIFOQueueV2 PriorityQueue PriorityQueueV2 RandomShuffleQueue RandomShuffleQueueV2",
    scalar,
    outputs="handle:resource",
)
family.add("IteratorV2 VarHandleOp", scalar, outputs="y:resource")
family.add("LruCache", scalar, outputs="cache:resource")
family.add("EmptyTensorMap", scalar, outputs="handle:variant")
family.add("TensorMapErase TensorMapInsert", scalar, outputs="output_handle:variant")
family.add("OptionalFromValue OptionalNone", scalar, outputs="optional:variant")
family.add(
    "BarrierIncompleteSize BarrierReadySize MapIncompleteSize MapSize OrderedMapIncompleteSize OrderedMapSize "
    "QueueSize QueueSizeV2 StageSize TensorMapSize",
    scalar,
    outputs="size:int32",
)
family.add("LookupTableSize LookupTableSizeV2", scalar, outputs="size:int64")
family.add("AccumulatorNumAccumulated", scalar, outputs="y:int32")
family.add("ResourceAccumulatorNumAccumulated", scalar, outputs="num_accumulated:int32")
family.add("StatelessRandomGetAlg", scalar, outputs="alg:int32")
family.add("QueueIsClosed QueueIsClosedV2", scalar, outputs="is_closed:bool")
family.add("OptionalHasValue", scalar, outputs="has_value:bool")
family.add("TensorMapHasKey", scalar, outputs="has_key:bool")
family.add("ToBool", scalar, outputs="output:bool")
family.add("StringFormat", scalar, outputs="y:string")
family.add("Timestamp", scalar, outputs="y:double")
family.add("Barrier ConditionalAccumulator SparseConditionalAccumulator", handle_pair, outputs="handle:string_ref")
family.add("FakeQueue", handle_pair, outputs="handle:string")
family.add("ResourceConditionalAccumulator", handle_pair, outputs="handle:resource")
family.add("AssignExt CacheUpdate SliceWrite", same_as_input)
family.add("IdentityExt PrintV3", unchanged)
family.add("EmbeddingFeatureMapping", same_as_input, outputs="offset_id:int32")


@family.rule("AnonymousSeedGenerator", outputs="handle:resource deleter:variant")
def seed_generator(seed: Value, seed2: Value, reshuffle: Value) -> list[Value]:
    return [scalar()] * 2


@family.rule("QueueDequeue QueueDequeueV2 QueueDequeueMany QueueDequeueUpTo")
@family.rule("QueueDequeueManyV2 QueueDequeueUpToV2", outputs="components*")
def dequeued(handle: Value, n: Value | None = None, *, component_types: list[Any]) -> list[Value]:
    return _all_stored(component_types, "component_types")


@family.rule("MapPeek MapUnstage OrderedMapPeek OrderedMapUnstage StagePeek Unstage")
def unstaged(*inputs: Value, dtypes: list[Any]) -> list[Value]:
    return _all_stored(dtypes, "dtypes")


@family.rule("MapUnstageNoKey OrderedMapUnstageNoKey")
def unstaged_with_key(indices: Value, *, dtypes: list[Any]) -> list[Value]:
    return [Value(INT64, ()), *_all_stored(dtypes, "dtypes")]


@family.rule("BarrierTakeMany")
def taken_from_barrier(
    handle: Value, num_elements: Value, *, component_types: list[Any], allow_small_batch: bool
) -> list[Value]:
    (asked,) = to_shape([num_elements.as_dim()], num_elements)
    count = found_at_run_time(0, asked) if allow_small_batch else asked
    values = _all_stored(component_types, "component_types")
    return [Value(INT64, (count,)), Value(DataType.DT_STRING, (count,)), *values]


@family.rule("AccumulatorTakeGradient CacheAllIndexToLocal ResourceAccumulatorTakeGradient")
def taken(handle: Value, num_required: Value | None = None, *, dtype: DataType) -> Value:
    return _stored(dtype)


@family.rule("SparseAccumulatorTakeGradient")
def sparse_gradient(handle: Value, num_required: Value, *, dtype: DataType) -> list[Value]:
    rows, rank = (found_at_run_time(why="it depends on the gradients that were applied") for _ in range(2))
    return [Value(INT64, (rows,)), _stored(dtype), Value(INT64, (rank,))]


@family.rule("TensorMapLookup")
def map_value(input_handle: Value, key: Value, *, value_dtype: DataType) -> Value:
    return _stored(value_dtype)


@family.rule("TensorMapStackKeys")
def map_keys(input_handle: Value, *, key_dtype: DataType) -> Value:
    return _stored(key_dtype)


@family.rule("LookupTableExport LookupTableExportV2", outputs="keys values")
def exported(handle: Value, *, Tkeys: DataType, Tvalues: DataType) -> list[Value]:
    return [_stored(Tkeys), _stored(Tvalues)]


@family.rule("LookupTableFind LookupTableFindV2", outputs="values:default_value")
def looked_up(handle: Value, keys: Value, default_value: Value) -> Value:
    """The default is one value of the table, or one for each key. Where it may be either, only a count is known."""
    if keys.dims is not None and default_value.dims is not None:
        gaps = [a - b for a, b in zip(keys.dims, default_value.dims, strict=False)]
        if not 0 < keys.rank <= default_value.rank or any(dims.low(gap) > 0 or dims.high(gap) < 0 for gap in gaps):
            return keys.shaped(*keys.dims, *default_value.dims)
    return keys.of_unknown_rank(keys.elements * default_value.elements)


@family.rule("CacheAdd")
def cache_swaps(cache: Value, ids: Value) -> list[Value]:
    swapped_in, swapped_out = (ids.shaped(found_at_run_time(0, ids.elements)) for _ in range(2))
    return [swapped_in, swapped_in, swapped_out, swapped_out]


@family.rule("CacheRemoteIndexToLocal")
@family.rule("EmbeddingFeatureMappingV2", outputs="offset_id:int32")
def index_of_each(table: Value, ids: Value) -> Value:
    return ids.like()


@family.rule("EmbeddingFeatureMappingFind")
def feature_mappings(table_name: Value, feature_size: Value, *, context: RuleContext) -> list[Value]:
    """There is one output of each kind for each table."""
    try:
        tables = len(feature_size.numbers()) if context.output_count is None else context.output_count // 2
    except ShapeUnknownError:
        raise CannotRunError(
            "the number of outputs follows from its length, which is not known", feature_size
        ) from None
    return [_stored(dtype) for dtype in (INT64, INT32) for _ in range(tables)]


@family.rule("RecordInput")
def records(*, batch_size: int) -> Value:
    return Value(DataType.DT_STRING, to_shape([batch_size], "batch_size"))


@family.rule("AdpGetNext DynamicGetNext DynamicGetNextV2 GetNextFromQueue OptionalGetValue PeekData")
def next_item(
    source: Value | None = None, *, output_types: list[Any], output_shapes: list[list[int]], context: RuleContext
) -> list[Value]:
    outputs = _all_stored(output_types, "output_types")
    if not context.attrs.get("output_shapes"):  # GE's default is two scalars, which says nothing of the data
        return outputs
    if len(output_shapes) != len(outputs):
        raise CannotRunError(f"expected a shape for each of output_types, found {len(output_shapes)}", "output_shapes")
    why = "output_shapes leaves a dim open"
    return [
        output if shape == [-2] else output.shaped(*(found_at_run_time(why=why) if dim < 0 else dim for dim in shape))
        for output, shape in zip(outputs, output_shapes, strict=True)
    ]
