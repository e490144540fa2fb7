"""The functions of `util.cc` that have a meaning of their own but compute no size."""

from collections.abc import Mapping, Sequence

from aicpu_engine.arguments import names_wrong_types
from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_DIM, UNKNOWN_RANK, OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType, parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted

UNKNOWN_SHAPE = "_aicpu_unknown_shape"
SHAPE_TYPE = "_unknown_shape_type"
NO_TILING = "_op_no_tiling"

# The engine knows by name exactly the types that it has a size for.
_BY_ENGINE_NAME = {dtype.name: dtype for dtype in DataType if dtype.aicpu_size}
_NAMED_BUT_UNSIZED = (DataType.DT_DUAL, DataType.DT_DUAL_SUB_INT8, DataType.DT_DUAL_SUB_UINT8)


@names_wrong_types
def is_same_shape(first: Sequence[int], second: Sequence[int]) -> bool:
    """IsSameShape: -1 never equals -1, and unknown rank counts as rank 0."""
    a, b = ([] if list(dims) == [UNKNOWN_RANK] else list(dims) for dims in (first, second))
    return a == b and UNKNOWN_DIM not in a


@names_wrong_types
def is_unknown_shape(op: OpDesc) -> bool:
    """IsUnknowShape: whether some input or output has a dim of -1 or -2."""
    return has_unknown_dim((op.outputs or ()) + op.inputs)


def has_unknown_dim(tensors: Sequence[TensorDesc]) -> bool:
    for tensor in tensors:
        for dim in tensor.shape:
            if dim < 0 and dim >= UNKNOWN_RANK:
                return True
    return False


@names_wrong_types
def is_no_tiling(op: OpDesc) -> bool:
    """IsNotiling: whether `_op_no_tiling` is the bool true. The integer 1 is not."""
    return op.attrs.get(NO_TILING) is True


@names_wrong_types
def original_type(op: OpDesc) -> str:
    """GetOriginalType: the op's type or, for a FrameworkOp, the type that it wraps. Raises AicpuError."""
    if op.type != "FrameworkOp":
        return op.type
    wrapped = op.attrs.get("original_type")
    if not isinstance(wrapped, str):
        reason = "a FrameworkOp needs this string attr to name its real type"
        raise AicpuError(ErrorCode.GET_ATTR_FAILED, reason, ("attrs", "original_type"))
    return wrapped


@names_wrong_types
def dtype_list(table: Mapping[str, str], key: str) -> list[DataType]:
    """GetDataType, list form: a comma list as types. Items are not trimmed, and unknown ones are dropped."""
    return [_BY_ENGINE_NAME[name] for name in table.get(key, "").split(",") if name in _BY_ENGINE_NAME]


@names_wrong_types
def dtype_set(table: Mapping[str, str], key: str) -> frozenset[DataType]:
    """GetDataType, set form: as `dtype_list`, but a missing key gives DT_UNDEFINED."""
    return frozenset(dtype_list(table, key) if key in table else [DataType.DT_UNDEFINED])


def dtype_name(dtype: DataType | str | int) -> str:
    """ConvertDataType2String: the type's name, or DT_INVALID where the engine has none."""
    known = parse_dtype(dtype)
    return known.name if known.aicpu_size or known in _NAMED_BUT_UNSIZED else "DT_INVALID"


@names_wrong_types
def thread_tensor_shapes(slices: Sequence[Sequence[Sequence[Sequence[int]]]]) -> list[list[list[int]]]:
    """GetThreadTensorShape: FFTS slices `[thread][tensor][dim] = (lower, higher)` as shapes."""
    return [[[higher - lower for lower, higher in tensor] for tensor in thread] for thread in slices]


@names_wrong_types
def make_op(
    name: str,
    op_type: str,
    *,
    inputs: int,
    outputs: int,
    dtype: DataType | str | int,
    shape: Sequence[int],
    format: str = "ND",
) -> OpDesc:
    """GenGeNode: an op whose inputs and outputs all have one format, dtype and shape."""
    tensor = TensorDesc(parse_dtype(dtype), tuple(shape), format=format)
    return OpDesc(op_type, name, (tensor,) * inputs, (tensor,) * outputs)


@names_wrong_types
def string_to_bool(text: str) -> bool:
    """StringToBool: `true` or `false` in any letter case. Raises AicpuError for anything else."""
    if text.lower() not in ("true", "false"):
        raise AicpuError(ErrorCode.INVALID_VALUE, f"expected true or false, found {quoted(text)}")
    return text.lower() == "true"


@names_wrong_types
def int64_mul_overflows(a: int, b: int) -> bool:
    """CheckInt64MulOverflow. It divides as C does, so it is right only for operands that are not negative."""
    if a == 0:
        return False
    limit = INT64_MAX // abs(a)
    return b > (limit if a > 0 else -limit)


@names_wrong_types
def int64_add_overflows(a: int, b: int) -> bool:
    """CheckInt64AddOverflow. Only the upper end is checked."""
    return a + b > INT64_MAX


@names_wrong_types
def uint64_add_overflows(a: int, b: int) -> bool:
    """CheckUint64AddOverflow."""
    return a + b >= 2**64


@names_wrong_types
def uint32_add_overflows(a: int, b: int) -> bool:
    """CheckUint32AddOverflow."""
    return a + b >= 2**32
