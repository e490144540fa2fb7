"""Choosing where a request is worked on: the event loop if that is sure to be brief, or a process that can be ended."""

import asyncio
import zlib
from contextlib import suppress
from operator import attrgetter
from typing import IO, Literal, get_args

import anyio
import cloudpickle  # type: ignore[import-untyped]
from anyio.lowlevel import RunVar
from msgspec.structs import asdict
from starlette.requests import ClientDisconnect, Request

from aicpu_engine.api import job_output, job_process, scratch, tasks
from aicpu_engine.api.bodies import Bodies, Queue
from aicpu_engine.api.job_pool import JobPool, ProcessDiedError
from aicpu_engine.api.job_process import Job, Outcome, Setup, Task
from aicpu_engine.api.program_ops import ProgramOps
from aicpu_engine.api.settings import Settings
from aicpu_engine.api.tasks import Answer
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.descriptors.descriptor_json import read_usual_batch
from aicpu_engine.frontends.input_files import GZIP_MAGIC
from aicpu_engine.limits import setting_names
from aicpu_engine.pipeline.descriptor_sizes import batch_json
from aicpu_engine.pipeline.options import Installation, Options

# What the event loop takes on itself: some milliseconds of work, whatever the body holds.
_INLINE_OP_BYTES = 16 * 2**10
_INLINE_BATCH_BYTES = 2 * 2**10
_INLINE_WELL_FORMED_BYTES = 512 * 2**10
_INLINE_OUTPUTS = 2000

_SMALL_GZIP_BYTES = 32 * 2**10  # text dumps shrink some fortyfold

# Each lane has turns of its own, so a request never waits for one of a slower kind.
Lane = Literal["inline", "plain", "small", "large"]


class _Turns:
    """What requests wait on. These belong to one event loop."""

    def __init__(self, max_jobs: int) -> None:
        counts: dict[Lane, int] = {"inline": 1, "plain": 1, "small": max_jobs, "large": max_jobs}
        self.lanes = {lane: asyncio.Semaphore(count) for lane, count in counts.items()}
        self.threads = anyio.CapacityLimiter(sum(counts.values()))


class Jobs:
    def __init__(self, settings: Settings, installation: Installation) -> None:
        self._settings = settings
        self._installation = installation.packed()
        self._bodies = Bodies(settings)
        self._program_ops = ProgramOps()
        self._pool = JobPool()
        self._queues = {lane: Queue(settings) for lane in get_args(Lane)}
        self._turns_of_loop = RunVar[_Turns]("turns")

    @property
    def _turns(self) -> _Turns:
        """A server has one event loop, but a test client starts one for each request, on any thread."""
        if (turns := self._turns_of_loop.get(None)) is None:
            self._turns_of_loop.set(turns := _Turns(self._settings.max_jobs))
        return turns

    async def on_one_op(self, request: Request, options: Options) -> Answer:
        body = await self._bodies.receive(request, "max_body")
        if isinstance(body, bytes) and len(body) <= _INLINE_OP_BYTES and _is_plain(options):
            if body.startswith(GZIP_MAGIC):
                limits = options.limits
                body = _inflated(body, min(_INLINE_OP_BYTES, limits.max_body, limits.max_unzipped))
            if not body.startswith(GZIP_MAGIC):
                return tasks.size_one_op(body, options)
        return await self._on_json(request, body, tasks.size_one_op, options)

    async def on_batch(self, request: Request, options: Options) -> Answer:
        body = await self._bodies.receive(request, "max_body")
        if isinstance(body, bytes) and _is_plain(options) and not body.startswith(GZIP_MAGIC):
            if len(body) <= _INLINE_BATCH_BYTES:
                return tasks.size_many_ops(body, options)
            if len(body) <= _INLINE_WELL_FORMED_BYTES and not options.explain:
                with self._queues["inline"].place():
                    async with self._turns.lanes["inline"]:
                        await asyncio.sleep(0)  # other requests get a turn between any two batches
                        if answer := _brief_batch(body, options):
                            return answer
        return await self._on_json(request, body, tasks.size_many_ops, options)

    async def on_document(self, request: Request, task: Task, options: Options, *arguments: object) -> Answer:
        """Run `task(body, options, *arguments)` on a body of JSON."""
        body = await self._bodies.receive(request, "max_body")
        return await self._run(request, _lane(body), body, job_process.on_json, options, task, *arguments)

    async def on_file(self, request: Request, task: Task, options: Options, *arguments: object) -> Answer:
        """Run `task(file, options, *arguments)`, a function of `tasks`, on the uploaded file."""
        body = await self._bodies.receive(request, "max_upload")
        return await self._run(request, _lane(body), body, task, options, *arguments)

    async def without_body(self, request: Request, task: Task, options: Options, *arguments: object) -> Answer:
        """Run a task that reads no input but may call a plugin. The file that it gets is empty."""
        return await self._run(request, "small", b"", task, options, *arguments)

    async def _on_json(self, request: Request, body: bytes | IO[bytes], task: Task, options: Options) -> Answer:
        lane = _lane(body)
        if lane == "small" and _is_plain(options):
            lane = "plain"
        return await self._run(request, lane, body, job_process.on_json, options, task)

    async def _run(
        self, request: Request, lane: Lane, body: bytes | IO[bytes], task: Task, options: Options, *arguments: object
    ) -> Answer:
        fields = asdict(options)
        del fields["installation"]
        packed = cloudpickle.dumps((fields, arguments))
        job = Job(task, body if isinstance(body, bytes) else body.name, packed, scratch.new_name())
        scope, outcome = anyio.CancelScope(), None
        watcher = asyncio.create_task(_cancel_on_disconnect(request, scope))
        try:
            with self._queues[lane].place(), scope:
                async with self._turns.lanes[lane]:
                    outcome = await self._in_process(job)
            if isinstance(outcome, Answer) and not outcome.content:
                outcome = outcome._replace(content=scratch.pick_up(job.answer_file))
        finally:
            watcher.cancel()
            scratch.remove(job.answer_file)
            if not isinstance(body, bytes):
                await self._bodies.discard(body)
        if isinstance(outcome, Answer):
            return outcome
        if isinstance(outcome, str):
            raise RuntimeError(f"a job failed:\n{outcome}")
        raise outcome or ClientDisconnect

    async def _in_process(self, job: Job) -> Outcome:
        setup = Setup(scratch.temporary_folder(), self._installation, self._program_ops.packed())
        try:
            with job_output.logged(self._settings.log_format) as output_path:
                return await self._pool.run(setup, job, output_path, self._settings.job_timeout, self._turns.threads)
        except ProcessDiedError:
            reason = "the process that worked on this request died; it may have run out of memory, or a plugin crashed"
            return AicpuError(ErrorCode.INTERNAL_ERROR, reason)
        except TimeoutError:
            limit = f"the limit of {self._settings.job_timeout} s; raise it with {setting_names('job_timeout')}"
            return AicpuError(ErrorCode.JOB_TIMEOUT, f"the work was ended, as it took longer than {limit}")


async def _cancel_on_disconnect(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


def _is_plain(options: Options) -> bool:
    """Whether descriptors need only arithmetic: no shape rule, no plugin and no chip's tables."""
    return not (options.resolve or options.target.soc_version)


def _lane(body: bytes | IO[bytes]) -> Lane:
    is_small = isinstance(body, bytes) and (len(body) <= _SMALL_GZIP_BYTES or not body.startswith(GZIP_MAGIC))
    return "small" if is_small else "large"


def _inflated(body: bytes, limit: int) -> bytes:
    """Return the content of a gzipped body, or the body itself unless it is one sound stream within the limit."""
    stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
    with suppress(zlib.error):
        content = stream.decompress(body, limit)
        if stream.eof and not stream.unused_data and not content.startswith(GZIP_MAGIC):
            return content
    return body


def _brief_batch(body: bytes, options: Options) -> Answer | None:
    """Size a batch if it is well formed and has few outputs."""
    batch = read_usual_batch(body, options.limits)
    if batch is None or len(batch.ops) > _INLINE_OUTPUTS:
        return None
    if sum(map(len, filter(None, map(attrgetter("outputs"), batch.ops)))) > _INLINE_OUTPUTS:
        return None
    return Answer(*batch_json(batch, options))
