"""The routes. Bodies are read as bytes whatever their content type, so a plain `curl -d` works."""

from fastapi import APIRouter, Request, Response

from aicpu_engine.api import openapi, query
from aicpu_engine.api.gateway import Endpoint
from aicpu_engine.api.jobs import Jobs
from aicpu_engine.api.metrics import MEDIA_TYPE, Metrics
from aicpu_engine.api.responses import json_response
from aicpu_engine.api.settings import Settings
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import SeveralOpsError
from aicpu_engine.formats.descriptor_json import read_batch, read_one
from aicpu_engine.kernels import trace
from aicpu_engine.memory.devices import DEVICES
from aicpu_engine.pipeline import op_listing
from aicpu_engine.pipeline.batch import batch_json, size_descriptor
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import plan_source
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.render.page import service_page
from aicpu_engine.results import Report


def _with_advice(error: SeveralOpsError, advice: str) -> SeveralOpsError:
    return SeveralOpsError(f"{error.reason}; {advice}", error.path, error.source)


class Routes:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._defaults = Options(limits=settings.limits, installation=settings.install())
        self._tree = self._defaults.installation.resolver.tree
        self._metrics = metrics
        self._page = service_page(needs_token=bool(settings.token))
        self._jobs = Jobs(settings)
        self.posts: dict[str, Endpoint] = {
            "/v1/size": self.size_one_op,
            "/v1/size/batch": self.size_many_ops,
            "/v1/size/file": self.size_a_file,
            "/v1/memory": self.plan_memory,
        }
        self.router = APIRouter(generate_unique_id_function=lambda route: route.name)
        for path, endpoint in self.posts.items():
            self.router.post(path)(endpoint)
        self.router.get("/", include_in_schema=False)(self.page)
        self.router.get("/v1/dtypes")(self.list_dtypes)
        self.router.get("/v1/devices")(self.list_devices)
        self.router.get("/v1/ops")(self.list_ops)
        self.router.get("/v1/ops/{op_type}")(self.describe_op)
        self.router.get("/v1/vendors")(self.list_vendors)
        self.router.get("/v1/kernels")(self.list_kernels)
        self.router.get("/v1/kernels/{op_type}")(self.trace_kernel)
        self.router.get("/healthz")(self.health)
        self.router.head("/healthz", include_in_schema=False)(self.health)
        self.router.get("/metrics")(self.metrics)

    async def size_one_op(self, request: Request) -> Response:
        """Return GE's size for each output of one descriptor, with the rule and the bound."""
        options = query.read_options(request, query.SIZE, self._defaults)
        try:
            answer = await self._jobs.on_json(
                request, lambda body: json_response(size_descriptor(read_one(body, options.limits), options))
            )
        except SeveralOpsError as error:
            raise _with_advice(error, "use /v1/size/batch for several ops, or /v1/size/file for a file") from None
        self._metrics.sized.inc()
        return answer

    async def size_many_ops(self, request: Request) -> Response:
        """Size a list of descriptors. An op that is malformed or refused fails alone, inside a 200."""
        options = query.read_options(request, query.SIZE, self._defaults)
        try:
            answer, tally = await self._jobs.on_json(
                request, lambda body: batch_json(read_batch(body, options.limits), options)
            )
        except SeveralOpsError as error:
            raise _with_advice(error, "send JSON Lines to /v1/size/file") from None
        self._metrics.count_ops(tally)
        return Response(answer, media_type="application/json")

    async def size_a_file(self, request: Request) -> Response:
        """Size a file in any format that the command reads, gzipped or not. Send it with `curl --data-binary`."""
        options = query.read_options(request, query.FILE, self._defaults)
        return await self._jobs.on_file(request, lambda file: self._answer(size_source(file, options)))

    async def plan_memory(self, request: Request) -> Response:
        """Plan the memory of the graph in a file: its footprint, each tensor's lifetime and offset, and the peak."""
        options, question = query.read_question(request, self._defaults)
        return await self._jobs.on_file(request, lambda file: json_response(plan_source(file, options, question)))

    async def page(self) -> Response:
        return Response(self._page, media_type="text/html")

    def _answer(self, report: Report) -> Response:
        self._metrics.count_ops(Tally(report.results))
        return json_response(report)

    async def list_dtypes(self) -> Response:
        """All of `ge::DataType`, with the bytes that the AICPU engine gives an element."""
        return json_response(
            [openapi.DtypeInfo(d.name, d.ge_enum, d.proto_enum, d.aicpu_size, d.bits) for d in DataType]
        )

    async def list_devices(self) -> Response:
        """The boards and cards that `device` can name, with the memory that models can use on one chip."""
        return json_response(DEVICES)

    def list_ops(self) -> Response:
        """Every op whose outputs can be inferred, with its ports and attrs."""
        return json_response(op_listing.list_ops(self._defaults.installation.resolver.registry))

    def describe_op(self, op_type: str) -> Response:
        """The ports and attrs of one op whose outputs can be inferred."""
        return json_response(op_listing.find_op(op_type, self._defaults.installation.resolver.registry))

    async def list_vendors(self) -> Response:
        """The vendors in the order in which GE loads them, and what is wrong with the OPP tree."""
        return json_response(trace.vendors(self._tree))

    async def list_kernels(self) -> Response:
        """Every op type in the catalogues, with its kernels."""
        return json_response(trace.listing(self._tree))

    async def trace_kernel(self, op_type: str) -> Response:
        """The kernel that GE finds for an op type, or null, and every place searched."""
        return json_response(trace.trace(self._tree, op_type))

    async def health(self) -> Response:
        """Answers while the service is up. It never needs a token."""
        return json_response(openapi.Health("ok"))

    async def metrics(self) -> Response:
        """Prometheus metrics, summed over all workers."""
        return Response(self._metrics.render(), media_type=MEDIA_TYPE)
