"""The built-in shape rules. Each module of `ops.ge` or `ops.onnx` adds its own, when the first is needed."""

import threading
from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, TypeVar

from aicpu_engine.ir.model import ONNX

if TYPE_CHECKING:
    from aicpu_engine.ops.shape_rules import RuleFunction, ShapeRule

F = TypeVar("F", bound="RuleFunction")


class RuleTable:
    def __init__(self, package: str) -> None:
        self._package = package
        self._rules: dict[str, ShapeRule] = {}
        self._is_loaded = False
        self._lock = threading.Lock()

    def add(self, op_types: str, function: "RuleFunction", **facts: Any) -> None:
        """Give one function to ops that are listed with blanks between them. The keywords are those of ShapeRule."""
        from aicpu_engine.ops.shape_rules import ShapeRule

        for op_type in op_types.split():
            assert op_type not in self._rules, f"{op_type} has two rules"
            self._rules[op_type] = ShapeRule(function, ge_type=op_type if self is ge else "", **facts)

    def rule(self, op_types: str, **facts: Any) -> Callable[[F], F]:
        """`add`, as a decorator."""

        def decorate(function: F) -> F:
            self.add(op_types, function, **facts)
            return function

        return decorate

    @property
    def rules(self) -> "dict[str, ShapeRule]":
        if not self._is_loaded:
            with self._lock:
                for module in iter_modules(import_module(self._package).__path__):
                    import_module(f"{self._package}.{module.name}")
                self._is_loaded = True
        return self._rules


ge = RuleTable("aicpu_engine.ops.ge")
onnx = RuleTable("aicpu_engine.ops.onnx")  # an op of another domain than ONNX's own is listed as `domain::Op`


def built_in_rule(domain: str, op_type: str) -> "ShapeRule | None":
    if not domain:
        return ge.rules.get(op_type)
    return onnx.rules.get(op_type if domain == ONNX else f"{domain}::{op_type}")


def split_origin(name: str) -> tuple[str, int, str]:
    """Return the domain, the opset and the op of an origin type such as `ai.onnx::17::TopK`. GE's ops have neither."""
    parts = name.split("::")
    if len(parts) == 3 and parts[0] and parts[1].isdecimal() and len(parts[1]) < 10:
        return parts[0], int(parts[1]), parts[2]
    return "", 0, name
