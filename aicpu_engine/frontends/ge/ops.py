"""One op of a GE graph, in whichever form the file holds it, as a Node."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from aicpu_engine.descriptors import TensorDesc, parse_dims, parse_field, parse_ranges, unchecked
from aicpu_engine.dtypes import BY_GE_ENUM, DataType, find_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.ge.attrs import constant
from aicpu_engine.frontends.layout_names import FORMAT_NAMES
from aicpu_engine.frontends.protobuf.fields import as_text, damaged
from aicpu_engine.ir.location import Location
from aicpu_engine.ir.model import (
    SPECIAL_INPUT_SIZE,
    SPECIAL_OUTPUT_SIZE,
    UNKNOWN,
    VARIABLE_ALIAS,
    Flaws,
    Graph,
    Node,
    Recorded,
)
from aicpu_engine.limits import Limits
from aicpu_engine.results import Notice
from aicpu_engine.text import quoted
from aicpu_engine.warning_codes import WarningCode

META = "_meta"
TENSOR_ATTRS = frozenset(
    {"shape_range", "_tensor_max_shape", "__tensor_desc_data_type__", "format_for_int", "size", "_parent_node_index"}
    | {META, VARIABLE_ALIAS, SPECIAL_INPUT_SIZE, SPECIAL_OUTPUT_SIZE}
)
CONSTANTS = ("Const", "Constant")
VECTOR = "output_memsize_vector"

_BY_PROTO_ENUM = {dtype.proto_enum: dtype for dtype in DataType}
_BY_NAME = {dtype.name: dtype for dtype in DataType}
_DEFAULT_DTYPES = (None, "DT_FLOAT", b"DT_FLOAT", DataType.DT_FLOAT.proto_enum)
_OVERRIDES = {13: DataType.DT_DUAL} | {number: BY_GE_ENUM[number] for number in (*range(14, 23), 33)}
# The attrs that name an op's engine, most trusted first, and the values that mean an AICPU one.
_PLACEMENT = ("_ge_attr_op_kernel_lib_name", "_lxfusion_op_kernel_lib_name", "_lxfusion_engine_name", "opKernelLib")
_AICPU = {
    *("aicpu_ascend_kernel", "aicpu_tf_kernel", "DNN_VM_HOST_CPU_OP_STORE"),
    *("DNN_VM_AICPU_ASCEND", "DNN_VM_AICPU", "DNN_VM_HOST_CPU"),
    *("AICPUKernel", "CUSTAICPUKernel", "TFKernel", "HOSTCPUKernel"),
}
_NO_GRAPH = Graph("")  # holds a node until its own graph is whole
_FILE_KEYS = {"inputs": "input_desc", "outputs": "output_desc", "attrs": "attr", "max_shape": "_tensor_max_shape"}


class RawTensor(NamedTuple):
    dtype: object  # a name, or a number of the proto's enum
    shape: Sequence[int]
    layout: str
    size: int
    attrs: Mapping[str, Any]


class RawOp(NamedTuple):
    attrs: dict[str, Any]
    inputs: list[RawTensor]
    outputs: list[RawTensor]
    offsets: Sequence[int]
    workspace_sizes: Sequence[int]
    workspace_offsets: Sequence[int]
    data: object  # the bytes of a Const


class LooseOp(NamedTuple):
    """A node whose neighbours and subgraphs are still names."""

    node: Node
    inputs: list[str]
    subgraphs: list[str]


def unreadable_node(name: str, op_type: str, source: str, error: AicpuError) -> Node:
    return Node(
        _NO_GRAPH, op_type, name, {}, flaws=Flaws(lacks_outputs=True), location=Location(line=source), error=error
    )


def with_value_desc(raw: RawOp, dtype: object, shape: Sequence[int]) -> RawOp:
    """Until inference a Const's output may be GE's default, a float scalar. Its value has the real descriptor."""
    if len(raw.outputs) != 1 or raw.outputs[0].shape or raw.offsets or not dtype:
        return raw
    output = raw.outputs[0]
    if prod(shape) == 1 and (dtype == output.dtype or output.dtype not in _DEFAULT_DTYPES):
        return raw
    return raw._replace(outputs=[output._replace(dtype=dtype, shape=shape)])


def make_node(name: str, op_type: str, source: str, raw: RawOp, limits: Limits) -> Node:
    """Build the node. What is wrong with an output refuses the op, but its placement and edges stay known."""
    attrs, notes = raw.attrs, list[Notice]()
    error: AicpuError | None = None
    sides: dict[str, list[TensorDesc]] = {"input": [], "output": []}
    for side, tensors in (("input", raw.inputs), ("output", raw.outputs)):
        ports = _port_names(attrs, side)
        for index, tensor in enumerate(tensors):
            try:
                desc = _tensor(tensor, ports.get(index), raw.data if side == "output" else None, limits)
            except AicpuError as fault:
                desc, fault = UNKNOWN, fault.under(f"{side}_desc", index)
                if side == "output":
                    error = error or fault
                else:
                    notes.append(
                        Notice(WarningCode.UNKNOWN_PART, None, f"{fault.detail}. No size depends on an input.")
                    )
            sides[side].append(desc)

    wrapped = attrs.get("original_type")
    if op_type == "FrameworkOp" and wrapped and isinstance(wrapped, str):
        op_type = wrapped
    recorded = None
    if VECTOR in attrs:
        try:
            recorded = parse_dims(attrs[VECTOR] or ())
        except AicpuError as fault:
            notes.append(Notice(WarningCode.UNKNOWN_PART, None, f"{VECTOR} is not compared: {fault.reason}."))
    node = Node(_NO_GRAPH, op_type, name, attrs, input_descs=tuple(sides["input"]), notes=tuple(notes), error=error)
    node.input_attrs = tuple([tensor.attrs for tensor in raw.inputs])
    node.location = Location((), source, _FILE_KEYS)
    workspace = tuple(raw.workspace_sizes), tuple(raw.workspace_offsets)
    node.recorded = Recorded(_on_aicpu(attrs), recorded, *workspace, _size(raw.inputs[0]) if raw.inputs else 0)
    for desc, tensor in zip(sides["output"], raw.outputs, strict=True):
        output = node.add_output(desc)
        output.attrs, output.recorded_size = tensor.attrs, _size(tensor)
    for output, offset in zip(node.outputs, raw.offsets, strict=False):
        output.recorded_offset = offset
    return node


def _size(tensor: RawTensor) -> int:
    size = tensor.attrs.get("size", tensor.size)
    return size if type(size) is int else 0


def _on_aicpu(attrs: Mapping[str, Any]) -> bool | None:
    if VECTOR in attrs:
        return True
    for key in _PLACEMENT:
        if (name := attrs.get(key)) and isinstance(name, str):
            return name in _AICPU
    return None


def _port_names(attrs: Mapping[str, Any], side: str) -> dict[int, str]:
    for stem in (f"_{side}_name", f"_{side}_name_idx"):  # the second is from older versions
        names, indexes = attrs.get(f"{stem}_key"), attrs.get(f"{stem}_value")
        if isinstance(names, list) and isinstance(indexes, list):
            pairs = zip(indexes, names, strict=False)
            return {index: name for index, name in pairs if type(index) is int and type(name) is str}
    return {}


def _dtype(tensor: RawTensor) -> DataType:
    override, given = tensor.attrs.get("__tensor_desc_data_type__"), tensor.dtype
    if type(override) is int:
        return _OVERRIDES.get(override, DataType.DT_UNDEFINED)
    if isinstance(given, bytes | str):
        given = as_text(given)
        dtype = _BY_NAME.get(given) or find_dtype(given)
    elif type(given) is int or given is None:
        dtype = _BY_PROTO_ENUM.get(given or 0)
    else:
        raise damaged("expected a dtype's name or number", "dtype")
    if dtype is None:
        raise AicpuError(ErrorCode.UNKNOWN_DTYPE, f"unknown dtype {quoted(given)}, perhaps from a newer GE", ("dtype",))
    return dtype


def _tensor(tensor: RawTensor, port: str | None, data: object, limits: Limits) -> TensorDesc:
    attrs, shape, layout = tensor.attrs, tuple(tensor.shape), tensor.layout
    ranges = parse_field(attrs, "shape_range", parse_ranges) if attrs.get("shape_range") else ()
    max_shape = parse_field(attrs, "_tensor_max_shape", parse_dims) if attrs.get("_tensor_max_shape") else ()
    rank = max(len(shape), len(ranges), len(max_shape))
    if rank > limits.max_rank:
        raise limits.exceeded("max_rank", f"the rank, {rank},", ("shape",))
    number = attrs.get("format_for_int")
    if type(number) is int and number & 0xFF < len(FORMAT_NAMES):
        layout = FORMAT_NAMES[number & 0xFF]
    dtype = _dtype(tensor)
    values = constant(dtype, shape, data) if data else None
    desc: TensorDesc = unchecked(TensorDesc, dtype, shape, ranges, max_shape, port, layout or None, values)
    return desc
