"""From input to a model's summary."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath
from aicpu_engine.formats.detect import read_file
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.ge.input_facts import GearKind, recorded_gears
from aicpu_engine.formats.input_files import InputFile
from aicpu_engine.ir.batch import Batch
from aicpu_engine.ir.editing import copy_model
from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits
from aicpu_engine.memory.buffers import model_buffers
from aicpu_engine.memory.footprint import recorded_sizes, shared_footprint
from aicpu_engine.memory.plan import make_plan
from aicpu_engine.memory.records import Plan
from aicpu_engine.passes.shape_options import DimOption, ShapeLimits
from aicpu_engine.pipeline import op_counts
from aicpu_engine.pipeline.batch import batch_model
from aicpu_engine.pipeline.engines import placement_notes
from aicpu_engine.pipeline.gears import Gears, parse_gears
from aicpu_engine.pipeline.info_records import FileParts, ModelInfo
from aicpu_engine.pipeline.options import FilePaths, Installation, LimitKeywords, Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.size import naming
from aicpu_engine.results import Buffer, Notice
from aicpu_engine.target import Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from aicpu_engine.ops import Registry

_TEXT_NOT_COUNTED = Notice(
    "CONTENTS_NOT_COUNTED",
    None,
    "An input or output of strings is sized as ACL sizes it, by its elements' headers. Allocate for the text besides.",
)


class AskedGears(NamedTuple):
    """The gears that a graph is to be compiled with."""

    kind: GearKind
    limits: Gears

    @classmethod
    def parse(
        cls,
        shapes: ShapeLimits,
        dynamic_batch_size: str | None = None,
        dynamic_dims: str | None = None,
        dynamic_image_size: str | None = None,
    ) -> "AskedGears | None":
        limits = parse_gears(shapes, dynamic_batch_size, dynamic_dims, dynamic_image_size)
        return cls("batch" if dynamic_batch_size else "dims" if dynamic_dims else "image", limits) if limits else None


def model_info(
    source: InputFile,
    *,
    dynamic_batch_size: str | None = None,
    dynamic_dims: str | None = None,
    dynamic_image_size: str | None = None,
    resolve: bool = False,
    input_shape: str | None = None,
    dim: DimOption = None,
    soc_version: str | None = None,
    precision_mode: str | None = None,
    opp_path: FilePath | None = None,
    catalogue: FilePaths = None,
    plugin: FilePaths = None,
    registry: "Registry | None" = None,
    **limits: "Unpack[LimitKeywords]",
) -> ModelInfo:
    """Say what the model in a file holds. The keywords are those of `plan_memory` and the `info` command.

    Raises AicpuError if the file cannot be read or an option is wrong.
    """
    options = Options(
        limits=Limits.load(**limits),
        installation=Installation(opp_path, catalogue, plugin, registry),
        resolve=resolve,
        shapes=ShapeLimits.parse(input_shape, dim),
        target=Target.parse(soc_version, precision_mode),
    )
    gears = AskedGears.parse(options.shapes, dynamic_batch_size, dynamic_dims, dynamic_image_size)
    return info_source(source, options, gears)


def info_source(
    source: InputFile, options: Options, gears: AskedGears | None = None, progress: Progress | None = None
) -> ModelInfo:
    with naming(source) as name:
        parsed = read_file(source, options.limits, progress)
        if gears:
            info = _with_gears(parsed, options, gears, progress)
        elif isinstance(parsed, Batch):
            info = _planned(batch_model(parsed, options), options)
        else:
            info = _planned(prepare(parsed, options, progress), options)
    info.file = name
    return info


def summarise(model: Model, plan: Plan) -> ModelInfo:
    """Build the summary of a prepared model from its plan."""
    inputs, outputs = model_buffers(model) if model.is_connected else (None, None)
    has_text = any(buffer.dtype is DataType.DT_STRING for buffer in (*(inputs or ()), *(outputs or ())))
    gears, gear_kind = recorded_gears(model)
    by_engine = op_counts.ops_by_engine(model)
    return ModelInfo(
        format=model.format,
        soc_version=_text(model, "soc_version"),
        atc_version=_text(model, "atc_version"),
        atc_cmdline=_text(model, "atc_cmdline"),
        framework_type=_text(model, "framework_type"),
        memory_size=plan.recorded,
        weight_size=_total(model, "weight_size"),
        stream_num=_total(model, "stream_num"),
        event_num=_total(model, "event_num"),
        file_parts=_file_parts(model),
        compiled=model.is_compiled,
        inputs=inputs,
        outputs=outputs,
        gears=gears,
        gear_kind=gear_kind,
        op_types=op_counts.ops_by_type(model),
        engines={engine: sum(types.values()) for engine, types in by_engine.items()} if by_engine else None,
        op_types_by_engine=by_engine,
        conversions=op_counts.conversions(model),
        footprint=plan.footprint,
        at_least=plan.at_least,
        refused=plan.refused,
        warnings=[*plan.warnings, *[_TEXT_NOT_COUNTED] * has_text],
        file=plan.file,
    )


def _planned(model: Model, options: Options) -> ModelInfo:
    info = summarise(model, make_plan(model, options.target)[0])
    if not model.is_placed:
        notes = placement_notes(options, is_resolved=model.is_connected or options.resolve or bool(info.engines))
        info.warnings += [note for note in notes if note not in info.warnings]
    return info


def _with_gears(parsed: Model | Batch, options: Options, gears: AskedGears, progress: Progress | None) -> ModelInfo:
    """The gears share one buffer for each input and output. The rest of the summary is the largest gear's."""
    if isinstance(parsed, Batch) or parsed.is_compiled:
        kind = "a list of ops" if isinstance(parsed, Batch) else "compiled"
        reason = f"gears need a graph whose dims can change; this {parsed.format} file is {kind}"
        raise AicpuError(ErrorCode.INVALID_OPTION, reason)
    each = (replace(options, shapes=shapes) for shapes in gears.limits.values())
    infos = [_planned(prepare(copy_model(parsed), asked, progress), asked) for asked in each]
    inputs = [_shared(ports) for ports in zip(*(info.inputs or () for info in infos), strict=True)]
    outputs = [_shared(ports) for ports in zip(*(info.outputs or () for info in infos), strict=True)]
    buffers = sum(buffer.size or 0 for buffer in inputs + outputs)
    return replace(
        max(infos, key=lambda info: (info.at_least, bool(info.refused), info.footprint.total)),
        inputs=inputs,
        outputs=outputs,
        gears=list(gears.limits),
        gear_kind=gears.kind,
        footprint=shared_footprint([info.footprint for info in infos], buffers),
    )


def _shared(gears: tuple[Buffer, ...]) -> Buffer:
    """Return the largest, with -1 at each dim that differs between gears."""
    largest = max(gears, key=lambda buffer: (buffer.size is None, buffer.size or 0))
    shapes = {buffer.shape or () for buffer in gears}
    if len(shapes) == 1 or len(set(map(len, shapes))) > 1:
        return largest
    shape = tuple(dims[0] if len(set(dims)) == 1 else -1 for dims in zip(*shapes, strict=True))
    return replace(largest, shape=shape, max_shape=largest.max_shape or largest.shape)


def _text(model: Model, name: str) -> str | None:
    return next((value for attrs in model.parts if isinstance(value := attrs.get(name), str) and value), None)


def _total(model: Model, name: str) -> int | None:
    """Sum over the models in the file. A dump writes 0 for what it does not know."""
    values = recorded_sizes(model, name)
    return sum(values) if any(values) or (values and model.format in ("om", "atc_model_json")) else None


def _file_parts(model: Model) -> FileParts | None:
    stated = (attrs.get("om_info_list") for attrs in model.parts)
    rows = [row for row in stated if isinstance(row, list) and len(row) >= 4 and all(type(n) is int for n in row)]
    if not rows:
        return None
    weights, kernels, custom, tasks, *newer = map(sum, zip(*rows, strict=False))
    return FileParts(weights, kernels, custom, tasks, newer[0] if newer else None)
