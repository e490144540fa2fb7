"""Run the benchmarks: all of them, or the groups named as arguments."""

import os
import platform
import sys
from importlib import import_module

GROUPS = ("library", "graphs", "resolving", "models", "planning", "estimates", "growth", "service", "load")


def main(names: list[str]) -> int:
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"no group {', '.join(unknown)}; the groups are {', '.join(GROUPS)}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    missed = 0
    for name in names or GROUPS:
        for figure in import_module(f"benchmarks.{name}").figures():
            print(figure, flush=True)
            missed += not figure.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
