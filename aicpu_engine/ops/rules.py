"""Applying one op's registered rules. Whatever a plugin raises or returns wrongly refuses that op alone."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from aicpu_engine.descriptors import UNKNOWN_RANK, OpDesc, TensorDesc, parse_dims, parse_op, parse_tensors
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import DeleteInput, MoveInput, Registration
from aicpu_engine.ops.plugins import describe
from aicpu_engine.ops.registry import Registry
from aicpu_engine.ops.shapes import cannot_infer

T = TypeVar("T")

_OWN_CODES = (
    ErrorCode.CANNOT_INFER,
    ErrorCode.UNSUPPORTED_OP,
    ErrorCode.PLUGIN_FAILED,
    ErrorCode.GE_SHAPE_SIZE_INVAILD,
)


class Rules:
    """The methods for one op: those of the implementation that takes its dtypes, and then those of its type."""

    def __init__(self, registry: Registry, op: OpDesc) -> None:
        self.op_type = op.type
        self.registration = registry._registration(op.type)
        self._registry = registry
        self._owners = [self._guarded("__init__", registry.get, op.type)]

    def _guarded(self, name: str, function: Callable[..., T], *args: Any) -> T:
        try:
            return function(*args)
        except (Exception, SystemExit) as error:
            if isinstance(error, AicpuError) and (error.code in _OWN_CODES or error.path[:1] == ("attrs",)):
                raise
            raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{self.op_type}.{name} raised {describe(error)}") from None

    def has(self, name: str) -> bool:
        return any(hasattr(owner, name) for owner in self._owners)

    def only_infer(self) -> bool:
        """Whether an op whose outputs are complete has nothing to gain from these rules."""
        rule = self.registration
        if rule is None or self._registry._rows(self.op_type) or any(map(self.has, ("expand", "update", "workspace"))):
            return False
        return not any(
            (rule.input_dtypes, rule.output_dtypes, rule.input_formats, rule.output_formats, rule.input_changes)
        )

    def call(self, name: str, check: Callable[[Any], T], *args: Any) -> T:
        method = next(getattr(owner, name) for owner in self._owners if hasattr(owner, name))
        value = self._guarded(name, method, *args)
        try:
            return self._guarded(name, lambda: check(value))
        except AicpuError as error:
            reason = error.reason.replace(" raised AicpuError: ", " returned a wrong value: ", 1)
            raise AicpuError(error.code, reason, error.path) from None

    def complete(self, op: OpDesc) -> OpDesc:
        """Choose the implementation, infer what the outputs lack, update, and check dtypes and formats."""
        if rows := self._registry._rows(op.type):
            kernel = self._guarded("__init__", self._registry.create_kernel, op)
            if kernel is None:
                given = ", ".join(tensor.dtype for tensor in op.inputs)
                taken = "; ".join(str(row.signature) for row in rows)
                raise AicpuError(
                    ErrorCode.UNSUPPORTED_OP, f"no implementation takes ({given}); the signatures are {taken}"
                )
            self._owners.insert(0, kernel)
        self.check_inputs(op)
        if op.outputs is None:
            if self.has("infer"):
                op = replace(op, outputs=self.call("infer", parse_tensors, op))
        elif any(map(lacks_range, op.outputs)) and self.has("infer"):
            op = self._with_ranges(op, op.outputs)
        if self.has("update") and op.outputs is not None:
            op = self.call("update", parse_op, op)
        if self.registration:
            _check_ports("outputs", op.outputs or (), self.registration)
        return op

    def check_inputs(self, op: OpDesc) -> None:
        if self.registration:
            _check_ports("inputs", op.inputs, self.registration)

    def workspace(self, op: OpDesc) -> tuple[int, ...] | None:
        return self.call("workspace", _parse_sizes, op) if op.outputs is not None and self.has("workspace") else None

    def _with_ranges(self, op: OpDesc, given: tuple[TensorDesc, ...]) -> OpDesc:
        try:
            inferred = self.call("infer", parse_tensors, op)
        except AicpuError as error:
            if error.code == ErrorCode.PLUGIN_FAILED:
                raise
            return op
        return replace(op, outputs=(*map(filled, given, inferred), *given[len(inferred) :]))


def _parse_sizes(value: Any) -> tuple[int, ...]:
    sizes = parse_dims(value)
    if min(sizes, default=0) < 0:
        raise AicpuError(ErrorCode.INVALID_VALUE, "a workspace cannot be negative")
    return sizes


def lacks_range(tensor: TensorDesc) -> bool:
    return not tensor.shape_range and not tensor.max_shape and min(tensor.shape, default=0) < 0


def filled(given: TensorDesc, inferred: TensorDesc) -> TensorDesc:
    """Take the inferred range only where every static dim agrees: else the rule has misread the op."""
    if not lacks_range(given) or UNKNOWN_RANK in inferred.shape:
        return given
    if given.shape == (UNKNOWN_RANK,):
        return replace(given, shape=inferred.shape, shape_range=inferred.shape_range, max_shape=inferred.max_shape)
    pairs = zip(given.shape, inferred.shape, strict=False)
    if len(given.shape) != len(inferred.shape) or any(ours not in (-1, theirs) for ours, theirs in pairs):
        return given
    ranges = inferred.shape_range or tuple((max(dim, 0), dim) for dim in inferred.shape)
    return replace(given, shape_range=ranges, max_shape=inferred.max_shape)


def _check_ports(side: str, tensors: Sequence[TensorDesc], registration: Registration) -> None:
    if side == "inputs":
        dtypes, formats = registration.input_dtypes, registration.input_formats
    else:
        dtypes, formats = registration.output_dtypes, registration.output_formats
    if not dtypes and not formats:
        return
    for index, tensor in enumerate(tensors):
        for key, ports, value in (("dtype", dtypes, tensor.dtype), ("format", formats, tensor.format)):
            allowed = ports[index] if index < len(ports) and tensor.dtype is not DataType.DT_UNDEFINED else None
            if allowed is not None and value is not None and value.upper() not in allowed:
                reason = f"{registration.op_type} takes {', '.join(sorted(allowed))} here, not {value}"
                raise AicpuError(ErrorCode.UNSUPPORTED_OP, reason, (side, index, key))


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
