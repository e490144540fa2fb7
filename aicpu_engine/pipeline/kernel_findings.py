"""What a chip's kernels mean for a model, as findings."""

from aicpu_engine.chips.target import DEFAULT_SOC, Target
from aicpu_engine.findings import Finding, FindingCode, NamedOp
from aicpu_engine.ir.model import UNKNOWN, Model
from aicpu_engine.kernels.doubts import Doubt, NoKernel, Uncertain, doubted, ops_text
from aicpu_engine.pipeline.engines import chooser_for
from aicpu_engine.pipeline.options import Options


def kernel_findings(model: Model, options: Options) -> list[Finding]:
    """Return what the chip's kernels mean for a prepared model. With no chip named, nothing is an error."""
    if model.is_compiled:
        return []
    tables = chooser_for(options).tables
    findings = _bf16_findings(options.target)
    findings += [Finding("note", FindingCode.ENGINE_UNCERTAIN, None, note.message, None) for note in tables.problems]
    # After an op that we cannot infer, it is we who lack the shapes, and not ATC.
    known = (n for n in model.nodes() if not n.placement or all(d.shape != UNKNOWN.shape for d in n.input_descs))
    for (op_type, doubt), names in doubted(known).items():
        finding = _finding(doubt, ops_text(op_type, names), options.target.soc_version, tables.shipped is not None)
        finding.ops = [NamedOp(name, op_type) for name in names]
        findings.append(finding)
    return findings


def _finding(doubt: Doubt, ops: str, soc: str | None, is_shipped: bool) -> Finding:
    if isinstance(doubt, Uncertain):
        remedy = "Look for warning W11001 in ATC's log, which names each op that misses AI Core."
        return Finding(
            "warning", FindingCode.ENGINE_UNCERTAIN, None, f"{ops} may not run on AI Core. {doubt.reason}", remedy
        )
    cause, _, way = doubt.reason.partition(" To move it to AI Core, ")
    remedy = way[:1].upper() + way[1:] or "Cast its inputs to a dtype that a kernel takes, or replace the op."
    if is_shipped:
        remedy += " A later CANN may have the kernel: give its tree with --opp-path."
    message = f"No engine of the {soc or f'default chip, {DEFAULT_SOC},'} takes {ops}. {cause}"
    return Finding(
        "error" if soc and isinstance(doubt, NoKernel) else "warning", FindingCode.NO_KERNEL, "EZ3003", message, remedy
    )


def _bf16_findings(target: Target) -> list[Finding]:
    if not target.precision_mode.endswith("bf16") or target.chip.takes_bf16:
        return []
    is_known = target.chip.takes_bf16 is not None
    lacks = "does not have" if is_known else "may not have"
    message = f"The precision mode {target.precision_mode} needs bfloat16, which the {target.soc_version} {lacks}."
    remedy = "Use a float16 mode, such as force_fp16 or allow_mix_precision_fp16."
    return [Finding("error" if is_known else "warning", FindingCode.NO_BFLOAT16, "E20101", message, remedy)]
