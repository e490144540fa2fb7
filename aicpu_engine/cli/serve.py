"""`aicpu-engine serve`."""

import os

import click

from aicpu_engine.cli.options import FILE_LIMITS, installation_options, limit_options
from aicpu_engine.limits import variable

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
@click.option("--body-timeout", metavar="SECONDS", help="Time for each MiB of a body to arrive [default: 30].")
@click.option("--job-timeout", metavar="SECONDS", help="Longest work on one request [default: 120].")
@click.option("--max-jobs", metavar="N", help="Jobs of each size that a worker runs at once [default: 2].")
@click.option("--max-waiting", metavar="N", help="Requests that may wait their turn [default: 128].")
@click.option("--max-loaded", metavar="SIZE", help="Most of an upload to read, weights aside [default: 512MiB].")
@installation_options
@limit_options("max_body", "max_upload", *FILE_LIMITS)
def serve(**flags: str | bool | tuple[str, ...] | None) -> None:
    """Start the HTTP service. Its API is described at /docs."""
    from aicpu_engine.api import server
    from aicpu_engine.api.settings import Settings

    if flags["host"] or flags["port"]:  # an address given by flag wins over a socket given by variable
        os.environ.pop(variable("uds"), None)
    for name, value in flags.items():
        if value not in (None, ()):
            os.environ[variable(name)] = os.pathsep.join(value) if isinstance(value, tuple) else str(value)
    server.serve(Settings.load())
