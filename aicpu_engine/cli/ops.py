"""`aicpu-engine ops`."""

import click

from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError
from aicpu_engine.option_table import PluginKeywords
from aicpu_engine.pipeline.op_listing import find_op, list_ops
from aicpu_engine.pipeline.options import Installation
from aicpu_engine.render import op_tables


@click.command(epilog="Exit status: 0 listed; 1 no rule infers OP_TYPE; 2 wrong usage.")
@click.argument("op_type", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@flags_for(PluginKeywords)
def ops(op_type: str | None, as_json: bool, plugin: tuple[str, ...]) -> int:
    """List the ops whose outputs can be inferred, or show the ports and attrs of OP_TYPE."""

    registry = Installation(plugin=plugin).resolver.registry
    if op_type is None:
        listing = list_ops(registry)
        show_json(listing) if as_json else show_lines(op_tables.listing_lines(listing))
        return 0
    try:
        found = find_op(op_type, registry)
    except AicpuError as error:
        show_error(error.detail)
        return 1
    show_json(found) if as_json else show_lines(op_tables.op_lines(found))
    return 0
