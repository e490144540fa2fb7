"""GE's losses, and the ops that update a variable."""

from collections.abc import Callable

from aicpu_engine.ops.families.elementwise import check_same_dtype
from aicpu_engine.ops.ge.operands import same_shape, stretched
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

family = ge.family(Trait.OPAQUE)


def _rows_and_classes(scores: Value, labels: Value) -> tuple[Dim, Dim]:
    rows, classes = scores.with_rank(2)
    return dims.merge(rows, labels.with_rank(1)[0], "the numbers of rows and of labels", labels), classes


def _is_reduced(reduction: str) -> bool:
    if reduction not in ("none", "mean", "sum"):
        raise CannotRunError(f"expected none, mean or sum, found {quoted(reduction)}", "reduction")
    return reduction != "none"


@family.rule("SoftmaxCrossEntropyWithLogits", trait=Trait.UNCOMMON)
def cross_entropy(features: Value, labels: Value) -> list[Value]:
    both = stretched(features, labels)
    if both.dims is not None and both.rank != 2:
        culprit = features if features.rank == both.rank else labels
        raise CannotRunError(f"the inputs must broadcast to rank 2, but give rank {both.rank}", culprit)
    return [both.shaped(both.with_rank(2)[0]), both]


@family.rule("SparseSoftmaxCrossEntropyWithLogits", trait=Trait.UNCOMMON)
def sparse_cross_entropy(features: Value, labels: Value) -> list[Value]:
    rows, classes = _rows_and_classes(features, labels)
    if classes == 0:
        raise CannotRunError("expected 1 class or more, found none", features)
    return [features.shaped(rows), features.shaped(rows, classes)]


@family.rule("InTopKV2", outputs="precision:bool")
def in_top_k(predictions: Value, targets: Value, k: Value) -> Value:
    k.as_dim()
    return targets.shaped(_rows_and_classes(predictions, targets)[0])


@family.rule("NLLLoss", trait=Trait.UNCOMMON)
def likelihood_loss(x: Value, target: Value, weight: Value | None = None, *, reduction: str) -> list[Value]:
    """The classes are dim 1, or dim 0 of a vector."""
    shape = () if _is_reduced(reduction) or len(x.with_rank(1, or_more=True)) == 1 else (x.shape[0], *x.shape[2:])
    return [x.shaped(*shape), (weight or x).shaped()]


@family.rule("NLLLossGrad", trait=Trait.UNCOMMON)
def likelihood_loss_gradient(x: Value, y_grad: Value, target: Value, weight: Value, total_weight: Value) -> Value:
    return x.like()


@family.rule("RNNTLoss", trait=Trait.UNCOMMON)
def transducer_loss(acts: Value, labels: Value, input_lengths: Value, label_lengths: Value) -> list[Value]:
    return [acts.shaped(acts.with_rank(4)[0]), acts.like()]


@family.rule("Assign")
def assign(ref: Value, value: Value, *, validate_shape: bool) -> Value:
    return same_shape(ref, value) if validate_shape else value.like(ref.dtype)


@family.rule("AssignAdd AssignSub")
def accumulate(ref: Value, value: Value) -> Value:
    check_same_dtype(ref, value)
    return same_shape(ref, value)


def _optimiser(count: int, slots: tuple[int, ...]) -> Callable[..., Value]:
    """Of an optimiser's inputs, the `slots` have the variable's shape, and each of the others is one number."""

    def rule(*inputs: Value) -> Value:
        if len(inputs) != count:
            raise CannotRunError(f"the op takes {count} inputs, but has {len(inputs)}")
        for index, value in enumerate(inputs):
            if index not in slots:
                value.number()
        return same_shape(*(inputs[index] for index in slots))

    return rule


family.add("ApplyAdam", _optimiser(10, (0, 1, 2, 9)))
family.add("ApplyMomentum", _optimiser(5, (0, 1, 3)))
family.add("ApplyRMSProp", _optimiser(8, (0, 1, 2, 7)))
