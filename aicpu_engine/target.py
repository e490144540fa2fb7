"""The chip and the precision that ATC is asked to compile for."""

from typing import NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import plain_forms, quoted

# Each `--soc_version`, and its family as CANN's folders spell it.
SOC_FAMILIES = {
    f"Ascend{suffix}": family
    for family, suffixes in {
        "ascend310": "310",
        "ascend310b": "310B1 310B2 310B3 310B4",
        "ascend310p": "310P1 310P3",
        "ascend910": "910A 910B 910ProA 910ProB 910PremiumA",
        "ascend910b": "910B1 910B2 910B2C 910B3 910B4 910B4-1",
        "ascend910_93": "910_9372 910_9381 910_9382 910_9391 910_9392",
        "ascend950": "950PR_9579 950PR_9599",
    }.items()
    for suffix in suffixes.split()
}
DEFAULT_SOC = "Ascend310B4"
FORCE_FP16, KEEP_DTYPES = "force_fp16", "must_keep_origin_dtype"
PRECISION_MODES = (
    FORCE_FP16,
    KEEP_DTYPES,
    "force_fp32",
    "cube_fp16in_fp32out",
    "allow_fp32_to_fp16",
    "allow_fp32_to_bf16",
    "allow_mix_precision",
    "allow_mix_precision_fp16",
    "allow_mix_precision_bf16",
)


class Target(NamedTuple):
    soc_version: str | None = None  # None if the user names none
    precision_mode: str = FORCE_FP16

    @classmethod
    def parse(cls, soc_version: str | None = None, precision_mode: str | None = None) -> "Target":
        """Letter case does not matter. Raises AicpuError, which lists the real names."""
        soc = None if soc_version is None else _one_of("--soc-version", soc_version, tuple(SOC_FAMILIES))
        mode = FORCE_FP16 if precision_mode is None else _one_of("--precision-mode", precision_mode, PRECISION_MODES)
        return cls(soc, mode)

    @property
    def family(self) -> str:
        return SOC_FAMILIES[self.soc_version or DEFAULT_SOC]


def _one_of(flag: str, given: str, names: tuple[str, ...]) -> str:
    for name in names:
        if name.lower() == plain_forms(str(given)).strip().lower():
            return name
    raise AicpuError(ErrorCode.INVALID_OPTION, f"{quoted(given)} is not one of {', '.join(names)}", source=flag)
