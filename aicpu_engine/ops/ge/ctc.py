"""GE's losses and decoders for connectionist temporal classification."""

from aicpu_engine.allowance import expect_outputs
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Shape, Value

family = ge.family(Trait.OPAQUE)

INT64 = DataType.DT_INT64
_MAX_PATHS = 4096  # each is three outputs
_ALPHA_ALIGNMENT = 8


def _logits_shape(inputs: Value, lengths: Value) -> Shape:
    steps, batch, classes = inputs.with_rank(3)
    return steps, dims.merge(batch, lengths.with_rank(1)[0], "the batch and the number of lengths", lengths), classes


@family.rule("CTCLoss")
def loss(inputs: Value, labels_indices: Value, labels_values: Value, sequence_length: Value) -> list[Value]:
    shape = _logits_shape(inputs, sequence_length)
    entries = labels_indices.with_rank(2)[0]
    dims.merge(entries, labels_values.with_rank(1)[0], "the numbers of indices and of values", labels_values)
    return [inputs.shaped(shape[1]), inputs.shaped(*shape)]


@family.rule("CTCLossV2")
def loss_v2(log_probs: Value, targets: Value, input_lengths: Value, target_lengths: Value) -> list[Value]:
    """PyTorch's op. `log_alpha` has 2 * longest target + 1 states, which some of CANN's kernels pad."""
    steps, batch, _ = _logits_shape(log_probs, input_lengths)
    longest = targets.dims[-1] if targets.dims else targets.elements
    states = found_at_run_time(1, dims.ceil_div(2 * longest + 1, _ALPHA_ALIGNMENT) * _ALPHA_ALIGNMENT)
    return [log_probs.shaped(batch), log_probs.shaped(batch, steps, states)]


@family.rule("CTCLossV2Grad", outputs="grad:log_probs")
def loss_v2_gradient(grad_out: Value, log_probs: Value, *others: Value) -> Value:
    return log_probs.like()


@family.rule("CTCGreedyDecoder")
def greedy_decoder(inputs: Value, sequence_length: Value) -> list[Value]:
    return _decoded(inputs, sequence_length, 1)


@family.rule("CTCBeamSearchDecoder")
def beam_search_decoder(
    inputs: Value, sequence_length: Value, *, beam_width: int, top_paths: int, context: RuleContext
) -> list[Value]:
    if not 1 <= top_paths <= beam_width:
        raise CannotRunError(f"expected from 1 to beam_width ({beam_width}) paths, found {top_paths}", "top_paths")
    if top_paths > _MAX_PATHS:
        raise CannotRunError(f"at most {_MAX_PATHS} paths can be sized, not {top_paths}", "top_paths")
    expect_outputs(3 * top_paths + 1, listed=context.output_count or 0)
    return _decoded(inputs, sequence_length, top_paths)


def _decoded(inputs: Value, sequence_length: Value, paths: int) -> list[Value]:
    """Each path is a sparse tensor with at most one label a step. All indices come first, then values, then shapes."""
    steps, batch, _ = _logits_shape(inputs, sequence_length)
    most: Dim = steps * batch
    if sequence_length.data and all(isinstance(length, int) and length >= 0 for length in sequence_length.data):
        most = dims.minimum(most, sum(sequence_length.data))
    counts = [found_at_run_time(0, most) for _ in range(paths)]
    return [
        *(Value(INT64, (count, 2)) for count in counts),
        *(Value(INT64, (count,)) for count in counts),
        *[Value(INT64, (2,))] * paths,
        inputs.shaped(batch, paths),
    ]
