"""Op types and their creators, the implementations of each, and the guard under which plugins load."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.kernels.catalogue import Entry
from aicpu_engine.ops.declarations import Implementation, Registration, Signature
from aicpu_engine.ops.instances import Instances
from aicpu_engine.text import quoted

Declared = Registration | Implementation


class Registry:
    """A set of op rules. With a `parent`, it also answers for the op types that only the parent has."""

    def __init__(self, parent: "Registry | None" = None) -> None:
        self._parent = parent
        self._lock = threading.RLock()
        self._registrations: dict[str, Registration] = {}
        self._origins: dict[str, Registration] = {}
        self._implementations: dict[str, tuple[Implementation, ...]] = {}
        self._instances = Instances()

    def __contains__(self, op_type: object) -> bool:
        return isinstance(op_type, str) and self._registration(op_type) is not None

    def op_types(self) -> list[str]:
        """Return the registered types, sorted."""
        with self._lock:
            return sorted({*self._registrations, *(self._parent.op_types() if self._parent else ())})

    def get(self, op_type: str) -> object | None:
        """Return the type's one instance, made on first use; None if it is not registered."""
        if op_type in self._instances.made:
            return self._instances.made.get(op_type)
        if registration := self._registrations.get(op_type):
            return self._instances.get(op_type, registration.creator)
        return self._parent.get(op_type) if self._parent else None

    def find(self, op_type: str) -> object | None:
        """Return the type's instance only if it is made already."""
        if self._parent and op_type not in self._registrations:
            return self._parent.find(op_type)
        return self._instances.made.get(op_type)

    def remove(self, *op_types: str) -> None:
        """Forget this registry's own creators, instances and implementations of these types."""
        with self._lock:
            for op_type in op_types:
                for table in (self._registrations, self._implementations, self._instances.made):
                    table.pop(op_type, None)
            remaining = reversed(self._registrations.values())  # the first to claim an origin keeps it
            self._origins = {origin: found for found in remaining for origin in found.origin_types}

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Take what this thread registers inside the block, in place of the global registry. Guards nest.

        If the block raises, or a type is repeated or registered here already (AicpuError), nothing is added.
        """
        with collecting() as declared:
            yield
        with self._lock:
            names = Counter(item.op_type for item in declared if isinstance(item, Registration))
            for name, count in names.items():
                if count > 1 or name in self._registrations:
                    raise AicpuError(
                        ErrorCode.PLUGIN_FAILED, f"the op {quoted(name)} is registered twice, so nothing is added"
                    )
            for item in declared:
                self._add(item)

    def signatures(self, op_type: str) -> list[Signature]:
        """Return the signatures of a type's implementations, in the order tried. Raises AicpuError if it has none."""
        return [row.signature for row in self._known_rows(op_type)]

    def replace_signatures(self, op_type: str, signatures: Sequence[Signature]) -> None:
        """Row i keeps implementation i. If there are more signatures than rows, all get the first."""
        with self._lock:
            rows = self._known_rows(op_type)
            keepers = rows if len(signatures) <= len(rows) else [rows[0]] * len(signatures)
            pairs = zip(keepers, signatures, strict=False)
            self._implementations[op_type] = tuple(row._replace(signature=signature) for row, signature in pairs)

    def fill_signatures(self, op_type: str, entry: Entry) -> None:
        """Replace a type's signatures by what a catalogue entry takes. Its ports stay sets, as in GE."""
        if not entry.inputs:
            raise AicpuError(ErrorCode.INVALID_CATALOGUE, f"the entry for {quoted(op_type)} lists no input")
        inputs, outputs = (  # as in GE, a side with a dynamic port is not checked
            [] if any(port.key.startswith("dynamic_") for port in side) else [port.dtypes for port in side]
            for side in (entry.inputs, entry.outputs)
        )
        self.replace_signatures(op_type, [Signature(inputs, outputs)])

    def create_kernel(self, op: OpDesc) -> object | None:
        """Return a new instance of the first implementation that takes the op's dtypes, or None."""
        return next((row.creator() for row in self._rows(op.type) if row.signature.matches(op)), None)

    def _declared(self) -> list[Declared]:
        """Return what `_add` has been given and this registry still holds."""
        with self._lock:
            return [*self._registrations.values(), *(row for rows in self._implementations.values() for row in rows)]

    def _add(self, item: Declared) -> str | None:
        """Add an item. If its type or one of its origins is taken, the first stays: return words that say so."""
        with self._lock:
            if isinstance(item, Implementation):
                self._implementations[item.op_type] = (*self._implementations.get(item.op_type, ()), item)
                return None
            if item.op_type in self._registrations:
                return duplicate("op", item.op_type)
            self._registrations[item.op_type] = item
            taken = [origin for origin in item.origin_types if self._origins.setdefault(origin, item) is not item]
            return duplicate("origin type", taken[0]) if taken else None

    def _registration(self, op_type: str) -> Registration | None:
        return self._registrations.get(op_type) or (self._parent._registration(op_type) if self._parent else None)

    def _by_origin(self, origin: str) -> Registration | None:
        return self._origins.get(origin) or (self._parent._by_origin(origin) if self._parent else None)

    def _rows(self, op_type: str) -> tuple[Implementation, ...]:
        return self._implementations.get(op_type, self._parent._rows(op_type) if self._parent else ())

    def _known_rows(self, op_type: str) -> tuple[Implementation, ...]:
        if not (rows := self._rows(op_type)):
            raise AicpuError(ErrorCode.INVALID_VALUE, f"no implementation of {quoted(op_type)} is registered")
        return rows

    def _has_built_ins(self) -> bool:
        """The rules of GE's ops come with the global registry, so one that does not descend from it has none."""
        return self._parent._has_built_ins() if self._parent else self is global_registry

    def _names(self) -> set[str]:
        """Every type and origin for which there is anything to do."""
        with self._lock:
            own = {*self._registrations, *self._origins, *self._implementations}
        return own | self._parent._names() if self._parent else own


def duplicate(kind: str, name: str) -> str:
    return (
        f"the {kind} {quoted(name)} is already registered; the first registration stays and this duplicate is ignored"
    )


class _Guard(threading.local):
    collected: list[Declared] | None = None


guard = _Guard()
global_registry = Registry()


@contextmanager
def collecting() -> Iterator[list[Declared]]:
    outer = guard.collected
    guard.collected = declared = list[Declared]()
    try:
        yield declared
    finally:
        guard.collected = outer
