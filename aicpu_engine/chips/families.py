"""One record for each family of chips: what ATC does differently for it."""

from typing import NamedTuple


class AippLimits(NamedTuple):
    """Where AIPP differs between chips."""

    are_formats_known: bool = False  # if so, it refuses all but the four usual ones and, unless it takes them, RAW
    takes_raw: bool = False
    needs_even_offsets: bool = False  # to crop YUV420SP
    may_pad_wide: bool = True  # ATC's manual allows padding for a model that is wider than 1080


class Chip(NamedTuple):
    """`family` is the short name, as CANN's folders spell it."""

    family: str
    models: str  # each `--soc_version` of the family, without the prefix
    # TransData leaves the padding of this layout unwritten, so its output is zeroed before each run and never reused.
    cleared_layout: str = "FRACTAL_Z"
    reuses_freed_first: bool = False  # of several free blocks, GE takes the one freed first, and not the last
    pads_matrices: bool = True  # if not, a matrix product reads and writes the plain layout
    is_checked: bool = False  # the estimate has been compared with real compiles for it
    takes_bf16: bool | None = False  # ATC accepts the bfloat16 precision modes for it; None if that is not known
    prefix: str = "Ascend"
    aipp: AippLimits = AippLimits()
    has_small_floats: bool = False  # such as hifloat8

    @property
    def soc_versions(self) -> list[str]:
        return [self.prefix + model for model in self.models.split()]


_950 = (
    "950PR_950z 950PR_9579 950PR_957b 950PR_957bx 950PR_957c 950PR_957d 950PR_9589 950PR_958b 950PR_9599 "
    "950DT_950x 950DT_950y 950DT_9581x 950DT_9582x 950DT_9591 950DT_9592 950DT_9595 950DT_9596 950DT_95A1 950DT_95A2 "
) + " ".join(f"950DT_95{series}{number}" for series in (7, 8) for number in range(1, 9))
_A3 = "910_9362 910_9363 910_9372 910_9381 910_9382 910_9391 910_9392"
# Each is valid in some release. Nothing else is known of them, so each stands as a family of its own.
_RARE = (
    "Ascend031 Ascend035 Ascend035A Ascend035B Ascend610 Ascend610Lite Ascend910_5591 Ascend910_95 AS31XM1X BS9SX1AA "
    "BS9SX1AB BS9SX1AC BS9SX2AA BS9SX2AB MC61AM21AA MC61AM21AB Hi3796CV300CS Hi3796CV300ES SD3403 Kirin9030 KirinX90 "
    "KirinDev0000 KirinDev0001 KirinDev0002 KirinDev0003 OPTG"
)

_OLD_AIPP = AippLimits(are_formats_known=True, needs_even_offsets=True, may_pad_wide=False)
_NEW_AIPP = AippLimits(are_formats_known=True)

CHIPS = (
    Chip("ascend310", "310", cleared_layout="FRACTAL_NZ", is_checked=True, aipp=_OLD_AIPP),
    Chip(
        "ascend310b",
        "310B1 310B2 310B3 310B4",
        reuses_freed_first=True,
        is_checked=True,
        takes_bf16=True,
        aipp=_NEW_AIPP._replace(takes_raw=True),
    ),
    Chip("ascend310p", "310P1 310P3 310P5 310P7", aipp=_OLD_AIPP),
    Chip("ascend910", "910 910A 910B 910ProA 910ProB 910PremiumA", aipp=_OLD_AIPP),
    Chip("ascend910b", "910B1 910B2 910B2C 910B3 910B4 910B4-1", aipp=_NEW_AIPP, pads_matrices=False, takes_bf16=True),
    Chip("ascend910_93", _A3, aipp=_NEW_AIPP, pads_matrices=False, takes_bf16=True),
    Chip("ascend950", _950, takes_bf16=True, has_small_floats=True),
    Chip("ascend350", "350_354f 350_355e", takes_bf16=True),
    *(Chip(name.lower(), name, takes_bf16=None, prefix="") for name in _RARE.split()),
)
CHIP_OF_SOC = {soc: chip for chip in CHIPS for soc in chip.soc_versions}
SOC_READ_AS = {"Ascend910": "Ascend910A"}
FAMILY_OF_SOC = {soc.lower(): chip.family for soc, chip in CHIP_OF_SOC.items()}  # by the name in lower case
