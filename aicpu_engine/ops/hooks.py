"""Calling the methods registered for one op. Whatever a plugin raises or returns wrongly refuses that op alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeVar

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_dims, parse_op, parse_tensors
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.ops.declarations import DeleteInput, MoveInput
from aicpu_engine.ops.inference import Inferred, infer_descriptor
from aicpu_engine.ops.plugins import describe
from aicpu_engine.ops.port_limits import check_ports
from aicpu_engine.ops.registry import Registry, contents_of, has_built_ins
from aicpu_engine.ops.rule_holders import BuiltIn, PluginRule, RuleHolder
from aicpu_engine.ops.shape_rules import ShapeRule
from aicpu_engine.ops.tables import ge

T = TypeVar("T")

_OWN_CODES = (
    ErrorCode.CANNOT_INFER,
    ErrorCode.UNSUPPORTED_OP,
    ErrorCode.PLUGIN_FAILED,
    ErrorCode.LIMIT_EXCEEDED,
    ErrorCode.GE_SHAPE_SIZE_INVAILD,
)


@contextmanager
def plugin_guard(what: str, *, checks_result: bool = False) -> Iterator[None]:
    """Turn whatever a plugin's code raises into an error that names the plugin."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, AicpuError) and (error.code in _OWN_CODES or error.path[:1] == ("attrs",)):
            raise
        is_wrong_value = checks_result and isinstance(error, AicpuError)
        cause = f"returned a wrong value: {error}" if is_wrong_value else f"raised {describe(error)}"
        raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{what} {cause}") from None


class Hooks:
    """The methods for one op: those of the implementation that takes its dtypes, and then those of its type."""

    def __init__(self, registry: Registry, op_type: str) -> None:
        self.op_type = op_type
        self.registration = contents_of(registry).registration(op_type)
        self._registry = registry
        self._owners: list[object] = []
        if self.registration:
            with plugin_guard(f"{op_type}.__init__"):
                self._owners.append(registry.get(op_type))

    def has(self, name: str) -> bool:
        return self._owner(name) is not None

    def _owner(self, name: str) -> object | None:
        for owner in self._owners:
            if hasattr(owner, name):
                return owner
        return None

    @property
    def plugin_rule(self) -> ShapeRule | None:
        """The plugin's rule, if it is written in the same terms as ours."""
        owner = self._owner("infer")
        return (
            owner.rule if isinstance(owner, PluginRule) and not contents_of(self._registry).rows(self.op_type) else None
        )

    @property
    def infers_descriptors(self) -> bool:
        """Whether a plugin may give the outputs from a descriptor, by a method of its own."""
        owner = self._owner("infer") or self._owner("expand")
        return bool(contents_of(self._registry).rows(self.op_type)) or not (
            owner is None or isinstance(owner, BuiltIn | RuleHolder)
        )

    def only_infer(self) -> bool:
        """Whether an op whose outputs are complete has nothing to gain from these hooks."""
        found = self.registration
        if (
            found is None
            or contents_of(self._registry).rows(self.op_type)
            or any(map(self.has, ("expand", "update", "workspace")))
        ):
            return False
        limits = (
            found.input_dtypes,
            found.output_dtypes,
            found.input_formats,
            found.output_formats,
            found.weight_formats,
        )
        return not any((*limits, found.input_limits, found.output_limits, found.input_changes))

    def call(self, name: str, check: Callable[[Any], T], op: OpDesc, *args: Any) -> T:
        """A plugin gets its own copy of the attrs, the one part of an op that could be changed in place."""
        owner, what = self._owner(name), f"{self.op_type}.{name}"
        if isinstance(owner, BuiltIn):
            return check(getattr(owner, name)(op, *args))
        with plugin_guard(what):
            value = getattr(owner, name)(replace(op, attrs=deepcopy(op.attrs)), *args)
        with plugin_guard(what, checks_result=True):
            return check(value)

    def choose_implementation(self, op: OpDesc) -> None:
        if not (rows := contents_of(self._registry).rows(op.type)):
            return
        with plugin_guard(f"{self.op_type}.__init__"):
            kernel = self._registry.create_kernel(op)
        if kernel is None:
            given = ", ".join(tensor.dtype for tensor in op.inputs)
            taken = "; ".join(str(row.signature) for row in rows)
            raise AicpuError(ErrorCode.UNSUPPORTED_OP, f"no implementation takes ({given}); the signatures are {taken}")
        self._owners.insert(0, kernel)

    def infer(self, op: OpDesc) -> Inferred | None:
        """Infer by the plugin, or else by the built-in rule. Return None if there is neither."""
        owner = self._owner("infer")
        if isinstance(owner, PluginRule):
            with plugin_guard(f"the rule of {self.op_type}"):
                return infer_descriptor(op, owner.rule)
        if owner is not None and not isinstance(owner, RuleHolder):
            return Inferred(self.call("infer", parse_tensors, op))
        rule = ge.rules.get(self.op_type) if has_built_ins(self._registry) else None
        return infer_descriptor(op, rule) if rule else None

    def update(self, op: OpDesc) -> OpDesc:
        """The attrs are copied, as a plugin may fill the same dict for its next op before this one is sized."""
        if op.outputs is None or not self.has("update"):
            return op
        updated = self.call("update", parse_op, op)
        return replace(updated, attrs=dict(updated.attrs))

    def workspace(self, op: OpDesc) -> tuple[int, ...] | None:
        return self.call("workspace", _parse_sizes, op) if op.outputs is not None and self.has("workspace") else None

    def check_inputs(self, op: OpDesc) -> None:
        if self.registration:
            check_ports("inputs", op.inputs, self.registration)

    def check_outputs(self, op: OpDesc) -> None:
        if self.registration:
            check_ports("outputs", op.outputs or (), self.registration)


def _parse_sizes(value: Any) -> tuple[int, ...]:
    sizes = parse_dims(value)
    if min(sizes, default=0) < 0:
        raise AicpuError(ErrorCode.INVALID_VALUE, "a workspace cannot be negative")
    return sizes


def change_inputs(op: OpDesc, changes: Sequence[MoveInput | DeleteInput]) -> OpDesc:
    """Indexes are those of the op as given. An input that it does not have is left alone."""
    attrs, gone = dict(op.attrs), set()
    for change in changes:
        if not 0 <= change.input < len(op.inputs):
            continue
        if isinstance(change, MoveInput):
            attrs[change.attr] = _part(op.inputs[change.input], change)
        elif attrs.get(change.attr) != change.value:
            continue
        gone.add(change.input)
    return replace(op, inputs=tuple(t for index, t in enumerate(op.inputs) if index not in gone), attrs=attrs)


def _part(tensor: TensorDesc, move: MoveInput) -> object:
    if move.part in ("shape", "dtype", "format"):
        return list(tensor.shape) if move.part == "shape" else getattr(tensor, move.part)
    values = tensor.const_value
    if values is None or (move.part != "value" and len(values) != 1):
        kind = "constant" if move.part == "value" else "constant with one element"
        reason = f"this input becomes the attr {move.attr}, so it must be a {kind}; give its const_value"
        raise cannot_infer(reason, "inputs", move.input)
    return list(values) if move.part == "value" else values[0]
