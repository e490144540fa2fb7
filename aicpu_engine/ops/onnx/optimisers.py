"""ONNX's training ops, which update tensors and their running statistics."""

from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value

family = onnx.family(Trait.OPAQUE)


def _optimiser(statistics: int) -> RuleFunction:
    def rule(rate: Value, step: Value, *tensors: Value) -> list[Value]:
        """The inputs are all the tensors, then their gradients, then each kind of statistic."""
        count, rest = divmod(len(tensors), statistics + 2)
        if rest or not count:
            raise CannotRunError(f"each tensor to update takes {statistics + 2} inputs")
        groups = (tensors[index::count] for index in range(count))
        return [group[0].shaped(*broadcast_shapes(x.shape for x in group)) for group in groups] * (statistics + 1)

    return rule


family.add("ai.onnx.preview.training::Adagrad ai.onnx.preview.training::Momentum", _optimiser(1))
family.add("ai.onnx.preview.training::Adam", _optimiser(2))
