"""Walking and rebuilding dims that are made of other dims. A chain can be thousands deep, so nothing recurses."""

from collections.abc import Callable, Container, Iterable
from operator import attrgetter

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.polynomials import Atom, Dim, Poly, terms_of


def atoms_in(items: Iterable[Dim], known: Container[Atom] = (), since: int = 0) -> list[Atom]:
    """Return the atoms that the dims are made of, each after its own parts. Known and older ones are left out."""
    found: set[Atom] = set()
    pending = list(items)
    for dim in pending:
        for atom in dim.atoms if isinstance(dim, Poly) else ():
            if atom not in found and atom not in known and atom.id >= since:
                found.add(atom)
                pending += atom.operands + atom.choices
    return sorted(found, key=attrgetter("id"))


class Substitution:
    """Puts dims in place of variables. `replace` gives None for one that stays. Each atom is rebuilt only once.

    Atoms older than the id `since` stay as they are.
    """

    def __init__(self, replace: Callable[[Atom], "Dim | None"], since: int = 0) -> None:
        self._replace, self._since = replace, since
        self._made: dict[Atom, Dim | None] = {}

    def __call__(self, dim: Dim) -> Dim:
        for atom in atoms_in([dim], self._made, self._since):
            if atom.function is None:
                self._made[atom] = self._replace(atom)
            else:
                operands = tuple(map(self._rebuilt, atom.operands))
                self._made[atom] = None if operands == atom.operands else dims.with_operands(atom, operands)
        return self._rebuilt(dim)

    def _rebuilt(self, dim: Dim) -> Dim:
        if isinstance(dim, int) or all(self._made.get(atom) is None for atom in dim.atoms):
            return dim
        return dims.total(factor * dims.product(map(self._part, atoms)) for atoms, factor in terms_of(dim).items())

    def _part(self, atom: Atom) -> Dim:
        made = self._made.get(atom)
        return Poly({(atom,): 1}) if made is None else made
