"""`aicpu-engine kernels` and `aicpu-engine vendors`."""

from typing import Any

import click

from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.kernels import trace
from aicpu_engine.option_table import InstallationKeywords
from aicpu_engine.pipeline.options import Installation
from aicpu_engine.render import kernel_tables

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command(epilog="Exit status: 0 found; 1 no kernel; 2 wrong usage.")
@click.argument("op_type", required=False)
@_json_option
@flags_for(InstallationKeywords)
def kernels(op_type: str | None, as_json: bool, **installed: Any) -> int:
    """Show which kernel GE finds for OP_TYPE, and every place searched. With no op, list all."""

    tree = Installation(**installed).resolver.tree
    if op_type is None:
        listing = trace.listing(tree)
        show_json(listing) if as_json else show_lines(kernel_tables.listing_lines(listing))
        return 0
    found = trace.trace(tree, op_type)
    show_json(found) if as_json else show_lines(kernel_tables.trace_lines(found))
    return int(found.kernel is None)


@click.command()
@_json_option
@flags_for(InstallationKeywords)
def vendors(as_json: bool, **installed: Any) -> None:
    """Show the vendors in the order in which GE loads them, and what is wrong."""

    found = trace.vendors(Installation(**installed).resolver.tree)
    show_json(found) if as_json else show_lines(kernel_tables.vendors_lines(found))
