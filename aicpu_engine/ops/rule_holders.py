"""What the registry holds for an op type whose outputs come from a shape rule. Rules load when one is first applied."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.ops.inference import infer_descriptor
from aicpu_engine.ops.shape_rules import ShapeRule
from aicpu_engine.ops.tables import ge


class BuiltIn:
    """The base of our own registered classes. What their methods raise is not blamed on a plugin."""


class RuleHolder:
    """Gives a shape rule the `infer` method that a registered class has."""

    @property
    @abstractmethod
    def rule(self) -> ShapeRule: ...

    def infer(self, op: OpDesc) -> list[TensorDesc]:
        return list(infer_descriptor(op, self.rule).outputs)


class TableRule(RuleHolder, BuiltIn):
    def __init__(self, op_type: str) -> None:
        self._op_type = op_type

    @property
    def rule(self) -> ShapeRule:
        return ge.rules[self._op_type]


class PluginRule(RuleHolder):
    def __init__(self, function: Callable[..., Any], outputs: str, shape_type: int | None) -> None:
        self._function, self._outputs, self._shape_type = function, outputs, shape_type

    @cached_property
    def rule(self) -> ShapeRule:
        return ShapeRule(self._function, outputs=self._outputs, shape_type=self._shape_type)
