"""The rules of GE's `util.cc`, as pure functions.

The names here are its smaller helpers; the sizing functions are in `aicpu_engine` itself.
"""

from aicpu_engine.sizing.helpers import (
    dtype_list,
    dtype_name,
    dtype_set,
    int64_add_overflows,
    int64_mul_overflows,
    is_no_tiling,
    is_same_shape,
    is_unknown_shape,
    make_op,
    original_type,
    string_to_bool,
    thread_tensor_shapes,
    uint32_add_overflows,
    uint64_add_overflows,
)

__all__ = [
    "dtype_list",
    "dtype_name",
    "dtype_set",
    "int64_add_overflows",
    "int64_mul_overflows",
    "is_no_tiling",
    "is_same_shape",
    "is_unknown_shape",
    "make_op",
    "original_type",
    "string_to_bool",
    "thread_tensor_shapes",
    "uint32_add_overflows",
    "uint64_add_overflows",
]
