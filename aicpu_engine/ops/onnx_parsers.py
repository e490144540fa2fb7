"""The ONNX ops for which ATC has a parser, and at which opsets."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from aicpu_engine.ir.model import ONNX

FIRST_OPSET, LAST_OPSET = 8, 18  # of nearly every parser
_FOR_EXPORT = (17, 18, 16, 15, 14, 13, 12, 11)  # the safest first


@cache
def _table() -> dict[tuple[str, str], frozenset[int]]:
    table: dict[tuple[str, str], frozenset[int]] = {}
    for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines()[1:]:
        domain, spans, op_types = line.split("\t")
        ends = [span.split("-") for span in spans.split(",")]
        opsets = frozenset(opset for span in ends for opset in range(int(span[0]), int(span[-1]) + 1))
        table |= {(domain, op_type): opsets for op_type in op_types.split()}
    return table


def parsed_opsets(domain: str, op_type: str) -> frozenset[int]:
    return _table().get((domain, op_type), frozenset())


def best_opset(op_types: Collection[str], current: int) -> int:
    """Return the opset at which most of these ops have a parser. An old model is moved no further than it must be."""
    choices = sorted(_FOR_EXPORT) if current < FIRST_OPSET else _FOR_EXPORT
    return max(choices, key=lambda opset: sum(opset in parsed_opsets(ONNX, op_type) for op_type in op_types))


def opsets_text(opsets: Collection[int]) -> str:
    """Write '11, 16 to 18'."""
    firsts = sorted(opset for opset in opsets if opset - 1 not in opsets)
    lasts = sorted(opset for opset in opsets if opset + 1 not in opsets)
    spans = zip(firsts, lasts, strict=True)
    return ", ".join(f"{first}" if first == last else f"{first} to {last}" for first, last in spans)
