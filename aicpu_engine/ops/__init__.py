"""The op registry. A plugin describes an op with `rule` or `register_op`."""

from aicpu_engine.ops import builtin as builtin
from aicpu_engine.ops.declarations import DeleteInput, MoveInput, Signature
from aicpu_engine.ops.decorators import register_kernel, register_op, rule
from aicpu_engine.ops.registry import Registry, global_registry
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

__all__ = [
    "CannotRunError",
    "DeleteInput",
    "MoveInput",
    "Registry",
    "Signature",
    "Value",
    "found_at_run_time",
    "global_registry",
    "register_kernel",
    "register_op",
    "rule",
]
