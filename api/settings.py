"""The service's settings, read from `AICPU_ENGINE_*` variables so that every worker sees the same."""

import os
from typing import Annotated, Literal

import msgspec

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import Limits, setting_names, variable
from aicpu_engine.pipeline.options import Installation
from aicpu_engine.text import plain_forms, quoted

_Count = Annotated[int, msgspec.Meta(ge=1, le=1024)]


class Settings(msgspec.Struct, frozen=True):
    limits: Limits
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8000
    uds: str = ""
    workers: _Count = 1
    token: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    opp_path: str = ""
    catalogue: str = ""  # these two are lists, written as PATH is
    plugin: str = ""
    log_format: Literal["text", "json"] = "text"
    access_log: bool = True
    max_jobs: _Count = 2
    max_waiting: Annotated[int, msgspec.Meta(ge=0)] = 128
    shutdown_timeout: Annotated[int, msgspec.Meta(ge=1)] = 30
    body_timeout: Annotated[int, msgspec.Meta(ge=1)] = 30
    job_timeout: Annotated[int, msgspec.Meta(ge=1)] = 120

    def install(self) -> Installation:
        """Load the OPP tree and the plugins, all now: no request may cause code to be imported."""
        catalogues, plugins = (list(filter(None, text.split(os.pathsep))) for text in (self.catalogue, self.plugin))
        installation = Installation(self.opp_path, catalogues, plugins)
        _ = installation.resolver
        return installation

    @classmethod
    def load(cls) -> "Settings":
        if os.environ.get(variable("token"), "").isspace():
            raise AicpuError(
                ErrorCode.INVALID_OPTION, "the token is only blanks; set one, or unset it", source=variable("token")
            )
        values = {}
        for field in msgspec.structs.fields(cls)[1:]:
            text = os.environ.get(variable(field.name), "").strip()
            # For a Service named aicpu-engine, Kubernetes sets AICPU_ENGINE_PORT=tcp://... in every pod.
            if not text or (field.name == "port" and text.startswith("tcp://")):
                continue
            try:
                values[field.name] = (
                    text if field.type is str else msgspec.convert(plain_forms(text).lower(), field.type, strict=False)
                )
            except (msgspec.ValidationError, UnicodeError):
                reason = f"expected {_EXPECTED.get(field.name, 'a whole number')}, found {quoted(text)}"
                raise AicpuError(ErrorCode.INVALID_OPTION, reason, source=setting_names(field.name)) from None
        return cls(Limits.load(), **values)  # type: ignore[arg-type]


_EXPECTED = {
    "port": "a port from 0 to 65535",
    "workers": "a number from 1 to 1024",
    "max_jobs": "a number from 1 to 1024",
    "log_format": "text or json",
    "access_log": "true or false",
    "shutdown_timeout": "1 or more seconds",
    "body_timeout": "1 or more seconds",
    "job_timeout": "1 or more seconds",
    "max_waiting": "a number from 0 up",
}
