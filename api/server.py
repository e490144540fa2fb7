"""Starting uvicorn: checking the settings and binding first, so that a failure is one clear line."""

import errno
import gc
import ipaddress
import multiprocessing
import os
import signal
import socket
import ssl
import stat
import threading
import warnings
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from aicpu_engine.api import scratch
from aicpu_engine.api.application import create_app
from aicpu_engine.api.logs import log, logging_config
from aicpu_engine.api.settings import Settings
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import variable


class _Protocol(HttpToolsProtocol):
    def shutdown(self) -> None:
        """Drop an idle connection at once: a TLS client that is not reading never answers a polite close."""
        super().shutdown()
        if self.scheme == "https" and self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self.transport.abort()


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight. Raises AicpuError if it cannot start."""
    _check_tls(settings)
    with warnings.catch_warnings(record=True) as duplicates:
        problems = settings.install().resolver.tree.problems
    for message in (*(str(item.message) for item in duplicates), *(problem.message for problem in problems)):
        log(settings.log_format, "warning", message)
    with ExitStack() as stack:
        listener = _bind(settings, stack)
        config = uvicorn.Config(
            f"{__name__}:worker_app",
            factory=True,
            workers=settings.workers,
            ssl_certfile=settings.tls_cert or None,
            ssl_keyfile=settings.tls_key or None,
            log_config=logging_config(settings.log_format),
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http=_Protocol,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=settings.shutdown_timeout,
            # A worker on a busy machine is slow, not dead. But one that dies during a check is replaced this late.
            timeout_worker_healthcheck=20,
        )
        _announce(settings, listener)
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(scratch.metrics_folder())
            Multiprocess(config, sockets=[listener]).run()
            return
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # once drained, uvicorn raises the signal again
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        server.run([listener])


def worker_app() -> FastAPI:
    """Build the app in a process that does nothing else, and tune the interpreter for it."""
    with warnings.catch_warnings(record=True):  # `serve` has logged them
        app = create_app()
    gc.freeze()  # start-up's objects live for good, and a batch makes many short-lived ones with no cycles
    gc.set_threshold(50_000)
    bytes(2**22)  # once glibc has freed a block this large, it keeps smaller ones for the next request
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=(supervisor,), daemon=True).start()
        app.router.lifespan_context = _sharing_metrics_folder
    return app


@asynccontextmanager
async def _sharing_metrics_folder(_: FastAPI) -> AsyncIterator[None]:
    """If the supervisor was killed, the last worker to stop removes the folder."""
    with scratch.in_use(os.environ["PROMETHEUS_MULTIPROC_DIR"]):
        yield
    scratch.remove_abandoned()


def _stop_with(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed supervisor would keep the port from its successor."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _check_tls(settings: Settings) -> None:
    if settings.tls_key and not settings.tls_cert:
        raise AicpuError(ErrorCode.INVALID_OPTION, "--tls-key needs --tls-cert")
    if settings.tls_cert:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.tls_cert, settings.tls_key or None, password="")
        except OSError as error:
            files = " and ".join(filter(None, (settings.tls_cert, settings.tls_key)))
            cause = (
                "expected a PEM certificate and its unencrypted key"
                if isinstance(error, ssl.SSLError)
                else error.strerror
            )
            raise AicpuError(
                ErrorCode.INVALID_OPTION, f"--tls-cert and --tls-key: cannot load {files}: {cause}"
            ) from None


def _bind(settings: Settings, stack: ExitStack) -> socket.socket:
    try:
        if not settings.uds:
            found = socket.getaddrinfo(settings.host.strip("[]"), settings.port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            return stack.enter_context(socket.create_server(address, family=family, backlog=2048))
        _remove_if_stale(settings.uds)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(settings.uds)
        stack.callback(_remove_if_stale, settings.uds)
        stack.callback(listener.close)
        listener.listen(2048)
        return listener
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number and number > 0 else str(error)
        if number == errno.EADDRINUSE:
            cause += f"; stop what is using it, or give another {'--uds' if settings.uds else '--port'}"
        place = settings.uds or f"{settings.host} port {settings.port}"
        raise AicpuError(ErrorCode.INVALID_OPTION, f"cannot listen on {place}: {cause}") from None


def _remove_if_stale(path: str) -> None:
    """Remove a socket file that nothing listens on, and nothing else."""
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        if stat.S_ISSOCK(os.stat(path).st_mode) and probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)


def _announce(settings: Settings, listener: socket.socket) -> None:
    if settings.uds:
        log(settings.log_format, "info", f"listening on the Unix socket {settings.uds}")
        return
    host, port = listener.getsockname()[:2]
    url = f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    log(settings.log_format, "info", f"listening on {url} (API docs at {url}/docs)")
    if not settings.token and not ipaddress.ip_address(host).is_loopback:
        message = f"{host} is not loopback and there is no token, so anyone who can reach it is served"
        log(settings.log_format, "warning", f"{message}; set {variable('token')}")
