"""Planning memory."""

import gzip
import random
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import onnx

from aicpu_engine import check_model, plan_memory
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits
from aicpu_engine.memory.allocator import Request, allocate
from aicpu_engine.memory.blocks import BLOCK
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


_HARD_TO_NEST: dict[str, Callable[[int, int], Request]] = {
    "all sizes differ": lambda index, count: Request((1 + index * 7919 % count) * BLOCK, index, index + 3),
    "all live at once": lambda index, count: Request((1 + index % 5) * BLOCK, index, count),
}


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figures() -> Iterator[Figure]:
    for name, long_lived in (("short lives", False), ("long lives", True)):
        large, small = (timed(partial(make_plan, _graph(count, long_lived))) for count in (10_000, 1_000))
        yield ratio(f"plan of 10,000 tensors / of 1,000, {name}", large, small, 7, at_most=15)
    for name, request in _HARD_TO_NEST.items():
        large, small = (partial(allocate, [request(i, count) for i in range(count)], True) for count in (20_000, 2_000))
        yield ratio(f"allocator, 20,000 requests / 2,000, {name}", timed(large), timed(small), 3, at_most=15)
        yield Figure(f"allocator's memory, the same, {name}", _peak_bytes(large) / _peak_bytes(small), at_most=15)
    if SAMPLES.is_dir():
        path = SAMPLES / "exports/smollm2_kv_legacy.onnx.gz"
        plan = partial(plan_memory, path, device="4GiB")
        limits = ["seq=1~128", "past=0~512", "total=1~640"]
        fit, one = timed(partial(plan, dim=limits, fit="batch")), timed(partial(plan, dim=[*limits, "batch=1~4"]))
        yield ratio("--fit / one plan, SmolLM2", fit, one, 3, at_most=4)

        data = gzip.decompress(path.read_bytes())
        ours = timed(partial(plan_memory, data, dim=[*limits, "batch=1~4"]))
        theirs = timed(partial(onnx.shape_inference.infer_shapes, onnx.load_from_string(data), data_prop=True))
        yield ratio("plan_memory of smollm2_kv_legacy / ONNX's infer_shapes", ours, theirs, 7, at_most=10)
        check = timed(partial(check_model, data, dim=[*limits, "batch=1~4"]))
        yield ratio("check_model / plan_memory, SmolLM2", check, ours, 7, at_most=1.3)
