"""What a plugin can declare about an op."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType, parse_dtype
from aicpu_engine.errors import AicpuError, ArgumentTypeError, ErrorCode
from aicpu_engine.text import quoted

Creator = Callable[[], object]
Framework = Literal["caffe", "mindspore", "tensorflow", "android_nn", "onnx"]
ImplyType = Literal["builtin", "tvm", "custom", "ai_cpu", "cce", "gelocal", "hccl"]
Part = Literal["value", "scalar_value", "axis", "shape", "dtype", "format"]
DtypeSets = tuple[frozenset[DataType] | None, ...]
PairSets = tuple[frozenset[tuple[DataType, str]] | None, ...]
FormatSets = tuple[frozenset[str] | None, ...]


class MoveInput(NamedTuple):
    """Remove an input, and keep a `part` of it as an attr."""

    input: int
    attr: str
    part: Part = "value"


class DeleteInput(NamedTuple):
    """Remove an input if a bool attr has this value."""

    input: int
    attr: str
    value: bool = True


class DynamicPort(NamedTuple):
    """Ports `name0`, `name1` and so on, as many as a TensorFlow node's attr says: a number, or a list of types."""

    name: str
    attr: str
    in_front: bool = False  # of the op's other ports


def choice(name: str, value: Any, literal: Any) -> Any:
    if value not in get_args(literal):
        raise AicpuError(
            ErrorCode.INVALID_VALUE, f"{name} is one of {', '.join(get_args(literal))}, not {quoted(value)}"
        )
    return value


def port_sets(ports: Iterable[Any], parse: Callable[[Any], Any]) -> tuple[frozenset[Any] | None, ...]:
    """Read, for each port, one value, a collection of them, or None for any."""
    if isinstance(ports, str):
        raise AicpuError(ErrorCode.INVALID_VALUE, f"expected a list with an item for each port, found {quoted(ports)}")
    several = (list, tuple, set, frozenset)
    return tuple(None if p is None else frozenset(map(parse, p if isinstance(p, several) else [p])) for p in ports)


def pair_sets(ports: Iterable[Any]) -> PairSets:
    """Read, for each port, a list of (dtype, format) pairs, or None for any."""

    def pair(item: Any) -> tuple[DataType, str]:
        if not isinstance(item, list | tuple) or len(item) != 2 or not isinstance(item[1], str):
            reason = f'expected a list of pairs for each port, as in [[("float16", "NCHW")]], found {quoted(item)}'
            raise AicpuError(ErrorCode.INVALID_VALUE, reason)
        return parse_dtype(item[0]), item[1].upper()

    return port_sets(ports, pair)


class Signature(msgspec.Struct, frozen=True):
    """The dtypes that one implementation takes: for each port a dtype, a collection of them, or None for any.

    With `all_same` the first input stands for every input, and the first output for every output.
    One with no ports takes anything.
    """

    inputs: Sequence[Any] = ()
    outputs: Sequence[Any] = ()
    all_same: bool = False

    def __post_init__(self) -> None:
        for side in ("inputs", "outputs"):
            if not isinstance(ports := getattr(self, side), Iterable):
                raise ArgumentTypeError(f"expected a list with an item for each port, found {quoted(ports)}", (side,))
            msgspec.structs.force_setattr(self, side, port_sets(ports, parse_dtype))

    def matches(self, op: OpDesc) -> bool:
        """Outputs that are not inferred yet match anything."""
        return self._takes(self.inputs, op.inputs) and self._takes(self.outputs, op.outputs or ())

    def _takes(self, ports: Sequence[Any], tensors: Sequence[TensorDesc]) -> bool:
        if self.all_same:
            ports = [*ports[:1]] * len(tensors)
        pairs = zip(ports, tensors, strict=False)
        return not ports or (len(tensors) <= len(ports) and all(p is None or t.dtype in p for p, t in pairs))

    def __str__(self) -> str:
        sides = (", ".join("|".join(sorted(p)) if p else "any" for p in side) for side in (self.inputs, self.outputs))
        return "({}) -> ({}){}".format(*sides, ", all the same" if self.all_same else "")


class Registration(msgspec.Struct, frozen=True):
    """GE's OpRegistrationData, less its functions, which are the methods of what `creator` makes."""

    op_type: str
    creator: Creator
    origin_types: tuple[str, ...] = ()
    framework: Framework | None = None
    imply_type: ImplyType = "builtin"
    shape_type: int | None = None
    input_dtypes: DtypeSets = ()
    output_dtypes: DtypeSets = ()
    input_formats: FormatSets = ()
    output_formats: FormatSets = ()
    input_changes: tuple[MoveInput | DeleteInput, ...] = ()
    weight_formats: frozenset[str] = frozenset()
    input_limits: PairSets = ()
    output_limits: PairSets = ()
    dynamic_input: DynamicPort | None = None
    dynamic_output: DynamicPort | None = None


class Implementation(NamedTuple):
    op_type: str
    signature: Signature
    creator: Creator
