"""A custom op that keeps the elements of a tensor that pass a threshold."""

from math import prod

from aicpu_engine import TensorDesc
from aicpu_engine.ops import register_op


@register_op("KeepAbove", origin_types=["my.domain::1::KeepAbove"], shape_type=3, input_dtypes=[["float16", "float32"]])
class KeepAbove:
    def infer(self, op):
        x = op.inputs[0]
        largest = [high for _, high in x.shape_range] or x.shape
        most = -1 if any(dim < 0 for dim in largest) else prod(largest)
        return [TensorDesc(dtype=x.dtype, shape=[-1], shape_range=[(0, most)])]

    def workspace(self, op):
        return [4096]
