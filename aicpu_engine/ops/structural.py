"""The ops that give a graph its structure. Every compiled file has some, so they are known with no rule loaded."""

from typing import Any

from aicpu_engine.ops.records import OpRecord, Role, Trait


def _records(op_types: str, **facts: Any) -> dict[str, OpRecord]:
    return {op_type: OpRecord(Trait.OPAQUE, **facts) for op_type in op_types.split()}


GE_STRUCTURE = {
    **_records("Data RefData AippData PlaceHolder", role=Role.INPUT),
    **_records("Const Constant FileConstant ConstPlaceHolder", role=Role.WEIGHT),
    **_records("Variable VariableV2", role=Role.WEIGHT, is_variable=True),
    **_records("NetOutput End", role=Role.SINK),
    **_records("AtomicAddrClean MemSet", role=Role.CLEARER),
    **_records("Enter RefEnter", role=Role.LOOP_ENTRY, is_control_flow=True),
    **_records("NextIteration RefNextIteration", role=Role.BACK_EDGE, is_control_flow=True),
    **_records(
        "If StatelessIf _If Case StatelessCase While StatelessWhile _While For PartitionedCall "
        "StatefulPartitionedCall Switch RefSwitch _SwitchN Merge RefMerge Exit RefExit LoopCond",
        is_control_flow=True,
    ),
    **_records(
        "Send Recv SendNotify RecvNotify StreamActive StreamSwitch StreamSwitchN StreamMerge LabelSet LabelGoto "
        "LabelGotoEx LabelSwitch LabelSwitchByIndex MemcpyAsync MemcpyAddrAsync EndGraph ModelExit",
        is_runtime_task=True,
    ),
}
ONNX_STRUCTURE = _records("Constant", role=Role.WEIGHT, ge_types="Const")
