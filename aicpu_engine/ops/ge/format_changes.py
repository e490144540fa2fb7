"""The ops that GE's compiler adds to copy a tensor, or to change its format."""

from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.ge.window_axes import Axes
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.errors import ShapeUnknownError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

family = ge.family(Trait.OPAQUE)

_ORDERS = ("NCHW", "NHWC", "HWCN", "CHWN", "NCDHW", "NDHWC", "DHWCN", "DHWNC")

family.add("MemcpyAsync ReFormat", same_as_input, shape_type=1)


@family.rule("TransData", outputs="dst", shape_type=1)
def change_format(src: Value, *, src_format: str, dst_format: str) -> Value:
    """Formats that pad their dims do so by the SoC and the dtype, and lose the dims that they started from."""
    if src_format not in _ORDERS or dst_format not in _ORDERS or len(src_format) != len(dst_format):
        raise ShapeUnknownError(f"changes {quoted(src_format)} to {quoted(dst_format)}, which only GE's kernels follow")
    return src.shaped(*Axes(dst_format).shape(Axes(src_format).of(src)))
