"""A model, its graphs, their nodes, and the tensors between them."""

from collections.abc import Iterator, Mapping
from itertools import chain
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from aicpu_engine.descriptors import OpDesc, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.ir.location import Location
from aicpu_engine.results import Kernel, Notice, Origin, Placement

if TYPE_CHECKING:
    from aicpu_engine.findings import Finding
    from aicpu_engine.foreign_dtypes import ElementType
    from aicpu_engine.ir.needs import Survey
    from aicpu_engine.symbolic.descriptions import Extent
    from aicpu_engine.symbolic.values import Value

GE = ""  # the domain of GE's own ops
ONNX = "ai.onnx"
TENSORFLOW = "tensorflow"
PYTORCH = "torch"
CAFFE = "caffe"
KNOWN_AS = "::known_as"  # an input op's attr: its name in answers, which the user's limits take as well as the op's own
JOINS_CONVOLUTION = "::joins_convolution"  # an elementwise op's attr: for its framework, ATC is known to fuse it so
OUTPUT_PORT = "port"  # a tensor's attr while only the name of its port is known, and not its index
ONNX_INDEX = "onnx_index"  # a tensor's attr: its place among the outputs before the omitted ones were dropped
TRACED = "::traced"  # a tensor's attr: its `Traced`
RUN_TIME_ARGUMENTS = "::arguments"  # a node's attr: expressions for what it reads besides its inputs. It cannot fold
VARIABLE_ALIAS = "ref_var_src_var_name"  # a tensor's attr that names the variable whose memory it is
SPECIAL_INPUT_SIZE, SPECIAL_OUTPUT_SIZE = "_special_input_size", "_special_output_size"  # tensors' attrs that ACL obeys
OMITTED = TensorDesc(DataType.DT_UNDEFINED, ())  # how GE writes an optional input that is left out
UNKNOWN = TensorDesc(DataType.DT_UNDEFINED, (-2,))
_NO_ATTRS: Mapping[str, Any] = MappingProxyType({})


class Declared(NamedTuple):
    """A tensor's type as a framework's model declares it. A dim is a number, a name, or "" if it has neither."""

    dtype: "ElementType"
    dims: tuple[int | str, ...] | None
    is_sequence: bool = False


class Traced(NamedTuple):
    """A tensor as PyTorch traced it. A dim is a number, or an expression of symbols such as `2*s0`."""

    dims: tuple[int | str, ...]
    element: str = ""  # of a scalar that is itself a symbol


class Guard(NamedTuple):
    """What a tracer assumed: one expression of symbols equals another, or else is at least that."""

    first: str
    second: str
    is_equality: bool
    text: str  # for a message


class SymbolFacts(NamedTuple):
    """What a file says of its symbols, where it declares every tensor's dims as expressions of them."""

    ranges: Mapping[str, tuple[float, float]]  # an end with no limit is infinite
    guards: tuple[Guard, ...] = ()


class Gap(NamedTuple):
    """An op or a graph that names something which the file lacks."""

    name: str
    type: str
    reason: str
    is_graph: bool = False


class AttrReference(NamedTuple):
    """In a function's body, an attr that takes its value from the call."""

    name: str


class FunctionReference(NamedTuple):
    """An attr that names a function, with the values for that function's own attrs."""

    name: str
    attrs: Mapping[str, Any]


class Recorded(msgspec.Struct, frozen=True, gc=False):
    """What a compiler wrote down about an op."""

    on_aicpu: bool | None = None  # None if the file does not place it
    vector: tuple[int, ...] | None = None  # its `output_memsize_vector`
    workspace_sizes: tuple[int, ...] = ()
    workspace_offsets: tuple[int, ...] = ()
    input_size: int = 0  # of its first input; for a Data op, the bytes that ACL asks of the caller


class Flaws(msgspec.Struct, frozen=True, gc=False):
    """Where the file's word on an op is incomplete or does not hold. Nearly every op has none."""

    lacks_outputs: bool = False  # the file does not say how many it has
    is_stale: bool = False  # the user's limits have changed what it reads, so its stated shapes no longer hold
    is_uninferred: bool = False  # it was saved before shape inference
    is_unnamed: bool = False  # so its name is one that we made up
    missing: str = ""  # says which input, subgraph or function it names and the file lacks


class Resolution(msgspec.Struct, frozen=True, gc=False):
    """What lowering an op and choosing its kernel found."""

    kernel: Kernel | None = None
    workspace: tuple[int, ...] = ()
    notes: tuple[Notice, ...] = ()
    origin: Origin | None = None
    suits_aicpu: bool = False  # it has a kernel there, or a rule that makes it depend on data
    is_unconfirmed: bool = False  # its outputs are from a rule of ours that no run has confirmed
    extents: "tuple[Extent | None, ...]" = ()  # for each output that was inferred from a descriptor


class Use(msgspec.Struct, frozen=True):
    node: "Node"
    port: int


class Tensor(msgspec.Struct, eq=False):
    """One output of a node.

    The file gives `desc` (GE) or `declared` (a framework). Inference finds `value`, and writes it to `desc`, with
    what a descriptor cannot hold in `extent`.
    """

    producer: "Node"
    index: int
    desc: TensorDesc = UNKNOWN
    name: str = ""  # a framework's model names its tensors; GE names only ports
    declared: Declared | None = None
    attrs: Mapping[str, Any] = _NO_ATTRS
    recorded_size: int = 0
    recorded_offset: int | None = None
    uses: list[Use] = []
    value: "Value | None" = None
    extent: "Extent | None" = None
    lacks_shape: bool = False  # GE writes a shape that it has not inferred as it writes a scalar

    def __repr__(self) -> str:
        return f"<Tensor {self.name or f'{self.producer.name}:{self.index}'}>"


class Node(msgspec.Struct, eq=False):
    """An op. An input is None if it is left out, or if the file only describes it, as a descriptor does."""

    graph: "Graph"
    type: str
    name: str
    attrs: dict[str, Any]
    domain: str = GE
    opset: int = 0
    inputs: list[Tensor | None] = []
    outputs: list[Tensor] = []
    input_descs: tuple[TensorDesc, ...] = ()  # GE keeps a descriptor at each end of an edge, and they can differ
    input_attrs: tuple[Mapping[str, Any], ...] = ()
    subgraphs: Mapping[str, "Graph"] = _NO_ATTRS
    mapped_from: "Node | None" = None  # the framework's node, with its domain and attrs, that this one stands for
    is_implicit: bool = False  # an ONNX input or weight: it takes memory, but the model does not count it as an op
    flaws: Flaws = Flaws()
    location: Location = Location()
    recorded: Recorded = Recorded()
    notes: tuple[Notice, ...] = ()
    error: AicpuError | None = None  # why it cannot be sized
    resolution: Resolution | None = None
    placement: Placement | None = None  # set only if the user names a chip

    def __repr__(self) -> str:
        return f"<Node {self.type} {self.name}>"

    @property
    def lacks_outputs(self) -> bool:
        return self.flaws.lacks_outputs

    @property
    def is_stale(self) -> bool:
        return self.flaws.is_stale

    @property
    def origin(self) -> Origin | None:
        """The framework's op that this one stands for."""
        return self.resolution.origin if self.resolution else None

    @property
    def is_awaited(self) -> bool:
        """Whether a control edge leaves it, or the framework's op that it stands for."""
        return (self.mapped_from or self).name in self.graph.awaited

    @property
    def is_leaf(self) -> bool:
        """Whether no edge leaves it. A control edge counts."""
        return not any(tensor.uses for tensor in self.outputs) and not self.is_awaited

    @property
    def op(self) -> OpDesc:
        """The node as a descriptor."""
        outputs = None if self.flaws.lacks_outputs else tuple([tensor.desc for tensor in self.outputs])
        op: OpDesc = unchecked(OpDesc, self.type, self.name, self.input_descs, outputs, self.attrs)
        return op

    def mark(self, **flaws: bool | str) -> None:
        """Change some of its `Flaws`."""
        self.flaws = msgspec.structs.replace(self.flaws, **flaws)

    def add_input(self, tensor: Tensor | None) -> None:
        if tensor is not None:
            tensor.uses.append(Use(self, len(self.inputs)))
        self.inputs.append(tensor)

    def add_output(self, desc: TensorDesc = UNKNOWN, name: str = "") -> Tensor:
        self.outputs.append(Tensor(self, len(self.outputs), desc, name))
        return self.outputs[-1]

    def adopt_output(self, tensor: Tensor) -> None:
        """Become the producer of a tensor that another node made, so that its uses need no change."""
        tensor.producer, tensor.index = self, len(self.outputs)
        self.outputs.append(tensor)


class Graph(msgspec.Struct, eq=False):
    """The root of a model, a branch, a loop's body, a compiled partition or a function. Its nodes are in file order."""

    name: str
    part: int = 0  # an index in `Model.parts`
    nodes: list[Node] = []
    outputs: list[Tensor | None] = []  # None for one that nothing makes
    owner: Node | None = None
    is_owner_guessed: bool = False
    awaited: set[str] = set()  # the names of its ops that others wait for, along edges that carry no tensor

    def __repr__(self) -> str:
        return f"<Graph {self.name}>"


class Function(NamedTuple):
    """A body that nodes call. Its first nodes stand for its parameters, one for each."""

    body: Graph
    parameter_count: int
    defaults: Mapping[str, Any]


class Model(msgspec.Struct, eq=False):
    """All that a file holds. The first graph is the root."""

    format: str
    graphs: list[Graph]
    op_count: int  # in the file; passes add and remove nodes
    notes: list[Notice] = []
    parts: tuple[Mapping[str, Any], ...] = ()  # the attrs of each model in the file, such as `memory_size`
    functions: Mapping[object, Function] = {}
    gaps: tuple[Gap, ...] = ()
    survey: "Survey | None" = None  # for `--fit`: what the ops need of the inputs' dims
    unconfirmed: frozenset[Node] = frozenset()  # for `--explain`: no run has confirmed the rules that shaped them
    findings: "list[Finding]" = []  # why ATC would refuse the options that it was prepared with
    duplicates: int = 0  # ops left out because their subgraph is stored twice
    is_connected: bool = True  # false for a list of descriptors
    states_shapes: bool = True  # GE's files give every tensor a descriptor; a framework's models need inference
    is_placed: bool = False  # the file says which ops run on AICPU
    is_compiled: bool = False  # GE had chosen engines or assigned memory when it wrote the file
    states_totals: bool = False  # the file always gives its memory totals, so a total of 0 is a real 0
    omits_workspaces: bool = False  # the file leaves out the ops' workspaces
    symbols: SymbolFacts | None = None  # if it has these, its shapes are evaluated and not inferred

    def nodes(self) -> Iterator[Node]:
        """Return every node in file order, one graph after another."""
        return chain.from_iterable(graph.nodes for graph in self.graphs)

    def tensors(self) -> list[Tensor]:
        """Return the outputs of every node, in the same order."""
        return [tensor for node in self.nodes() for tensor in node.outputs]
