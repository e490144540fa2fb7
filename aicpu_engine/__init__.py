"""Output memory sizes of Ascend AICPU ops, as Huawei's Graph Engine (GE) computes them.

Each name is imported on first use, so a program pays only for the parts that it calls.
"""

from importlib import import_module

TYPE_CHECKING = False  # typing's own flag would double the time that this import takes
if TYPE_CHECKING:
    from aicpu_engine.chips.devices import Device, devices
    from aicpu_engine.descriptors import OpDesc, TensorDesc
    from aicpu_engine.dtypes import DataType
    from aicpu_engine.errors import AicpuError
    from aicpu_engine.findings import Finding
    from aicpu_engine.kernels.load_priority import read_load_priority
    from aicpu_engine.memory.comparison import Diff
    from aicpu_engine.memory.records import Footprint, Plan
    from aicpu_engine.pipeline.check import check_model
    from aicpu_engine.pipeline.check_records import Check
    from aicpu_engine.pipeline.diff import diff_plans
    from aicpu_engine.pipeline.info import model_info
    from aicpu_engine.pipeline.info_records import ModelInfo
    from aicpu_engine.pipeline.plan import plan_memory
    from aicpu_engine.pipeline.size import size_file
    from aicpu_engine.results import OpResult, Refusal, Report
    from aicpu_engine.sizing.batch import tensor_sizes
    from aicpu_engine.sizing.op import size_op
    from aicpu_engine.sizing.tensor import range_size, tensor_size

__all__ = [
    "AicpuError",
    "Check",
    "DataType",
    "Device",
    "Diff",
    "Finding",
    "Footprint",
    "ModelInfo",
    "OpDesc",
    "OpResult",
    "Plan",
    "Refusal",
    "Report",
    "TensorDesc",
    "check_model",
    "devices",
    "diff_plans",
    "model_info",
    "plan_memory",
    "range_size",
    "read_load_priority",
    "size_file",
    "size_op",
    "tensor_size",
    "tensor_sizes",
]

_HOMES = {
    "AicpuError": "errors",
    "Check": "pipeline.check_records",
    "DataType": "dtypes",
    "Device": "chips.devices",
    "Diff": "memory.comparison",
    "Finding": "findings",
    "Footprint": "memory.records",
    "ModelInfo": "pipeline.info_records",
    "OpDesc": "descriptors",
    "OpResult": "results",
    "Plan": "memory.records",
    "Refusal": "results",
    "Report": "results",
    "TensorDesc": "descriptors",
    "check_model": "pipeline.check",
    "devices": "chips.devices",
    "diff_plans": "pipeline.diff",
    "model_info": "pipeline.info",
    "plan_memory": "pipeline.plan",
    "range_size": "sizing.tensor",
    "read_load_priority": "kernels.load_priority",
    "size_file": "pipeline.size",
    "size_op": "sizing.op",
    "tensor_size": "sizing.tensor",
    "tensor_sizes": "sizing.batch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return list(__all__)
