"""Naming the dims that a rule has left to the run, so that messages can explain them and `--dim` can limit them."""

from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Atom, Dim, DimSource, Poly
from aicpu_engine.symbolic.symbols import Symbols, substituted, varying_parts
from aicpu_engine.symbolic.values import Value


def label_of(tensor: Tensor) -> str:
    return tensor.name or f"{tensor.producer.name}:{tensor.index}"


def new_symbol(node: Node, symbols: Symbols, name: str, what: str, upper: "Dim | None") -> Dim:
    """Return a number that only the run decides, and that is no dim of an output, such as a loop's trips."""
    cause = f'{what} of the {node.type} "{node.name}" is known only at run time'
    return symbols.new_symbol(DimSource("data", f"{node.name}.{name}", node.name, cause), 0, upper)


def name_new_dims(node: Node, values: list[Value], symbols: Symbols, *, keeps_fixed: bool) -> list[Value]:
    """A dim is named after the first output that has it. Return the values, narrowed by the user's limits.

    With `keeps_fixed`, a dim that depends on data stays one even if it can take one value only, as in GE.
    """
    replacements: dict[Atom, Dim] = {}

    def name(source: DimSource, tensor: Tensor, axis: int | None) -> None:
        source.owner = node.name or node.type
        if source.atom is None:
            source.cause = f'The {node.type} "{node.name}" {source.cause}'
            return
        label, why = label_of(tensor), source.cause and f" ({source.cause})"
        own = f"{label}.{'count' if axis is None else axis}"
        declared = (tensor.declared and tensor.declared.dims) or ()
        given = declared[axis] if axis is not None and axis < len(declared) else ""
        source.name = given if isinstance(given, str) and given and given not in symbols.inputs else own
        what = "The size" if axis is None else f"Dim {axis}"
        source.cause = f'{what} of "{label}", from the {node.type} "{node.name}", is known only at run time{why}'
        if (narrowed := symbols.narrowed(source, [own])) is not None:
            replacements[source.atom] = narrowed
        elif source.atom.low == source.atom.high and not keeps_fixed:
            replacements[source.atom] = int(source.atom.low)

    pairs = list(zip(node.outputs, values, strict=False))
    parts = [(t, axis, dim) for t, value in pairs for axis, dim in enumerate(value.dims or ()) if isinstance(dim, Poly)]
    parts.sort(key=lambda part: (not part[0].name, len(part[2].terms)))  # a dim itself, before what follows from it
    for tensor, axis, dim in (*parts, *((t, None, part) for t, value in pairs for part in varying_parts(value))):
        unnamed = [source for source in dims.sources([dim]) if not source.owner]
        for index, source in enumerate(sorted(unnamed, key=lambda source: -(source.atom.id if source.atom else 0))):
            name(source, tensor, None if index else axis)
    return [substituted(value, replacements) for value in values] if replacements else values


def limit_declared_dims(node: Node, values: list[Value], symbols: Symbols) -> list[Value]:
    """Apply the user's limits to dims that the model names. The name of an input's dim proves nothing here."""
    limited = list(values)
    for index, (tensor, value) in enumerate(zip(node.outputs, values, strict=False)):
        declared = tensor.declared and tensor.declared.dims
        if not declared or not value.dims or len(declared) != len(value.dims):
            continue
        shape = list(value.dims)
        for axis, name in enumerate(declared):
            if name and isinstance(name, str) and name not in symbols.inputs:
                symbols.known[name] = None
                if symbols.limits.get(name, (0, -1))[1] >= 0 and not isinstance(shape[axis], int):
                    shape[axis] = dims.minimum(shape[axis], symbols.limits[name][1])
        limited[index] = value.replace(dims=tuple(shape))
    return limited
