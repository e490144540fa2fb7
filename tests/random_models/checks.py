"""One model for each seed, and how our answers for it differ from its runs."""

import itertools
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import onnx.parser
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from aicpu_engine import plan_memory
from tests.onnx_models import faults, outputs_of, report_of, runner
from tests.random_models.builder import Builder
from tests.random_models.steps import step

_REJECTED = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.NotImplemented,
    runtime.RuntimeException,
)
_MAX_BYTES = 2**20  # a model with a larger bound would be slow to run
_SIDE = 64
_NOISE = np.random.default_rng(0).integers(-1, 3, (_SIDE, _SIDE)).astype("f")
_DATA = (np.arange(1, 1 + _SIDE**2, dtype="f").reshape(_SIDE, _SIDE), np.zeros_like(_NOISE), _NOISE)


class Case(NamedTuple):
    """A model of `x[a,b]` and `w`, the limits of its dims, and the dim to fit, if any.

    No dim is fitted where the data decide whether the model runs.
    """

    text: str
    w: tuple
    spans: dict
    fit: str | None

    def __str__(self):
        flags = [f"--dim {name}={low}~{high}" for name, (low, high) in self.spans.items()]
        return f"{' '.join(flags)}\n{self.text}"


def case_of(seed):
    g = Builder(seed)
    for _ in range(g.choice([1, 1, 2, 2, 3])):
        g.tensors.append(step(g, g.choice(g.tensors[-2:]) if g.random() < 0.3 else g.tensors[-1]))
    w = g.choice([("a", "b"), ("b", "a"), ("b", 3), (2, "a"), ("a", 1)])
    text = g.model(g.choice([19, 19, 21, 22]), f"float[a,b] x, float[{w[0]},{w[1]}] w")
    widths = g.sample([g.choice([0, 2, 4, 7, 11]), g.choice([0, 0, 1, 2, 3])], 2)
    lows = g.choices([0, 1, 2, 3, 5, 8, 21], [2, 8, 3, 3, 2, 1, 1], k=2)
    spans = {name: (low, low + width) for name, low, width in zip("ab", lows, widths, strict=True)}
    widest = "ab"[widths[1] > widths[0]]
    return Case(text, w, spans, widest if max(widths) and g.axis() and not g.follows_data else None)


def check(case):
    """Return a sentence for each fault, and counts of what was compared."""
    model = onnx.parser.parse_model(case.text)
    report = report_of(model, dim=case.spans)
    outputs = outputs_of(report)
    if any((output.max_size or 0) > _MAX_BYTES for output in outputs.values()):
        return [], Counter(too_large=1)
    try:
        execute = runner(model)
    except _REJECTED:
        return [], Counter(not_loaded=1)

    @cache
    def run(a, b, data):
        rows, columns = ({"a": a, "b": b}.get(dim, dim) for dim in case.w)
        try:
            return execute(x=_DATA[data][:a, :b].copy(), w=_DATA[data][:rows, :columns].copy())
        except _REJECTED:
            return None

    runs = {point: real for point in _points(case.spans) if (real := run(*point)) is not None}
    counts = Counter(runs=len(runs), ran=int(bool(runs)))
    counts["bounded"] = int(bool(runs) and report.summary.total_max_size is not None)
    if runs and (refusals := [result for result in report.results if hasattr(result, "error")]):
        return [f"refused: {refusals[0].type}: {refusals[0].error.detail}, but it runs at {min(runs)}"], counts
    found = [
        f"{fault}, at (a, b, data) = {point}" for point, real in runs.items() for fault in _wrong(model, outputs, real)
    ]
    if case.fit and not found:
        found += _wrong_fit(case, model, run, counts)
    return found, counts


def _points(spans):
    """Both ends of each dim, and the values next to the ends, on each kind of data in turn."""
    a, b = (
        sorted({low, min(low + 1, high), (low + high) // 2, max(high - 1, low), high}) for low, high in spans.values()
    )
    points = [(*point, index % len(_DATA)) for index, point in enumerate(itertools.product(a, b))]
    return dict.fromkeys([(a[-1], b[-1], 0), (a[0], b[0], 1), *points])


def _wrong(model, outputs, real):
    """What a Loop stacks in no trips has whatever dims the runtime inferred. Only safe sizes are checked after that."""
    is_arbitrary = any(not len(real[node.output[-1]]) for node in model.graph.node if node.op_type == "Loop")
    for name, size, output in faults(outputs, real):
        if is_arbitrary and size <= (size if output.max_size is None else output.max_size):
            continue
        yield f"size: {name} has {size} bytes, but is {output.bound} with {output.size} and at most {output.max_size}"
    for name, array in () if is_arbitrary else real.items():
        output = outputs[name]
        if isinstance(array, list) or tuple(output.shape) in (array.shape, (-2,)):
            continue
        spans = output.shape_range or [(dim, dim) for dim in output.shape]
        if len(spans) != array.ndim or any(
            dim < low or 0 <= high < dim for dim, (low, high) in zip(array.shape, spans, strict=True)
        ):
            yield f"shape: {name} is {list(array.shape)}, which is not within {spans}"


def _wrong_fit(case, model, run, counts):
    """The budget is ample, so only the model and the dim's limit can stop the search."""
    plan = plan_memory(model.SerializeToString(), dim=case.spans, fit=case.fit, budget="1024GiB")
    if plan.at_least or any(warning.code.startswith("FIT_") for warning in plan.warnings):
        counts["fits_declined"] += 1
        return
    counts["fits"] += 1
    (low, high), (first, last) = case.spans[case.fit], case.spans["b" if case.fit == "a" else "a"]

    def failure(value, others):
        points = ((value, other) if case.fit == "a" else (other, value) for other in others)
        return next((point for point in points if run(*point, 0) is None), None)

    # An empty input need not run, but it may be held against a value.
    if (value := plan.fit.value) is not None and (point := failure(value, range(max(first, 1), last + 1))):
        yield f"fit: --fit {case.fit} gives {value}, but the model does not run at (a, b) = {point}"
    for larger in range(high, max(low - 1, value or 0), -1):
        if not failure(larger, range(first, last + 1)):
            yield f"fit: --fit {case.fit} gives {value}, but the model runs at {larger}"
            return
