"""Making each TensorFlow node the GE op that a plugin or our own table maps it to, so that GE's rules infer it."""

from collections.abc import Sequence

from msgspec.structs import replace

from aicpu_engine.descriptors import UNKNOWN_RANK, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.frontends.frontend import FixUpContext, InputDims
from aicpu_engine.ir.model import GE, OUTPUT_PORT, TENSORFLOW, UNKNOWN, Declared, Model, Node, Resolution
from aicpu_engine.ops.auto_mapping import mapped_attrs, port_count, port_names
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.hooks import Hooks
from aicpu_engine.ops.registry import Registry
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.tensorflow_ops import REPLACED, ge_attrs, ge_type, input_formats
from aicpu_engine.results import Notice, Origin
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import counted, quoted
from aicpu_engine.warning_codes import WarningCode

VARIABLES = {"Variable", "VariableV2", "VarHandleOp"}
_LAST_WITHOUT_SCALARS = 21  # up to this GraphDef version, a placeholder's empty shape is an unknown one
_MAYBE_NOT_SCALAR = Notice(
    WarningCode.SHAPE_ASSUMED,
    None,
    "This input is taken to be a scalar. The graph has no version, and before TensorFlow 1.2 an unknown shape was "
    "written the same way; if that is so here, give its dims with --input-shape.",
)
_NOT_FROZEN = Notice(
    WarningCode.NOT_FROZEN,
    None,
    "The graph still has variables. Freeze it, as ATC needs, to have its weights as constants.",
)
_CONTENTS_NOT_COUNTED = Notice(
    WarningCode.CONTENTS_NOT_COUNTED,
    None,
    "A TensorArray, TensorList or Stack is sized as its handle. The tensors in it are held by TensorFlow's kernels, "
    "outside the model's memory, and are not counted until an op reads them out.",
)


def map_tensorflow_ops(model: Model, context: FixUpContext) -> None:
    root = model.graphs[0]
    kept = [node for node in root.nodes if not _is_left_by_freezing(node)]
    model.op_count -= len(root.nodes) - len(kept)
    root.nodes = kept
    types = {node.type for node in model.nodes()}
    for node in model.nodes():
        if node.domain == TENSORFLOW:
            try:
                _map(node, model, context)
            except AicpuError as error:
                node.error = node.error or error
    if types & VARIABLES:
        model.notes.append(_NOT_FROZEN)
    if any(op_type.startswith(("TensorArray", "TensorList", "StackPush")) for op_type in types):
        model.notes.append(_CONTENTS_NOT_COUNTED)


def placeholder_dims(model: Model) -> InputDims:
    """Return the dims of each input of a graph whose ops are not yet mapped."""
    found: InputDims = {}
    may_be_scalar = not 0 < model.parts[0]["producer"] <= _LAST_WITHOUT_SCALARS
    for node in model.graphs[0].nodes:
        if ge_type(node.type) == "Data" and not _is_left_by_freezing(node):
            shape = node.attrs.get("shape")
            is_shape = type(shape) is tuple and all(type(dim) is int and dim > UNKNOWN_RANK for dim in shape)
            found[node.name] = shape if is_shape and (shape or may_be_scalar) else None
    return found


def _is_left_by_freezing(node: Node) -> bool:
    """TensorFlow 2 adds these inputs when it turns a While into a cycle. Nothing feeds or reads them."""
    is_named = node.type == "Placeholder" and node.name.startswith("unused_control_flow_input")
    return is_named and not node.inputs and not node.outputs


def _map(node: Node, model: Model, context: FixUpContext) -> None:
    origin, registry = node.type, context.resolver.registry
    mapped, node.attrs = context.resolver.mapper.find(node), mapped_attrs(node.attrs)
    if mapped:
        found = mapped.registration
        _add_dynamic_ports(node, found, context.limits.max_ops)
        _place_named_outputs(node, found.op_type, registry)
        hooks = Hooks(registry, found.op_type)
        if found.input_changes or hooks.has("parse") or hooks.has("expand"):
            return  # it is lowered as a descriptor, as a node of an ONNX model is
        node.type, node.resolution = found.op_type, Resolution(origin=Origin(origin, TENSORFLOW, found.imply_type))
    elif origin in REPLACED:
        raise cannot_infer(f"TensorFlow has replaced this first version of {origin}; export the graph again")
    else:
        node.type, node.attrs = ge_type(origin), ge_attrs(origin, node.attrs)
        if node.type != origin:
            node.resolution = Resolution(origin=Origin(origin, TENSORFLOW, "builtin"))
        formats = input_formats(origin, node.attrs)
        node.input_descs = tuple(replace(UNKNOWN, format=name) for name in formats[: len(node.inputs)])
        _place_named_outputs(node, node.type, registry)
    node.domain = GE
    if role_of(node) in (Role.INPUT, Role.WEIGHT):
        _declare(node, model.parts[0]["producer"])


def _add_dynamic_ports(node: Node, found: Registration, max_outputs: int) -> None:
    if found.dynamic_input and (count := port_count(found.dynamic_input, node.attrs)):
        if count > len(node.inputs):
            reason = f"it asks for {counted(count, 'input')}, but the node has {len(node.inputs)}"
            raise cannot_infer(reason, "attrs", found.dynamic_input.attr)
        names = port_names(found.dynamic_input, count, [None] * (len(node.inputs) - count))
        node.input_descs = tuple(replace(UNKNOWN, name=name) for name in names)
    if found.dynamic_output and port_count(found.dynamic_output, node.attrs) > max_outputs:
        raise cannot_infer("it asks for more outputs than --max-ops allows", "attrs", found.dynamic_output.attr)


def _output_names(node: Node, op_type: str, registry: Registry) -> Sequence[str | None]:
    """Return the outputs that a plugin declares, by its rule and by its dynamic port."""
    hooks = Hooks(registry, op_type)
    dynamic = hooks.registration and hooks.registration.dynamic_output
    ports = hooks.plugin_rule.outputs if hooks.plugin_rule else ()
    if not dynamic:
        return [] if any(port.is_dynamic for port in ports) else [port.name for port in ports]
    fixed = [port.name for port in ports if port.name != dynamic.name and not port.is_dynamic]
    return port_names(dynamic, port_count(dynamic, node.attrs), fixed)


def _place_named_outputs(node: Node, op_type: str, registry: Registry) -> None:
    """Give a plugin's op its outputs. Those that a function's body reads by name are put in their places."""
    names = _output_names(node, op_type, registry) if op_type in registry else []
    named = {tensor.attrs[OUTPUT_PORT]: tensor for tensor in node.outputs if tensor.attrs}
    places = {
        names.index(key): tensor
        for (port, index), tensor in named.items()
        for key in (f"{port}{index}", None if index else port)
        if key in names
    }
    if len(places) == len(node.outputs):
        node.outputs = []
    elif named:
        return
    for index in range(len(node.outputs), len(names)):
        if index in places:
            node.adopt_output(places[index])
        else:
            node.add_output()
        node.outputs[index].name, node.outputs[index].attrs = f"{node.name}:{index}", {}


def _declare(node: Node, producer: int) -> None:
    """Give an input, a constant or a variable its one output, from its attrs."""
    tensor = node.outputs[0] if node.outputs else node.add_output(name=f"{node.name}:0")
    dtype, shape = node.attrs.get("dtype"), node.attrs.get("shape", (UNKNOWN_RANK,))
    if len(node.outputs) > 1:
        raise cannot_infer(f"it has one output, but {quoted(node.outputs[-1].name)} is read")
    if node.type == "Const":
        if not isinstance(node.attrs.get("value"), Value):
            raise cannot_infer("a Const needs a tensor as its value, but this one has none", "attrs", "value")
        return
    if not isinstance(dtype, DataType) or dtype is DataType.DT_UNDEFINED:
        raise cannot_infer("expected a dtype that GE has", "attrs", "dtype")
    if type(shape) is not tuple or not all(type(dim) is int and dim >= UNKNOWN_RANK for dim in shape):
        raise cannot_infer("expected a shape", "attrs", "shape")
    if role_of(node) is Role.WEIGHT or not (shape or producer):
        tensor.desc = TensorDesc(dtype, shape)
        node.notes += (_MAYBE_NOT_SCALAR,) if role_of(node) is Role.INPUT else ()
    elif UNKNOWN_RANK in shape or (not shape and producer <= _LAST_WITHOUT_SCALARS):
        tensor.declared = Declared(dtype, None)
    else:
        tensor.declared = Declared(dtype, tuple("" if dim < 0 else dim for dim in shape))
