"""The ops whose outputs can be inferred, each with its ports and attrs."""

from typing import Any, Literal

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.hooks import Hooks
from aicpu_engine.ops.prototypes import Port, confirmed_types, prototype_of
from aicpu_engine.ops.registry import Registry
from aicpu_engine.ops.shape_rules import REQUIRED, ShapeRule, ge_type_name
from aicpu_engine.ops.tables import ge
from aicpu_engine.results import Record
from aicpu_engine.text import quoted, suggestion


class OpPort(Record):
    """An input or an output of an op type."""

    name: str
    """The port's name."""
    optional: bool
    """Whether an op may leave it out."""
    dynamic: bool
    """Whether it stands for any number of tensors."""


class OpAttr(Record):
    """An attr of an op type."""

    name: str
    """The attr's name."""
    type: str
    """GE's name for its type, such as Int or ListInt."""
    required: bool
    """Whether an op must give it."""
    default: Any
    """The value that it has if it is left out; null if there is none to show."""


class OpRule(Record):
    """An op type whose outputs can be inferred. A plugin's class does not tell its ports."""

    type: str
    """The op's type."""
    source: Literal["built_in", "plugin"]
    """Where the rule comes from."""
    confirmed: bool
    """Whether the rule is tested against a recorded run."""
    shape_type: int | None
    """GE's `_unknown_shape_type` for the op; null if the rule declares none."""
    inputs: list[OpPort]
    """The input ports, in order."""
    outputs: list[OpPort]
    """The output ports, in order."""
    attrs: list[OpAttr]
    """The attrs that CANN declares for the op, or else those that the rule reads."""


class OpListing(Record):
    """The op types whose outputs can be inferred."""

    ops: list[OpRule]
    """One rule for each, sorted by type."""


def list_ops(registry: Registry) -> OpListing:
    found = (_describe(op_type, registry) for op_type in sorted({*ge.rules, *registry.op_types()}))
    return OpListing(list(filter(None, found)))


def find_op(op_type: str, registry: Registry) -> OpRule:
    """Raises AicpuError if nothing infers the op's outputs."""
    if found := _describe(op_type, registry):
        return found
    hint = suggestion(op_type, {*ge.rules, *registry.op_types()} - {op_type})
    reason = f"no rule infers the outputs of {quoted(op_type)}{hint or '; a plugin can add one'}"
    raise AicpuError(ErrorCode.NOT_FOUND, reason)


def _describe(op_type: str, registry: Registry) -> OpRule | None:
    try:
        hooks = Hooks(registry, op_type)
    except AicpuError:  # a plugin that cannot start infers nothing
        return None
    declared = hooks.registration.shape_type if hooks.registration else None
    is_plugin = hooks.infers_descriptors or hooks.plugin_rule is not None
    rule = hooks.plugin_rule if is_plugin else ge.rules.get(op_type)
    if rule is None:
        prototype = prototype_of(op_type)
        inputs, outputs = (prototype.inputs, prototype.outputs) if prototype else ((), ())
        return OpRule(op_type, "plugin", False, declared, _ports(inputs), _ports(outputs), []) if is_plugin else None
    return OpRule(
        op_type,
        "plugin" if is_plugin else "built_in",
        not is_plugin and op_type in confirmed_types(),
        declared or rule.shape_type,
        _ports(rule.ports),
        _ports(rule.prototype.outputs if rule.prototype and rule.prototype.outputs else rule.outputs),
        _attrs(rule),
    )


def _ports(ports: tuple[Port, ...]) -> list[OpPort]:
    return [OpPort(port.name, port.is_optional, port.is_dynamic) for port in ports]


def _attrs(rule: ShapeRule) -> list[OpAttr]:
    """Where CANN declares the op, its attrs are listed, whether or not a shape depends on them."""
    if rule.prototype and rule.prototype.attrs is not None:
        declared = rule.prototype.attrs.items()
        return [OpAttr(name, attr.type, attr.default is None, attr.default) for name, attr in declared]
    return [
        OpAttr(name, ge_type_name(kind), default is REQUIRED, default if isinstance(default, _SHOWN) else None)
        for name, kind, default in rule.attrs
    ]


_SHOWN = (bool, int, float, str, tuple, list, DataType)
