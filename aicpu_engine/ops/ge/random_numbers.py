"""GE's ops that draw random numbers, masks and candidate classes."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import broadcast, same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Shape, Value, to_shape

family = ge.family(Trait.RANDOM)

FLOAT, INT64, UINT64 = DataType.DT_FLOAT, DataType.DT_INT64, DataType.DT_UINT64
_MASK_BLOCK = 16  # bytes

family.add("Exponential Geometric Poisson RandomShuffle Uniform", same_as_input)
family.add("Normal RandomGammaGrad", broadcast)


def _asked_shape(shape: Value) -> Shape:
    if shape.dims is not None and shape.rank > 1:
        raise CannotRunError(f"expected rank 1, found rank {shape.rank}", shape)
    return shape.as_shape()


def _asked_count(count: Value) -> Dim:
    return to_shape([count.as_dim()], count)[0]


@family.rule(
    "RandomUniform RandomStandardNormal TruncatedNormal NonDeterministicInts StatelessBernoulli "
    "StatelessRandomBinomial StatelessRandomNormalV2 StatelessRandomPoisson StatelessRandomUniformFullInt "
    "StatelessRandomUniformFullIntV2 StatelessRandomUniformV2 StatelessTruncatedNormalV2",
    outputs="y:dtype",
)
def drawn_as_dtype(shape: Value, *others: Value, dtype: DataType) -> Value:
    return Value(dtype, _asked_shape(shape))


def drawn_as_parameter(shape: Value, first: Value, *others: Value) -> Value:
    """The dtype is that of one of the distribution's parameters, which the table names."""
    return first.shaped(*_asked_shape(shape))


family.add("RandomUniformInt", drawn_as_parameter, outputs="y:min")
family.add("StatelessRandomUniformInt StatelessRandomUniformIntV2", drawn_as_parameter, outputs="y:minval")
family.add("ParameterizedTruncatedNormal StatelessParameterizedTruncatedNormal", drawn_as_parameter, outputs="y:means")
family.add("StatelessRandomGammaV2", drawn_as_parameter, outputs="y:alpha")


@family.rule("StatefulStandardNormalV2 StatefulTruncatedNormal StatefulUniform", outputs="y:dtype")
def drawn_from_state(x: Value, algorithm: Value, shape: Value, *, dtype: DataType = FLOAT) -> Value:
    return Value(dtype, _asked_shape(shape))


@family.rule("StatefulUniformFullInt", outputs="y:dtype")
def bits_from_state(x: Value, algorithm: Value, shape: Value, *, dtype: DataType = UINT64) -> Value:
    return Value(dtype, _asked_shape(shape))


@family.rule("StatefulUniformInt", outputs="y:minval")
def integers_from_state(x: Value, algorithm: Value, shape: Value, minval: Value, maxval: Value) -> Value:
    return minval.shaped(*_asked_shape(shape))


@family.rule("StatefulRandomBinomial", outputs="y:dtype")
def binomial(x: Value, algorithm: Value, shape: Value, counts: Value, probs: Value, *, dtype: DataType) -> Value:
    return Value(dtype, _asked_shape(shape))


@family.rule("RandomGamma", outputs="y:alpha")
def gamma(shape: Value, alpha: Value) -> Value:
    """The shape is drawn once for each element of the parameter."""
    asked = _asked_shape(shape)
    if alpha.dims is None:
        return alpha.of_unknown_rank(dims.product(asked) * alpha.elements)
    return alpha.shaped(*asked, *alpha.dims)


@family.rule("RandomPoisson RandomPoissonV2", outputs="y:dtype")
def poisson(shape: Value, rate: Value, *, dtype: DataType = INT64) -> Value:
    return gamma(shape, rate)


@family.rule("Multinomial", outputs="y:dtype")
def multinomial(logits: Value, num_samples: Value, *, dtype: DataType = INT64) -> Value:
    return Value(dtype, (logits.with_rank(2)[0], _asked_count(num_samples)))


@family.rule("StatelessMultinomial", outputs="y:output_dtype")
def stateless_multinomial(logits: Value, num_samples: Value, seed: Value, *, output_dtype: DataType) -> Value:
    return multinomial(logits, num_samples)


@family.rule("MultinomialWithReplacement", outputs="y:int64")
def multinomial_by_rows(x: Value, *seeds: Value, numsamples: int) -> Value:
    if x.rank not in (1, 2):
        raise CannotRunError(f"expected rank 1 or 2, found rank {x.rank}", x)
    return x.shaped(*x.shape[:-1], *to_shape([numsamples], "numsamples"))


@family.rule("MultinomialAliasSetup", outputs="j:int64 q")
def alias_setup(probs: Value) -> list[Value]:
    return [probs.like()] * 2


@family.rule("MultinomialAliasDraw", outputs="y:int64")
def alias_draw(q: Value, j: Value, *, num_samples: int) -> Value:
    return q.shaped(*to_shape([num_samples], "num_samples"))


@family.rule("Randperm", outputs="out:dtype")
def permutation(*, n: int, dtype: DataType) -> Value:
    return Value(dtype, to_shape([n], "n"))


@family.rule("StatelessRandperm", outputs="y:dtype")
def stateless_permutation(n: Value, seed: Value, offset: Value, *, dtype: DataType) -> Value:
    return Value(dtype, (_asked_count(n),))


@family.rule("LinSpace", trait=Trait.UNCOMMON)
def evenly_spaced(start: Value, stop: Value, num: Value) -> Value:
    for end in (start, stop):
        end.number()
    return start.shaped(_asked_count(num))


@family.rule("DropOutGenMask StatelessDropOutGenMask", outputs="y:uint8")
def mask_of_bits(shape: Value, prob: Value, *seeds: Value) -> Value:
    return shape.shaped(_MASK_BLOCK * dims.ceil_div(dims.product(_asked_shape(shape)), 8 * _MASK_BLOCK))


@family.rule("DropOutGenMaskV3", outputs="y:uint8")
def mask_of_bytes(shape: Value, prob: Value) -> Value:
    return shape.shaped(_MASK_BLOCK * dims.ceil_div(dims.product(_asked_shape(shape)), _MASK_BLOCK))


@family.rule("DropOutGenMaskV4", outputs="y:dtype")
def mask_of_unknown_layout(shape: Value, prob: Value, *, dtype: DataType) -> Value:
    raise ShapeUnknownError("pads its mask in a way that CANN does not publish")


@family.rule("RandomChoiceWithMask", outputs="y:int32 mask:bool")
def random_choice(x: Value, *, count: int) -> list[Value]:
    """A count of 0 asks for every element that is true."""
    chosen = to_shape([count], "count")[0] if count else found_at_run_time(0, x.elements)
    rank = found_at_run_time(why="the input's rank is not known") if x.dims is None else x.rank
    return [x.shaped(chosen, rank), x.shaped(chosen)]


@family.rule("StatelessRandomGetKeyCounter", outputs="key:uint64 counter:uint64")
def key_and_counter(seed: Value) -> list[Value]:
    dims.merge(seed.with_rank(1)[0], 2, "its length and that of a seed", seed)
    return [seed.shaped(1), seed.shaped(2)]


@family.rule("StatelessRandomGetKeyCounterAlg", outputs="key:uint64 counter:uint64 alg:int32")
def key_counter_and_algorithm(seed: Value) -> list[Value]:
    return [*key_and_counter(seed), seed.shaped()]


@family.rule("RngReadAndSkipV2", outputs="value:int64")
def generator_state(value: Value, algorithm: Value, delta: Value) -> Value:
    """GE passes the state itself. TensorFlow passes a handle, and gives a counter of two words and a key."""
    return value.shaped(3) if value.dtype is DataType.DT_RESOURCE else value.like()


@family.rule(
    "AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler LogUniformCandidateSampler "
    "ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler",
    outputs="sampled_candidates:int64 true_expected_count:float32 sampled_expected_count:float32",
)
def candidates(true_classes: Value, *, num_true: int, num_sampled: int) -> list[Value]:
    if num_sampled < 1:
        raise CannotRunError(f"expected 1 or more, found {num_sampled}", "num_sampled")
    sampled = true_classes.shaped(num_sampled)
    return [sampled, true_classes.shaped(*_true_shape(true_classes, num_true)), sampled]


@family.rule("ComputeAccidentalHits", outputs="indices:int32 ids:int64 weights:float32", trait=Trait.OPAQUE)
def accidental_hits(true_classes: Value, sampled_candidates: Value, *, num_true: int) -> list[Value]:
    """A true class is hit once at most, however often it was sampled."""
    any_sampled = dims.minimum(sampled_candidates.with_rank(1)[0], 1)
    hits = found_at_run_time(0, dims.product(_true_shape(true_classes, num_true)) * any_sampled)
    return [true_classes.shaped(hits)] * 3


def _true_shape(true_classes: Value, num_true: int) -> Shape:
    batch, classes = true_classes.with_rank(2)
    return batch, dims.merge(classes, num_true, "dim 1 and num_true", true_classes)


family.describe("RandomGammaGrad", trait=Trait.UNCOMMON)
