"""Putting the app together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from aicpu_engine.api import openapi
from aicpu_engine.api.gateway import Gateway
from aicpu_engine.api.metrics import Metrics
from aicpu_engine.api.responses import http_problem
from aicpu_engine.api.routes import Routes
from aicpu_engine.api.settings import Settings


def create_app() -> FastAPI:
    settings, metrics = Settings.load(), Metrics()
    routes = Routes(settings, metrics)
    app = FastAPIOffline(
        title="aicpu-engine",
        version=version("aicpu-engine"),
        description=openapi.DESCRIPTION,
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.include_router(routes.router)
    direct = {"/v1/size": routes.size_one_op, "/v1/size/batch": routes.size_many_ops}
    app.add_middleware(Gateway, settings=settings, metrics=metrics, direct=direct)
    app.add_exception_handler(HTTPException, http_problem)
    openapi.complete(app, secured=bool(settings.token))
    return app
