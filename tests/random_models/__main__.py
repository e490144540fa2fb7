"""Check many random models on several processes, and print the seed and the text of each that fails."""

import argparse
import multiprocessing
import os
import signal
import sys
import traceback
from collections import Counter
from multiprocessing.connection import wait

from tests.random_models.checks import case_of, check

_SECONDS_EACH = 60


def _work(seeds, pipe):
    for seed in seeds:
        signal.alarm(_SECONDS_EACH)
        try:
            pipe.send(check(case_of(seed)))
        except Exception:
            pipe.send(([f"error: {traceback.format_exc()}"], Counter()))


def _results(seeds, jobs):
    """onnxruntime can end its process. Another then takes over the seeds that are left."""
    workers = {}

    def start(share):
        if share:
            ours, theirs = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=_work, args=(share, theirs), daemon=True)
            process.start()
            theirs.close()
            workers[ours] = process, share

    for job in range(jobs):
        start(seeds[job::jobs])
    while workers:
        for pipe in wait(list(workers)):
            process, share = workers.pop(pipe)
            try:
                yield share[0], *pipe.recv()
            except EOFError:
                process.join()
                yield share[0], [f"crash: the process ended with status {process.exitcode}"], Counter()
                start(share[1:])
            else:
                if share[1:]:
                    workers[pipe] = process, share[1:]


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tests.random_models", description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many models (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many processes (default: one a core)")
    args = parser.parse_args(argv)
    if min(args.count, args.jobs) < 1:
        parser.error("--count and --jobs must be 1 or more")
    total = Counter(models=0, failed=0)
    for seed, found, counts in _results(range(args.seed, args.seed + args.count), args.jobs):
        total.update(counts, models=1, failed=int(bool(found)))
        if found:
            print(f"seed {seed}: {found[0]}\n{case_of(seed)}\n", flush=True)
    print(", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in total.items()))
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
