"""Putting the app together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from aicpu_engine.api import openapi, routes
from aicpu_engine.api.responses import error_problem, http_problem
from aicpu_engine.errors import AicpuError
from aicpu_engine.limits import Limits


def create_app() -> FastAPI:
    app = FastAPIOffline(
        title="aicpu-engine",
        version=version("aicpu-engine"),
        description=openapi.DESCRIPTION,
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.limits = Limits.load()
    app.include_router(routes.router)
    app.add_exception_handler(HTTPException, http_problem)
    app.add_exception_handler(AicpuError, lambda _, error: error_problem(error))
    openapi.complete(app)
    return app
