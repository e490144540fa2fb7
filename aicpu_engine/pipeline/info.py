"""From input to a model's summary."""

from typing import TYPE_CHECKING

from aicpu_engine.dtypes import DataType
from aicpu_engine.frontends.ge.input_facts import recorded_gears
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.onnx.header import opset_of
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.footprint import recorded_sizes
from aicpu_engine.memory.overflow import capped
from aicpu_engine.option_table import InfoKeywords
from aicpu_engine.pipeline import op_counts
from aicpu_engine.pipeline.engines import placement_notes
from aicpu_engine.pipeline.gears import open_buffer
from aicpu_engine.pipeline.info_records import FileParts, ModelInfo
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Planned, Question, plan_file
from aicpu_engine.pipeline.signatures import takes
from aicpu_engine.pipeline.sources import parse_file
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

if TYPE_CHECKING:
    from typing_extensions import Unpack

_TEXT_NOT_COUNTED = Notice(
    WarningCode.CONTENTS_NOT_COUNTED,
    None,
    "An input or output of strings is sized as ACL sizes it, by its elements' headers. Allocate for the text besides.",
)


@takes(InfoKeywords)
def model_info(source: InputFile, **keywords: "Unpack[InfoKeywords]") -> ModelInfo:
    """Say what the model in a file holds. The keywords are those of `plan_memory` and the `info` command.

    Raises AicpuError if the file cannot be read or an option is wrong.
    """
    options = Options.parse(keywords)
    return info_source(source, options, Question.of(options))


def info_source(source: InputFile, options: Options, question: Question, progress: Progress | None = None) -> ModelInfo:
    planned = plan_file(parse_file(source, options.limits, progress), options, question, progress)
    info = _summarise(planned)
    if question.gears:
        info.gears, info.gear_kind = list(question.gears.limits), question.gears.kind
    if not planned.model.is_placed:
        is_resolved = planned.model.is_connected or options.resolve or bool(info.engines)
        info.warnings += [
            note for note in placement_notes(options, is_resolved=is_resolved) if note not in info.warnings
        ]
    return capped(info)


def _summarise(planned: Planned) -> ModelInfo:
    model, plan = planned.model, planned.plan
    inputs = list(map(open_buffer, planned.inputs)) if model.is_connected else None
    outputs = list(map(open_buffer, planned.outputs)) if model.is_connected else None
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
        opset=opset_of(model),
    )


def _text(model: Model, name: str) -> str | None:
    return next((value for attrs in model.parts if isinstance(value := attrs.get(name), str) and value), None)


def _total(model: Model, name: str) -> int | None:
    """Sum over the models in the file. A dump writes 0 for what it does not know."""
    values = recorded_sizes(model, name)
    return sum(values) if any(values) or (values and model.states_totals) else None


def _file_parts(model: Model) -> FileParts | None:
    stated = (attrs.get("om_info_list") for attrs in model.parts)
    rows = [row for row in stated if isinstance(row, list) and len(row) >= 4 and all(type(n) is int for n in row)]
    if not rows:
        return None
    weights, kernels, custom, tasks, *newer = map(sum, zip(*rows, strict=False))
    return FileParts(weights, kernels, custom, tasks, newer[0] if newer else None)
