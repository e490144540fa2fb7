"""Attention ops outside ONNX's own domain, with their caches of keys and values."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.onnx.windows import Ints, per_axis
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.PLAIN)

family.add("com.microsoft::RotaryEmbedding", same_as_input)


def _per_head(width: Dim, heads: int, attr: str = "num_heads") -> Dim:
    if heads < 1 or (isinstance(width, int) and width % heads):
        raise CannotRunError(f"a width of {dims.text(width)} does not divide into {heads} heads", attr)
    return dims.floor_div(width, heads)


@family.rule("com.microsoft::Attention")
def attention(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask_index: Value | None = None,
    past: Value | None = None,
    *others: Value,
    num_heads: int,
    past_present_share_buffer: bool = False,
    qkv_hidden_sizes: Ints = (),
) -> list[Value]:
    (batch, length, width), (rows, columns) = x.with_rank(3), weights.with_rank(2)
    dims.merge(width, rows, "the widths of the input and of the weights", weights)
    key_width = value_width = dims.floor_div(columns, 3)
    if qkv_hidden_sizes:
        _, key_width, value_width = to_shape(per_axis(qkv_hidden_sizes, 3, 0, "qkv_hidden_sizes"), "qkv_hidden_sizes")
    cached = past.with_rank(5)[3] if past else 0
    total = cached if past and past_present_share_buffer else cached + length
    present = x.shaped(2, batch, num_heads, total, _per_head(key_width, num_heads))
    return [x.shaped(batch, length, value_width), present]


@family.rule("com.microsoft::QAttention", outputs="output:bias present:bias")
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
    *,
    num_heads: int,
) -> list[Value]:
    return attention(x, weights, past=past, num_heads=num_heads)


def _length_and_head(x: Value, num_heads: int) -> tuple[Dim, Dim]:
    """Rank 3 has the heads side by side, rank 4 has them before the length, and rank 5 packs several tensors."""
    shape = x.with_rank(3, or_more=True)
    if len(shape) == 3:
        return shape[1], _per_head(shape[2], num_heads)
    return (shape[2], shape[3]) if len(shape) == 4 else (shape[1], x.with_rank(5)[4])


@family.rule("com.microsoft::MultiHeadAttention")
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
    *,
    num_heads: int,
) -> list[Value]:
    """With `past_sequence_length` the cache is a buffer of fixed length, which is filled in place."""
    batch, length = query.with_rank(3, or_more=True)[:2]
    added, key_head = _length_and_head(key or query, num_heads)
    _, value_head = _length_and_head(value or key or query, num_heads)
    cached = past_key.with_rank(4)[2] if past_key else 0
    stored = attended = cached + added
    if past_key and past_sequence_length:
        stored, attended = cached, dims.between(0, dims.high(attended), [attended])
    elif key and key.rank == 4:  # keys that are split into heads are a cache themselves
        stored = attended = dims.either(added, stored)
    return [
        query.shaped(batch, length, num_heads * value_head),
        query.shaped(batch, num_heads, stored, key_head),
        query.shaped(batch, num_heads, stored, value_head),
        Value(DataType.DT_FLOAT, (batch, num_heads, length, attended)),  # the widest dtype that the model may choose
    ]


@family.rule("com.microsoft::GroupQueryAttention")
def group_query_attention(
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    seqlens_k: Value | None = None,
    total_sequence_length: Value | None = None,
    *others: Value,
    num_heads: int,
    kv_num_heads: int,
    sliding_window_cache: bool = False,
) -> list[Value]:
    """The cache keeps its length, or grows to `total_sequence_length`, which is then the past and the new keys."""
    if total_sequence_length is None:
        raise CannotRunError("the input total_sequence_length is left out, but the op needs it")
    if kv_num_heads < 1:
        raise CannotRunError(f"expected 1 or more, found {kv_num_heads}", "kv_num_heads")
    batch, length, width = query.with_rank(3)
    head = _per_head(width, num_heads if key else num_heads + 2 * kv_num_heads)
    total = total_sequence_length.as_dim()
    if total is None:
        longest = (past_key.with_rank(4)[2] if past_key else 0) + (key or query).with_rank(3)[1]
        why = "it is the value of the input total_sequence_length"
        total = found_at_run_time(0, None if sliding_window_cache else longest, why=why)

    def present(past: Value | None) -> Value:
        cached, stored_head = past.with_rank(4)[2:] if past else (0, head)  # a quantised cache may pack its elements
        grown = dims.maximum(cached, total)
        stored = dims.either(cached, grown) if sliding_window_cache else grown
        return (past or query).shaped(batch, kv_num_heads, stored, stored_head)

    scores = query.shaped(batch, num_heads, length, dims.maximum(total, 0))
    return [query.shaped(batch, length, num_heads * head), present(past_key), present(past_value), scores]


@family.rule("ai.onnx.preview::FlexAttention", trait=Trait.UNCOMMON)
def flex_attention(query: Value, key: Value, value: Value) -> Value:
    return query.shaped(*query.with_rank(4)[:3], value.with_rank(4)[3])
