"""The records of PyTorch's ops. They need no rules, as an exported program states every shape."""

from functools import cache
from pathlib import Path
from typing import Any

from aicpu_engine.ops.records import OpRecord, Trait

_OWN_NAMESPACES = ("aten", "higher_order")


def functional_name(op_type: str) -> str:
    """Return `add` for `aten.add.Tensor` and for `aten.add_.Tensor`, and "" for an op of another library."""
    namespace, _, rest = op_type.partition(".")
    name = rest.partition(".")[0] if namespace in _OWN_NAMESPACES else ""
    if name.endswith("__"):
        return name.replace("__i", "__", 1)
    return name.removesuffix("_")


@cache
def records() -> dict[str, OpRecord]:
    """By functional name. torchair adds casts and constants that we do not model, so a GE type is only our guess."""
    found = {}
    for line in Path(__file__).with_name("aten_ops.tsv").read_text("utf-8").splitlines()[1:]:
        kind, items = line.split("\t")
        trait, *fields = kind.split()
        facts: dict[str, Any] = dict.fromkeys(fields, True)
        for name, _, ge_types in (item.partition("=") for item in items.split()):
            found[name] = OpRecord(
                Trait[trait], ge_types=ge_types.replace(",", " "), is_replaced=trait != "OPAQUE", **facts
            )
    return found
