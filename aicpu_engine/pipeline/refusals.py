"""Why ATC would refuse a model, whatever the command line: its parser, and the chip's kernels."""

from collections.abc import Iterable, Iterator

from aicpu_engine.chips.target import Target
from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.listing import dialect_of, framework_of
from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import Model
from aicpu_engine.pipeline.engines import chooser_for
from aicpu_engine.pipeline.kernel_findings import kernel_findings
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.sources import ParsedFile
from aicpu_engine.results import Notice
from aicpu_engine.text import counted
from aicpu_engine.warning_codes import WarningCode


def parser_refusals(file: ParsedFile, options: Options) -> list[Finding]:
    """The model must be as it was read."""
    if not isinstance(file.parsed, Model) or not file.has_free_dims:
        return []
    dialect = dialect_of(file.parsed)
    context = PassContext(
        dialect, options.limits, options.shapes, lambda: options.installation.resolver, lambda: chooser_for(options)
    )
    return list(dialect.parser_findings(file.parsed, context))


def kernel_refusals(model: Model, options: Options) -> list[Finding]:
    """The model must have been prepared."""
    if not options.uses_shipped_kernels or model.is_compiled:
        return []
    return [*_framework_refusals(model, options.target), *kernel_findings(model, options)]


def _framework_refusals(model: Model, target: Target) -> Iterator[Finding]:
    if (framework := framework_of(model)) and target.chip.family in framework.refusing_families:
        message = f"ATC takes no {framework.name} model for the {target.soc_version}, as its manual says."
        remedy = "Convert the model to ONNX, or compile it for an Ascend310, 310B, 310P or first-generation 910."
        yield Finding("error", FindingCode.FRAMEWORK_UNSUPPORTED, None, message, remedy)


def conversion_warnings(findings: Iterable[Finding]) -> list[Notice]:
    """A plan of a model that ATC refuses must not pass for an all-clear."""
    if not (errors := [finding for finding in findings if finding.severity == "error"]):
        return []
    rest = f"the remedy, and {counted(len(errors) - 1, 'more cause')}" if len(errors) > 1 else "the remedy"
    message = f"ATC would not convert this model. {errors[0].message} `aicpu-engine check` gives {rest}."
    return [Notice(WarningCode.WOULD_NOT_CONVERT, None, message)]


def option_warnings(model: Model) -> list[Notice]:
    """An option that ATC is sure to refuse has raised an error by now. These are the ones that it may refuse."""
    messages = dict.fromkeys(finding.message for finding in model.findings if finding.severity == "warning")
    return [Notice(WarningCode.ATC_REFUSES, None, message) for message in messages]
