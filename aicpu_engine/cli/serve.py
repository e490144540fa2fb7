"""`aicpu-engine serve`."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", default=8000, show_default=True, help="Port to listen on.")
@click.option("--uds", metavar="PATH", help="Listen on a Unix socket instead.")
@click.option("--workers", default=1, show_default=True, help="Worker processes.")
def serve(host: str, port: int, uds: str | None, workers: int) -> None:
    """Start the HTTP service. Its API is described at /docs."""
    import uvicorn

    uvicorn.run("aicpu_engine.api:app", host=host, port=port, uds=uds, workers=workers)
