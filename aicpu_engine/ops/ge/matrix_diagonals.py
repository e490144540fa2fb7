"""GE's ops that read, write or build from the diagonals of matrices."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.ge.linear_algebra import as_matrices
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.scalars import INTEGER_RANGES
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)

_INFERRED = -1  # as `num_rows` or `num_cols`

family.add("FillDiagonal Tril Triu", same_as_input)
family.add("MatrixSetDiag MatrixSetDiagD", same_as_input, shape_type=1)


@family.rule("Trace")
def trace(x: Value) -> Value:
    """Integers and bools are summed in 64 bits."""
    x.with_rank(2)
    is_widened = x.dtype is DataType.DT_BOOL or (x.dtype in INTEGER_RANGES and x.dtype is not DataType.DT_UINT64)
    return Value(DataType.DT_INT64 if is_widened else x.dtype, ())


@family.rule("DiagPart")
@family.rule("DiagPartD", shape_type=1)
def diag_part(x: Value, assist: Value | None = None) -> Value:
    half, is_odd = divmod(x.rank, 2)
    if is_odd or not half:
        raise CannotRunError(f"expected an even rank of 2 or more, found rank {x.rank}", x)
    return x.shaped(*merge_shapes(x.shape[:half], x.shape[half:], x))


@family.rule("MatrixDiag")
@family.rule("MatrixDiagD", shape_type=1)
def matrix_diag(x: Value, assist: Value | None = None) -> Value:
    return x.shaped(*x.with_rank(1, or_more=True), x.shape[-1])


@family.rule("MatrixDiagPart")
@family.rule("MatrixDiagPartD", shape_type=1)
def matrix_diag_part(x: Value, assist: Value | None = None) -> Value:
    batch, rows, columns = as_matrices(x)
    return x.shaped(*batch, dims.minimum(rows, columns))


def _band(k: Value) -> tuple[int, int] | None:
    """Return the lowest and the highest diagonal, or None if they are not constants."""
    if k.dims is not None and (k.rank > 1 or dims.low(k.elements) > 2 or dims.high(k.elements) < 1):
        raise CannotRunError("expected one diagonal's index, or a list of two", k)
    if not k.is_constant:
        return None
    indexes = k.integers()
    if indexes[0] > indexes[-1]:
        raise CannotRunError(f"the lowest diagonal, {indexes[0]}, is above the highest, {indexes[-1]}", k)
    return indexes[0], indexes[-1]


@family.rule("MatrixDiagPartV2 MatrixDiagPartV3")
def band_part(x: Value, k: Value, padding_value: Value | None = None) -> Value:
    band = _band(k)
    batch, rows, columns = as_matrices(x)
    if band is None:
        longest = dims.minimum(rows, columns)
        if dims.high(k.elements) == 1:
            return x.shaped(*batch, found_at_run_time(0, longest))
        return x.of_unknown_rank(found_at_run_time(0, dims.product(batch) * longest * (rows + columns - 1)))
    for index in band:
        if index and not -dims.high(rows) < index < dims.high(columns):
            size = f"{dims.text(rows)} rows and {dims.text(columns)} columns"
            raise CannotRunError(f"there is no diagonal {index} in a matrix of {size}", k)
    lowest, highest = band
    length = dims.maximum(dims.minimum(rows + min(highest, 0), columns - max(lowest, 0)), 0)
    return x.shaped(*batch, *([highest - lowest + 1] if lowest < highest else []), length)


@family.rule("MatrixSetDiagV2 MatrixSetDiagV3")
def set_band(x: Value, diagonal: Value, k: Value) -> Value:
    if x.dims is not None:
        expected = band_part(x, k).dims
        if expected is not None and diagonal.dims is not None:
            merge_shapes(expected, diagonal.dims, diagonal)
    return x.like()


@family.rule("MatrixDiagV2 MatrixDiagV3")
def from_band(x: Value, k: Value, num_rows: Value, num_cols: Value, padding_value: Value | None = None) -> Value:
    band = _band(k)
    *batch, length = x.with_rank(1, or_more=True)
    if band is None:
        sides = [_side(num_rows, None), _side(num_cols, None)]
        if dims.high(k.elements) == 1 or not batch:
            return x.shaped(*batch, *sides)
        return x.of_unknown_rank(found_at_run_time(0, dims.product([*batch, *sides])))
    lowest, highest = band
    if lowest < highest:
        x.with_rank(2, or_more=True)
        dims.merge(batch.pop(), highest - lowest + 1, "the diagonals given and those that k names", x)
    least_rows, least_columns = length - min(highest, 0), length + max(lowest, 0)
    if num_rows.as_dim() == num_cols.as_dim() == _INFERRED:
        return x.shaped(*batch, *[dims.maximum(least_rows, least_columns)] * 2)
    rows, columns = _side(num_rows, least_rows), _side(num_cols, least_columns)
    if dims.low(rows - least_rows) > 0 and dims.low(columns - least_columns) > 0:
        size = f"{dims.text(rows)} rows and {dims.text(columns)} columns"
        raise CannotRunError(f"the diagonals are too short for a matrix of {size}", x)
    return x.shaped(*batch, rows, columns)


def _side(given: Value, least: "Dim | None") -> Dim:
    """Return the rows or the columns of a matrix whose diagonals need `least`, if that is known."""
    side = given.as_dim()
    if side == _INFERRED:
        return found_at_run_time() if least is None else least
    if side is None or dims.low(side) <= _INFERRED <= dims.high(side):
        return found_at_run_time()
    if dims.high(side - (least or 0)) < 0:
        raise CannotRunError(f"expected -1, or at least {dims.text(least or 0)}, found {dims.text(side)}", given)
    return side


family.describe("Tril Triu", trait=Trait.PLAIN)
