"""How plans stand against a budget and a device.

A model with no bound or with a refused op never fits, and nor does one that was compiled for another chip.
"""

from collections.abc import Sequence

from aicpu_engine.chips.devices import Device
from aicpu_engine.memory.overflow import capped
from aicpu_engine.memory.records import DeviceVerdict, Plan, Verdict
from aicpu_engine.warning_codes import WarningCode


def judge_budget(plan: Plan, budget: int) -> Verdict:
    compiled, work = max(plan.recorded or 0, plan.rebuilt or 0), plan.footprint.work
    return Verdict(
        budget,
        work,
        "planned" if not compiled else "recorded" if compiled == plan.recorded else "rebuilt",
        work <= budget and _can_fit(plan),
        plan.blame.tensors,
        plan.blame.dims,
    )


def judge_device(plans: Sequence[Plan], device: Device) -> DeviceVerdict:
    """The models are loaded side by side, and share nothing."""
    needed = sum(plan.footprint.total for plan in plans)
    fits = needed <= device.capacity and all(map(_can_fit, plans))
    return DeviceVerdict(device.name, device.capacity, capped(needed), fits)


def passes(plan: Plan) -> bool:
    """Whether every op was sized, and the budget and the device, where given, are met."""
    return not plan.refused and all(verdict.fits for verdict in (plan.budget, plan.device) if verdict)


def _can_fit(plan: Plan) -> bool:
    is_for_another_chip = any(note.code == WarningCode.SOC_DIFFERS for note in plan.warnings)
    return not plan.at_least and not plan.refused and not is_for_another_chip
