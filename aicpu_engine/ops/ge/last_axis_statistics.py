"""Ops that are declared among GE's pools and convolutions, but work on rows of numbers."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)


@family.rule("NthElement")
def nth_element(x: Value, n: Value) -> Value:
    *rows, length = x.with_rank(1, or_more=True)
    if isinstance(index := n.as_dim(), int) and not 0 <= index < dims.high(length):
        raise CannotRunError(f"there is no element {index} in a row of {dims.text(length)}", n)
    return x.shaped(*rows)


@family.rule("IsotonicRegression", outputs="output:output_dtype segments:int32")
def isotonic_regression(input: Value, *, output_dtype: DataType) -> list[Value]:
    return [input.like()] * 2


@family.rule("DataFormatVecPermute")
def permuted_vector(x: Value) -> Value:
    if x.dims is not None and x.rank not in (1, 2):
        raise CannotRunError(f"expected rank 1 or 2, found rank {x.rank}", x)
    return x.like()
