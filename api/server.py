"""Starting uvicorn: checking the settings and binding first, so that a failure is one clear line."""

import asyncio
import errno
import gc
import ipaddress
import multiprocessing
import os
import signal
import socket
import ssl
import stat
import sys
import threading
import warnings
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from aicpu_engine.api import scratch
from aicpu_engine.api.logs import log, logging_config
from aicpu_engine.api.metrics import FOLDER_VARIABLE
from aicpu_engine.api.settings import Settings
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import variable

if TYPE_CHECKING:
    from fastapi import FastAPI

_UNSENT_BYTES = 2**17  # the kernel would take megabytes, and a slow reader would long look like one that has stopped


class _Protocol(HttpToolsProtocol):
    _unread_timer: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._drop_unless_read(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._unread_timer:
            self._unread_timer.cancel()

    def _drop_unless_read(self, unread_before: int | None) -> None:
        """Closing would wait for the client to read what is buffered, so the connection is aborted."""
        unread = self.transport.get_write_buffer_size()
        if unread == unread_before:
            self.transport.abort()
        else:
            self._unread_timer = self.loop.call_later(_body_timeout(), self._drop_unless_read, unread)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._unread_timer:
            self._unread_timer.cancel()

    def shutdown(self) -> None:
        """Drop an idle connection at once: a TLS client that is not reading never answers a polite close."""
        super().shutdown()
        if self.scheme == "https" and self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self.transport.abort()


@lru_cache(1)
def _body_timeout() -> int:
    return Settings.load().body_timeout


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
            _share_metrics(settings, stack)
            Multiprocess(config, sockets=[listener]).run()
            return
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # once drained, uvicorn raises the signal again
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        server.run([listener])


def worker_app() -> "FastAPI":
    """Build the app in a process that does nothing else, and tune the interpreter for it."""
    from aicpu_engine.api.application import create_app  # a supervisor, or a start that fails, needs no FastAPI

    with warnings.catch_warnings(record=True):  # `serve` has logged them
        app = create_app()
    gc.freeze()  # start-up's objects live for good, and a batch makes many short-lived ones with no cycles
    gc.set_threshold(50_000)
    bytes(2**22)  # once glibc has freed a block this large, it keeps smaller ones for the next request
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=(supervisor,), daemon=True).start()
    if supervisor and FOLDER_VARIABLE in os.environ:
        app.router.lifespan_context = _sharing_metrics_folder
    return app


def _share_metrics(settings: Settings, stack: ExitStack) -> None:
    try:
        os.environ[FOLDER_VARIABLE] = stack.enter_context(scratch.metrics_folder())
    except OSError as error:
        message = f"/metrics will show only the worker that answers, as TMPDIR cannot be written: {error.strerror}"
        log(settings.log_format, "warning", message)


@asynccontextmanager
async def _sharing_metrics_folder(_: "FastAPI") -> AsyncIterator[None]:
    """If the supervisor was killed, the last worker to stop removes the folder."""
    with scratch.in_use(os.environ[FOLDER_VARIABLE]):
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
            listener = stack.enter_context(socket.create_server(address, family=family, backlog=2048))
            if sys.platform == "linux":  # each connection inherits it
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
            return listener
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
