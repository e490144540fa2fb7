"""What attention, embeddings and onnxruntime's fused ops demand of their inputs, for `--fit`."""

from aicpu_engine.ops.families import demands
from aicpu_engine.ops.onnx.demands import gemm
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.demands import demand_indices, demand_shape, demand_stretch, leave_unchecked
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.requirements import Relation, demand
from aicpu_engine.symbolic.values import Value, checked_axis

_POSITIONS = "its table must have a row for each position"

onnx.demands("com.microsoft::BiasSoftmax com.microsoft::SkipGroupNorm")(demands.unknown)


@onnx.demands("com.microsoft::BiasGelu com.microsoft::FastGelu com.microsoft::BiasSplitGelu com.microsoft::BiasAdd")
def biased(x: Value, bias: Value | None = None, skip: Value | None = None) -> None:
    demand_shape(bias, "the bias", *x.shape[-1:])
    demand_shape(skip, "skip", *x.shape)


@onnx.demands("com.microsoft::GroupNorm")
def group_norm(x: Value, gamma: Value, beta: Value, *, channels_last: bool = True) -> None:
    demand_shape(gamma, "gamma", x.with_rank(4)[3 if channels_last else 1])


@onnx.demands("com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization")
def skip_layer_norm(x: Value, skip: Value, *parameters: Value) -> None:
    demand_stretch(skip, "skip", x.shape)
    demand_shape(skip, "skip", *[None] * (skip.rank - 2), *x.shape[-2:])
    for value in parameters:
        demand_shape(value, "the scale or the bias", *x.shape[-1:])


@onnx.demands("com.microsoft::QGemm")
def quantised_gemm(
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    c: Value | None = None,
    *others: Value,
    transA: bool = False,
    transB: bool = False,
) -> None:
    gemm(a, b, c, transA=transA, transB=transB)


@onnx.demands("com.microsoft::DynamicQuantizeMatMul com.microsoft::GemmFastGelu com.microsoft::MatMulIntegerToFloat")
def matmul_with_parameters(a: Value, b: Value, *parameters: Value) -> None:
    if any(value.elements != 1 for value in parameters):
        leave_unchecked(b, axes=slice(-1, None))


@onnx.demands("com.microsoft::FusedConv com.microsoft::NhwcFusedConv com.microsoft.nchwc::Conv")
def convolution_with_addend(x: Value, w: Value, bias: Value | None = None, addend: Value | None = None) -> None:
    if addend:
        demand_shape(addend, "the addend", x.shape[0], *[None] * (x.rank - 1))
        if not dims.sources(x.shape[1:]) == dims.sources(addend.shape[1:]) != frozenset():
            leave_unchecked(x, addend, axes=slice(1, None))


@onnx.demands("com.microsoft::MoE com.microsoft::QMoE")
def experts(x: Value, router_probs: Value, *weights: Value) -> None:
    demand_shape(router_probs, "router_probs", dims.product(x.shape[:-1]), None)
    leave_unchecked(x, router_probs, axes=slice(-1, None))


@onnx.demands("com.microsoft::GatherBlockQuantized")
def gather_blocks(data: Value, indices: Value, *parameters: Value, gather_axis: int = 0) -> None:
    demand_indices(indices, data, checked_axis(gather_axis, data.rank))


@onnx.demands("com.microsoft::EmbedLayerNormalization")
def embed(
    input_ids: Value,
    segment_ids: Value | None = None,
    word_embedding: Value | None = None,
    position_embedding: Value | None = None,
    segment_embedding: Value | None = None,
    gamma: Value | None = None,
    beta: Value | None = None,
    mask: Value | None = None,
    position_ids: Value | None = None,
) -> None:
    batch, length = input_ids.with_rank(2)
    demand_shape(segment_ids, "segment_ids", batch, length)
    demand_shape(mask, "the mask", batch, length)
    demand_shape(position_ids, "position_ids", None, length)
    demand_stretch(position_ids, "position_ids", (batch, length))
    if position_embedding and position_ids:
        demand_indices(position_ids, position_embedding, 0)
    elif position_embedding:
        demand(position_embedding.with_rank(2)[0], "is at least", length, _POSITIONS)


@onnx.demands("com.microsoft::QEmbedLayerNormalization")
def quantised_embed(
    input_ids: Value,
    segment_ids: Value | None = None,
    word_embedding: Value | None = None,
    position_embedding: Value | None = None,
    segment_embedding: Value | None = None,
    gamma: Value | None = None,
    beta: Value | None = None,
    mask: Value | None = None,
    *scales: Value,
) -> None:
    embed(input_ids, segment_ids, word_embedding, position_embedding, mask=mask)


def _length(x: Value) -> Dim:
    """Rank 4 has the heads before the length."""
    return x.with_rank(3, or_more=True)[2 if x.rank == 4 else 1]


@onnx.demands("RotaryEmbedding")
def rotate(x: Value, cos_cache: Value, sin_cache: Value, position_ids: Value | None = None) -> None:
    batch, length = x.shape[0], _length(x)
    demand_shape(sin_cache, "sin_cache", *cos_cache.shape)
    leave_unchecked(x, axes=slice(-1, None))
    if position_ids:
        demand_shape(position_ids, "position_ids", batch, length)
        demand(cos_cache.with_rank(2)[0], "is at least", length, _POSITIONS)
        demand_indices(position_ids, cos_cache, 0)
    else:
        demand_shape(cos_cache, "cos_cache", batch, length, None)


@onnx.demands("com.microsoft::RotaryEmbedding")
def rotate_from(x: Value, position_ids: Value, cos_cache: Value, sin_cache: Value) -> None:
    """One position is that of the first token."""
    if position_ids.rank == 2:
        rotate(x, cos_cache, sin_cache, position_ids)
        return
    room = cos_cache.with_rank(2)[0] - _length(x)
    demand(room, "is at least", 0, _POSITIONS)
    demand_indices(position_ids, cos_cache.shaped(room + 1), 0)


def _attended(query: Value, key: Value | None, value: Value | None, *caches: Value | None) -> Dim:
    """Return how many keys there are, after demanding that all inputs agree on that and on the batch."""
    for other in filter(None, (key, value, *caches)):
        demand(other.shape[0], "equals", query.shape[0], "the batches of its inputs must be equal")
    for keys, values in ((key, value), caches or (None, None)):
        if keys and values:
            demand(_length(keys), "equals", _length(values), "there must be as many keys as values")
    if key and key.rank == query.rank == 4:
        demand(key.shape[3], "equals", query.shape[3], "the heads of the queries and of the keys must be equally wide")
    return _length(key or query) + (_length(caches[0]) if caches and caches[0] else 0)


@onnx.demands("Attention ai.onnx.preview::FlexAttention")
def attention(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    nonpad_kv_seqlen: Value | None = None,
) -> None:
    total = _attended(query, key, value, past_key, past_value)
    heads = query.shape[1] if query.rank == 4 else None
    demand_stretch(attn_mask, "the mask", (query.shape[0], heads, _length(query), None))
    demand_shape(nonpad_kv_seqlen, "nonpad_kv_seqlen", query.shape[0])
    if attn_mask and attn_mask.dims:
        relation: Relation = "is at least" if nonpad_kv_seqlen else "equals"
        demand(total, relation, attn_mask.dims[-1], "the mask must match the keys")


def _masks(mask: Value | None, bias: Value | None, batch: Dim, length: Dim, total: "Dim | None") -> None:
    """A mask of rank 1 has up to three numbers for each sequence, and one of rank 4 is for the longest."""
    demand_shape(mask, "the mask", batch, length, total)
    demand_stretch(bias, "attention_bias", (batch, None, None, None))
    demand_shape(bias, "attention_bias", None, None, length, total)
    if mask and mask.rank == 2 and mask.shape[1] == 1:
        demand_stretch(mask, "the mask", (batch, None))
    else:
        demand_shape(mask, "the mask", batch, total)
    if mask and mask.rank == 1 and mask.shape[0] not in (2 * batch, 3 * batch + 2):
        demand_shape(mask, "the mask", batch)
    if mask and mask.rank == 4 and total is not None:
        demand(mask.shape[3], "is at least", total, "the mask must match the keys")


@onnx.demands("com.microsoft::Attention")
def fused_attention(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask_index: Value | None = None,
    past: Value | None = None,
    attention_bias: Value | None = None,
    *others: Value,
    past_present_share_buffer: bool = False,
) -> None:
    batch, length, _ = x.with_rank(3)
    cached = past.with_rank(5)[3] if past else 0
    demand_shape(past, "past", 2, batch, None, None, None)
    if past and past_present_share_buffer:
        demand(cached, "is at least", length, "the new keys must fit in the cache")
    _masks(mask_index, attention_bias, batch, length, None if past_present_share_buffer else cached + length)


@onnx.demands("com.microsoft::QAttention")
def quantised_attention(
    x: Value,
    weights: Value,
    bias: Value,
    input_scale: Value,
    weight_scale: Value,
    mask_index: Value | None = None,
    input_zero_point: Value | None = None,
    weight_zero_point: Value | None = None,
    past: Value | None = None,
) -> None:
    fused_attention(x, weights, bias, mask_index, past)


@onnx.demands("com.microsoft::MultiHeadAttention")
def multi_head_attention(
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    bias: Value | None = None,
    key_padding_mask: Value | None = None,
    attention_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    past_sequence_length: Value | None = None,
    cache_indirection: Value | None = None,
) -> None:
    total, length = _attended(query, key, value, past_key, past_value), query.shape[1]
    if past_key and past_sequence_length:
        demand(_length(past_key), "is at least", length, "the new keys must fit in the cache")
    _masks(key_padding_mask, attention_bias, query.shape[0], length, None if past_sequence_length else total)


@onnx.demands("com.microsoft::GroupQueryAttention")
def group_query_attention(
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    seqlens_k: Value | None = None,
    total_sequence_length: Value | None = None,
    cos_cache: Value | None = None,
    sin_cache: Value | None = None,
    position_ids: Value | None = None,
    attention_bias: Value | None = None,
    *others: Value,
) -> None:
    batch, length, _ = query.with_rank(3)
    _attended(query, key, value, past_key, past_value)
    total = total_sequence_length.as_dim() if total_sequence_length else None
    if seqlens_k:
        demand(seqlens_k.elements, "equals", batch, "seqlens_k must have a length for each sequence")
    demand_stretch(attention_bias, "attention_bias", (batch, None, None, None))
    demand_shape(attention_bias, "attention_bias", None, None, length, None)
    if total is not None:
        demand(total, "is at least", length, "total_sequence_length must count the new keys")
    if cos_cache:
        demand(cos_cache.with_rank(2)[0], "is at least", length if total is None else total, _POSITIONS)
        if position_ids:
            demand_indices(position_ids, cos_cache, 0)
