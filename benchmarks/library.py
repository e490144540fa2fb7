"""The numpy path, and start-up."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from aicpu_engine import tensor_sizes
from benchmarks.measure import Figure, mix, own_cpu, ratio, timed
from tests.support import encode


def _process(*command: str | Path, stdin: bytes = b"") -> Callable[[], float]:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return timed(lambda: subprocess.run(command, input=stdin, env=env, check=True, stdout=subprocess.DEVNULL))


def figures() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    dims = random.integers(1, 512, (1_000_000, 4))
    dims[random.choice(len(dims), 100_000, replace=False), random.integers(0, 4, 100_000)] = -1
    ours, unchecked = own_cpu(lambda: tensor_sizes("float32", dims)), own_cpu(lambda: np.prod(dims, axis=1) * 4)
    yield ratio("tensor_sizes, 1,000,000 x 4 / np.prod", ours, unchecked, at_most=0.8)

    python = _process(sys.executable, "-c", "pass")
    yield ratio("import / python -c pass", _process(sys.executable, "-c", "import aicpu_engine"), python, at_most=5)
    first_use = _process(sys.executable, "-c", "from aicpu_engine import size_op")
    yield ratio("import of size_op / python -c pass", first_use, python)
    for words in (["size"], ["size", "--json"]):
        command = _process(Path(sys.executable).with_name("aicpu-engine"), *words, "-", stdin=encode(mix()[0]))
        yield ratio(f"{' '.join(words)} of one op / python -c pass", command, python, at_most=12)
