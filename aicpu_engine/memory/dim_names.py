"""The names of the dims that vary in a model's inputs and outputs."""

import re

from aicpu_engine.ir.model import Graph, Model, Tensor
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.symbolic.polynomials import Atom, Dim, Poly

_MOST_TERMS = 3
_MADE_UP = re.compile(r".*_dim_[0-9]+|unk__[0-9]+")  # by an exporter, for a dim that its user did not name


class DimNames:
    """An input's dim is called as `--dim` calls it. An output's is written in those names, if it can be."""

    def __init__(self, graph: Graph, model: Model) -> None:
        self._declares_names = model.symbols is None  # or else it declares expressions, in its tracer's own form
        self._of_atom: dict[Atom, str] = {}
        self._of_dim: dict[Dim, str] = {}
        self._inputs = {tensor: None for node in inputs_of(graph) for tensor in node.outputs}
        for tensor in self._inputs:
            for dim, declared in self._dims(tensor):
                if declared:
                    self._of_dim.setdefault(dim, declared)
                for atom in dim.atoms if isinstance(dim, Poly) else ():
                    if not atom.operands and len(atom.sources) == 1:
                        self._of_atom[atom] = next(iter(atom.sources)).name

    def of(self, tensor: Tensor) -> tuple[str | None, ...] | None:
        """Return None if no dim that varies has a name."""
        dims = self._dims(tensor)
        if len(dims) != len(tensor.desc.shape):
            return None
        names = tuple(
            self._name(dim, declared, tensor in self._inputs) if extent < 0 else None
            for (dim, declared), extent in zip(dims, tensor.desc.shape, strict=True)
        )
        return names if any(names) else None

    def _dims(self, tensor: Tensor) -> list[tuple[Dim, str]]:
        dims = (tensor.value and tensor.value.dims) or ()
        declared = (tensor.declared and tensor.declared.dims) or ()
        names = [d if isinstance(d, str) and (self._declares_names or d.isidentifier()) else "" for d in declared]
        return list(zip(dims, names if len(names) == len(dims) else [""] * len(dims), strict=True))

    def _name(self, dim: Dim, declared: str, is_input: bool) -> str | None:
        if is_input and declared:
            return declared
        # Exporters give an input's name to outputs' dims that differ from it.
        own = None if declared in self._of_dim.values() or _MADE_UP.fullmatch(declared) else declared
        return self._of_dim.get(dim) or self._formula(dim) or own or None

    def _formula(self, dim: Dim) -> str | None:
        if not isinstance(dim, Poly) or len(dim.terms) > _MOST_TERMS or not all(map(self._of_atom.get, dim.atoms)):
            return None
        text = ""
        for atoms, factor in sorted(dim.terms.items(), key=lambda term: (term[1] < 0, not term[0])):
            names = [self._of_atom[atom] for atom in atoms]
            if not all(name.replace(".", "_").isidentifier() for name in names) and dim.terms != {atoms[:1]: 1}:
                return None
            text += ("-" if factor < 0 else "+") + "*".join(
                [str(abs(factor))] * (abs(factor) != 1 or not names) + names
            )
        return text.removeprefix("+")
