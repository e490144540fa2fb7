"""The HTTP service. `aicpu_engine.api:app` is its ASGI app, set up from `AICPU_ENGINE_*` variables."""

from typing import TYPE_CHECKING

__all__ = ["app"]

if TYPE_CHECKING:
    from fastapi import FastAPI

    app: FastAPI
else:

    def __getattr__(name: str) -> object:
        # Built on first use, so that `serve` can apply its flags first.
        if name != "app":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from aicpu_engine.api.application import create_app

        app = globals()["app"] = create_app()
        return app
