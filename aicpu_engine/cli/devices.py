"""`aicpu-engine devices`."""

import click

from aicpu_engine.chips.devices import DEVICES
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.render.columns import fits_screen, table_of
from aicpu_engine.text import binary_size


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--explain", is_flag=True, help="Show where each figure comes from, on a narrow screen too.")
def devices(as_json: bool, explain: bool) -> int:
    """List the names that `memory --device` takes, with the memory that models can use on one chip."""
    if as_json:
        show_json(DEVICES)
        return 0

    rows = [["device", "SoC", "usable", "source"]]
    rows += [[d.name, d.soc_version or "", binary_size(d.capacity), d.source] for d in DEVICES.devices]
    if explain or fits_screen(rows):
        show_lines(table_of(rows, (2,), has_remarks=True))
    else:
        note = "Usable is one chip's memory, less what is in use before any model. --explain gives the sources."
        show_lines([*table_of([row[:-1] for row in rows], (2,)), ("", ""), ("", note)])
    return 0
