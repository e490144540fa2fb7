"""GE's ops that factor, invert and solve with a batch of matrices."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import reshaping
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes, merge_shapes
from aicpu_engine.symbolic.values import Shape, Value

family = ge.family(Trait.UNCOMMON)


def as_matrices(x: Value) -> tuple[Shape, Dim, Dim]:
    """Return the batch dims, the rows and the columns."""
    shape = x.with_rank(2, or_more=True)
    return shape[:-2], shape[-2], shape[-1]


def _as_squares(x: Value) -> tuple[Shape, Dim]:
    batch, rows, columns = as_matrices(x)
    return batch, dims.merge(rows, columns, "the rows and the columns of a square matrix", x)


def _not_computed(x: Value) -> Value:
    """TensorFlow's kernels allocate a scalar for an output that is turned off, though its graphs declare [0]."""
    return x.shaped()


@family.rule("Cholesky MatrixInverse MatrixSquareRoot")
def square_to_square(x: Value) -> Value:
    if x.dims is None:
        return x.like()
    batch, side = _as_squares(x)
    return x.shaped(*batch, side, side)


@family.rule("CholeskyGrad")
def cholesky_grad(x: Value, grad: Value) -> Value:
    output = square_to_square(x)
    return output if output.dims is None or grad.dims is None else x.shaped(*merge_shapes(output.dims, grad.dims, grad))


@family.rule("MatrixDeterminant")
def determinant(x: Value) -> Value:
    return x.shaped(*_as_squares(x)[0])


@family.rule("LogMatrixDeterminant")
def log_determinant(x: Value) -> list[Value]:
    return [determinant(x)] * 2


@family.rule("Lu", outputs="lu p:output_idx_type")
def lu(x: Value, *, output_idx_type: DataType) -> list[Value]:
    batch, side = _as_squares(x)
    return [x.shaped(*batch, side, side), x.shaped(*batch, side)]


@family.rule("Qr")
def qr(x: Value, *, full_matrices: bool) -> list[Value]:
    batch, rows, columns = as_matrices(x)
    inner = rows if full_matrices else dims.minimum(rows, columns)
    return [x.shaped(*batch, rows, inner), x.shaped(*batch, inner, columns)]


@family.rule("SelfAdjointEig")
def self_adjoint_eig(x: Value, *, compute_v: bool) -> list[Value]:
    batch, side = _as_squares(x)
    return [x.shaped(*batch, side), x.shaped(*batch, side, side) if compute_v else _not_computed(x)]


@family.rule("Svd")
def svd(x: Value, *, compute_uv: bool, full_matrices: bool) -> list[Value]:
    batch, rows, columns = as_matrices(x)
    count = dims.minimum(rows, columns)
    vectors = (x.shaped(*batch, side, side if full_matrices else count) for side in (rows, columns))
    return [x.shaped(*batch, count), *(vectors if compute_uv else [_not_computed(x)] * 2)]


@family.rule("Pinverse")
def pseudo_inverse(x: Value) -> Value:
    if x.dims is None:
        return x.like()
    batch, rows, columns = as_matrices(x)
    return x.shaped(*batch, columns, rows)


@family.rule("ConjugateTranspose")
def conjugate_transpose(x: Value, perm: Value) -> Value:
    if x.dims is None:
        return x.like()
    dims.merge(perm.with_rank(1)[0], x.rank, "the length of the order and the input's rank", perm)
    return reshaping.transpose(x, [None] * x.rank if perm.data is None else perm.data, perm)


@family.rule("L2Loss")
def l2_loss(x: Value) -> Value:
    return x.shaped()


def _right_side(rhs: Value, batch: Shape, equations: Dim, *, broadcasts: bool = False) -> tuple[Shape, Dim, Dim]:
    """Return the batch dims, the rows and the columns of the right-hand side, as the matrix narrows them."""
    own_batch, rows, columns = as_matrices(rhs)
    rows = dims.merge(equations, rows, "the rows of the matrix and of the right-hand side", rhs)
    if not broadcasts:
        return merge_shapes((*batch, rows, columns), rhs.shape, rhs)[:-2], rows, columns
    try:
        return broadcast_shapes([batch, own_batch]), rows, columns
    except CannotRunError as error:
        raise CannotRunError(error.reason, rhs) from None


@family.rule("MatrixSolve")
def solve(matrix: Value, rhs: Value) -> Value:
    batch, rows, columns = _right_side(rhs, *_as_squares(matrix))
    return matrix.shaped(*batch, rows, columns)


@family.rule("MatrixTriangularSolve")
def triangular_solve(matrix: Value, rhs: Value) -> Value:
    batch, rows, columns = _right_side(rhs, *_as_squares(matrix), broadcasts=True)
    return matrix.shaped(*batch, rows, columns)


@family.rule("MatrixSolveLs")
def least_squares(matrix: Value, rhs: Value, l2: Value) -> Value:
    batch, equations, unknowns = as_matrices(matrix)
    batch, _, columns = _right_side(rhs, batch, equations)
    return matrix.shaped(*batch, unknowns, columns)


@family.rule("BandedTriangularSolve")
def banded_solve(bands: Value, rhs: Value) -> Value:
    batch, _, side = as_matrices(bands)
    batch, rows, columns = _right_side(rhs, batch, side, broadcasts=True)
    return bands.shaped(*batch, rows, columns)


@family.rule("TridiagonalSolve")
def tridiagonal_solve(diagonals: Value, rhs: Value) -> Value:
    batch, count, side = as_matrices(diagonals)
    dims.merge(count, 3, "the diagonals given and those of a tridiagonal matrix", diagonals)
    batch, rows, columns = _right_side(rhs, batch, side)
    return diagonals.shaped(*batch, rows, columns)


family.describe("L2Loss", needs_range=True)
