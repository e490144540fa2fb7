"""The record that each dialect offers. It is all that the layers above know of a file's format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, NamedTuple, Protocol

from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits

if TYPE_CHECKING:
    from aicpu_engine.findings import Finding
    from aicpu_engine.ops.lowering import Step
    from aicpu_engine.ops.resolver import Resolver
    from aicpu_engine.symbolic.dims import Dim
    from aicpu_engine.symbolic.values import Value


class FixUpContext(Protocol):
    """What a fix-up may need besides the model."""

    @property
    def limits(self) -> Limits: ...

    @property
    def resolver(self) -> "Resolver": ...


FixUp = Callable[[Model, FixUpContext], None]
Twins = dict[int, Tensor]  # by the identity of a new descriptor, the tensor whose elements it has
MostElements = Callable[[Tensor], int | None]


def _own_names(model: Model) -> Mapping[Node, str]:
    return {node: node.name for node in model.nodes()}


class Dialect(NamedTuple):
    """What is particular to a dialect's graphs once they are read."""

    before_inference: Sequence[FixUp] = ()
    after_inference: Sequence[FixUp] = ()
    # Its ops are inferred by the rules of GE's ops. A fix-up has given them GE's types, and a node that still has
    # its own is one that a plugin lowers as a descriptor.
    uses_ge_rules: bool = True
    has_hashable_attrs: bool = False  # so a node can take the answer of an earlier one that is just like it
    lists_unread_outputs: bool = True  # if not, a node with fewer than two outputs may have any number
    # Infers an op of the dialect's own, from the node and its inputs. None leaves it to the built-in rules.
    own_outputs: "Callable[[Node, Sequence[Value | None]], list[Value] | None] | None" = None
    # Is given a node and the values from its rule, or None if it has no rule. With None, declared shapes are used.
    fit_outputs: "Callable[[Node, list[Value] | None], list[Value] | None] | None" = None
    # Rewrites the steps to which a built-in registration has mapped a node, where GE's ports differ from its own.
    on_ge_ports: "Callable[[Node, list[Step], MostElements], tuple[list[Step], Twins]] | None" = None
    # For a model with `symbols`: is given a tensor and an axis that depends on data, once the op's inputs have values.
    limit_of_found_dim: "Callable[[Tensor, int], Dim | None]" = lambda tensor, axis: None
    # These two are given the model as it was read, and do not change it. GE's own graphs meet no parser.
    parser_findings: Callable[[Model, FixUpContext], Iterable["Finding"]] = lambda model, context: ()
    atc_names: Callable[[Model], Mapping[Node, str]] = _own_names


class FileKind(NamedTuple):
    """One way in which a dialect is stored. It has one of the three tests, which are tried in this order.

    A test raises AicpuError for a file of its dialect that cannot be read, such as one that is truncated.
    """

    description: str  # such as "an .om model"; empty for JSON, which no door turns away
    read: Callable[[IO[bytes], Reading], Model | Batch | None]  # None leaves the file to the next kind that matches
    by_magic: Callable[[IO[bytes]], bool] | None = None  # for a signature, such as an archive's members
    by_text: Callable[[str], bool] | None = None  # is given the first few KiB, without leading blanks
    by_fields: Callable[[IO[bytes]], bool] | None = None  # for binary protobuf, tried only on a file that is no text


InputDims = dict[str, tuple[int, ...] | None]  # by name, with -1 for an open dim, and None for no shape


def _stated_input_dims(model: Model) -> InputDims:
    from aicpu_engine.ops.roles import inputs_of

    found: InputDims = {}
    for node in inputs_of(model.graphs[0]):
        for tensor in node.outputs[:1]:
            dims = tensor.declared.dims if tensor.declared else tensor.desc.shape
            is_unknown = dims is None or not (tensor.declared or (dims and UNKNOWN_RANK not in dims))
            found[node.name] = None if is_unknown else tuple(d if isinstance(d, int) else -1 for d in dims or ())
    return found


class Framework(NamedTuple):
    """What ATC's command line knows of a kind of source model."""

    number: int | None  # for `--framework`; None if a model reaches ATC only once it is converted
    name: str
    format: str  # the `Model.format` of its files
    input_formats: tuple[str, ...]  # what `--input_format` takes; the first is the default
    takes_output_names: bool = False  # `--out_nodes` may name the graph's outputs, as well as nodes
    takes_tensor_names: bool = False  # `--out_nodes` may name any tensor, and AIPP an input's
    needs_weight: bool = False
    # If not, it is GE's graph already. ATC then skips the checks of parsing, and ignores the options that name nodes.
    is_parsed: bool = True
    rank_code: str | None = None  # ATC's code for an `--input_shape` of another rank, if it is known to refuse one
    reads_no_shape_as_scalar: bool = False
    no_shape_code: str | None = None  # ATC's code for an input that is left with no shape, if it is known to refuse one
    refusing_families: tuple[str, ...] = ()  # the chips for which ATC converts no such model
    input_dims: Callable[[Model], InputDims] = _stated_input_dims  # is given the model as it was read


class Frontend(NamedTuple):
    """Importing a record loads no reader: each is imported when a file needs it."""

    formats: tuple[str, ...]  # the values of `Model.format` and `Batch.format` that its readers give
    expected: str  # its files, for the error that lists what we read
    kinds: tuple[FileKind, ...]
    load_dialect: Callable[[], Dialect] = Dialect
    file_names: str = ""  # a pattern; in a folder, such a file is meant as input, so failing to read it is a fault
    path_error: Callable[[str], AicpuError | None] = lambda path: None  # for what only its path shows to be unreadable
    # Is given a folder and its names. Returns those to read, and the error to give if none of them is a model.
    sift_folder: Callable[[str, list[str]], tuple[list[str], AicpuError | None]] = lambda folder, names: (names, None)
    framework: Framework | None = None  # None if its files hold no graph
