"""Resolving the mix against CANN 8.1's catalogues."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from aicpu_engine import size_file
from benchmarks.measure import Figure, mix, ratio, timed
from tests.opp_trees import real_tree
from tests.support import SAMPLES, encode


def figures() -> Iterator[Figure]:
    if not SAMPLES.is_dir():
        print("resolving: skipped, as the real catalogues (../shared/samples) are absent", file=sys.stderr)
        return
    body = encode(mix())
    with tempfile.TemporaryDirectory() as folder:
        resolving = timed(partial(size_file, body, resolve=True, opp_path=real_tree(Path(folder))), 5)
        yield ratio("size_file of the mix, resolved / not", resolving, timed(partial(size_file, body), 5), at_most=3)
