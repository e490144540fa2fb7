"""What every file reader produces."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, KeyPath
from aicpu_engine.results import Kernel, Notice, Origin, Refusal


class Edge(NamedTuple):
    """A tensor: the index of its producer in `Graph.nodes`, and of the output."""

    node: int
    output: int


class Storage(msgspec.Struct, frozen=True, gc=False):
    """The memory that a compiler gave an op. A size is 0, and offsets are absent, where the file has none."""

    sizes: tuple[int, ...] = ()
    offsets: tuple[int, ...] = ()
    workspace_sizes: tuple[int, ...] = ()
    workspace_offsets: tuple[int, ...] = ()


class Resolution(msgspec.Struct, frozen=True, gc=False):
    """What resolving an op found, beyond its outputs and attrs."""

    kernel: Kernel | None
    workspace: tuple[int, ...]
    notes: tuple[Notice, ...]
    origin: Origin | None
    suits_aicpu: bool = False  # it has a kernel there, or a rule that makes it depend on data


class Extent(msgspec.Struct, frozen=True, gc=False):
    """What a model's inference knows of a dynamic output beyond its range."""

    origins: tuple[str, ...]  # the input dims and nodes that it varies with
    most_elements: int | None  # if that is less than the product of its ranges


class Node(msgspec.Struct, frozen=True):
    """An op, with what its file says about it beyond the descriptor.

    The garbage collector must track it: an error's traceback can lead back to the node that holds the error.
    """

    op: OpDesc
    path: KeyPath = ()  # where it stands in a JSON document
    source: str = ""  # or its line
    notes: tuple[Notice, ...] = ()
    keys: Mapping[str, str] | None = None  # the file's own names for a descriptor's keys
    error: AicpuError | None = None  # why it cannot be sized, if it was read only in part
    graph: int = 0  # an index in `Graph.subgraphs`
    sources: tuple[Edge | None, ...] = ()  # what feeds each input
    subgraphs: tuple[int, ...] = ()  # those that it runs
    on_aicpu: bool | None = None  # None if the file does not place it
    recorded: tuple[int, ...] | None = None  # its `output_memsize_vector`
    storage: Storage = Storage()
    uninferred: bool = False  # saved before shape inference, so an output that looks like a scalar may be none
    resolution: Resolution | None = None
    extents: tuple[Extent | None, ...] = ()  # for each output of an ONNX node
    implicit: bool = False  # an ONNX input or weight: it takes memory, but the model does not count it as an op

    def locate(self, error: AicpuError) -> AicpuError:
        """Place an error about this op in its file."""
        path = tuple(self.keys.get(key, key) if self.keys and isinstance(key, str) else key for key in error.path)
        return AicpuError(error.code, error.reason, self.path + path, error.source).within(self.source)


class Subgraph(msgspec.Struct, frozen=True):
    """One graph of a model: the root, a branch, a loop body or a compiled partition."""

    name: str
    model: int = 0  # an index in `Graph.models`
    outputs: tuple[Edge, ...] = ()


class Graph(msgspec.Struct, frozen=True):
    """The ops of a file, in file order. An op that could not be read at all holds its place as a refusal."""

    format: str
    nodes: tuple[Node | Refusal, ...]
    notes: tuple[Notice, ...] = ()
    subgraphs: tuple[Subgraph, ...] = ()  # the root first; empty for a list of unconnected ops
    models: tuple[Mapping[str, Any], ...] = ()  # the attrs of each model in the file, such as `memory_size`
    duplicates: int = 0  # ops left out because their subgraph is stored twice
    added: int = 0  # nodes beyond the file's own ops, as one op can expand to several

    @property
    def is_compiled(self) -> bool:
        """Whether GE had chosen engines or assigned memory when it wrote the file."""
        return self.is_placed or any(isinstance(node, Node) and node.storage.offsets for node in self.nodes)

    @property
    def is_placed(self) -> bool:
        """Whether the file says which ops run on AICPU."""
        return any(isinstance(node, Node) and node.on_aicpu is not None for node in self.nodes)
