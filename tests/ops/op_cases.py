"""Checking the rules against golden/*op_cases.jsonl. `python -m tests.ops.op_cases TYPE...` lists faults."""

import copy
import random
import sys
from collections import defaultdict
from math import prod

from aicpu_engine import DataType, Refusal, size_file
from tests.support import encode, golden

CASES = defaultdict(list)
for _case in golden("op_cases.jsonl") + golden("more_op_cases.jsonl"):
    CASES[_case["op"]["type"]].append(_case)
    # This label is wrong: with no strings there is nothing to decode, so the output is always empty.
    if _case["op"]["type"] == "DecodeRaw" and 0 in _case["op"]["inputs"][0]["shape"]:
        _case["outputs"][0]["is"] = "largest"

_POINTS = 6
_LARGER_IN_GE = ("AvgPoolV2", "AvgPool3D", "MaxPool3D", "BatchNormGrad")


def results_of(ops):
    return size_file(encode(ops), resolve=True).results


def run_faults(case, result):
    """Yield what is wrong with a result, by what each recorded shape `is`."""
    if isinstance(result, Refusal):
        yield f"refused: {result.error.detail}"
        return
    if len(result.outputs) != len(case["outputs"]):
        yield f"{len(result.outputs)} outputs, not {len(case['outputs'])}"
    for index, (output, real) in enumerate(zip(result.outputs, case["outputs"], strict=False)):
        dtype = DataType(real["dtype"])
        size = prod(real["shape"]) * dtype.aicpu_size
        is_right = {
            "exact": list(output.shape) == real["shape"] and output.max_size == size,
            "largest": output.max_size == size,
            "some": output.max_size is not None and output.max_size >= size,
            "unbounded": output.max_size is None and any(w.code == "UNBOUNDED" for w in result.warnings),
        }[real["is"]]
        pairs = zip(output.shape, real["shape"], strict=False)
        fits = output.shape == (-2,) or (
            len(output.shape) == len(real["shape"]) and all(a in (-1, b) for a, b in pairs)
        )
        # GE keeps a last window that PyTorch drops, and gives an unused output one element.
        may_be_larger = real["is"] == "some" and case["op"]["type"] in _LARGER_IN_GE
        if output.dtype is not dtype or not is_right or not (fits or may_be_larger):
            ours = f"{output.dtype} {list(output.shape)} {list(output.shape_range)}, max_size {output.max_size}"
            yield f"output {index} is {ours}; the run gave {real}, {size} bytes"


def _varying(op):
    return [tensor for tensor in op["inputs"] if tensor["shape"] and "const_value" not in tensor]


def with_ranges(op):
    """Return the op with each input's first dim as a range around its value. Constants stay as they are."""
    op = copy.deepcopy(op)
    for tensor in _varying(op):
        first, *rest = tensor["shape"]
        tensor["shape_range"] = [[min(first, 1), first + 3], *([dim, dim] for dim in rest)]
        tensor["shape"] = [-1, *rest]
    return op


def points_in_range(op, rng):
    """Yield the op itself, and then others whose first dims move, mostly together where they were equal."""
    yield op
    for trial in range(_POINTS):
        point, moved = copy.deepcopy(op), {}
        for tensor in _varying(point):
            first = tensor["shape"][0]
            chosen = first + 3 if not trial else rng.randint(min(first, 1), first + 3)
            tensor["shape"][0] = moved.setdefault(first, chosen) if trial < _POINTS - 2 else chosen
        yield point


def range_faults(case):
    """Return the faults of the bounds for a range, the outputs that had a bound, and those that kept one."""
    points = list(points_in_range(case["op"], random.Random(0)))
    ranged, *at_points = results_of([with_ranges(case["op"]), *points])
    if isinstance(at_points[0], Refusal):
        return [], 0, 0
    bounded = [index for index, output in enumerate(at_points[0].outputs) if output.max_size is not None]
    if isinstance(ranged, Refusal):
        return [f"refused with ranges: {ranged.error.detail}"], len(bounded), 0
    faults = []
    for point, result in zip(points, at_points, strict=True):
        for index, (ours, theirs) in enumerate(zip(ranged.outputs, getattr(result, "outputs", ()), strict=False)):
            if ours.max_size is not None and (theirs.max_size is None or theirs.max_size > ours.max_size):
                shapes = [tensor["shape"] for tensor in point["inputs"]]
                faults.append(f"output {index} has the bound {ours.max_size}, but {shapes} gives {theirs.max_size}")
    return faults, len(bounded), sum(ranged.outputs[index].max_size is not None for index in bounded)


def main(op_types):
    for op_type in op_types or CASES:
        for case in CASES[op_type]:
            faults = list(run_faults(case, results_of([case["op"]])[0]))
            if not faults:
                faults, bounded, kept = range_faults(case)
                faults += ["loses a bound with ranges"] * (kept < bounded)
            if faults:
                print(encode(case["op"]).decode()[:600], *faults[:3], sep="\n    ")


if __name__ == "__main__":
    main(sys.argv[1:])
