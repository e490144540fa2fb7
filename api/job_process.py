"""What runs in a job process. It imports nothing of the web framework."""

import ctypes
import gc
import io
import os
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from typing import IO, NamedTuple

from msgspec.structs import replace

from aicpu_engine.api import job_output, program_ops, scratch
from aicpu_engine.api.tasks import Answer
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.input_files import Upload, open_input
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.options import Installation, Options

Task = Callable[..., Answer]
Outcome = Answer | AicpuError | str  # the last is the traceback of a fault

_PR_SET_CHILD_SUBREAPER = 36


class Setup(NamedTuple):
    temporary_folder: str | None  # left to itself, a process that starts on a full disk would choose another
    installation: bytes
    program_ops: bytes


class Job(NamedTuple):
    task: Task
    body: bytes | str  # a large one is the path of the server's file
    arguments: bytes  # pickled: the fields of `Options` less the installation, and the task's other arguments
    answer_file: str  # the name under which to leave a large answer; the content returned is then empty


class Reply(NamedTuple):
    outcome: Outcome
    has_left_children: bool


def main() -> None:
    """Reply to each request on the standard input. A request of None only asks for a sign of life."""
    for number in (signal.SIGINT, signal.SIGTERM):  # systemd sends them to every process, and the server must drain
        signal.signal(number, lambda *_: None)
    with suppress(EOFError, BrokenPipeError), open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        job_output.take_streams()
        if sys.platform != "win32":  # or a plugin's fork would keep the server from seeing that this process has died
            os.register_at_fork(after_in_child=partial(os.dup2, 0, replies.fileno()))
        if sys.platform == "linux":  # so that a child's orphans count as children
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        while True:
            request = pickle.load(requests)
            pickle.dump(request and _reply(*request), replies)
            replies.flush()
            del request


def _reply(setup: Setup, job: Job, output_path: str | None) -> Reply:
    had_children = False
    try:
        with job_output.sent_to(output_path):
            installation = _prepare(setup)
            had_children = _has_children()  # those that a plugin starts as it loads belong to no job
            outcome: Outcome = _answer(job, installation)
    except AicpuError as error:
        outcome = AicpuError(error.code, error.reason, error.path, error.source)  # its traceback holds the job's memory
    except BaseException:  # a plugin may raise SystemExit
        outcome = traceback.format_exc()
    gc.collect()  # a graph is full of cycles, and an idle process never collects
    return Reply(outcome, not had_children and _has_children())


def _answer(job: Job, installation: Installation) -> Answer:
    fields, arguments = pickle.loads(job.arguments)
    with Upload(io.BytesIO(job.body) if isinstance(job.body, bytes) else scratch.open_body(job.body)) as file:
        answer = job.task(file, Options(installation=installation, **fields), *arguments)
    if isinstance(answer.content, bytes) and len(answer.content) > scratch.IN_MEMORY:
        with suppress(OSError):  # with no room on disk, it goes through the pipe
            scratch.leave(job.answer_file, answer.content)
            return answer._replace(content=b"")
    return answer


def _has_children() -> bool:
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
    return False


def on_json(file: IO[bytes], options: Options, task: Task, *arguments: object) -> Answer:
    return task(unzipped(file, options.limits), options, *arguments)


def unzipped(file: IO[bytes], limits: Limits) -> bytes:
    """Return a body of JSON. Inflating stops at the lower of the two limits."""
    with ExitStack() as stack:
        lower = replace(limits, max_unzipped=min(limits.max_body, limits.max_unzipped))
        try:
            content = stack.enter_context(open_input(file, lower))
        except AicpuError as error:
            if error.code == ErrorCode.TOO_LARGE and limits.max_body <= limits.max_unzipped:
                raise limits.exceeded("max_body", "the body's size in bytes after gunzip") from None
            raise
        return content.read()


@lru_cache(1)
def _prepare(setup: Setup) -> Installation:
    tempfile.tempdir = setup.temporary_folder
    with warnings.catch_warnings(record=True):  # the server has logged them
        program_ops.unpack(setup.program_ops)
        installation = Installation.unpack(setup.installation)
    gc.freeze()
    gc.set_threshold(50_000)
    return installation
