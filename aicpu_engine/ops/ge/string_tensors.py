"""GE's ops on strings. A string takes the same room in a tensor whatever its length."""

from functools import reduce
from itertools import pairwise

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import broadcast, same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.OPAQUE)

_SPLIT = "indices:int64 values:string shape:int64"

family.add(
    "DecodeBase64 EncodeBase64 RegexReplace StaticRegexReplace StringLower StringStrip StringUpper UnicodeScript "
    "UnicodeTranscode",
    same_as_input,
)
family.add("AsString", same_as_input, outputs="y:string")
family.add("RegexFullMatch", same_as_input, outputs="y:bool")
family.add("StaticRegexFullMatch", same_as_input, outputs="output:bool")
family.add("StringLength", same_as_input, outputs="y:int32")
family.add("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong", same_as_input, outputs="y:int64")


def found_in_strings(what: str) -> Dim:
    """Return a count that only the strings' contents limit."""
    return found_at_run_time(why=f"the number of {what} depends on what the strings hold")


@family.rule("StringToNumber", outputs="y:out_type")
def to_number(x: Value, *, out_type: DataType) -> Value:
    return x.like()


@family.rule("StringJoin")
def joined(first: Value, *others: Value) -> Value:
    """The inputs share a shape, except that any may be a scalar."""
    shaped = [value for value in (first, *others) if value.dims]
    if not shaped:
        return broadcast(first, *others)
    return first.shaped(*reduce(lambda shape, x: merge_shapes(shape, x.shape, x), shaped, shaped[0].shape))


@family.rule("Substr")
def substrings(strings: Value, pos: Value, length: Value) -> Value:
    if pos.dims is not None and length.dims is not None:
        merge_shapes(pos.dims, length.dims, length)
    return broadcast(strings, pos)


@family.rule("UnsortedSegmentJoin")
def joined_by_segment(strings: Value, segment_ids: Value, num_segments: Value) -> Value:
    shape = strings.with_rank(segment_ids.rank, or_more=True)
    merge_shapes(shape[: segment_ids.rank], segment_ids.shape, segment_ids)
    return strings.shaped(*to_shape([num_segments.as_dim()], num_segments), *shape[segment_ids.rank :])


@family.rule("StringSplit", outputs=_SPLIT)
def split(strings: Value, delimiter: Value) -> list[Value]:
    return split_up_to(strings, delimiter, maxsplit=-1)


@family.rule("StringSplitV2", outputs=_SPLIT)
def split_up_to(strings: Value, sep: Value, *, maxsplit: int) -> list[Value]:
    """Unlike in Python, a `maxsplit` of 0 sets no limit."""
    (rows,) = strings.with_rank(1)
    tokens = found_at_run_time(0, rows * (maxsplit + 1)) if maxsplit > 0 else found_in_strings("tokens")
    return [strings.shaped(tokens, 2), strings.shaped(tokens), strings.shaped(2)]


@family.rule("StringNormalizer")
def normalized(strings: Value, *, stopwords: list[str]) -> Value:
    """Stop words are dropped. If nothing is left, the output holds one empty string."""
    *rows, words = strings.with_rank(1, or_more=True)
    most = dims.maximum(words, 1)
    return strings.shaped(*rows, found_at_run_time(1, most) if stopwords else most)


@family.rule("UnicodeDecode", outputs="row_splits:Tsplits char_values:int32")
def code_points(strings: Value, *, Tsplits: DataType) -> list[Value]:
    count = found_at_run_time(0, strings.elements) if strings.dims is None else dims.product(strings.dims)
    return [strings.shaped(count + 1), strings.shaped(found_in_strings("characters"))]


@family.rule("UnicodeDecodeWithOffsets", outputs="row_splits:Tsplits char_values:int32 char_to_byte_starts:int64")
def code_points_and_offsets(strings: Value, *, Tsplits: DataType) -> list[Value]:
    splits, characters = code_points(strings, Tsplits=Tsplits)
    return [splits, characters, characters]


@family.rule("UnicodeEncode", outputs="output:string")
def encoded(input_values: Value, input_splits: Value) -> Value:
    input_values.with_rank(1)
    (splits,) = input_splits.with_rank(1)
    if dims.high(splits) == 0:
        raise CannotRunError("expected 1 element or more, found none", input_splits)
    return input_values.shaped(dims.maximum(splits - 1, 0))


@family.rule("StringNGrams", outputs="ngrams:string ngrams_splits:data_splits")
def ngrams(
    data: Value, data_splits: Value, *, ngram_widths: list[int], pad_width: int, preserve_short_sequences: bool
) -> list[Value]:
    (words,), (splits,) = data.with_rank(1), data_splits.with_rank(1)
    if min(ngram_widths, default=1) < 1:
        raise CannotRunError(f"a width is 1 or more, but one is {min(ngram_widths)}", "ngram_widths")
    pads = [width - 1 if pad_width < 0 else min(pad_width, width - 1) for width in ngram_widths]
    gains = [2 * pad - width + 1 for pad, width in zip(pads, ngram_widths, strict=True)]

    def in_row(length: Dim) -> Dim:
        return dims.total(dims.maximum(length + gain, 0) for gain in gains)

    any_words = dims.minimum(words, 1)  # with no words the kernel gives nothing, not even padding
    if data_splits.is_constant:
        lengths = [end - start for start, end in pairwise(data_splits.integers())]
        if min(lengths, default=0) < 0:
            raise CannotRunError("the splits must not decrease", data_splits)
        kept = int(preserve_short_sequences)
        count = dims.total(dims.maximum(in_row(length), min(length, kept)) for length in lengths) * any_words
    else:
        # A row gains more from each further word than from the last, so one row that holds them all gives the most.
        rows = dims.maximum(splits - 1, 0)
        most = (in_row(words) + dims.maximum(rows - 1, 0) * in_row(0)) * any_words * dims.minimum(rows, 1)
        if preserve_short_sequences:
            most = dims.maximum(most, dims.minimum(rows, words))
        count = found_at_run_time(0, most)
    return [data.shaped(count), data_splits.shaped(splits)]
