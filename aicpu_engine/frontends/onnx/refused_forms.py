"""The forms of ONNX ops that ATC's parser for the op refuses, or reads as something else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import isclose
from typing import NamedTuple

from onnx import TensorProto

from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.frontends.refusals import named_ops, types_of
from aicpu_engine.ir.model import AttrReference, Node
from aicpu_engine.symbolic.values import Value

_Test = Callable[[Node], bool]
_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)
_UNIFORM_DTYPES = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64)
_SELU_DEFAULTS = {"alpha": 1.67326319, "gamma": 1.05070102}
_CONV_ATTRS = {"kernel_shape": 1, "strides": 1, "dilations": 1, "pads": 2}  # the numbers that each has for one dim


class _Form(NamedTuple):
    op_types: str
    applies: _Test
    message: str  # with a place for the op types
    remedy: str
    severity: Severity = "error"
    code: FindingCode = FindingCode.REFUSED_FORM


def _refused(op_types: str, applies: _Test, form: str, remedy: str) -> _Form:
    return _Form(op_types, applies, f"ATC's parser refuses {{}} {form}.", remedy)


def _doubted(op_types: str, applies: _Test, message: str, remedy: str) -> _Form:
    return _Form(op_types, applies, message, remedy, "warning")


def _ignored(op_type: str, attr: str, applies: _Test, remedy: str, later: str = "") -> _Form:
    message = f"ATC's parser ignores the attr {attr} of {{}}, so the model converts but may compute something else."
    return _Form(op_type, applies, message + later, remedy, "warning", FindingCode.ATTR_IGNORED)


def _lacks(attr: str) -> _Test:
    return lambda node: attr not in node.attrs


def _other_than(attr: str, *allowed: object) -> _Test:
    return lambda node: attr in node.attrs and node.attrs[attr] not in allowed


def _list(node: Node, attr: str) -> tuple[object, ...]:
    value = node.attrs.get(attr)
    return value if type(value) is tuple else ()


def _input_dims(node: Node, port: int) -> tuple[object, ...] | None:
    """Return the dims of an input if the file states them, as it does for a constant."""
    if port >= len(node.inputs) or (tensor := node.inputs[port]) is None:
        return None
    if tensor.producer.type in ("Const", "Constant"):
        value = tensor.producer.attrs.get("value")
        return value.dims if isinstance(value, Value) else (len(_list(tensor.producer, "value_ints")) or "",)
    return tensor.declared.dims if tensor.declared else None


def _input_length(node: Node, port: int) -> int | None:
    dims = _input_dims(node, port)
    return dims[0] if dims and len(dims) == 1 and isinstance(dims[0], int) else None


def _spatial_rank(node: Node) -> int:
    """Return 0 if no attr shows it."""
    return max(len(_list(node, attr)) // count for attr, count in _CONV_ATTRS.items())


def _is_padded_3d(node: Node) -> bool:
    is_padded = node.attrs.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    return is_padded and (_spatial_rank(node) or len(_input_dims(node, 1) or ()) - 2) == 3


def _is_not_planar(node: Node) -> bool:
    return (_input_length(node, 1) or _input_length(node, 2) or _spatial_rank(node) or 2) != 2


def _has_used_mask(node: Node) -> bool:
    return any(mask.uses or mask in node.graph.outputs for mask in node.outputs[1:])


def _has_own_selu_constants(node: Node) -> bool:
    given = ((node.attrs.get(attr), default) for attr, default in _SELU_DEFAULTS.items())
    return any(isinstance(value, int | float) and not isclose(value, default, rel_tol=1e-6) for value, default in given)


def _miscounts_outputs(node: Node) -> bool:
    counts = (len(_list(node, "split")) or _input_length(node, 1) or None, node.attrs.get("num_outputs"))
    return any(count not in (None, len(node.outputs)) for count in counts)


def _has_small_blocks(node: Node) -> bool:
    size = node.attrs.get("blocksize", 0)
    return isinstance(size, int) and size < 2


def _resizes_some_axes(node: Node) -> bool:
    """Naming every axis in order is the default. An input of unstated rank is taken for a batch of images."""
    axes, rank = _list(node, "axes"), len(_input_dims(node, 0) or ()) or max(4, len(_list(node, "axes")))
    return bool(axes) and axes not in (tuple(range(rank)), tuple(range(-rank, 0)))


_FORMS = (
    _refused(
        "ArgMax ArgMin",
        _other_than("select_last_index", 0),
        "with select_last_index=1",
        "Set it to 0. If ties matter, reverse the axis first and subtract the result from its last index.",
    ),
    _refused(
        "AveragePool LpPool MaxPool",
        lambda node: len(_list(node, "kernel_shape")) > 3,
        "over more than 3 dims",
        "Pool in two steps of at most 3 dims each, with the other dims reshaped into the batch.",
    ),
    _refused("BitShift", _lacks("direction"), "without direction", "Set direction to LEFT or RIGHT."),
    _refused("Cast", _lacks("to"), "without the attr to", "Set it to the dtype of the result."),
    _refused(
        "Clip",
        lambda node: node.opset >= 11 and not any(node.inputs[1:]),
        "with neither min nor max",
        "Remove the op, which changes nothing, or give it a bound.",
    ),
    _refused("Col2Im", _is_not_planar, "unless it has 2 spatial dims", "Add a dim of 1 to make it 2-D, or rewrite it."),
    _refused(
        "Conv",
        lambda node: _CONV_ATTRS.keys().isdisjoint(node.attrs),
        "with none of kernel_shape, strides, dilations and pads",
        "Set kernel_shape to the spatial dims of the weight.",
    ),
    _refused("Conv", _is_padded_3d, "in 3-D with auto_pad SAME_UPPER or SAME_LOWER", "Give pads in place of auto_pad."),
    _refused(
        "ConvTranspose",
        _lacks("kernel_shape"),
        "without kernel_shape",
        "Set kernel_shape to the spatial dims of the weight.",
    ),
    _refused("DepthToSpace", _has_small_blocks, "with a blocksize below 2", "Remove the op: at 1 it changes nothing."),
    _refused("Dropout", _has_used_mask, "whose mask is used", "Export in evaluation mode, or drop the second output."),
    _refused(
        "IsInf",
        lambda node: 0 in (node.attrs.get("detect_negative"), node.attrs.get("detect_positive")),
        "that detects only one sign",
        "Detect both signs, and join the result by And to a comparison with 0.",
    ),
    _refused(
        "MaxPool",
        lambda node: any(tensor.name for tensor in node.outputs[1:]),
        "with the output Indices, used or not",
        "Drop the second output; in PyTorch, set return_indices=False.",
    ),
    _refused("MaxPool", _other_than("storage_order", 0), "with storage_order=1", "Remove the attr."),
    _refused("MaxUnpool", _lacks("kernel_shape"), "without kernel_shape", "Give it the kernel_shape of its MaxPool."),
    _refused(
        "RandomNormal RandomNormalLike RandomUniformLike",
        _other_than("dtype", *_FLOATS),
        "with a dtype other than float16, float32 or float64",
        "Draw float32 numbers, and Cast them.",
    ),
    _refused(
        "RandomUniform",
        _other_than("dtype", *_UNIFORM_DTYPES),
        "with a dtype other than float16, float32, int32 or int64",
        "Draw float32 numbers, and Cast them.",
    ),
    _refused(
        "Resize",
        lambda node: node.opset >= 11 and len(node.inputs) < 3,
        "with fewer than 3 inputs",
        "Give scales as the third input, or sizes as the fourth.",
    ),
    _refused(
        "Selu",
        _has_own_selu_constants,
        "with an alpha or gamma other than the default",
        "Write it as an Elu with that alpha, and a Mul by gamma.",
    ),
    _refused(
        "Split",
        _miscounts_outputs,
        "whose split or num_outputs disagrees with its outputs",
        "Give it one output for each part.",
    ),
    _refused("Transpose", _lacks("perm"), "without perm", "Set perm to the axes in reverse, which is ONNX's default."),
    _refused(
        "Upsample",
        _other_than("mode", "nearest", "linear"),
        "with a mode other than nearest or linear",
        "Use one of those modes, or export at opset 11 or later, where it is a Resize.",
    ),
    _doubted(
        "MaxPool",
        lambda node: len(node.outputs) > 1 and not any(tensor.name for tensor in node.outputs[1:]),
        "ATC's parser refuses {} with a second output, and may count one whose name is empty.",
        "Remove the empty name from the op's outputs.",
    ),
    _doubted(
        "GatherND",
        _other_than("batch_dims", 0),
        "From CANN 8.5, ATC's parser refuses {} with batch_dims. That of 2022 only warned.",
        "Put the batch's index into the indices, and set batch_dims to 0.",
    ),
    _doubted(
        "Constant",
        _lacks("value"),
        "ATC's parser reads only the attr value of {}. With value_int, value_floats or the like, the tensor is empty.",
        "Store each as a tensor in value, or as an initializer.",
    ),
    _doubted(
        "EyeLike",
        _other_than("k", 0),
        "Huawei's manual allows {} only with k=0.",
        "Store the matrix as a constant, or build it from Range and Equal.",
    ),
    _ignored("LpPool", "ceil_mode", _other_than("ceil_mode", 0), "Pad the input at its end, and set ceil_mode to 0."),
    _ignored(
        "LpPool",
        "dilations",
        lambda node: any(step != 1 for step in _list(node, "dilations")),
        "Write it as Abs and Pow, a dilated depthwise Conv of ones, and Pow.",
    ),
    _ignored(
        "Mod",
        "fmod",
        _other_than("fmod", 0),
        "Compare the results for negative operands, or write the remainder with Div, Mul and Sub.",
    ),
    _ignored("Resize", "antialias", _other_than("antialias", 0), "Export without antialiasing, or resize on the host."),
    _ignored("Resize", "axes", _resizes_some_axes, "Remove axes, and give a scale or a size for every dim."),
    _ignored(
        "Resize",
        "keep_aspect_ratio_policy",
        _other_than("keep_aspect_ratio_policy", "stretch"),
        "Remove the attr, and give the final sizes.",
    ),
    _ignored(
        "ScatterND",
        "reduction",
        _other_than("reduction", "none"),
        "If no index repeats, GatherND the old values, combine them with the updates, and scatter with no reduction.",
        " CANN 9.2 adds a parser that reads it, and refuses mul.",
    ),
    _Form(
        "AveragePool",
        lambda node: node.attrs.get("auto_pad") == "SAME_LOWER",
        "ATC's parser takes {} with auto_pad SAME_LOWER, but logs a warning.",
        "Give pads in place of auto_pad.",
        "note",
    ),
)


def form_findings(nodes_by_type: Mapping[str, Sequence[Node]]) -> Iterator[Finding]:
    for form in _FORMS:
        nodes = [node for op_type in form.op_types.split() for node in nodes_by_type.get(op_type, ())]
        if found := [node for node in filter(form.applies, nodes) if _has_known_attrs(node)]:
            atc_code = "E19999" if form.code is FindingCode.REFUSED_FORM and form.severity == "error" else None
            message = form.message.format(types_of(found))
            yield Finding(form.severity, form.code, atc_code, message, form.remedy, named_ops(found))


def _has_known_attrs(node: Node) -> bool:
    """The reader leaves out an attr that is damaged, and a function's body takes some from its call."""
    return not node.error and not any(isinstance(value, AttrReference) for value in node.attrs.values())
