"""Work grows in step with the input, and a limit applies before its cost. Times are CPU time."""

import gc
import gzip
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

from aicpu_engine.cli import main
from benchmarks.measure import Figure, ratio
from tests import large_inputs as large

_MILLIONS = 5_000_000
_FORMS = (["size", "--csv"], ["size"], ["size", "--json"], ["memory"])
_GROWING = (
    ("Concat of named dims", large.named_concat, 400, _FORMS[2:]),
    ("chained Concats", large.concat_chain, 400, _FORMS[2:]),
    ("dynamic outputs", large.many_outputs, 2000, _FORMS),
    ("outputs of a Split", large.wide_split, 1000, _FORMS),
    ("guessed owners", large.ownerless_subgraphs, 300, _FORMS[2:]),
    ("Compress ops", large.compress_chain, 1000, [[*form, "--dim", "N=1~64"] for form in _FORMS[2:]]),
)
_PLANNED = (
    ("chain", large.relu_chain, []),
    ("fan", large.fan, []),
    ("fan, in place", partial(large.fan, in_place=True), []),
    ("fan, on a SoC", large.fan, ["--soc-version", "Ascend310P3"]),
    ("views that are outputs", large.many_results, []),
    ("transformer", large.transformer, []),
    ("transformer, ranges", partial(large.transformer, batch="B", tokens="T"), ["--dim", "B=1~4,T=1~128"]),
)
_COSTLY: dict[str, Callable[[], bytes]] = {
    "5 million ops, a list": lambda: large.op_list(_MILLIONS),
    '5 million ops, {"ops"}': lambda: large.op_list(_MILLIONS, before=b'{"ops":[', after=b"]}"),
    "5 million ops, JSON Lines": lambda: large.op_lines(_MILLIONS),
    "5 million ops, single-op JSON": lambda: large.op_list(_MILLIONS, large.SINGLE_OP),
    "Loop, 11 deep": lambda: large.nested_loops(11),
    "Scan, 11 deep": lambda: large.nested_scans(11),
    "If, 25 deep": lambda: large.nested_ifs(25),
    "TensorFlow While, 11 deep": lambda: large.nested_whiles(11),
    "27 doubling functions": lambda: large.doubling_functions(27),
    "27 doubling TensorFlow functions": lambda: large.doubling_tensorflow_functions(27),
    "24 rank-doubling Gathers": lambda: large.doubling_ranks(24),
    "24 rank-doubling GatherV2s": lambda: large.doubling_tensorflow_ranks(24),
}
_PROBE = """
import time
from aicpu_engine.cli import main
try:
    main()
except SystemExit:
    print(time.process_time(), open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def _output(arguments: list[str]) -> bytes:
    output, argv = io.TextIOWrapper(io.BytesIO()), patch("sys.argv", ["aicpu-engine", *arguments])
    with argv, redirect_stdout(output), redirect_stderr(io.StringIO()), suppress(SystemExit):
        main()
    return output.detach().getvalue()


def _cpu_time(arguments: list[str]) -> Callable[[], float]:
    def measure() -> float:
        gc.collect()
        start = time.process_time()
        _output(arguments)
        return time.process_time() - start

    return measure


def _growth(folder: Path) -> Iterator[Figure]:
    long, short = str(folder / "long"), str(folder / "short")
    for name, build, count, forms in _GROWING:
        Path(long).write_bytes(build(10 * count))
        Path(short).write_bytes(build(count))
        for form in forms:
            label = f"{name}, {10 * count:,} / {count:,}, {' '.join(form[:2]).removesuffix(' --dim')}"
            yield ratio(label, _cpu_time([*form, long]), _cpu_time([*form, short]), 3, at_most=15)
            if build is large.compress_chain and "--json" in form:
                yield Figure(f"{label}, bytes", len(_output([*form, long])) / len(_output([*form, short])), at_most=12)


def _cost(*arguments: str) -> tuple[float, float]:
    """Return the seconds of CPU and the peak MB of the command, in a fresh process."""
    output = subprocess.run([sys.executable, "-c", _PROBE, *arguments], check=True, capture_output=True).stdout
    seconds, peak = output.split()[-2:]
    return float(seconds), int(peak) * 1024 / 1e6


def _plans(folder: Path) -> Iterator[Figure]:
    path = folder / "model.onnx"
    for name, build, flags in _PLANNED:
        costs = []
        for count in (100_000, 10_000):
            path.write_bytes(build(count))
            costs.append(_cost("memory", str(path), *flags))
        for what, unit, long, short in zip(("CPU", "peak RSS"), ("s", "MB"), *costs, strict=True):
            detail = f"{long:.1f} {unit} / {short:.1f} {unit}"
            yield Figure(f"{name}, 100,000 / 10,000: {what}", long / short, at_most=15, detail=detail)


def _limits(folder: Path) -> Iterator[Figure]:
    path = folder / "costly.gz"
    for name, build in _COSTLY.items():
        path.write_bytes(gzip.compress(build(), 1))
        seconds, peaks = zip(*(_cost(command, str(path)) for command in ("size", "memory")), strict=True)
        yield Figure(f"{name}: CPU", max(seconds), "s", at_most=5)
        yield Figure(f"{name}: peak RSS", max(peaks), "MB", at_most=2000)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _growth(Path(folder))
        yield from _plans(Path(folder))
        yield from _limits(Path(folder))
