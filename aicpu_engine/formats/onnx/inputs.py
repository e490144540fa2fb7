"""A graph's inputs as the model declares them and the user limits them."""

from collections.abc import Mapping, Sequence
from math import inf

from onnx import TypeProto, ValueInfoProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim, Source
from aicpu_engine.formats.onnx.site import DimNames, declared_shape, text
from aicpu_engine.formats.onnx.values import Value
from aicpu_engine.formats.shape_options import Span, bad_option
from aicpu_engine.text import counted, quoted, suggestion

_LISTED = 40


def unknown_name(flag: str, name: object, what: str, known: Sequence[str]) -> Exception:
    listed = ", ".join(map(quoted, known[:_LISTED])) + (" and more" if len(known) > _LISTED else "")
    real = f"it has {listed}{suggestion(name, known)}" if known else "it has none"
    return bad_option(flag, f"the model has no {what} {quoted(name)}; {real}")


def _unwrapped(declared: TypeProto) -> tuple[TypeProto, bool]:
    if declared.HasField("optional_type"):
        declared = declared.optional_type.elem_type
    is_sequence = declared.HasField("sequence_type")
    return declared.sequence_type.elem_type if is_sequence else declared, is_sequence


def read_inputs(
    infos: Sequence[ValueInfoProto],
    limits: Mapping[str | int, tuple[Span, ...]],
    names: DimNames,
    is_gear: bool = False,
) -> list[Value]:
    """Dims that share a name are one dim, unless the user gives them different ranges."""
    labels = [text(info.name) for info in infos]
    for key in limits:
        if key not in labels and key not in range(len(labels)):
            raise unknown_name("--input-shape", key, "input", labels)
    shapes: list[list[tuple[int | str, Span | None]] | None] = []
    by_name: dict[str, Span] = {}
    for index, info in enumerate(infos):
        declared, is_sequence = _unwrapped(info.type)
        shape, spans = declared_shape(declared), limits.get(labels[index], limits.get(index))
        shape = ["", *shape] if is_sequence and shape is not None else shape
        if spans is None:
            shapes.append(None if shape is None else [(dim, None) for dim in shape])
            continue
        if shape is not None and len(shape) != len(spans):
            reason = f"{quoted(labels[index])} has {counted(len(shape), 'dim')}, but is given {len(spans)}"
            raise bad_option("--input-shape", reason)
        pairs = list(zip(shape or [""] * len(spans), spans, strict=True))
        shapes.append([(dim, span if span[1] >= 0 else None) for dim, span in pairs])
        for dim, (low, high) in pairs:
            if dim and isinstance(dim, str) and high >= 0:
                least, most = by_name.get(dim, (low, high))
                by_name[dim] = min(least, low), max(most, high)

    made: dict[tuple[str, Span | None], Dim] = {}

    def dim_of(label: str, axis: int, dim: int | str, span: Span | None) -> Dim:
        if span is None and isinstance(dim, int):
            return dim
        own = f"{label}.{axis}"
        name = dim if dim and isinstance(dim, str) else own
        if is_gear and span and name in names.limits:
            raise bad_option("--dim", f"{quoted(name)} is set by --input-shape and the gears; leave it out here")
        span = None if name in names.limits else span or by_name.get(name)  # --dim wins
        if (name, span) not in made:
            source = Source("input", name, name, f"Dim {axis} of the input {quoted(label)} varies")
            least, most = span or (0, None)
            made[name, span] = names.mint(source, least, most, [own])
            names.inputs.setdefault(name, made[name, span])
        return made[name, span]

    values = []
    for label, info, given in zip(labels, infos, shapes, strict=True):
        declared, is_sequence = _unwrapped(info.type)
        elem = declared.tensor_type.elem_type
        if given is None:
            cause = f'The input {quoted(label)} has no shape, which --input-shape "{label}:DIMS" would give it'
            source = frozenset([Source("failure", "", label, cause)])
            values.append(Value(elem, None, None, dims.variable(0, inf, source, source), is_sequence))
        else:
            known = tuple(dim_of(label, axis, *pair) for axis, pair in enumerate(given))
            values.append(Value(elem, known, is_sequence=is_sequence))
    return values
