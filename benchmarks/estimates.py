"""Our estimates, as ratios to what ATC really compiled."""

import sys
from collections.abc import Iterator

from benchmarks.measure import Figure
from tests.compiled_pairs import PAIRS
from tests.support import SAMPLES


def figures() -> Iterator[Figure]:
    if not SAMPLES.is_dir():
        print("estimates: skipped, as the compiled models (../shared/samples) are absent", file=sys.stderr)
        return
    for pair in PAIRS:
        ours = pair.footprint()
        for name, estimated, real, low, high in (
            ("work", ours.work, pair.memory_size, 1 - pair.tolerance, 1 + pair.tolerance),
            ("weights", ours.weights, pair.weight_size, 0.98, 1.02),
            ("both and margin", ours.work + ours.weights + ours.margin, pair.memory_size + pair.weight_size, 1, 1.35),
        ):
            yield Figure(
                f"{pair}: {name}", estimated / real, at_least=low, at_most=high, detail=f"{estimated:,} / {real:,}"
            )
