"""ONNX's ops that draw random numbers."""

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.onnx.windows import (
    Ints,
)
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.RANDOM)


@family.rule("RandomNormal RandomUniform")
def random_tensor(*, shape: Ints, dtype: int = 1) -> Value:
    return Value(onnx_dtype(dtype), to_shape(shape, "shape"))


@family.rule("Bernoulli RandomNormalLike RandomUniformLike")
def random_like(x: Value, *, dtype: int = 0) -> Value:
    return x.like(onnx_dtype(dtype) if dtype else None)


@family.rule("Multinomial", ge_types=SAME)
def multinomial(x: Value, *, dtype: int = 6, sample_size: int = 1) -> Value:
    return Value(onnx_dtype(dtype), to_shape([x.with_rank(2)[0], sample_size], "sample_size"))


family.describe("RandomNormal RandomNormalLike", ge_types="RandomStandardNormal:_")
family.describe("RandomUniform RandomUniformLike", ge_types="RandomUniform:_")
