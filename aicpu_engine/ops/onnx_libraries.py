"""Asking ONNX's own inference, and onnx-shape-inference, about a node for which we have no rule.

Their shapes are used only for the ops whose record trusts them. Each varying dim goes in under a plain name, so
neither library simplifies what it does not understand.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from aicpu_engine.errors import cannot_infer
from aicpu_engine.foreign_dtypes import ONNX_DTYPES, onnx_dtype
from aicpu_engine.ir.model import ONNX
from aicpu_engine.ops.arity import Arity
from aicpu_engine.ops.shape_rules import RuleContext, input_count, unknown_count
from aicpu_engine.ops.tables import built_in_record
from aicpu_engine.symbolic import dims, expressions
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.scalars import FOLLOWED_DTYPES
from aicpu_engine.symbolic.values import Value

_UNCHECKED = "has no shape rule that is checked against real runs"
_NO_NAME = "?"  # a dim that a library does not know
_NUMBERS = {dtype: number for number, dtype in ONNX_DTYPES.items()}
for _library in ("onnx_ir", "onnx_shape_inference"):  # the report says what is wrong; they need not print it
    logging.getLogger(_library).addHandler(logging.NullHandler())


Shown = tuple[int, tuple[int | str, ...] | None, tuple[Any, ...] | None]  # an input: dtype, shape and elements


class Answer(NamedTuple):
    """One output. A dim is a number, or an expression in the inputs' names."""

    dtype: int = 0
    shape: tuple[int | str, ...] | None = None


class Question(NamedTuple):
    opset: int
    inputs: tuple[Shown | None, ...]


Reply = tuple[list[Answer], str]  # the answers, and the first error


def has_schema(domain: str, op_type: str) -> bool:
    return onnx.defs.has(op_type, "" if domain == ONNX else domain)


@lru_cache(maxsize=4096)
def schema_arity(domain: str, op_type: str, opset: int) -> Arity | None:
    """Return None for an op that ONNX does not define. One that came after the opset is taken in its newest form."""
    if not has_schema(domain, op_type):
        return None
    domain = "" if domain == ONNX else domain
    is_in_opset = 0 < opset < 2**31 and onnx.defs.has(op_type, opset, domain)
    schema = onnx.defs.get_schema(op_type, opset, domain) if is_in_opset else onnx.defs.get_schema(op_type, domain)
    return Arity(schema.min_input, inf if onnx.defs.OpSchema.is_infinite(schema.max_input) else schema.max_input)


def ask_libraries(
    domain: str, op_type: str, inputs: Sequence[Value | None], context: RuleContext
) -> list[Value] | None:
    """Return None for an op that ONNX does not define. Raises AicpuError if the libraries find the node wrong."""
    if not (arity := schema_arity(domain, op_type, context.opset)):
        return None
    arity.check(input_count(inputs))
    count = _output_count(domain, op_type, context)
    if sequence := next((value for value in inputs if value and value.is_sequence), None):
        return [Value(sequence.dtype, None, None, unknown_count(inputs, "takes a sequence"), True)] * count
    symbols: dict[Dim, str] = {}

    def shown(value: Value) -> Shown:
        named = (d if isinstance(d, int) else symbols.setdefault(d, f"s{len(symbols)}") for d in value.dims or ())
        data = value.data if value.is_constant and value.dtype in FOLLOWED_DTYPES else None
        return _NUMBERS.get(value.dtype, 0), None if value.dims is None else tuple(named), data

    question = Question(context.opset, tuple(shown(value) if value else None for value in inputs))
    answers, error = _reply(_node(domain, op_type, inputs, count, context), question, is_static=not symbols)
    if error:
        raise cannot_infer(error[:300]) from CannotRunError(error)
    if not built_in_record(domain, op_type).trusts_libraries:
        return [Value(onnx_dtype(answer.dtype), None, None, unknown_count(inputs, _UNCHECKED)) for answer in answers]
    names = {name: dim for dim, name in symbols.items()}
    return [_value(answer, names, inputs) for answer in answers]


def _output_count(domain: str, op_type: str, context: RuleContext) -> int:
    if context.output_count is not None:
        return context.output_count
    return max(onnx.defs.get_schema(op_type, "" if domain == ONNX else domain).min_output, 1)


def _node(
    domain: str, op_type: str, inputs: Sequence[Value | None], count: int, context: RuleContext
) -> onnx.NodeProto:
    names = [f"i{index}" if value else "" for index, value in enumerate(inputs)]
    node = helper.make_node(
        op_type, names, [f"o{index}" for index in range(count)], domain="" if domain == ONNX else domain
    )
    for name, value in context.attrs.items():
        if isinstance(value, Value):
            value = onnx.TensorProto(
                data_type=_NUMBERS.get(value.dtype, 0), dims=[int(dims.low(d)) for d in value.dims or ()]
            )
        if value not in (None, (), []):
            try:
                node.attribute.append(helper.make_attribute(name, value))
            except (TypeError, ValueError):
                raise cannot_infer("ONNX has no attr of this type", "attrs", name) from None
    return node


def _value(answer: Answer, names: dict[str, Dim], inputs: Sequence[Value | None]) -> Value:
    dtype, first = onnx_dtype(answer.dtype), inputs[0] if inputs else None
    if answer.shape is None:
        return Value(dtype, None, None, unknown_count(inputs, "gives no rank"))
    unranked = [value.elements for value in inputs if value and value.dims is None]
    found = (_dim(dim, names) for dim in answer.shape)

    def missing() -> Dim:
        return dims.between(0, inf, unranked) if dims.blame(unranked) else dims.found_at_run_time()

    shape = tuple(missing() if dim is None else dim for dim in found)
    return Value(dtype, shape, None, first.max_elements if first and first.dims == shape else None)


def _reply(node: onnx.NodeProto, question: Question, is_static: bool) -> Reply:
    """ONNX's own inference is the authority on numbers. Only the other does arithmetic on names."""
    order = [_by_onnx, _by_symbols] if is_static else [_by_symbols, _by_onnx]
    answers, error = [Answer()] * len(node.output), ""
    for library in order:
        try:
            found = library(node, question)
        except Exception as fault:  # only a library's code runs here, and neither keeps to one kind
            error = error or str(fault).strip().split("\n")[0].removeprefix("[ShapeInferenceError] ") or repr(fault)
            if is_static and isinstance(fault, onnx.shape_inference.InferenceError):
                return answers, error
        else:
            answers = list(map(_merged, answers, found))
        if all(dtype and shape is not None and _NO_NAME not in shape for dtype, shape in answers):
            return answers, ""
    return answers, error if all(answer.shape is None for answer in answers) else ""


def _merged(first: Answer, second: Answer) -> Answer:
    shape = second.shape if first.shape is None else first.shape
    if shape and second.shape and len(shape) == len(second.shape):
        shape = tuple(b if a == _NO_NAME else a for a, b in zip(shape, second.shape, strict=True))
    return Answer(first.dtype or second.dtype, shape)


def _constants(question: Question) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:
    for index, given in enumerate(question.inputs):
        if given and given[2] is not None:
            shape: Any = given[1]
            yield f"i{index}", np.array(given[2], helper.tensor_dtype_to_np_dtype(given[0])).reshape(shape)


def _by_onnx(node: onnx.NodeProto, question: Question) -> list[Answer]:
    given = {f"i{index}": item for index, item in enumerate(question.inputs) if item}
    if not all(dtype for dtype, _, _ in given.values()):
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
            raise cannot_infer(f"an output would have the dim {dim}")
        return dim
    if dim in names or dim == _NO_NAME:
        return names.get(dim)
    with suppress(expressions.ExpressionError):
        return dims.maximum(expressions.evaluate(expressions.parse(dim), names.__getitem__), 0)
    return None
