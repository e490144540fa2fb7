"""The op registry. A plugin describes an op with `register_op`; the built-in rules do the same."""

from aicpu_engine.ops import builtin as builtin
from aicpu_engine.ops.declarations import DeleteInput, MoveInput, Signature
from aicpu_engine.ops.decorators import register_kernel, register_op
from aicpu_engine.ops.registry import Registry, global_registry

__all__ = ["DeleteInput", "MoveInput", "Registry", "Signature", "global_registry", "register_kernel", "register_op"]
