"""`aicpu-engine serve`."""

import os

import click

from aicpu_engine.cli.options import flags_for
from aicpu_engine.limits import variable
from aicpu_engine.option_table import InstallationKeywords, LimitKeywords

_EXAMPLES = """\b
Examples:
  aicpu-engine serve --port 9000 --workers 2
  aicpu-engine serve --uds /tmp/aicpu.sock --log-format json

Each flag is also a variable: --max-body is AICPU_ENGINE_MAX_BODY. Set AICPU_ENGINE_TOKEN to require a bearer token.
"""


@click.command(epilog=_EXAMPLES)
@click.option("--host", metavar="ADDRESS", help="Address to listen on [default: 127.0.0.1].")
@click.option("--port", metavar="N", help="Port to listen on [default: 8000].")
@click.option("--uds", metavar="PATH", help="Listen on a Unix socket instead.")
@click.option("--workers", metavar="N", help="Worker processes [default: 1].")
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", metavar="FILE", help="Its private key.")
@click.option("--log-format", metavar="text|json", help="Form of the log lines [default: text].")
@click.option("--access-log/--no-access-log", default=None, help="Log each request [default: on].")
@click.option("--shutdown-timeout", metavar="SECONDS", help="Time that requests get after SIGTERM [default: 30].")
@click.option("--body-timeout", metavar="SECONDS", help="Longest that a client may stall [default: 30].")
@click.option("--job-timeout", metavar="SECONDS", help="Longest work on one request [default: 120].")
@click.option("--max-jobs", metavar="N", help="Jobs of each size that a worker runs at once [default: 2].")
@click.option("--max-waiting", metavar="N", help="Requests that may wait their turn [default: 128].")
@flags_for(InstallationKeywords)
@flags_for(LimitKeywords, is_serve=True)
def serve(**flags: str | bool | tuple[str, ...] | None) -> None:
    """Start the HTTP service. Its API is described at /docs."""
    from aicpu_engine.api.server import serve as run_server  # FastAPI is slow to load, and --help lists every command
    from aicpu_engine.api.settings import Settings

    if flags["host"] or flags["port"]:  # an address given by flag wins over a socket given by variable
        os.environ.pop(variable("uds"), None)
    for name, value in flags.items():
        if value not in (None, ()):
            os.environ[variable(name)] = os.pathsep.join(value) if isinstance(value, tuple) else str(value)
    run_server(Settings.load())
