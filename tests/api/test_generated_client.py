"""A client that openapi-python-client generates from /openapi.json, against real server processes."""

import importlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from aicpu_engine import plan_memory
from tests.support import EXAMPLES, ROOT, op, serving

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="openapi-python-client needs Python 3.11")

PACKAGE, TOKEN = "generated_client", "s3cret"
SELECT, COMPILED = ((EXAMPLES / name).read_bytes() for name in ("select.onnx", "ge_proto_Build.txt"))


def nodes(value):
    """Every value inside JSON, or inside a parsed answer."""
    yield value
    if hasattr(value, "__attrs_attrs__"):
        value = [getattr(value, field.name) for field in value.__attrs_attrs__]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(child)


def operations(service):
    paths = service.get("/openapi.json").json()["paths"]
    return {operation["operationId"]: operation for methods in paths.values() for operation in methods.values()}


def plain(parsed):
    if isinstance(parsed, list):
        return [plain(item) for item in parsed]
    return parsed.to_dict()


def has_undeclared_fields(node):
    """A map, such as the count of each op type, is a class that declares no field."""
    return getattr(node, "additional_properties", None) and len(node.__attrs_attrs__) > 1


class Caller:
    """Calls routes by their operation id, and checks that the generated types hold the whole of each answer."""

    def __init__(self, package, service, token=None):
        self.package, self.models = package, importlib.import_module(f"{PACKAGE}.models")
        options = {"base_url": service.url, "raise_on_unexpected_status": True, "httpx_args": {"trust_env": False}}
        self.client = package.AuthenticatedClient(token=token, **options) if token else package.Client(**options)

    def __enter__(self):
        self.client.__enter__()
        return self

    def __exit__(self, *error):
        self.client.__exit__(*error)

    def __call__(self, operation, body=None, status=200, **arguments):
        if body is not None:
            arguments["body"] = self.typed(body)
        route = importlib.import_module(f"{PACKAGE}.api.default.{operation}")
        answer = route.sync_detailed(client=self.client, **arguments)
        assert answer.status_code == status, answer.content
        assert isinstance(answer.parsed, self.models.Problem) == (status != 200)
        if not isinstance(answer.parsed, str):
            assert plain(answer.parsed) == json.loads(answer.content)
            assert not [node for node in nodes(answer.parsed) if has_undeclared_fields(node)]
        return answer.parsed

    def typed(self, body):
        if isinstance(body, bytes):
            return self.package.types.File(io.BytesIO(body))
        if isinstance(body, list):
            return [self.typed(item) for item in body]
        if "before" in body:
            return self.models.PlanPair.from_dict(body)
        return (self.models.Batch if "ops" in body else self.models.Descriptor).from_dict(body)


@pytest.fixture(scope="module")
def package(service, tmp_path_factory):
    """Generated from a server with auth off, as a developer would."""
    folder = tmp_path_factory.mktemp("client")
    (folder / "openapi.json").write_bytes(service.get("/openapi.json").content)
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--path", "openapi.json", "--fail-on-warning"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # the generator runs ruff
    done = subprocess.run(
        [*command, "--meta", "none", "--output-path", PACKAGE],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module(PACKAGE)


@pytest.fixture(scope="module")
def secured():
    with serving("--opp-path", ROOT / "config", "--max-ops", 20, env={"AICPU_ENGINE_TOKEN": TOKEN}) as service:
        yield service


@pytest.fixture
def call(package, secured):
    with Caller(package, secured, TOKEN) as caller:
        yield caller


PLAN = json.loads(msgspec.json.encode(plan_memory(COMPILED)))
# For each route: its arguments, and what must hold of its answer.
CALLS = {
    "size_one_op": ({"body": op()}, lambda result: result.output_memsize_vector == [2 * 3 * 4]),
    "size_many_ops": ({"body": {"ops": [op(), op("int8")]}}, lambda report: report.summary.total_size == 24 + 6),
    "size_a_file": ({"body": SELECT}, lambda report: (report.format_, report.summary.ops) == ("onnx", 4)),
    "check_model": ({"body": COMPILED}, lambda check: (check.converts, check.footprint.work) == (None, 219648)),
    "plan_memory": ({"body": COMPILED}, lambda plan: plan.recorded == 219648),
    "model_info": ({"body": COMPILED}, lambda info: (info.inputs[0].size, info.op_types["Where"]) == (32768, 1)),
    "diff_plans": ({"body": {"before": PLAN, "after": PLAN}, "max_growth": "5%"}, lambda diff: diff.max_growth.fits),
    "list_dtypes": ({}, lambda rows: (rows[0].name, rows[0].aicpu_size) == ("DT_FLOAT", 4)),
    "list_devices": ({}, lambda listing: "Atlas-200I-DK-A2" in [device.name for device in listing.devices]),
    "list_ops": ({}, lambda listing: "Where" in [rule.type_ for rule in listing.ops]),
    "describe_op": ({"op_type": "Where"}, lambda rule: [port.name for port in rule.inputs] == ["x"]),
    "list_vendors": ({}, lambda tree: tree.load_order == (["alpha", "beta"] if tree.opp_path else [])),
    "list_kernels": ({}, lambda listing: all(listed.kernels for listed in listing.ops)),
    "trace_kernel": ({"op_type": "Where"}, lambda trace: trace.op_type == "Where"),
    "metrics": ({}, lambda text: "aicpu_engine_ops_sized_total" in text),
    "health": ({}, lambda health: health.status == "ok"),
}


@pytest.mark.parametrize(("server", "token"), [("service", None), ("service", TOKEN), ("secured", TOKEN)])
def test_every_route_answers(request, package, server, token):
    service = request.getfixturevalue(server)
    assert set(CALLS) == set(operations(service)), "each route needs an entry in CALLS"
    with Caller(package, service, token) as call:
        for operation, (arguments, holds) in CALLS.items():
            assert holds(call(operation, **arguments)), operation


@pytest.mark.parametrize("token", [None, "wrong"])
def test_every_route_but_health_needs_the_token(package, secured, token):
    with Caller(package, secured, token) as call:
        assert call("health").status == "ok"
        for operation in sorted(set(CALLS) - {"health"}):
            assert call(operation, status=401, **CALLS[operation][0]).code == "UNAUTHORIZED"


@pytest.mark.parametrize(("server", "security"), [("service", [{"token": []}, {}]), ("secured", [{"token": []}])])
def test_the_token_is_described_and_is_optional_with_auth_off(request, server, security):
    service = request.getfixturevalue(server)
    schemes = service.get("/openapi.json").json()["components"]["securitySchemes"]
    assert schemes == {"token": {"type": "http", "scheme": "bearer"}}
    described = {name: operation.get("security") for name, operation in operations(service).items()}
    assert described == dict.fromkeys(CALLS, security) | {"health": None}


def test_integers_are_64_bits_wide_and_no_array_is_a_tuple(service):
    schemas = [node for node in nodes(service.get("/openapi.json").json()) if isinstance(node, dict)]
    assert {schema.get("format") for schema in schemas if schema.get("type") == "integer"} == {"int64"}
    assert not [schema for schema in schemas if "prefixItems" in schema or schema.get("items") is False]


def test_a_descriptor_built_from_the_generated_types_keeps_64_bits(call):
    models, most = call.models, 2**53 + 1
    output = models.Tensor(dtype=models.DataType.DT_INT8, shape=[-1], shape_range=[[0, most]])
    attrs = models.DescriptorAttrs.from_dict({"_aicpu_unknown_shape": True, "_unknown_shape_type": 3})
    descriptor = models.Descriptor(type_="T", outputs=[output], attrs=attrs)
    [size] = call("size_one_op", descriptor.to_dict(), explain=True).outputs
    assert (size.max_size, size.shape_range, size.bound) == (most, [[0, most]], models.OutputSizeBound.UPPER)
    assert str(most) in size.explanation


def test_a_batch_holds_results_and_refusals(call):
    sized, refused = call("size_many_ops", [op(), op(shape=[2**62])]).results
    assert (type(sized), sized.output_memsize_vector) == (call.models.OpResult, [24])
    assert (type(refused), refused.error.ge_status) == (call.models.Refusal, 20000008)


@pytest.mark.parametrize(
    ("operation", "arguments", "status", "code", "pointer"),
    [
        ("size_one_op", {"body": op(shape=[2**62])}, 422, "DATA_OVERFLOW", "/outputs/0/shape"),
        ("size_one_op", {"body": op(shape=[-1]), "strict": True}, 422, "UNSAFE_SIZE", "/outputs/0"),
        ("size_many_ops", {"body": [op()] * 21}, 413, "TOO_LARGE", ""),
        ("size_a_file", {"body": b'{"a": 1}'}, 422, "UNKNOWN_FORMAT", ""),
        ("plan_memory", {"body": SELECT, "device": "no-such-board"}, 422, "INVALID_OPTION", ""),
        ("describe_op", {"op_type": "NoSuchOp"}, 404, "NOT_FOUND", ""),
    ],
)
def test_errors_are_parsed_as_problems(call, operation, arguments, status, code, pointer):
    problem = call(operation, status=status, **arguments)
    assert (problem.status, problem.code, problem.pointer) == (status, code, pointer)


def test_onnx_with_and_without_a_limit(call):
    report = call("size_a_file", SELECT, dim=["batch=1~8"])
    places = report.results[1].outputs[0]
    assert (places.shape_range, places.max_size) == ([[2, 2], [0, 8000]], 2 * 8000 * 8)
    assert places.origins == ["batch", "find"]
    assert call("size_a_file", SELECT).summary.total_max_size is None
    assert {type(result) for result in call("size_a_file", SELECT, require_bounds=True).results} == {
        call.models.Refusal
    }


def test_a_compiled_dump(call):
    results = {result.name: result for result in call("size_a_file", COMPILED).results}
    assert results["where"].recorded == results["where"].output_memsize_vector == [64 * 128 * 2 * 8]


def test_placements_and_kernels(call):
    ops = (EXAMPLES / "placement.jsonl").read_bytes()
    add, minimum = call("size_a_file", ops, resolve=True, soc_version="Ascend310B4").results
    assert (add.placement.engine, add.kernel) == (call.models.PlacementEngine.AI_CORE, None)
    assert (minimum.placement.engine, minimum.kernel.lib) == (call.models.PlacementEngine.AICPU, "TFKernel")
    assert call("trace_kernel", op_type="Where").kernel.vendor == "alpha"
    assert "KeepAbove" in [listed.op_type for listed in call("list_kernels").ops]


def test_a_plan_with_a_device_and_a_budget(call):
    plan = call("plan_memory", COMPILED, device="256KiB", budget="8GiB")
    assert (plan.footprint.work, plan.footprint.basis) == (219648, "recorded")
    assert (plan.device.capacity, plan.device.needed, plan.device.fits) == (2**18, 219648 + 2 * 32768, False)
    assert (plan.budget.bytes_, plan.budget.fits) == (2**33, True)


def test_a_plan_with_a_fit(call):
    plan = call("plan_memory", SELECT, dim=["batch=1~64"], device="8GiB", fit="batch", soc_version="Ascend310B4")
    assert (plan.fit.dim, plan.fit.value, plan.device.fits) == ("batch", 64, True)


def test_a_plan_with_gears(call):
    plan = call("plan_memory", SELECT, input_shape="scores:-1,1000", dynamic_batch_size="1,4")
    assert [(gear.values, gear.sets_footprint) for gear in plan.gears] == [([1], False), ([4], True)]
    assert {tensor.name: tensor.bytes_ for tensor in plan.tensors}["places"] == 2 * 4000 * 8
