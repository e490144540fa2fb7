"""What a registry holds, in the form that the engine reads. Users see only `Registry`."""

import threading
from collections.abc import Iterable

from aicpu_engine.ops.declarations import Implementation, Registration
from aicpu_engine.text import quoted

Declared = Registration | Implementation


class RegistryContents:
    """`registrations` and `implementations` are its own. The methods that look up also answer for the parent."""

    def __init__(self, parent: "RegistryContents | None") -> None:
        self._parent = parent
        self.root: RegistryContents = parent.root if parent else self
        self._origins: dict[str, Registration] = {}
        self.lock = threading.RLock()
        self.registrations: dict[str, Registration] = {}
        self.implementations: dict[str, tuple[Implementation, ...]] = {}

    def add(self, item: Declared) -> str | None:
        """Add an item. If its type or one of its origins is taken, the first stays: return words that say so."""
        with self.lock:
            if isinstance(item, Implementation):
                self.implementations[item.op_type] = (*self.implementations.get(item.op_type, ()), item)
                return None
            if item.op_type in self.registrations:
                return duplicate("op", item.op_type)
            self.registrations[item.op_type] = item
            taken = [origin for origin in item.origin_types if self._origins.setdefault(origin, item) is not item]
            return duplicate("origin type", taken[0]) if taken else None

    def remove(self, op_types: Iterable[str]) -> None:
        with self.lock:
            for op_type in op_types:
                self.registrations.pop(op_type, None)
                self.implementations.pop(op_type, None)
            remaining = reversed(self.registrations.values())  # the first to claim an origin keeps it
            self._origins = {origin: found for found in remaining for origin in found.origin_types}

    def declared(self) -> list[Declared]:
        """Return what `add` has been given and is still held."""
        with self.lock:
            return [*self.registrations.values(), *(row for rows in self.implementations.values() for row in rows)]

    def registration(self, op_type: str) -> Registration | None:
        return self.registrations.get(op_type) or (self._parent.registration(op_type) if self._parent else None)

    def by_origin(self, origin: str) -> Registration | None:
        return self._origins.get(origin) or (self._parent.by_origin(origin) if self._parent else None)

    def rows(self, op_type: str) -> tuple[Implementation, ...]:
        return self.implementations.get(op_type, self._parent.rows(op_type) if self._parent else ())

    def names(self) -> set[str]:
        """Every type and origin for which there is anything to do."""
        with self.lock:
            own = {*self.registrations, *self._origins, *self.implementations}
        return own | self._parent.names() if self._parent else own


def duplicate(kind: str, name: str) -> str:
    return (
        f"the {kind} {quoted(name)} is already registered; the first registration stays and this duplicate is ignored"
    )
