"""Resolving the mix against CANN 8.1's catalogues."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from aicpu_engine import size_file
from aicpu_engine.frontends.descriptors.descriptor_json import read_batch
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.descriptor_sizes import batch_json
from aicpu_engine.pipeline.options import Installation, Options
from benchmarks.measure import Figure, mix, own_cpu, ratio
from tests.opp_trees import real_tree
from tests.support import SAMPLES, encode


def _batch(body: bytes, options: Options) -> object:
    return batch_json(read_batch(body, options.limits), options)


def figures() -> Iterator[Figure]:
    if not SAMPLES.is_dir():
        print("resolving: skipped, as the real catalogues (../shared/samples) are absent", file=sys.stderr)
        return
    body = encode(mix())
    with tempfile.TemporaryDirectory() as folder:
        options = Options(limits=Limits(), installation=Installation(real_tree(Path(folder))))
        batches = (own_cpu(partial(_batch, body, replace(options, resolve=resolve)), 5) for resolve in (True, False))
        yield ratio("batch of the mix, resolved / not", *batches, at_most=3)
        resolving = own_cpu(partial(size_file, body, resolve=True, opp_path=folder), 5)
        yield ratio("size_file of the mix, resolved / not", resolving, own_cpu(partial(size_file, body), 5), at_most=3)
