"""The table of options. The flags, the keywords, the query parameters and a plan's `made_for` follow from it.

A row is a typed keyword with its `Option`. The class that it stands in says which questions take it. Its value
reaches the code as `Options.given[name]`. The library checks a keyword's value against the row's type.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypedDict, get_args

from aicpu_engine.chips.devices import Device
from aicpu_engine.files import FilePath
from aicpu_engine.inference.shape_options import DimOption, ShapeOption
from aicpu_engine.limits import Limits
from aicpu_engine.text import binary_size

if TYPE_CHECKING:
    from aicpu_engine.ops import Registry

FilePaths = FilePath | Iterable[FilePath] | None
_Size = int | float | str | None
GearOption = str | Iterable[int | Sequence[int]] | None


class Option(NamedTuple):
    """How an option is offered."""

    metavar: str = ""  # an option with none is a switch, and is off by default
    help: str = ""
    description: str = ""  # for OpenAPI, where it differs from the help
    # Every option is a keyword. A "local" one is also a flag, but no request may set it, as it names a path or a limit.
    # One for "serve" is a flag of that command alone.
    reach: Literal["everywhere", "local", "serve", "library"] = "everywhere"
    content_as: str = ""  # the query parameter that takes the text of a local option's file, which arrives as bytes
    is_list: bool = False
    joined_by: str = ""  # a repeated flag gives one text
    once_because: str = ""  # a repeated flag is an error, where otherwise the last would win
    made_for: bool = False  # a plan's figures depend on it

    @property
    def default(self) -> Literal[False] | None:
        return False if self.reach != "library" and not self.metavar else None


def _limit(name: str, metavar: str, text: str, reach: Literal["local", "serve"] = "local") -> Option:
    default = getattr(Limits(), name)
    return Option(metavar, f"{text} [default: {binary_size(default) if metavar == 'SIZE' else default}].", reach=reach)


def _gears(example: str) -> Option:
    typed = f'"{example}"' if ";" in example else example
    return Option("GEARS", f"As for ATC: {typed}.", f"Gears, as for ATC: `{example}`.", made_for=True)


class _Sizing(TypedDict, total=False):
    strict: Annotated[
        bool,
        Option(
            help="Fail if a size may be too small, or differs from the recorded one.",
            description="Refuse an op if a size of it may be too small.",
        ),
    ]
    require_bounds: Annotated[
        bool,
        Option(
            help="Fail only if an output has no safe size, or the graph is damaged.",
            description="Refuse an op if an output has no safe size, or if it names what the graph lacks.",
        ),
    ]
    explain: Annotated[
        bool,
        Option(
            help="Show the arithmetic behind each size.",
            description="Add the arithmetic behind each size, as `explanation`.",
        ),
    ]
    all: Annotated[
        bool,
        Option(
            help="Size every op of a graph, not only those on AICPU.",
            description="Size every op of a graph, not only those that it places on AICPU.",
        ),
    ]


class _Resolving(TypedDict, total=False):
    resolve: Annotated[
        bool,
        Option(
            help="Infer outputs and pick kernels for descriptors too.",
            description="Infer missing outputs, pick each op's kernel and set its attrs as GE would.",
            made_for=True,
        ),
    ]


class _Shapes(TypedDict, total=False):
    input_shape: Annotated[
        ShapeOption,
        Option(
            "SPEC",
            """Limit a model's inputs as ATC does: "ids:1~8,1~512;mask:1~8,1~512".""",
            "Limits on a model's inputs, as for ATC: `ids:1~8,1~512`.",
            joined_by=";",
            made_for=True,
        ),
    ]
    dim: Annotated[
        DimOption,
        Option(
            "NAME=MIN~MAX",
            "Limit a dim of a model by its name, as in batch=1~8. May be repeated.",
            "A limit on a dim by its name: `batch=1~8`.",
            is_list=True,
            made_for=True,
        ),
    ]


class _Target(TypedDict, total=False):
    soc_version: Annotated[
        str | None,
        Option(
            "SOC",
            "The chip to compile for, as in Ascend310B4. `size` and `info` need an OPP tree to place ops.",
            "The chip to compile for, as for ATC: `Ascend310B4`.",
            made_for=True,
        ),
    ]
    precision_mode: Annotated[
        str | None,
        Option("MODE", "As for ATC [default: force_fp16].", "As for ATC. The default is `force_fp16`.", made_for=True),
    ]


def _as_for_atc(metavar: str, text: str) -> Option:
    return Option(metavar, f"As for ATC: {text}.", f"As for ATC: {text}.", made_for=True)


class InterfaceKeywords(TypedDict, total=False):
    """ATC's options that change a model's inputs and outputs."""

    insert_op_conf: Annotated[
        FilePath | bytes | None,
        Option(
            "FILE",
            "As for ATC: an AIPP config.",
            "The text of an AIPP config, which ATC takes as `--insert_op_conf`.",
            reach="local",
            content_as="aipp",
            made_for=True,
        ),
    ]
    input_format: Annotated[str | None, _as_for_atc("FORMAT", "the inputs' layout, such as NCHW")]
    input_fp16_nodes: Annotated[str | None, _as_for_atc("NAMES", 'the inputs to make float16, as in "a;b"')]
    is_input_adjust_hw_layout: Annotated[str | None, _as_for_atc("LIST", "which of those are NC1HWC0: true,false")]
    out_nodes: Annotated[str | None, _as_for_atc("NODES", 'the outputs, as in "conv:0;pool:0"')]
    output_type: Annotated[str | None, _as_for_atc("TYPE", "FP16 for every output, or conv:0:FP16 for one")]
    is_output_adjust_hw_layout: Annotated[str | None, _as_for_atc("LIST", "which outputs are NC1HWC0: true,false")]


class _Compiling(InterfaceKeywords, total=False):
    precision_mode_v2: Annotated[str | None, _as_for_atc("MODE", "fp16, origin and so on, for --precision-mode")]
    disable_reuse_memory: Annotated[str | int | bool | None, _as_for_atc("0|1", "1 gives every tensor its own block")]


class _Loading(TypedDict, total=False):
    share_io: Annotated[
        bool,
        Option(
            help="Leave inputs and outputs out of the work memory, as ACL_MDL_WORKSPACE_MEM_OPTIMIZE does.",
            description="Leave inputs and outputs out of the work memory, as `ACL_MDL_WORKSPACE_MEM_OPTIMIZE` does.",
            made_for=True,
        ),
    ]


class _Gears(TypedDict, total=False):
    dynamic_batch_size: Annotated[GearOption, _gears("1,2,4")]
    dynamic_image_size: Annotated[GearOption, _gears("416,416;832,832")]
    dynamic_dims: Annotated[GearOption, _gears("1,16;2,32")]


class _Device(TypedDict, total=False):
    device: Annotated[
        Device | _Size,
        Option(
            "NAME|SIZE",
            "Fail if the total does not fit. `devices` lists the names; `check` also takes all.",
            "A name from `/v1/devices`, or a size. `device.fits` says whether the total fits.",
        ),
    ]


class _Verdicts(_Device, total=False):
    budget: Annotated[
        _Size,
        Option(
            "SIZE",
            "Fail if the work memory alone is more, as in 2GiB, or has no bound.",
            "A size for the work memory alone. The answer's `budget.fits` says whether it is met.",
        ),
    ]
    fit: Annotated[
        str | None,
        Option(
            "DIM",
            "Find the largest value of this dim that fits.",
            "The dim whose largest value within the device or the budget is wanted.",
            once_because="it finds one dim at a time; give the others their limits with --dim.",
        ),
    ]


class _AtcLine(TypedDict, total=False):
    atc: Annotated[
        str | Sequence[str] | None,
        Option(
            "LINE",
            "An atc command line as one text, for a FILE that is given apart from it.",
            "An `atc` command line, which is judged and never run. No path in it is opened: the body is the model.",
        ),
    ]


class _WholePlan(TypedDict, total=False):
    with_plan: Annotated[
        bool,
        Option(
            help="Add the whole memory plan to the JSON.",
            description="Add the memory plan that the answer was taken from, as `plan`.",
        ),
    ]


class ComparisonKeywords(TypedDict, total=False):
    """What a comparison of two plans takes."""

    max_growth: Annotated[
        _Size,
        Option(
            "PERCENT|SIZE",
            "Fail if the total grows by more, as in 5% or 10MiB, or if the model or a tensor loses its bound.",
            "`5%` or `10MiB`. The answer's `max_growth.fits` says whether it is met.",
        ),
    ]
    no_new_aicpu: Annotated[
        bool,
        Option(
            help="Fail if an op newly falls to AICPU, or if the model changed where its engines are not known.",
            description="Ask whether an op newly falls to AICPU. The verdict is `no_new_aicpu.passes`.",
        ),
    ]


class PluginKeywords(TypedDict, total=False):
    plugin: Annotated[
        FilePaths, Option("FILE", "A Python file that registers ops. May be repeated.", reach="local", is_list=True)
    ]
    registry: Annotated["Registry | None", Option(reach="library")]


class _Tree(TypedDict, total=False):
    opp_path: Annotated[FilePath | None, Option("DIR", "CANN's opp folder [default: ASCEND_OPP_PATH].", reach="local")]
    catalogue: Annotated[
        FilePaths,
        Option(
            "FILE", "A catalogue JSON or op .ini to try first in its lib. May be repeated.", reach="local", is_list=True
        ),
    ]


class InstallationKeywords(_Tree, PluginKeywords, total=False):
    """What `Installation` takes."""


class LimitKeywords(TypedDict, total=False):
    """What `Limits.load` takes, each a number or a size such as "64MiB"."""

    max_body: Annotated[
        _Size, _limit("max_body", "SIZE", "Largest body of /v1/size, /v1/size/batch and /v1/diff", "serve")
    ]
    max_upload: Annotated[_Size, _limit("max_upload", "SIZE", "Largest uploaded file", "serve")]
    max_loaded: Annotated[_Size, _limit("max_loaded", "SIZE", "Most of an upload to read, weights aside", "serve")]
    max_unzipped: Annotated[_Size, _limit("max_unzipped", "SIZE", "Largest input after gunzip")]
    max_ops: Annotated[_Size, _limit("max_ops", "N", "Most ops in a batch or a file")]
    max_rank: Annotated[_Size, _limit("max_rank", "N", "Most dims in a shape")]
    max_nesting: Annotated[_Size, _limit("max_nesting", "N", "Deepest nesting in an op")]
    max_outputs: Annotated[_Size, _limit("max_outputs", "N", "Most outputs that inference adds")]


class DescriptorKeywords(_Sizing, _Resolving, _Target, total=False):
    """What the routes for descriptors take."""


class SizeKeywords(DescriptorKeywords, _Shapes, InstallationKeywords, LimitKeywords, total=False):
    """What `size` takes."""


class PlanKeywords(
    _Resolving, _Shapes, _Target, _Compiling, _Loading, _Gears, InstallationKeywords, LimitKeywords, total=False
):
    """What every question that plans a model takes: `memory`, `info` and `diff`."""


class MemoryKeywords(PlanKeywords, _Verdicts, total=False):
    """What `memory` takes."""


class InfoKeywords(PlanKeywords, total=False):
    """What `info` takes."""


class DiffKeywords(PlanKeywords, ComparisonKeywords, total=False):
    """What `diff` takes."""


class CheckKeywords(PlanKeywords, _AtcLine, _WholePlan, _Device, total=False):
    """What `check` takes."""

    strict: Annotated[
        bool, Option(help="Fail also if the answer is unsure.", description="Let `passes` be false if it is unsure.")
    ]


class Keywords(_AtcLine, _WholePlan, _Sizing, _Verdicts, _Gears, ComparisonKeywords, PlanKeywords, total=False):
    """Every option, in the order in which a command's help lists them."""


class Row(NamedTuple):
    type: Any
    option: Option


@cache
def rows(keywords: type) -> dict[str, Row]:
    """Return the rows of one of the classes above, by their names."""
    return {name: Row(*get_args(annotation)) for name, annotation in keywords.__annotations__.items()}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
