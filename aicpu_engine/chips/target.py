"""The chip and the precision that ATC is asked to compile for."""

from typing import NamedTuple

from aicpu_engine.chips.families import CHIP_OF_SOC, SOC_READ_AS, Chip
from aicpu_engine.chips.precision import FORCE_FP16, HIFLOAT8_MODES, PRECISIONS, Precision
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import plain_forms, quoted, suggestion

DEFAULT_SOC = "Ascend310B4"


class Target(NamedTuple):
    soc_version: str | None = None  # None if the user names none
    precision_mode: str = FORCE_FP16
    reuses_memory: bool = True  # tensors that are never live together may take turns in one block

    @classmethod
    def parse(cls, soc_version: str | None = None, precision_mode: str | None = None) -> "Target":
        """Letter case does not matter. Raises AicpuError, which gives real names."""
        soc = None if soc_version is None else _soc(soc_version)
        mode = FORCE_FP16 if precision_mode is None else _one_of("--precision-mode", precision_mode, tuple(PRECISIONS))
        return cls(soc and SOC_READ_AS.get(soc, soc), mode)

    @property
    def chip(self) -> Chip:
        return CHIP_OF_SOC[self.soc_version or DEFAULT_SOC]

    @property
    def precision(self) -> Precision:
        return (PRECISIONS | HIFLOAT8_MODES)[self.precision_mode]

    @property
    def family(self) -> str:
        return self.chip.family


def soc_suggestion(given: str) -> str:
    """Return "; did you mean ...?" for the SoCs that start so, or else for the nearest one, or nothing."""
    start = given.lower() if given[:1].isalpha() else f"ascend{given.lower()}"
    longer = [soc for soc in CHIP_OF_SOC if soc.lower().startswith(start)]
    return f"; did you mean one of {', '.join(longer)}?" if 1 < len(longer) < 8 else suggestion(start, CHIP_OF_SOC)


def _soc(given: str) -> str:
    text = plain_forms(str(given)).strip()
    for name in CHIP_OF_SOC:
        if name.lower() == text.lower():
            return name
    hint = (text and soc_suggestion(text)) or "."
    remedy = f'Give "Ascend" and the name that `npu-smi info` shows, as in {DEFAULT_SOC}, Ascend310P3 or Ascend910B4'
    raise AicpuError(ErrorCode.INVALID_OPTION, f"{quoted(given)} is no SoC{hint} {remedy}", source="--soc-version")


def _one_of(flag: str, given: str, names: tuple[str, ...]) -> str:
    for name in names:
        if name.lower() == plain_forms(str(given)).strip().lower():
            return name
    raise AicpuError(ErrorCode.INVALID_OPTION, f"{quoted(given)} is not one of {', '.join(names)}", source=flag)
