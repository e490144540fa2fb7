"""Op types and their creators, the implementations of each, and the guard under which plugins load."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aicpu_engine.arguments import names_wrong_types
from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.kernels.catalogue import Entry
from aicpu_engine.ops.declarations import Implementation, Registration, Signature
from aicpu_engine.ops.instances import Instances
from aicpu_engine.ops.registry_contents import Declared, RegistryContents
from aicpu_engine.text import quoted


class Registry:
    """A set of op rules. With a `parent`, it also answers for the op types that only the parent has."""

    @names_wrong_types
    def __init__(self, parent: "Registry | None" = None) -> None:
        self._parent = parent
        self._contents: RegistryContents = RegistryContents(contents_of(parent) if parent else None)
        self._instances = Instances()

    def __contains__(self, op_type: object) -> bool:
        return isinstance(op_type, str) and self._contents.registration(op_type) is not None

    def op_types(self) -> list[str]:
        """Return the registered types, sorted."""
        with self._contents.lock:
            return sorted({*self._contents.registrations, *(self._parent.op_types() if self._parent else ())})

    @names_wrong_types
    def get(self, op_type: str) -> object | None:
        """Return the type's one instance, made on first use; None if it is not registered."""
        if op_type in self._instances.made:
            return self._instances.made.get(op_type)
        if registration := self._contents.registrations.get(op_type):
            return self._instances.get(op_type, registration.creator)
        return self._parent.get(op_type) if self._parent else None

    @names_wrong_types
    def find(self, op_type: str) -> object | None:
        """Return the type's instance only if it is made already."""
        if self._parent and op_type not in self._contents.registrations:
            return self._parent.find(op_type)
        return self._instances.made.get(op_type)

    def remove(self, *op_types: str) -> None:
        """Forget this registry's own creators, instances and implementations of these types."""
        with self._contents.lock:
            self._contents.remove(op_types)
            for op_type in op_types:
                self._instances.made.pop(op_type, None)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Take what this thread registers inside the block, in place of the global registry. Guards nest.

        If the block raises, or a type is repeated or registered here already (AicpuError), nothing is added.
        """
        with collecting() as declared:
            yield
        with self._contents.lock:
            names = Counter(item.op_type for item in declared if isinstance(item, Registration))
            for name, count in names.items():
                if count > 1 or name in self._contents.registrations:
                    raise AicpuError(
                        ErrorCode.PLUGIN_FAILED, f"the op {quoted(name)} is registered twice, so nothing is added"
                    )
            for item in declared:
                self._contents.add(item)

    @names_wrong_types
    def signatures(self, op_type: str) -> list[Signature]:
        """Return the signatures of a type's implementations, in the order tried. Raises AicpuError if it has none."""
        return [row.signature for row in self._known_rows(op_type)]

    @names_wrong_types
    def replace_signatures(self, op_type: str, signatures: Sequence[Signature]) -> None:
        """Row i keeps implementation i. If there are more signatures than rows, all get the first."""
        with self._contents.lock:
            rows = self._known_rows(op_type)
            keepers = rows if len(signatures) <= len(rows) else [rows[0]] * len(signatures)
            pairs = zip(keepers, signatures, strict=False)
            self._contents.implementations[op_type] = tuple(
                row._replace(signature=signature) for row, signature in pairs
            )

    @names_wrong_types
    def fill_signatures(self, op_type: str, entry: Entry) -> None:
        """Replace a type's signatures by what a catalogue entry takes. Its ports stay sets, as in GE."""
        if not entry.inputs:
            raise AicpuError(ErrorCode.INVALID_CATALOGUE, f"the entry for {quoted(op_type)} lists no input")
        inputs, outputs = (  # as in GE, a side with a dynamic port is not checked
            [] if any(port.key.startswith("dynamic_") for port in side) else [port.dtypes for port in side]
            for side in (entry.inputs, entry.outputs)
        )
        self.replace_signatures(op_type, [Signature(inputs, outputs)])

    @names_wrong_types
    def create_kernel(self, op: OpDesc) -> object | None:
        """Return a new instance of the first implementation that takes the op's dtypes, or None."""
        return next((row.creator() for row in self._contents.rows(op.type) if row.signature.matches(op)), None)

    def _known_rows(self, op_type: str) -> tuple[Implementation, ...]:
        if not (rows := self._contents.rows(op_type)):
            raise AicpuError(ErrorCode.INVALID_VALUE, f"no implementation of {quoted(op_type)} is registered")
        return rows


def contents_of(registry: Registry) -> RegistryContents:
    return registry._contents


def has_built_ins(registry: Registry) -> bool:
    """The rules of GE's ops come with the global registry, so one that does not descend from it has none."""
    return contents_of(registry).root is contents_of(global_registry)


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
