"""A ModelDef or bare GraphDef, from binary, text or ATC's JSON."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.ge.assembly import Assembly, LooseGraph
from aicpu_engine.frontends.ge.attrs import Codes, read_attrs
from aicpu_engine.frontends.ge.ops import (
    CONSTANTS,
    TENSOR_ATTRS,
    LooseOp,
    RawOp,
    RawTensor,
    make_node,
    unreadable_node,
    with_value_desc,
)
from aicpu_engine.frontends.ge.schema import KNOWN
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.frontends.protobuf.fields import Fields

PLAIN = Codes([], [], [])


class Waiting(NamedTuple):
    """An op of a text dump that may need the model's table of attr names, which comes last."""

    op: Fields
    source: str


def add_model(model: Fields, assembly: Assembly, open_op: Callable[[Any], Fields] = lambda op: op) -> None:
    """Add a model's graphs. An op is either read already, or what `open_op` turns into a tree."""
    if "op" in model and "graph" not in model:
        model = {"graph": [model]}
    _note_unknown(model, "ModelDef", assembly)
    attrs: dict[str, Any] = {}
    for entry in fields.messages(model, "attr"):
        try:
            attrs |= read_attrs({"attr": entry}, PLAIN)
        except AicpuError as error:
            assembly.skip(f"the model's {error.detail}")
    codes = Codes.of(attrs)
    graphs = fields.messages(model, "graph")
    total, done = sum(len(fields.values(graph, "op")) for graph in graphs), 0

    def ops(graph: Fields, place: str) -> Iterator[LooseOp]:
        nonlocal done
        for index, op in enumerate(fields.values(graph, "op")):
            done += 1
            if isinstance(op, LooseOp):
                yield op
            elif isinstance(op, Waiting):
                yield read_op(op.op, op.source, codes, assembly)
            else:
                assembly.count_op()
                assembly.progress(done / total)
                yield read_op(fields.message({"op": [open_op(op)]}, "op"), f"{place}.op[{index}]", codes, assembly)

    found = []
    for index, graph in enumerate(graphs):
        _note_unknown(graph, "GraphDef", assembly)
        try:
            name, outputs = fields.text(graph, "name"), fields.texts(graph, "output")
            found.append(LooseGraph(name, list(ops(graph, f"graph[{index}]")), outputs))
        except AicpuError as error:
            raise error.under("graph", index) from None
    assembly.add_model(attrs, found)


def read_op(op: Fields, source: str, codes: Codes, assembly: Assembly) -> LooseOp:
    _note_unknown(op, "OpDef", assembly)
    name = op_type = ""
    inputs: list[str] = []
    subgraphs: list[str] = []
    try:
        name, op_type = fields.text(op, "name"), fields.text(op, "type")
        inputs, subgraphs = fields.texts(op, "input"), fields.texts(op, "subgraph_name")
        attrs = read_attrs(op, codes)
        weights = attrs.pop("value") if isinstance(attrs.get("value"), dict) else {}
        raw = RawOp(
            attrs,
            _tensors(op, "input_desc", codes, assembly),
            _tensors(op, "output_desc", codes, assembly),
            fields.integers(op, "output_i"),
            fields.integers(op, "workspace_bytes"),
            fields.integers(op, "workspace"),
            fields.last(weights, "data") if op_type in CONSTANTS else None,
        )
        if op_type in CONSTANTS and not any(output.shape for output in raw.outputs):
            desc = fields.message(weights, "desc")
            raw = with_value_desc(
                raw, fields.last(desc, "dtype"), fields.integers(fields.message(desc, "shape"), "dim")
            )
        node = make_node(name, op_type, source, raw, assembly.limits)
    except AicpuError as error:
        node = unreadable_node(name, op_type, source, error)
    return LooseOp(node, inputs, subgraphs)


def _tensors(op: Fields, side: str, codes: Codes, assembly: Assembly) -> list[RawTensor]:
    tensors: list[RawTensor] = []
    for desc in fields.messages(op, side):
        _note_unknown(desc, "TensorDescriptor", assembly)
        try:
            dims = fields.message(desc, "shape")
            if dims and "dim" not in dims:
                raise fields.damaged("expected dim fields", "shape")
            shape = fields.integers(dims, "dim")
            layout, size = fields.text(desc, "layout"), fields.integer(desc, "size")
            attrs = read_attrs(desc, codes, TENSOR_ATTRS)
        except AicpuError as error:
            raise error.under(side, len(tensors)) from None
        tensors.append(RawTensor(fields.last(desc, "dtype"), shape, layout, size, attrs))
    return tensors


def _note_unknown(tree: Fields, kind: str, assembly: Assembly) -> None:
    if not KNOWN[kind].issuperset(tree):
        for name in sorted(tree.keys() - KNOWN[kind]):
            assembly.skip(f"field {name} of {kind}")
