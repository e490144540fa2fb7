"""Reading from a loop's edges which values it leaves alone, which ones count, and how often it can run."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.subgraph_ports import argument_indexes, results_of
from aicpu_engine.ir.model import GE, ONNX, Node, Tensor
from aicpu_engine.ops.roles import inputs_of, is_while
from aicpu_engine.ops.shape_rules import Course, LoopFacts
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, End, Poly
from aicpu_engine.symbolic.scalars import FLOATS, INTEGER_RANGES, whole
from aicpu_engine.symbolic.values import Value

_FORWARDERS = {"Identity", "StopGradient", "Snapshot", "LoopCond", "Switch", "Enter", "NextIteration"}
_FORWARDERS |= {f"Ref{name}" for name in _FORWARDERS}
_KEEP_ONE_ELEMENT = {"Cast", "CastLike", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ExpandDims"}
_AS_IN_GE = {"And": "LogicalAnd", "Or": "LogicalOr", "Not": "LogicalNot", "Min": "Minimum", "Max": "Maximum"}
_AS_IN_GE |= {"LessOrEqual": "LessEqual", "GreaterOrEqual": "GreaterEqual"}
# For each comparison: which operand is the smaller, and whether it may equal the other.
_COMPARISONS = {"Less": (0, False), "LessEqual": (0, True), "Greater": (1, False), "GreaterEqual": (1, True)}
_OPPOSITES = {"Less": "GreaterEqual", "Greater": "LessEqual", "Equal": "NotEqual", "LogicalAnd": "LogicalOr"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_MAX_DEPTH = 8


def facts_of(node: Node, inputs: Sequence[Value | None]) -> LoopFacts | None:
    """Return None for a node that is no loop."""
    if is_while(node) and len(node.subgraphs) == 2:
        condition, body = node.subgraphs.values()
        carried = {
            parameter.outputs[0]: index
            for graph in (condition, body)
            for parameter, index in argument_indexes(graph, len(inputs)).items()
            if index is not None
        }
        return loop_facts(carried, inputs, results_of(body), next(iter(results_of(condition)), None))
    if (node.domain, node.type) != (ONNX, "Loop") or "body" not in node.subgraphs:
        return None
    body, initial = node.subgraphs["body"], [value for value in inputs[2:] if value]
    parameters = [parameter.outputs[0] for parameter in inputs_of(body)]
    if len(parameters) != 2 + len(initial) or not body.outputs:
        return None
    carried = {parameter: index for index, parameter in enumerate(parameters[2:])}
    number, goes_on = (int(bool(tensor.declared and tensor.declared.dims)) for tensor in parameters[:2])
    return loop_facts(carried, initial, body.outputs[1:], body.outputs[0])._replace(scalar_ranks=(number, goes_on))


def loop_facts(
    carried: Mapping[Tensor, int],
    initial: Sequence[Value | None],
    results: Sequence[Tensor | None],
    condition: Tensor | None,
) -> LoopFacts:
    """`carried` gives the place, in `initial` and in `results`, of each tensor that stands for a carried value."""
    loop = _Loop(carried, initial)
    for index, result in enumerate(results[: len(initial)]):
        if loop.index_of(result) == index:
            loop.unchanged.add(index)
        elif step := loop.step_of(result, index):
            loop.steps[index] = step
    return LoopFacts(loop.unchanged, loop.steps, lambda courses: loop.trips(condition, courses))


def _source(tensor: Tensor | None) -> Tensor | None:
    seen = set()
    while tensor and tensor not in seen and _operation(tensor)[0] in _FORWARDERS and tensor.producer.inputs:
        seen.add(tensor)
        tensor = tensor.producer.inputs[0]
    return tensor


def _operation(tensor: Tensor | None) -> tuple[str, list[Tensor | None]]:
    if not tensor or tensor.producer.domain not in (GE, ONNX):
        return "", []
    return _AS_IN_GE.get(tensor.producer.type, tensor.producer.type), tensor.producer.inputs


def _integer(value: Value | None) -> "Dim | None":
    item = whole(value.data[0]) if value and value.data and len(value.data) == 1 else None
    return item if dims.is_dim(item) and value and value.dtype is not DataType.DT_BOOL else None


def _exact_range(value: Value | None) -> tuple[End, End]:
    """Return the integers that a tensor's dtype holds. Past them a counter wraps, or stands still."""
    if value and value.dtype in FLOATS:
        return -FLOATS[value.dtype][1], FLOATS[value.dtype][1]
    return INTEGER_RANGES.get(value.dtype, (0, -1)) if value else (0, -1)


def _constant(tensor: Tensor | None) -> int | None:
    source = _source(tensor)
    if source is None or _operation(source)[0] not in ("Const", "Constant"):
        return None
    attrs = source.producer.attrs
    value = attrs.get("value")
    items = (value.data if isinstance(value, Value) else source.desc.const_value) or ()
    items = items or attrs.get("value_ints") or (attrs.get("value_int"),)
    return items[0] if isinstance(items, tuple | list) and len(items) == 1 and type(items[0]) is int else None


class _Counter(NamedTuple):
    """A tensor that is a carried value plus a constant."""

    place: int
    offset: int
    path: tuple[Tensor, ...]  # from that tensor back to the carried value


class _Loop:
    def __init__(self, carried: Mapping[Tensor, int], initial: Sequence[Value | None]) -> None:
        self._carried, self._initial = carried, initial
        self._newest_outside = dims.newest_variable.id
        self.unchanged: set[int] = set()
        self.steps: dict[int, int] = {}

    def index_of(self, tensor: Tensor | None) -> int | None:
        source = _source(tensor)
        return self._carried.get(source) if source else None

    def step_of(self, result: Tensor | None, index: int) -> int | None:
        """Return the constant that each trip adds to a carried integer whose start is known."""
        counter, first = self._counter(result), self._initial[index]
        if not counter or counter.place != index or _integer(first) is None or not first:
            return None
        is_plain = not any(tensor.producer.type in _KEEP_ONE_ELEMENT for tensor in counter.path)
        return counter.offset if is_plain and first.dtype in INTEGER_RANGES else None

    def _counter(self, tensor: Tensor | None) -> _Counter | None:
        offset, path = 0, list[Tensor]()
        while (tensor := _source(tensor)) and len(path) < _MAX_DEPTH:
            path.append(tensor)
            if tensor in self._carried:
                return _Counter(self._carried[tensor], offset, tuple(path))
            op_type, operands = _operation(tensor)
            if op_type in _KEEP_ONE_ELEMENT and operands:
                tensor = operands[0]
            elif op_type not in ("Add", "AddV2", "Sub") or len(operands) != 2:
                break
            elif (term := _constant(operands[1])) is not None:
                tensor, offset = operands[0], offset - term if op_type == "Sub" else offset + term
            elif op_type != "Sub" and (term := _constant(operands[0])) is not None:
                tensor, offset = operands[1], offset + term
            else:
                break
        return None

    def trips(
        self, condition: Tensor | None, courses: Mapping[Dim, Course], is_negated: bool = False, depth: int = 0
    ) -> "Dim | None":
        """Return how often the condition can hold. The values in the loop must be those that hold for any trip."""
        source = _source(condition)
        op_type, operands = _operation(source)
        if not source or not source.value or source.value.dtype is not DataType.DT_BOOL or depth > _MAX_DEPTH:
            return None
        if op_type == "LogicalNot" or op_type in _KEEP_ONE_ELEMENT:
            return self.trips(next(iter(operands), None), courses, is_negated != (op_type == "LogicalNot"), depth + 1)
        op_type = _OPPOSITES.get(op_type, "") if is_negated else op_type
        if len(operands) != 2:
            return None
        if op_type == "LogicalAnd":
            return _least([self.trips(operand, courses, is_negated, depth + 1) for operand in operands])
        limits = []
        for side, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            if op_type == "NotEqual":
                limits.append(self._count(operands[side], operands[1 - side], sign, None, courses))
            elif op_type in _COMPARISONS and (_COMPARISONS[op_type][0] == side) == (sign > 0):
                limits.append(self._count(operands[side], operands[1 - side], sign, _COMPARISONS[op_type][1], courses))
        return _least(limits)

    def _count(
        self,
        counter: Tensor | None,
        end: Tensor | None,
        sign: int,
        may_equal: bool | None,
        courses: Mapping[Dim, Course],
    ) -> "Dim | None":
        """Return how often `sign` times a counter is below `sign` times an end. With no `may_equal` it must hit it."""
        found, last = self._course(counter, courses), self._end(end, sign)
        if not found or last is None:
            return None
        course, path = found
        first, step = course.first * sign, course.step * sign
        if step <= 0 or (sign < 0 and not course.is_exact):
            return None
        if may_equal is None:
            is_hit = step == 1 and course.is_exact and dims.low(last - first) >= 0
            if not is_hit or not end or _integer(end.value) is None or not self._is_fixed(last):
                return None
        count = dims.ceil_div(dims.maximum(last - first + bool(may_equal), 0), step)
        furthest = max(dims.high(first), dims.high(last) + bool(may_equal) + step - 1)
        for tensor, offset in path:
            lowest, highest = _exact_range(tensor.value)
            ends = (sign * number - offset for number in (dims.low(first), furthest) if abs(number) < inf)
            if not all(lowest <= number <= highest for number in ends):
                return None
        return count

    def _course(
        self, tensor: Tensor | None, courses: Mapping[Dim, Course], depth: int = 0
    ) -> tuple[Course, list[tuple[Tensor, int]]] | None:
        """Return how a number moves, and the tensors that it comes through, each with how far it lies below it."""
        counter = self._counter(tensor)
        if counter and counter.place in self.steps and (first := _integer(self._initial[counter.place])) is not None:
            inner = filter(None, map(self._counter, counter.path))
            path = [(item.path[0], counter.offset - item.offset) for item in inner]
            return Course(first + counter.offset, self.steps[counter.place]), path
        if not tensor:
            return None
        if not isinstance(number := _integer(tensor.value), Poly):  # a cast loses a number that has no limit yet
            op_type, operands = _operation(_source(tensor))
            is_cast = op_type in _KEEP_ONE_ELEMENT and operands and depth < _MAX_DEPTH
            found = self._course(operands[0], courses, depth + 1) if is_cast else None
            return found and (found[0], [(tensor, 0), *found[1]])
        for variable, course in courses.items():
            if isinstance(variable, Poly) and (factor := number.terms.get(tuple(variable.atoms), 0)):
                rest = number - factor * variable
                if self._is_fixed(rest) and (course.is_exact or factor > 0):
                    return Course(rest + factor * course.first, factor * course.step, course.is_exact), [(tensor, 0)]
        return None

    def _is_fixed(self, dim: Dim) -> bool:
        """Whether it is the same on every trip."""
        atoms = [*dim.atoms] if isinstance(dim, Poly) else []
        for atom in atoms:
            if atom.id > self._newest_outside:
                if not atom.function:
                    return False
                atoms += {inner for item in atom.operands if isinstance(item, Poly) for inner in item.atoms} - {*atoms}
        return True

    def _end(self, tensor: Tensor | None, sign: int, depth: int = 0) -> "Dim | None":
        """Return a limit on `sign` times an integer, which min(n, 6) has even if n has none."""
        if tensor is None or depth > _MAX_DEPTH:
            return None
        if (known := _integer(tensor.value)) is not None:
            return known * sign
        source = _source(tensor)
        op_type, operands = _operation(source)
        if op_type == ("Minimum" if sign > 0 else "Maximum"):
            return _least([self._end(operand, sign, depth + 1) for operand in operands])
        index = self.index_of(tensor)
        if source and index in self.unchanged and (owner := source.producer.graph.owner) and op_type == "Data":
            arguments = owner.inputs[2:] if owner.domain == ONNX else owner.inputs
            return self._end(next(iter(arguments[index:]), None), sign, depth + 1)
        return tensor.value.ceiling if tensor.value and sign > 0 else None


def _least(limits: Sequence["Dim | None"]) -> "Dim | None":
    known = [limit for limit in limits if limit is not None]
    return reduce(dims.minimum, known) if known else None
