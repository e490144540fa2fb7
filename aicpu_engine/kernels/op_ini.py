"""An op `.ini`, the source from which a vendor's build makes the catalogue JSON."""

from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.kernels.engines import CUSTOM
from aicpu_engine.text import quoted


def parse_ini(text: str) -> dict[str, Any]:
    """Return the JSON that the converter would write. Blanks and comments, which it does not allow, are passed over."""
    ops: dict[str, Any] = {}
    groups: dict[str, dict[str, str]] | None = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            groups = ops[line[1:-1].strip()] = {}
        elif equals and not line.startswith(("#", ";")):
            if groups is None or key.count(".") != 1:
                reason = f"expected group.field=value under an [OpType] line, found {quoted(line)}"
                raise AicpuError(ErrorCode.SYNTAX_ERROR, reason, source=f"line {number}")
            group, field = key.strip().split(".")
            groups.setdefault(group, {})[field] = value.strip()
    if not ops:
        raise AicpuError(ErrorCode.SYNTAX_ERROR, "expected a catalogue in JSON, or an .ini with an [OpType] line")
    for op in ops.values():
        if op.get("opInfo", {}).get("opKernelLib") == CUSTOM:
            op["opInfo"]["userDefined"] = "True"
    return ops
