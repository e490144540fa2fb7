"""The routes. Bodies are read as bytes whatever their content type, so a plain `curl -d` works."""

from fastapi import APIRouter, Request, Response

from aicpu_engine.api import openapi, query, tasks
from aicpu_engine.api.answers import Answers
from aicpu_engine.api.jobs import Jobs
from aicpu_engine.api.metrics import MEDIA_TYPE, Metrics
from aicpu_engine.api.responses import json_response
from aicpu_engine.api.settings import Settings
from aicpu_engine.chips.devices import DEVICES
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels import trace
from aicpu_engine.option_table import (
    CheckKeywords,
    ComparisonKeywords,
    DescriptorKeywords,
    InfoKeywords,
    MemoryKeywords,
    SizeKeywords,
)
from aicpu_engine.pipeline.diff import growth_limit
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question
from aicpu_engine.render.page import service_page


class Routes:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._defaults = Options(limits=settings.limits, installation=settings.install())
        self._tree = self._defaults.installation.resolver.tree
        self._metrics = metrics
        self._page = service_page(needs_token=bool(settings.token))
        self._jobs = Jobs(settings, self._defaults.installation)
        self._answers = Answers(settings)
        self.router = APIRouter(generate_unique_id_function=lambda route: route.name)
        self.router.post("/v1/size")(self.size_one_op)
        self.router.post("/v1/size/batch")(self.size_many_ops)
        self.router.post("/v1/size/file")(self.size_a_file)
        self.router.post("/v1/check")(self.check_model)
        self.router.post("/v1/memory")(self.plan_memory)
        self.router.post("/v1/info")(self.model_info)
        self.router.post("/v1/diff")(self.diff_plans)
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
        answer = await self._jobs.on_one_op(request, query.read_options(request, DescriptorKeywords, self._defaults))
        self._metrics.count_sized()
        return self._answers.response(answer.content)

    async def size_many_ops(self, request: Request) -> Response:
        """Size a list of descriptors. An op that is malformed or refused fails alone, inside a 200."""
        options = query.read_options(request, DescriptorKeywords, self._defaults)
        return self._respond(await self._jobs.on_batch(request, options))

    async def size_a_file(self, request: Request) -> Response:
        """Size a file in any format that the command reads, gzipped or not. Send it with `curl --data-binary`."""
        options = query.read_options(request, SizeKeywords, self._defaults)
        return self._respond(await self._jobs.on_file(request, tasks.size_a_file, options))

    async def check_model(self, request: Request) -> Response:
        """Say whether ATC will take the model in a file and a command line, and what will come out."""
        options = query.read_options(request, CheckKeywords, self._defaults)
        return self._respond(await self._jobs.on_file(request, tasks.check_model, options))

    async def plan_memory(self, request: Request) -> Response:
        """Plan the memory of the graph in a file: its footprint, each tensor's lifetime and offset, and the peak."""
        options = query.read_options(request, MemoryKeywords, self._defaults)
        return self._respond(await self._jobs.on_file(request, tasks.plan_memory, options, Question.of(options)))

    async def model_info(self, request: Request) -> Response:
        """Say what the model in a file holds: its SoC, its inputs and outputs with their bytes, and its ops."""
        options = query.read_options(request, InfoKeywords, self._defaults)
        return self._respond(await self._jobs.on_file(request, tasks.model_info, options, Question.of(options)))

    async def diff_plans(self, request: Request) -> Response:
        """Compare two answers of `/v1/memory`: the footprints, the tensors, and the ops on AICPU."""
        options = query.read_options(request, ComparisonKeywords, self._defaults)
        return self._respond(await self._jobs.on_document(request, tasks.diff_plans, options, growth_limit(options)))

    async def page(self) -> Response:
        return Response(self._page, media_type="text/html")

    def _respond(self, answer: tasks.Answer) -> Response:
        if answer.tally:
            self._metrics.count_ops(answer.tally)
        return self._answers.response(answer.content)

    async def list_dtypes(self) -> Response:
        """All of `ge::DataType`, with the bytes that the AICPU engine gives an element."""
        return json_response(
            [openapi.DtypeInfo(d.name, d.ge_enum, d.proto_enum, d.aicpu_size, d.bits) for d in DataType]
        )

    async def list_devices(self) -> Response:
        """The boards and cards that `device` can name, with the memory that models can use on one chip."""
        return json_response(DEVICES)

    async def list_ops(self, request: Request) -> Response:
        """Every op whose outputs can be inferred, with its ports and attrs."""
        return self._respond(await self._jobs.without_body(request, tasks.list_ops, self._defaults))

    async def describe_op(self, request: Request, op_type: str) -> Response:
        """The ports and attrs of one op whose outputs can be inferred."""
        return self._respond(await self._jobs.without_body(request, tasks.describe_op, self._defaults, op_type))

    async def list_vendors(self) -> Response:
        """The vendors in the order in which GE loads them, and what is wrong with the OPP tree."""
        return json_response(trace.vendors(self._tree))

    def list_kernels(self) -> Response:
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
