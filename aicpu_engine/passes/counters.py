"""Reading from a loop's edges which values it leaves alone, which ones count, and how often it can run."""

from collections.abc import Mapping, Sequence
from functools import reduce

from aicpu_engine.ir.model import GE, Node, Tensor
from aicpu_engine.ops.shape_rules import LoopFacts
from aicpu_engine.passes.subgraph_ports import argument_indexes, results_of
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.scalars import INTEGER_RANGES
from aicpu_engine.symbolic.values import Value

_FORWARDERS = {"Identity", "StopGradient", "Snapshot", "LoopCond", "Switch", "Enter", "NextIteration"}
_FORWARDERS |= {f"Ref{name}" for name in _FORWARDERS}
# For each comparison: which operand is the smaller, and whether it may equal the other.
_COMPARISONS = {"Less": (0, False), "LessEqual": (0, True), "Greater": (1, False), "GreaterEqual": (1, True)}
_MAX_DEPTH = 8


def facts_of_while(node: Node, initial: Sequence[Value | None]) -> LoopFacts | None:
    if len(node.subgraphs) != 2:
        return None
    condition, body = node.subgraphs.values()
    carried = {
        parameter.outputs[0]: index
        for graph in (condition, body)
        for parameter, index in argument_indexes(graph, len(initial)).items()
        if index is not None
    }
    return loop_facts(carried, initial, results_of(body), next(iter(results_of(condition)), None))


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
    return LoopFacts(loop.unchanged, loop.steps, lambda: loop.trips(condition))


def _source(tensor: Tensor | None) -> Tensor | None:
    seen = set()
    while tensor and tensor not in seen and _operation(tensor)[0] in _FORWARDERS and tensor.producer.inputs:
        seen.add(tensor)
        tensor = tensor.producer.inputs[0]
    return tensor


def _operation(tensor: Tensor | None) -> tuple[str, list[Tensor | None]]:
    return (tensor.producer.type, tensor.producer.inputs) if tensor and tensor.producer.domain == GE else ("", [])


def _integer(value: Value | None) -> "Dim | None":
    item = value.data[0] if value and value.data and len(value.data) == 1 and value.dtype in INTEGER_RANGES else None
    return item if dims.is_dim(item) else None


def _constant(tensor: Tensor | None) -> int | None:
    source = _source(tensor)
    if source is None or _operation(source)[0] not in ("Const", "Constant"):
        return None
    value = source.producer.attrs.get("value")
    items = (value.data if isinstance(value, Value) else source.desc.const_value) or ()
    return items[0] if len(items) == 1 and type(items[0]) is int else None


class _Loop:
    def __init__(self, carried: Mapping[Tensor, int], initial: Sequence[Value | None]) -> None:
        self._carried, self._initial = carried, initial
        self.unchanged: set[int] = set()
        self.steps: dict[int, int] = {}

    def index_of(self, tensor: Tensor | None) -> int | None:
        source = _source(tensor)
        return self._carried.get(source) if source else None

    def step_of(self, result: Tensor | None, index: int) -> int | None:
        """Return the constant that each trip adds to a carried integer whose start is known."""
        op_type, operands = _operation(_source(result))
        if op_type not in ("Add", "AddV2", "Sub") or len(operands) != 2 or _integer(self._initial[index]) is None:
            return None
        for own, other in (operands,) if op_type == "Sub" else (operands, operands[::-1]):
            if self.index_of(own) == index and (step := _constant(other)):
                return -step if op_type == "Sub" else step
        return None

    def trips(self, condition: Tensor | None, depth: int = 0) -> "Dim | None":
        """Return a limit on the trips. The values in the loop must be those that hold for any trip."""
        op_type, operands = _operation(_source(condition))
        if len(operands) != 2 or depth > _MAX_DEPTH:
            return None
        if op_type == "LogicalAnd":
            return _least([self.trips(operand, depth + 1) for operand in operands])
        if op_type not in _COMPARISONS:
            return None
        smaller, may_equal = _COMPARISONS[op_type]
        limits: list[Dim | None] = []
        for sign, counter, end in ((1, smaller, 1 - smaller), (-1, 1 - smaller, smaller)):
            index = self.index_of(operands[counter])
            if index is not None and (step := sign * self.steps.get(index, 0)) > 0:
                first, last = _integer(self._initial[index]), self._end(operands[end], sign)
                if first is not None and last is not None:
                    limits.append(dims.ceil_div(dims.maximum(last - first * sign + int(may_equal), 0), step))
        return _least(limits)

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
            return self._end(next(iter(owner.inputs[index:]), None), sign, depth + 1)
        return None


def _least(limits: Sequence["Dim | None"]) -> "Dim | None":
    known = [limit for limit in limits if limit is not None]
    return reduce(dims.minimum, known) if known else None
