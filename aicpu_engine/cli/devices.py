"""`aicpu-engine devices`."""

import click

from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.memory.devices import DEVICES
from aicpu_engine.text import binary_size


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def devices(as_json: bool) -> int:
    """List the names that `memory --device` takes, with the memory that models can use on one chip."""
    if as_json:
        show_json(DEVICES)
        return 0
    from aicpu_engine.render.columns import columns

    rows = [["device", "SoC", "usable", "source"]]
    rows += [[d.name, d.soc_version or "", binary_size(d.capacity), d.source] for d in DEVICES.devices]
    show_lines(("" if index else "head", line) for index, line in enumerate(columns(rows, (2,))))
    return 0
