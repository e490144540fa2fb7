"""An ONNX model as a Graph whose ops are resolved and whose dims have ranges."""

import shlex
from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import IO

from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto

from aicpu_engine.formats.ge.assembly import Assembly
from aicpu_engine.formats.ge.fields import damaged
from aicpu_engine.formats.onnx.dims import Source
from aicpu_engine.formats.onnx.emitter import Emitter
from aicpu_engine.formats.onnx.functions import graphs_of
from aicpu_engine.formats.onnx.inputs import read_inputs, unknown_name
from aicpu_engine.formats.onnx.site import DimNames, text
from aicpu_engine.formats.onnx.walker import Frame, Walker, opsets_of
from aicpu_engine.formats.shape_options import ShapeLimits
from aicpu_engine.graph import Graph
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.results import Notice
from aicpu_engine.text import counted, printable


def read_onnx(file: IO[bytes], assembly: Assembly, limits: ShapeLimits, resolver: Resolver) -> Graph:
    try:
        model = ModelProto.FromString(file.read())
    except DecodeError:
        raise damaged("the ONNX model is truncated or damaged; export or copy it again") from None
    root, names, emitter = model.graph, DimNames(limits.dims), Emitter(resolver)
    weights = {tensor.name for tensor in root.initializer}
    infos = [info for info in root.input if info.name not in weights]
    inputs = dict(
        zip((info.name for info in infos), read_inputs(infos, limits.inputs, names, limits.is_gear), strict=True)
    )
    try:
        Walker(model, emitter, names, assembly).graph(
            root, inputs, {}, Frame(opsets_of(model.opset_import), {}), text(root.name)
        )
    except (ValueError, RecursionError) as error:
        raise damaged(f"the ONNX model is damaged: {error}") from None
    for name in limits.dims.keys() - names.known.keys():
        raise unknown_name("--dim", name, "varying dim", list(names.known))
    ops = _count(root) if len(emitter.subgraphs) > 1 else len(root.node)
    notes = (*_origin_notes(emitter, limits), *resolver.tree.problems)
    return Graph("onnx", tuple(emitter.nodes), notes, tuple(emitter.subgraphs), ({},), added=len(emitter.nodes) - ops)


def _count(graph: GraphProto) -> int:
    return len(graph.node) + sum(_count(inner) for node in graph.node for _, inner in graphs_of(node))


def _origin_notes(emitter: Emitter, limits: ShapeLimits) -> Iterator[Notice]:
    """One note for each origin, however many tensors follow from it."""
    counts: Counter[tuple[Source, bool]] = Counter()
    for (causes, is_open), count in Counter((causes, is_open) for _, causes, is_open in emitter.causes).items():
        counts.update(dict.fromkeys(((source, is_open) for source in sorted(causes)), count))
    for (source, is_open), count in sorted(
        counts.items(), key=lambda item: (not item[0][1], item[0][0].kind != "input")
    ):
        tensors = f"{counted(count, 'tensor')} {'has' if count == 1 else 'have'}"
        flag = f"--dim {shlex.quote(source.name)}="
        if source.kind == "failure":
            yield Notice("UNBOUNDED", None, printable(f"{source.cause}, so {tensors} no bound."))
        elif is_open:
            other = ", or give the input's dims with --input-shape" if source.kind == "input" else ""
            message = f"{source.cause} and has no limit, so {tensors} no bound. Add {flag}MIN~MAX{other}."
            yield Notice("UNBOUNDED", None, printable(message))
        elif source.high < inf and source.name not in limits.dims:
            message = f"{source.cause}. It is at most {source.high}, and {tensors} a bound from that."
            message += f" {flag}MIN~MAX can lower it."
            yield Notice("DATA_DEPENDENT", None, printable(message))
