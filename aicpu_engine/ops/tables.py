"""The records of the built-in ops. Each module of `ops.ge` or `ops.onnx` adds a family, when the first is needed."""

import threading
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from aicpu_engine.ir.model import GE, ONNX, PYTORCH
from aicpu_engine.ops import aten
from aicpu_engine.ops.records import OpRecord, Trait
from aicpu_engine.ops.shape_rules import RuleFunction, ShapeRule
from aicpu_engine.ops.structural import GE_STRUCTURE, ONNX_STRUCTURE

F = TypeVar("F", bound=RuleFunction)
D = TypeVar("D", bound=Callable[..., None])

_UNKNOWN = OpRecord(Trait.OPAQUE)


class Family:
    """Ops that have one trait, unless an entry gives another. Ops are listed with blanks between them."""

    def __init__(self, records: dict[str, OpRecord], trait: Trait, is_ge: bool) -> None:
        self._records, self._trait, self._is_ge = records, trait, is_ge

    def add(
        self, op_types: str, function: RuleFunction, *, outputs: str = "", shape_type: int | None = None, **facts: Any
    ) -> None:
        """Give ops one function. `outputs` and `shape_type` are those of ShapeRule, and the rest those of OpRecord."""
        self.describe(op_types, **facts)
        for op_type in op_types.split():
            record, ge_type = self._records[op_type], op_type if self._is_ge else ""
            assert record.rule is None, f"{op_type} has two rules"
            record.rule = ShapeRule(function, outputs=outputs, shape_type=shape_type, ge_type=ge_type, name=op_type)

    def rule(self, op_types: str, **facts: Any) -> Callable[[F], F]:
        """`add`, as a decorator."""

        def decorate(function: F) -> F:
            self.add(op_types, function, **facts)
            return function

        return decorate

    def describe(self, op_types: str, **facts: Any) -> None:
        """Set fields of OpRecord, for ops that have no rule or that differ from those with which they share one."""
        for op_type in op_types.split():
            record = self._records.setdefault(op_type, OpRecord(self._trait))
            for name, value in facts.items():
                setattr(record, name, value)


class OpTable:
    def __init__(self, package: str, structure: Mapping[str, OpRecord]) -> None:
        self._package, self._structure = package, structure
        self._records = dict(structure)
        self.demands_by_type: dict[str, ShapeRule] = {}
        self._lock = threading.Lock()

    def family(self, trait: Trait) -> Family:
        return Family(self._records, trait, self is ge)

    def demands(self, op_types: str) -> Callable[[D], D]:
        """A decorator for a function that takes what a rule does, and states what `--fit` must keep to."""

        def decorate(function: D) -> D:
            rule: Any = function
            self.demands_by_type |= dict.fromkeys(op_types.split(), ShapeRule(rule))
            return function

        return decorate

    def record(self, name: str) -> OpRecord:
        return self._structure.get(name) or self.records.get(name, _UNKNOWN)

    @cached_property
    def records(self) -> Mapping[str, OpRecord]:
        with self._lock:
            for module in iter_modules(import_module(self._package).__path__):
                import_module(f"{self._package}.{module.name}")
        return self._records

    @cached_property
    def rules(self) -> dict[str, ShapeRule]:
        return {name: record.rule for name, record in self.records.items() if record.rule}


ge = OpTable("aicpu_engine.ops.ge", GE_STRUCTURE)
onnx = OpTable("aicpu_engine.ops.onnx", ONNX_STRUCTURE)  # an op of another domain is listed as `domain::Op`


def _place(domain: str, op_type: str) -> tuple[OpTable, str]:
    return (ge, op_type) if domain == GE else (onnx, op_type if domain == ONNX else f"{domain}::{op_type}")


@lru_cache(maxsize=4096)
def built_in_record(domain: str, op_type: str) -> OpRecord:
    """An op that is not known, such as a plugin's, is opaque."""
    if domain == PYTORCH:
        return aten.records().get(aten.functional_name(op_type), _UNKNOWN)
    table, name = _place(domain, op_type)
    return table.record(name)


def built_in_rule(domain: str, op_type: str) -> ShapeRule | None:
    table, name = _place(domain, op_type)
    return table.rules.get(name)


def built_in_demands(domain: str, op_type: str) -> ShapeRule | None:
    table, name = _place(domain, op_type)
    return table.demands_by_type.get(name) if name in table.records else None


def split_origin(name: str) -> tuple[str, int, str]:
    """Return the domain, the opset and the op of an origin type such as `ai.onnx::17::TopK`. GE's ops have neither."""
    parts = name.split("::")
    if len(parts) == 3 and parts[0] and parts[1].isdecimal() and len(parts[1]) < 10:
        return parts[0], int(parts[1]), parts[2]
    return "", 0, name
