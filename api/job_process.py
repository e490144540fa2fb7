"""What runs in a job process. It imports nothing of the web framework."""

import ctypes
import gc
import io
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import IO, NamedTuple

from msgspec.structs import replace

from aicpu_engine.api import job_output, program_ops, scratch
from aicpu_engine.api.tasks import Answer
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.input_files import open_input
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.options import Installation, Options

Task = Callable[..., Answer]

_PR_SET_PDEATHSIG = 1


class Setup(NamedTuple):
    server_pid: int
    installation: bytes
    program_ops: bytes


class Job(NamedTuple):
    task: Task
    body: bytes | str  # a large one is the path of the server's file
    arguments: bytes  # pickled: the fields of `Options` less the installation, and the task's other arguments
    answer_file: str  # the name under which to leave a large answer; the content returned is then empty


def run(setup: Setup, job: Job, output_path: str | None) -> Answer | AicpuError | str:
    """Return the answer, the refusal, or the traceback of a fault. A raised error would keep the job's memory."""
    try:
        fields, arguments = pickle.loads(job.arguments)
        with job_output.sent_to(output_path):
            options = Options(installation=_prepare(setup), **fields)
            with _open_body(job.body, options.limits) as file:
                answer = job.task(file, options, *arguments)
        if isinstance(answer.content, bytes) and len(answer.content) > scratch.IN_MEMORY:
            with suppress(OSError):  # with no room on disk, it goes through the pipe
                scratch.leave(job.answer_file, answer.content)
                return answer._replace(content=b"")
        return answer
    except AicpuError as error:
        return AicpuError(error.code, error.reason, error.path, error.source)
    except BaseException:  # anyio would raise a plugin's SystemExit in the server
        return traceback.format_exc()
    finally:
        gc.collect()  # a graph is full of cycles, and an idle process never collects


def _open_body(body: bytes | str, limits: Limits) -> IO[bytes]:
    file = io.BytesIO(body) if isinstance(body, bytes) else scratch.open_body(body)
    size = len(body) if isinstance(body, bytes) else os.path.getsize(body)
    return _PartlyRead(file, size, limits) if size > limits.max_loaded else io.BufferedReader(file)


class _PartlyRead(io.BufferedReader):
    """A file too large to load. A reader that passes over the weights gets through it, and any other is refused."""

    def __init__(self, file: io.BytesIO | io.FileIO, size: int, limits: Limits) -> None:
        super().__init__(file)
        self._size, self._limits, self._loaded = size, limits, 0

    def read(self, count: int | None = -1, /) -> bytes:
        left = max(self._size - self.tell(), 0)
        self._loaded += left if count is None or count < 0 else min(count, left)
        if self._loaded > self._limits.max_loaded:
            raise self._limits.exceeded("max_loaded", "the size in bytes of what must be read of the file")
        return super().read(count)


def on_json(file: IO[bytes], options: Options, task: Task, *arguments: object) -> Answer:
    return task(unzipped(file, options.limits), options, *arguments)


def unzipped(file: IO[bytes], limits: Limits) -> bytes:
    """Return a body of JSON. Inflating stops at the lower of the two limits."""
    try:
        with open_input(file, replace(limits, max_unzipped=min(limits.max_body, limits.max_unzipped))) as content:
            return content.read()
    except AicpuError as error:
        if error.code == ErrorCode.TOO_LARGE and limits.max_body <= limits.max_unzipped:
            raise limits.exceeded("max_body", "the body's size in bytes after gunzip") from None
        raise


@lru_cache(1)
def _prepare(setup: Setup) -> Installation:
    _end_with(setup.server_pid)
    with warnings.catch_warnings(record=True):  # the server has logged them
        program_ops.unpack(setup.program_ops)
        installation = Installation.unpack(setup.installation)
    gc.freeze()
    gc.set_threshold(50_000)
    return installation


def _end_with(server_pid: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, they must let the server drain
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":  # the kernel does it, since a job may never let another thread run
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != server_pid:  # it has died already
            os._exit(1)
