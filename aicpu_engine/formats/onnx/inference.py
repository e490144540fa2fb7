"""The outputs of one node with no subgraph: by our rule if it has one, else by the libraries."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from math import inf

from aicpu_engine.formats.onnx import data_rules, dims, libraries, sequences, shape_rules
from aicpu_engine.formats.onnx.dims import Dim, End
from aicpu_engine.formats.onnx.folding import fold
from aicpu_engine.formats.onnx.site import Site, UnknownRankError
from aicpu_engine.formats.onnx.values import Value, broadcast_shapes, is_static, join

_RULES = data_rules.RULES | shape_rules.RULES | sequences.RULES
_ELEMENTWISE = {
    *("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "Mean", "Sum", "Where", "StringConcat", "PRelu"),
    *("And", "Or", "Xor", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    *("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"),
}
_SAME_COUNT = set(
    """Abs Cast CastLike Ceil Clip Cos CumSum Dropout Elu Erf Exp Flatten Floor Gelu HardSigmoid HardSwish IsInf IsNaN
    LeakyRelu Log LogSoftmax Neg Not Reciprocal Relu Round Sigmoid Sign Sin Softmax Softplus Sqrt Tanh Transpose
    """.split()  # noqa: SIM905
)
_MATRICES = {"MatMul": (0, 1), "MatMulInteger": (0, 1), "QLinearMatMul": (0, 3)}
_SHAPES_ONLY = {"Gather", "Concat", "Conv", "ConvTranspose", "Gemm", "Cast", "Clip", *_ELEMENTWISE, *_MATRICES}
# No dim of these ops' outputs shrinks as the same dim of the first input grows.
_GROWING = {
    "Conv",
    "ConvInteger",
    "QLinearConv",
    "ConvTranspose",
    "MaxPool",
    "AveragePool",
    "LpPool",
    "MaxUnpool",
    "STFT",
}
_POOLING_FIXED = 22  # this opset drops a last window that starts in the padding; some runtimes always did
# The symbolic library would take these inputs for absent if their elements were unknown.
_PARAMETERS = {"Pad": (1, 3), "DFT": (1, 2), "STFT": (1, 3), "MaxUnpool": (2,), "Tile": (1, 2), "CenterCropPad": (1,)}


class Inference:
    """Most nodes of a model repeat an earlier one with the same inputs, so answers are kept while it is read."""

    def __init__(self) -> None:
        self._replies: dict[libraries.Question, libraries.Reply] = {}
        self._outputs: dict[tuple[object, ...], list[Value]] = {}

    def outputs(self, site: Site) -> list[Value] | None:
        """Return None for an op that nothing knows. Raises ValueError and the like if the node is wrong."""
        if site.op_type == "Constant":
            return self._infer(site)
        attrs = [attr.SerializeToString() for attr in site.node.attribute]
        key = (site.op_type, site.domain, site.opset, *map(bool, site.outputs), *site.inputs, *attrs)
        if (found := self._outputs.get(key)) is None:
            newest = dims.newest.id
            found = self._infer(site)
            if found and newest == dims.newest.id:
                self._outputs[key] = found
        return found

    def _infer(self, site: Site) -> list[Value] | None:
        if site.domain:
            return self._ask(site)
        if site.op_type == "STFT" and len(signal := site.input(0).shape or ()) == 2:  # as PyTorch exports it
            site.inputs = [Value(site.input(0).elem, (*signal, 1)), *site.inputs[1:]]
        try:
            found = _RULES[site.op_type](site) if site.op_type in _RULES else None
        except UnknownRankError:
            first = site.inputs[0]
            if site.op_type == "Reshape" and first:
                return [Value(first.elem, None, most=first.elements)]
            return self._ask(site, trust_symbolic=False)
        found = found or self._ask(_broadcast_first(site))
        if found is None:
            return None
        if site.op_type in _GROWING and site.opset < _POOLING_FIXED and site.attrs.get("ceil_mode"):
            newer = copy.copy(site)
            newer.opset = _POOLING_FIXED
            found = list(map(join, found, self._ask(newer) or found))
        if len(found) < len(site.outputs):
            raise ValueError(f"it has {len(site.outputs)} outputs, but gives {len(found)}")
        return fold(site, found[: len(site.outputs)])

    def _ask(self, site: Site, trust_symbolic: bool = True) -> list[Value] | None:
        if any(value and value.is_sequence for value in site.inputs):
            count, is_sequence = (
                site.unknown("takes a sequence"),
                site.op_type not in ("ConcatFromSequence", "SequenceAt"),
            )
            return [Value(site.input(0).elem, None, None, count, is_sequence) for _ in site.outputs]
        parameters = (site.optional(index) for index in _PARAMETERS.get(site.op_type, ()))
        trust_symbolic &= all(value is None or value.is_constant for value in parameters)
        answers = libraries.infer(site, self._replies, trust_symbolic)
        if not libraries.has_schema(site) and not any(elem for elem, _ in answers):
            return None
        # The symbolic library rounds a pool's last window otherwise than runtimes do.
        is_open = any(shape is None or None in shape for _, shape in answers)
        if site.op_type in _GROWING and (is_open or "Pool" in site.op_type):
            answers = self._at_the_ends(site) or answers
        outputs = []
        first = site.optional(0)
        for index, (elem, shape) in enumerate(answers):
            most = _most_elements(site) if shape is None or None in shape else None
            if shape is None:
                outputs.append(Value(elem, None, most=site.unknown("gives no rank") if most is None else most))
                continue
            known = tuple(_missing(site, index, axis) if dim is None else dim for axis, dim in enumerate(shape))
            outputs.append(Value(elem, known, most=first.most if first and first.shape == known else most))
        return outputs

    def _at_the_ends(self, site: Site) -> list[libraries.Inferred] | None:
        """Ask about the smallest and the largest input, where only that input varies."""
        shape = site.input(0).shape
        if shape is None or is_static(shape) or not all(is_static(value.shape) for value in site.inputs[1:] if value):
            return None

        def ask(ends: Iterable[End]) -> list[libraries.Inferred]:
            fixed = copy.copy(site)
            fixed.inputs = [Value(site.input(0).elem, tuple(int(min(end, 2**40)) for end in ends)), *site.inputs[1:]]
            return libraries.infer(fixed, self._replies, trust_symbolic=False)

        largest = ask(map(dims.high, shape))
        try:
            smallest = ask(max(dims.low(dim), 0) for dim in shape)
        except ValueError:  # too small for the kernel
            smallest = [(0, None)] * len(largest)
        found: list[libraries.Inferred] = []
        for name, (elem, large), (_, small) in zip(site.outputs, largest, smallest, strict=True):
            if not name:
                found.append((elem, []))
                continue
            if large is None or not is_static(large):
                return None
            ends = zip(small or [0] * len(large), large, [*shape, 1], strict=False)
            grown = [_grown(low or 0, high or 0, dim) for low, high, dim in ends]
            found.append((elem, [shape[0], *grown[1:]]))
        return found


def _grown(least: Dim, most: Dim, given: Dim) -> Dim:
    if isinstance(given, int):
        return most
    return dims.between(min(dims.low(least), dims.low(most)), dims.high(most) if given.high < 2**40 else inf, [given])


def _most_elements(site: Site) -> "Dim | None":
    """What is left to say of an output when an input's rank is unknown."""
    if site.op_type in _SAME_COUNT:
        return site.input(0).elements
    if site.op_type in _ELEMENTWISE or site.op_type == "Gather":
        return dims.product(value.elements for value in site.inputs if value)
    return None


def _missing(site: Site, output: int, axis: int) -> Dim:
    unranked = [value.elements for value in site.inputs if value and value.shape is None]
    return dims.between(0, inf, unranked) if dims.blame(unranked) else site.fresh(output, axis)


def _broadcast_first(site: Site) -> Site:
    """Of two varying dims the symbolic library keeps the first, though that may be the one that is 1."""
    if site.op_type not in _SHAPES_ONLY and site.op_type != "Einsum":
        return site
    inputs = list(map(libraries.plain, site.inputs))
    ranked = {index: value.shape for index, value in enumerate(inputs) if value and value.shape is not None}
    shapes: dict[int, tuple[Dim, ...]] = {}
    if site.op_type in _ELEMENTWISE and len(ranked) == len(inputs) and "broadcast" not in site.attrs:
        shapes = dict.fromkeys(ranked, broadcast_shapes(ranked.values()))
    elif (pair := _MATRICES.get(site.op_type)) and all(len(ranked.get(index, ())) > 2 for index in pair):
        batch = broadcast_shapes(ranked[index][:-2] for index in pair)
        shapes = {index: batch + ranked[index][-2:] for index in pair}
    elif site.op_type == "Einsum" and len(ranked) == len(inputs):
        shapes = _einsum_shapes(site.attrs["equation"], list(ranked.values()))
    changed = copy.copy(site)
    changed.inputs = [
        v and (Value(v.elem, shapes[i]) if shapes.get(i, v.shape) != v.shape else v) for i, v in enumerate(inputs)
    ]
    return changed


def _einsum_shapes(equation: str, shapes: list[tuple[Dim, ...]]) -> dict[int, tuple[Dim, ...]]:
    labelled = []
    seen: dict[object, list[Dim]] = defaultdict(list)
    for term, shape in zip(equation.replace(" ", "").partition("->")[0].split(","), shapes, strict=True):
        before, _, after = term.partition("...")
        labelled.append([*before, *range(len(shape) - len(before) - len(after), 0, -1), *after])
        for label, dim in zip(labelled[-1], shape, strict=True):
            seen[label].append(dim)
    return {
        index: tuple(reduce(dims.broadcast, seen[label]) for label in labels) for index, labels in enumerate(labelled)
    }
