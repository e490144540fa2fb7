"""A model's ops, counted by type, by engine and by what they write."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from aicpu_engine.compiler.node_engines import recorded_placement, why_no_kernel
from aicpu_engine.compiler.place import runs_on_aicpu
from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.inference.safe_bytes import safe_sizes
from aicpu_engine.ir.model import GE, ONNX, PYTORCH, Model, Node
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.pipeline.info_records import Conversions, Traffic
from aicpu_engine.results import Engine

_BY_IMPLY_TYPE: dict[object, Engine] = {1: "AI_CORE", 3: "AICPU"}  # GE's ImplyType::TVM and AI_CPU


def ops_by_type(model: Model) -> dict[str, int]:
    """Count the file's own ops: one that was lowered to several counts once, under its own type."""
    return _ranked({node.mapped_from or node: _stated_type(node) for node in _ops(model)}.values())


def ops_by_engine(model: Model) -> dict[str, dict[str, int]] | None:
    """Return each engine's ops by type, or None if neither the file nor the OPP tree places any."""
    engines = {node: _engine(node, model) for node in _ops(model)}
    if not any(engines.values()):
        return None
    types: dict[str, list[str]] = {engine: [] for engine in get_args(Engine)}
    for node, engine in engines.items():
        types[engine or ("NONE" if why_no_kernel(node) else "UNKNOWN")].append(_stated_type(node))
    return {engine: _ranked(names) for engine, names in types.items() if names}


def conversions(model: Model) -> Conversions:
    """An op that owns subgraphs only passes on what their ops write."""
    computing = [node for node in _ops(model) if role_of(node) is Role.COMPUTE and not node.subgraphs]
    sizes = {node: [None] if node.lacks_outputs else safe_sizes(node, runs_on_aicpu(node, model)) for node in computing}

    def traffic(nodes: list[Node]) -> Traffic:
        written = [size for node in nodes for size in sizes[node]]
        total = sum(filter(None, written))
        return Traffic(len(nodes), None if None in written or total > INT64_MAX else total)

    def of_type(*types: str) -> list[Node]:
        return [node for node in computing if node.type in types and node.domain in (GE, ONNX)]

    casts, layouts = of_type("Cast", "CastLike"), of_type("TransData", "TransDataRNN")
    casts += [n for n in computing if n.domain == PYTORCH and trait_of(n) is Trait.CAST and not why_no_kernel(n)]
    return Conversions(traffic(casts), traffic(layouts), traffic(computing))


def _ops(model: Model) -> Iterable[Node]:
    return [node for node in model.nodes() if not node.is_implicit]


def _stated_type(node: Node) -> str:
    source = node.mapped_from or node
    return source.origin.type if source.origin else source.type


def _engine(node: Node, model: Model) -> Engine | None:
    """Old versions of ATC name no engine for the ops that they insert, but do record how each is implemented."""
    if model.is_placed and (recorded := recorded_placement(node)):
        return recorded.engine
    if model.is_compiled and type(number := node.attrs.get("imply_type")) is int and number in _BY_IMPLY_TYPE:
        return _BY_IMPLY_TYPE[number]
    return node.placement.engine if node.placement else None


def _ranked(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda item: (-item[1], item[0])))
