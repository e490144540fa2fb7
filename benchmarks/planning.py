"""Planning memory."""

import random
from collections.abc import Iterator
from functools import partial

from aicpu_engine import plan_memory
from aicpu_engine.formats.detect import read_file
from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits
from aicpu_engine.memory.plan import make_plan
from benchmarks.measure import Figure, ratio, timed
from tests import ge_files as ge
from tests.support import SAMPLES


def _graph(count: int, long_lived: bool) -> Model:
    """Each op reads the one before it, and one a little earlier or, as in training, its mirror in the first half."""
    rng, ops = random.Random(0), []
    for index in range(count):
        other = count - 1 - index if long_lived and index >= count // 2 else max(index - rng.randint(1, 20), 0)
        inputs = [f"n{index - 1}:0", f"n{other}:0"] if index else []
        ops.append(ge.node(f"n{index}", "Add", inputs, [ge.tensor("FLOAT", [rng.randint(1, 64), 1024])]))
    return read_file(ge.air(ge.model(*ops)), Limits())


def figures() -> Iterator[Figure]:
    for name, long_lived in (("short lives", False), ("long lives", True)):
        large, small = (timed(partial(make_plan, _graph(count, long_lived))) for count in (10_000, 1_000))
        yield ratio(f"plan of 10,000 tensors / of 1,000, {name}", large, small, 7, at_most=15)
    if SAMPLES.is_dir():
        plan = partial(plan_memory, SAMPLES / "exports/smollm2_kv_legacy.onnx.gz", device="4GiB")
        limits = ["seq=1~128", "past=0~512", "total=1~640"]
        fit, one = timed(partial(plan, dim=limits, fit="batch")), timed(partial(plan, dim=[*limits, "batch=1~4"]))
        yield ratio("--fit / one plan, SmolLM2", fit, one, 3, at_most=4)
