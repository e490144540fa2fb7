"""ATC's precision modes, and the float dtypes that each makes AI Core compute in."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from aicpu_engine.dtypes import DataType

FORCE_FP16, KEEP_DTYPES = "force_fp16", "must_keep_origin_dtype"
_FP32, _FP16, _BF16 = FLOATS = DataType.DT_FLOAT, DataType.DT_FLOAT16, DataType.DT_BF16

Changes = Mapping[DataType, DataType]  # a dtype of the model that is not listed stays
NO_CHANGE: Changes = MappingProxyType({})


class Precision(NamedTuple):
    """The cube unit runs convolutions and matrix products."""

    cube_inputs: Changes = NO_CHANGE
    cube_outputs: Changes = NO_CHANGE
    other_ops: Changes = NO_CHANGE
    follows: bool = False  # another op stays narrow after a narrow one, unless its record says that it needs the range


_ALL_TO_FP16, _ALL_TO_FP32 = {_FP32: _FP16, _BF16: _FP16}, {_FP16: _FP32, _BF16: _FP32}
_TO_FP16, _TO_BF16 = {_FP32: _FP16}, {_FP32: _BF16}
_WIDE = Precision(_ALL_TO_FP16, _ALL_TO_FP32, _ALL_TO_FP32)
_MIXED = Precision(_TO_FP16, _TO_FP16, follows=True)

PRECISIONS = {
    FORCE_FP16: Precision(_ALL_TO_FP16, _ALL_TO_FP16, _ALL_TO_FP16),
    KEEP_DTYPES: Precision(),
    "force_fp32": _WIDE,
    "cube_fp16in_fp32out": _WIDE,
    "allow_fp32_to_fp16": Precision(_TO_FP16, _TO_FP16),
    "allow_fp32_to_bf16": Precision(),  # it narrows only an op that has no float32 kernel
    "allow_mix_precision": _MIXED,
    "allow_mix_precision_fp16": _MIXED,
    "allow_mix_precision_bf16": Precision(_TO_BF16, _TO_BF16, follows=True),
}
# Only `--precision_mode_v2` has these. Which ops they narrow is not known, and leaving every tensor as it is errs high.
HIFLOAT8_MODES = {"cube_hif8": Precision(), "mixed_hif8": Precision()}
MODE_OF_V2 = {
    "fp16": FORCE_FP16,
    "origin": KEEP_DTYPES,
    "mixed_float16": "allow_mix_precision",
    "mixed_bfloat16": "allow_mix_precision_bf16",
    **{mode: mode for mode in ("cube_fp16in_fp32out", *HIFLOAT8_MODES)},
}
