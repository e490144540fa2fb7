"""GE's ops that keep or broadcast their inputs' shapes."""

from aicpu_engine.ops.families import elementwise
from aicpu_engine.ops.families.elementwise import binary, check_same_dtype, unchanged
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import scalars
from aicpu_engine.symbolic.values import Value

ge.add("Identity", unchanged, shape_type=1)
ge.add("SelectV2", elementwise.select, shape_type=1)


@ge.rule("Minimum", shape_type=1)
def minimum(x1: Value, x2: Value) -> Value:
    check_same_dtype(x1, x2)
    return binary(scalars.minimum)(x1, x2)
