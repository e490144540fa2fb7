"""What ATC's parser looks at in an ONNX file, and the graphs as we read them no longer show."""

from collections.abc import Mapping
from typing import NamedTuple

from aicpu_engine.ir.model import ONNX, Model, Node

HEADER = "::header"  # its key in the model's part


class Header(NamedTuple):
    imports: Mapping[str, int]  # by the domain as it is written, so "" and "ai.onnx" are two
    written_types: frozenset[tuple[str, str]]  # each op type outside the functions, with its domain as it is written
    has_graph: bool
    input_count: int  # with the weights that are listed as inputs


def header_of(model: Model) -> Header:
    header: Header = model.parts[0][HEADER]
    return header


def opset_of(model: Model) -> int | None:
    """Return the version of the standard ops, or None for a model of another format."""
    imports: Mapping[str, int] = next((part[HEADER].imports for part in model.parts if HEADER in part), {})
    return imports.get("", imports.get(ONNX))


def atc_names(model: Model) -> dict[Node, str]:
    """ATC numbers only the unnamed nodes of a graph, where we number them by their place among all."""
    names = {node: node.name for node in model.nodes()}
    for graph in model.graphs:
        unnamed = [node for node in graph.nodes if node.flaws.is_unnamed]
        names.update((node, f"{node.type}_{index}") for index, node in enumerate(unnamed))
    return names
