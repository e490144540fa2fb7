"""ONNX's TopK and Unique on the ports of GE's ops. A tensor with an ONNX name keeps ONNX's shape and dtype."""

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.frontends.frontend import MostElements, Twins
from aicpu_engine.ir.model import ONNX, ONNX_INDEX, Node
from aicpu_engine.ops.lowering import Step
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

_INT32, _INT64 = DataType.DT_INT32, DataType.DT_INT64
_IGNORES_AXIS = Notice(
    WarningCode.GE_DIFFERS,
    None,
    "GE's Unique ignores axis and flattens its input, so on the device each output is a list that can be as long as "
    "the input has elements. The named outputs here have ONNX's shapes.",
)
_EMPTY_INDICES = Notice(
    WarningCode.GE_DIFFERS,
    None,
    "GE does not compute the indices of Unique. It makes this output with Empty, in the shape of Y.",
)


def on_ge_ports(whole: Node, steps: list[Step], most_elements: MostElements) -> tuple[list[Step], Twins]:
    """Return the steps that take the place of the one to which a built-in registration has mapped the node."""
    step, twins = steps[0], Twins()
    if whole.domain != ONNX or len(steps) > 1 or len(step.op.outputs or ()) != len(whole.outputs):
        return steps, twins
    pairs = zip(whole.outputs, step.op.outputs or (), strict=True)
    named = {tensor.attrs.get(ONNX_INDEX, tensor.index): desc for tensor, desc in pairs}
    if (whole.type, step.op.type) == ("TopK", "TopK") and list(named) in ([0], [0, 1]):
        steps = _top_k(whole, step, named, twins)
    elif (whole.type, step.op.type) == ("Unique", "UniqueWithCountsAndSorting") and any(whole.inputs[:1]):
        steps = _unique(whole, step, named, most_elements)
    for part in steps:
        part.origin = step.origin
    return steps, twins


def _cast(name: str, source: TensorDesc, result: TensorDesc) -> Step:
    return Step(OpDesc("Cast", name, (source,), (result,), {"dst_type": result.dtype.ge_enum}))


def _top_k(whole: Node, step: Step, named: dict[int, TensorDesc], twins: Twins) -> list[Step]:
    """GE's k and indices are int32. The Cast of a constant k is folded, and so is no op."""
    before, inputs = [], list(step.op.inputs)
    if len(inputs) == 2 and (k := whole.inputs[-1]):
        inputs[1] = replace(inputs[1], dtype=_INT32, name=None)
        if k.desc.const_value is None:
            before.append(_cast(f"{whole.name}_Cast_k", step.op.inputs[1], inputs[1]))
        else:
            twins[id(inputs[1])] = k
    indices = replace(named[0], dtype=_INT32, name=None, const_value=None)
    twins[id(indices)] = whole.outputs[0]
    step.op = replace(step.op, inputs=tuple(inputs), outputs=(named[0], indices))
    return [*before, step, *([_cast(f"{whole.name}_Cast", indices, named[1])] if 1 in named else [])]


def _unique(whole: Node, step: Step, named: dict[int, TensorDesc], most_elements: MostElements) -> list[Step]:
    """GE's op gives Y, the inverse indices and the counts, whether or not the model reads them."""
    x = whole.inputs[0]
    assert x is not None
    count = most_elements(x)
    found = TensorDesc(_INT64, (-1,), ((0, -1 if count is None else count),))
    is_static = min(x.desc.shape, default=0) >= 0
    inverse = TensorDesc(_INT64, (count,)) if count is not None and is_static else replace(found)
    values = named.get(0) or replace(found, dtype=x.desc.dtype)
    attrs = {"return_inverse": 2 in named, "return_counts": 3 in named, "sorted": bool(whole.attrs.get("sorted", 1))}
    step.op = replace(step.op, outputs=(values, named.get(2, inverse), named.get(3, found)), attrs=attrs)
    if whole.attrs.get("axis") is not None and (len(x.desc.shape) != 1 or x.desc.shape == (-2,)):
        step.notes += (_IGNORES_AXIS,)
    if 1 not in named:
        return [step]
    step.notes += (_EMPTY_INDICES,)
    shape = TensorDesc(_INT32, (1,))
    return [
        step,
        Step(OpDesc("Shape", f"{whole.name}_Shape", (values,), (shape,))),
        Step(OpDesc("Empty", f"{whole.name}_Empty", (shape,), (named[1],), {"dtype": _INT64.ge_enum})),
    ]
