"""Asking ONNX's own inference, and onnx-shape-inference, about one node.

Each varying dim goes in under a plain name, so neither library simplifies what it does not understand.
"""

import ast
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import NUMPY_TYPES, Value

_NO_NAME = "?"  # a dim that a library does not know
for _library in ("onnx_ir", "onnx_shape_inference"):  # the report says what is wrong; they need not print it
    logging.getLogger(_library).addHandler(logging.NullHandler())


Shown = tuple[int, tuple[int | str, ...] | None, tuple[Any, ...] | None]  # an input: dtype, shape and elements


class Answer(NamedTuple):
    """One output. A dim is a number, or an expression in the inputs' names."""

    elem: int = 0
    shape: tuple[int | str, ...] | None = None


class Question(NamedTuple):
    """All that the libraries see of a node, and so the key under which their answers are kept."""

    node: bytes
    opset: int
    inputs: tuple[Shown | None, ...]
    trust_symbolic: bool


Inferred = tuple[int, list["Dim | None"] | None]
Reply = tuple[list[Answer], str]  # the answers, and the first error


def infer(site: Site, memory: dict[Question, Reply], trust_symbolic: bool) -> list[Inferred]:
    """Return each output's dtype and dims, None where unknown. Raises ValueError if the node is wrong."""
    symbols: dict[Dim, str] = {}

    def shown(value: Value) -> Shown:
        named = (d if isinstance(d, int) else symbols.setdefault(d, f"s{len(symbols)}") for d in value.shape or ())
        return value.elem, None if value.shape is None else tuple(named), value.data if value.is_constant else None

    inputs = tuple(None if value is None else shown(value) for value in site.inputs)
    node = helper.make_node(
        site.op_type,
        [f"i{index}" if value else "" for index, value in enumerate(site.inputs)],
        [f"o{index}" if name else "" for index, name in enumerate(site.outputs)],
        domain=site.domain,
    )
    node.attribute.extend(site.node.attribute)
    if site.op_type == "STFT" and "onesided" not in site.attrs:  # before 1.24, ONNX's inference misses this default
        node.attribute.append(helper.make_attribute("onesided", 1))
    question = Question(node.SerializeToString(), site.opset, inputs, trust_symbolic)
    if question not in memory:
        memory[question] = _reply(node, question, is_static=not symbols)
    answers, error = memory[question]
    if error:
        raise ValueError(error)
    names = {name: dim for dim, name in symbols.items()}
    return [(elem, None if shape is None else [_dim(dim, names) for dim in shape]) for elem, shape in answers]


def has_schema(site: Site) -> bool:
    return onnx.defs.has(site.op_type, site.domain)


def _reply(node: onnx.NodeProto, question: Question, is_static: bool) -> Reply:
    """ONNX's own inference is the authority on numbers. Only the other does arithmetic on names."""
    order = [_by_onnx, _by_symbols] if is_static else [_by_symbols, _by_onnx]
    answers, error = [Answer()] * len(node.output), ""
    for library in order if question.trust_symbolic else [_by_onnx]:
        try:
            answers = list(map(_merged, answers, library(node, question)))
        except Exception as fault:  # neither library keeps to one kind
            error = error or str(fault).strip().split("\n")[0].removeprefix("[ShapeInferenceError] ") or repr(fault)
            if is_static and isinstance(fault, onnx.shape_inference.InferenceError):
                return answers, error
        wanted = [answer for answer, name in zip(answers, node.output, strict=True) if name]
        if all(elem and shape is not None and _NO_NAME not in shape for elem, shape in wanted):
            return answers, ""
    return answers, error if all(answer.shape is None for answer in answers) else ""


def _merged(first: Answer, second: Answer) -> Answer:
    shape = second.shape if first.shape is None else first.shape
    if shape and second.shape and len(shape) == len(second.shape):
        shape = tuple(b if a == _NO_NAME else a for a, b in zip(shape, second.shape, strict=True))
    return Answer(first.elem or second.elem, shape)


def _constants(question: Question) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:
    for index, given in enumerate(question.inputs):
        if given and given[2] is not None:
            shape: Any = given[1]
            yield f"i{index}", np.array(given[2], NUMPY_TYPES[given[0]]).reshape(shape)


def _by_onnx(node: onnx.NodeProto, question: Question) -> list[Answer]:
    given = {f"i{index}": item for index, item in enumerate(question.inputs) if item}
    if not onnx.defs.has(node.op_type, node.domain) or not all(elem for elem, _, _ in given.values()):
        return [Answer()] * len(node.output)
    found = onnx.shape_inference.infer_node_outputs(
        onnx.defs.get_schema(node.op_type, question.opset, node.domain),
        node,
        {name: helper.make_tensor_type_proto(*item[:2]) for name, item in given.items()},
        {name: numpy_helper.from_array(array, name) for name, array in _constants(question)},
        opset_imports=[helper.make_opsetid(node.domain, question.opset)],
    )
    answers = []
    for name in node.output:
        kind = found.get(name, onnx.TypeProto()).tensor_type
        shape = tuple(d.dim_value if d.HasField("dim_value") else d.dim_param or _NO_NAME for d in kind.shape.dim)
        answers.append(Answer(kind.elem_type, shape if kind.HasField("shape") else None))
    return answers


def _by_symbols(node: onnx.NodeProto, question: Question) -> list[Answer]:
    import onnx_ir as ir  # with sympy these take a second to load, which a static model does not need
    from onnx_shape_inference import infer_symbolic_shapes  # type: ignore[import-untyped]

    inputs = [helper.make_tensor_value_info(f"i{n}", *item[:2]) for n, item in enumerate(question.inputs) if item]
    constants = [numpy_helper.from_array(array, name) for name, array in _constants(question)]
    graph = helper.make_graph([node], "node", inputs, [], constants)
    opsets = [helper.make_opsetid(node.domain, question.opset)]
    model = ir.from_proto(helper.make_model(graph, opset_imports=opsets))
    infer_symbolic_shapes(model, warn_on_missing=False, adopt_declared_symbols=False)
    answers = [
        Answer(
            int(value.dtype or 0) if isinstance(value.type, ir.TensorType) else 0,
            None if value.shape is None else tuple(map(_named, value.shape.dims)),
        )
        for value in model.graph[0].outputs
    ]
    return answers + [Answer()] * (len(node.output) - len(answers))


def _named(dim: Any) -> int | str:
    return dim if isinstance(dim, int) else _NO_NAME if dim.value is None or "_d" in dim.value else str(dim.value)


def _dim(dim: int | str, names: dict[str, Dim]) -> "Dim | None":
    if isinstance(dim, int):
        if dim < 0:
            raise ValueError(f"an output would have the dim {dim}")
        return dim
    if dim in names or dim == _NO_NAME:
        return names.get(dim)
    with suppress(SyntaxError, KeyError, ValueError, ZeroDivisionError):
        return dims.maximum(_integer(ast.parse(dim, mode="eval").body, names), 0)
    return None


_Fraction = tuple[Dim, Dim]
_OPERATORS: dict[type, Callable[[Dim, Dim, Dim, Dim], _Fraction]] = {
    ast.Add: lambda a, b, c, d: (a + c, b) if b == d else (a * d + c * b, b * d),
    ast.Sub: lambda a, b, c, d: (a - c, b) if b == d else (a * d - c * b, b * d),
    ast.Mult: lambda a, b, c, d: (a * c, b * d),
    ast.Div: lambda a, b, c, d: (a * d, b * c),
}


def _integer(node: ast.expr, names: dict[str, Dim]) -> Dim:
    top, bottom = _fraction(node, names)
    if bottom != 1:
        raise ValueError
    return top


def _fraction(node: ast.expr, names: dict[str, Dim]) -> _Fraction:
    """Read an expression as sympy prints it. Raises KeyError or ValueError for what we cannot bound."""
    match node:
        case ast.Constant(value=int(number)):
            return number, 1
        case ast.Name(id=name):
            return names[name], 1
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            top, bottom = _fraction(operand, names)
            return -top, bottom
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int(power))):
            return dims.product([_integer(left, names)] * power), 1
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](*_fraction(left, names), *_fraction(right, names))
        case ast.Call(func=ast.Name(id="floor" | "ceiling" as rounding), args=[operand]):
            top, bottom = _fraction(operand, names)
            if dims.low(bottom) >= 0:
                return (dims.floor_div if rounding == "floor" else dims.ceil_div)(top, bottom), 1
        case ast.Call(func=ast.Name(id="Max" | "Min" as extreme), args=operands):
            return reduce(dims.maximum if extreme == "Max" else dims.minimum, (_integer(x, names) for x in operands)), 1
    raise ValueError


def plain(value: Value | None) -> Value | None:
    """Drop the elements, where they decide no shape, so that more nodes share an answer."""
    return value and value._replace(data=None)
