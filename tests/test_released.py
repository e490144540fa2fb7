"""What has been released. A later release may add to these tables, but may not remove or change a row."""

import csv
import gzip
import importlib
import inspect
import io
import json
import pkgutil
import re

import msgspec
import pytest

from aicpu_engine import (
    AicpuError,
    DataType,
    OpDesc,
    TensorDesc,
    plan_memory,
    read_load_priority,
    size_file,
    size_op,
)
from aicpu_engine.kernels import read_catalogue
from aicpu_engine.ops import Registry, Signature, global_registry, register_kernel, register_op
from tests import ge_files
from tests.onnx_models import parse
from tests.opp_trees import write
from tests.support import EXAMPLES, ROOT, codes, encode, op, run, shape_type

CONFIG = ROOT / "config"
DUMP = EXAMPLES / "ge_proto_Build.txt"
SELECT = EXAMPLES / "select.onnx"
PLUGIN = EXAMPLES / "plugin/keep_above.py"
CATALOGUE = CONFIG / "vendors/alpha/op_impl/cpu/config/cust_aicpu_kernel.json"
WHERE = {"type": "Where", "inputs": [{"dtype": "bool", "shape": [64, 128]}]}

# Names and parameters

NAMES = {
    "aicpu_engine": """AicpuError DataType OpDesc TensorDesc plan_memory range_size read_load_priority size_file size_op
        tensor_size tensor_sizes""",
    "aicpu_engine.api": "app",
    "aicpu_engine.kernels": "read_catalogue",
    "aicpu_engine.ops": "DeleteInput MoveInput Registry Signature global_registry register_kernel register_op",
    "aicpu_engine.sizing": """dtype_list dtype_name dtype_set int64_add_overflows int64_mul_overflows is_no_tiling
        is_same_shape is_unknown_shape make_op original_type string_to_bool thread_tensor_shapes uint32_add_overflows
        uint64_add_overflows""",
}


@pytest.mark.parametrize("module_name", NAMES)
def test_names(module_name):
    module = importlib.import_module(module_name)
    assert set(NAMES[module_name].split()) <= {name for name in module.__all__ if hasattr(module, name)}


def released_register_op(
    op_type,
    *,
    origin_types=(),
    framework=None,
    imply_type="builtin",
    shape_type=None,
    input_dtypes=(),
    output_dtypes=(),
    input_formats=(),
    output_formats=(),
    input_changes=(),
    registry=None,
): ...


# Each value is a stub with the released parameters. The keywords of size_file and plan_memory are tried in real calls.
SIGNATURES = {
    "AicpuError": lambda code, reason, path=(), source="": None,
    "TensorDesc": lambda dtype, shape, shape_range=(), max_shape=(), name=None, format=None, const_value=None: None,
    "OpDesc": lambda type, name="", inputs=(), outputs=None: None,
    "plan_memory": lambda source: None,
    "range_size": lambda dtype, shape_range: None,
    "read_load_priority": lambda path, *, verbatim=False: None,
    "size_file": lambda source: None,
    "size_op": lambda op, *, strict=False: None,
    "tensor_size": lambda dtype, shape: None,
    "tensor_sizes": lambda dtype, shapes: None,
    "kernels.read_catalogue": lambda path: None,
    "ops.DeleteInput": lambda input, attr, value=True: None,
    "ops.MoveInput": lambda input, attr, part="value": None,
    "ops.Registry": lambda parent=None: None,
    "ops.Signature": lambda inputs=(), outputs=(), all_same=False: None,
    "ops.global_registry.create_kernel": lambda op: None,
    "ops.global_registry.fill_signatures": lambda op_type, entry: None,
    "ops.global_registry.find": lambda op_type: None,
    "ops.global_registry.get": lambda op_type: None,
    "ops.global_registry.loading": lambda: None,
    "ops.global_registry.op_types": lambda: None,
    "ops.global_registry.remove": lambda *op_types: None,
    "ops.global_registry.replace_signatures": lambda op_type, signatures: None,
    "ops.global_registry.signatures": lambda op_type: None,
    "ops.register_kernel": lambda op_type, signature, *, registry=None: None,
    "ops.register_op": released_register_op,
    "sizing.dtype_list": lambda table, key: None,
    "sizing.dtype_name": lambda dtype: None,
    "sizing.dtype_set": lambda table, key: None,
    "sizing.int64_add_overflows": lambda a, b: None,
    "sizing.int64_mul_overflows": lambda a, b: None,
    "sizing.is_no_tiling": lambda op: None,
    "sizing.is_same_shape": lambda first, second: None,
    "sizing.is_unknown_shape": lambda op: None,
    "sizing.make_op": lambda name, op_type, *, inputs, outputs, dtype, shape, format="ND": None,
    "sizing.original_type": lambda op: None,
    "sizing.string_to_bool": lambda text: None,
    "sizing.thread_tensor_shapes": lambda slices: None,
    "sizing.uint32_add_overflows": lambda a, b: None,
    "sizing.uint64_add_overflows": lambda a, b: None,
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters(name):
    current = inspect.signature(pkgutil.resolve_name(f"aicpu_engine.{name}"))
    released = inspect.signature(SIGNATURES[name]).parameters.values()
    in_order = [p.name for p in released if p.kind is not p.KEYWORD_ONLY]
    named = [p for p in released if p.kind is not p.VAR_POSITIONAL]
    keywords = {p.name: None for p in released if p.kind is p.KEYWORD_ONLY}

    assert list(current.bind(*in_order, **keywords).arguments)[: len(in_order)] == in_order
    current.bind(**{p.name: None for p in named})
    current.bind(**{p.name: None for p in named if p.default is p.empty})
    defaults = {p.name: p.default for p in named if p.default is not p.empty and p.name in current.parameters}
    assert {key: current.parameters[key].default for key in defaults} == defaults


def test_an_op_s_attrs_come_last_and_are_empty_by_default():
    assert OpDesc("T", "n", (), (), {"k": 1}).attrs == OpDesc("T", attrs={"k": 1}).attrs == {"k": 1}
    assert OpDesc("T").attrs == {}


READING_DEFAULTS = {
    "resolve": False,
    **dict.fromkeys(["input_shape", "dim", "opp_path", "catalogue", "plugin", "registry"]),
    **dict.fromkeys(["max_body", "max_upload", "max_unzipped", "max_ops", "max_rank", "max_nesting"]),
}


@pytest.mark.parametrize("source", [DUMP, SELECT, EXAMPLES / "ops.jsonl"], ids=lambda path: path.name)
def test_the_released_defaults_change_nothing(source):
    questions = dict.fromkeys(["budget", "fit", "dynamic_batch_size", "dynamic_dims"])
    assert size_file(source, strict=False, explain=False, all=False, **READING_DEFAULTS) == size_file(source)
    assert plan_memory(source, **questions, **READING_DEFAULTS) == plan_memory(source)


def test_a_source_is_a_path_or_bytes_or_a_file():
    for source in (DUMP, str(DUMP), DUMP.read_bytes(), io.BytesIO(DUMP.read_bytes())):
        assert size_file(source).summary.total_size == 131072


@pytest.mark.parametrize(
    ("source", "keywords", "largest"),
    [
        pytest.param(encode(WHERE), {"resolve": True}, 64 * 128 * 2 * 8, id="resolve"),
        pytest.param(SELECT, {"dim": "batch=1~8"}, 128000, id="dim"),
        pytest.param(SELECT, {"dim": ["batch=1~8"]}, 128000, id="dim-as-a-list"),
        pytest.param(SELECT, {"dim": {"batch": (1, 8)}}, 128000, id="dim-as-a-dict"),
        pytest.param(SELECT, {"input_shape": "scores:1~8,1000"}, 128000, id="input_shape"),
        pytest.param(EXAMPLES / "plugin/op.json", {"resolve": True, "plugin": PLUGIN}, 32000, id="plugin"),
        pytest.param(EXAMPLES / "plugin/op.json", {"resolve": True, "plugin": [PLUGIN]}, 32000, id="plugin-as-a-list"),
        pytest.param(DUMP, {"max_body": "1MiB", "max_upload": 2**20}, 131072, id="the-service-s-limits"),
    ],
)
def test_keywords_of_both_functions(source, keywords, largest):
    assert max(result.outputs[0].max_size for result in size_file(source, **keywords).results) == largest
    assert max(tensor.bytes for tensor in plan_memory(source, **keywords).tensors) == largest


@pytest.mark.parametrize("keywords", [{"opp_path": CONFIG}, {"catalogue": CATALOGUE}], ids=["opp_path", "catalogue"])
def test_keywords_that_give_kernels(keywords):
    assert size_file(encode(WHERE), resolve=True, **keywords).results[0].workspace == [102400]
    assert plan_memory(encode(WHERE), resolve=True, **keywords).total == 131072 + 102400


def test_the_registry_keyword():
    assert size_file(encode(WHERE), resolve=True, registry=Registry()).summary.refused == 1
    assert plan_memory(encode(WHERE), resolve=True, registry=Registry()).refused == 1


@pytest.mark.parametrize("function", [size_file, plan_memory])
def test_limits(function):
    with pytest.raises(AicpuError, match="max-ops"):
        function(EXAMPLES / "ops.jsonl", max_ops=2)
    with pytest.raises(AicpuError, match="max-unzipped"):
        function(gzip.compress(DUMP.read_bytes()), max_unzipped="1KiB")
    with pytest.raises(AicpuError, match="max-nesting"):
        function(DUMP, max_nesting=2)
    assert "max-rank" in str(function(encode(op(shape=[2, 3])), max_rank=1))


def test_keywords_of_size_file():
    assert size_file(EXAMPLES / "ops.jsonl", strict=True).summary.refused == 1
    assert "8192" in size_file(DUMP, explain=True).results[0].outputs[0].explanation
    assert [result.name for result in size_file(DUMP, all=True).results][:4] == ["scores", "mask", "where", "gather"]


def test_keywords_of_plan_memory():
    assert plan_memory(DUMP, budget=219648).budget.fits
    assert not plan_memory(DUMP, budget="200KiB").budget.fits
    largest = plan_memory(SELECT, budget="1MiB", fit="batch").fit.value
    assert [plan_memory(SELECT, budget="1MiB", dim=f"batch={largest + more}").budget.fits for more in (0, 1)] == [
        True,
        False,
    ]
    for gears in ({"dynamic_batch_size": "1,4"}, {"dynamic_dims": "1;4"}):
        plan = plan_memory(SELECT, input_shape="scores:-1,1000", **gears)
        assert [gear.values for gear in plan.gears] == [(1,), (4,)]


def test_data_types():
    released = """FLOAT FLOAT16 INT8 INT32 UINT8 INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8
        DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16
        UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3
        FLOAT4_E2M1 FLOAT4_E1M2 HIFLOAT4"""
    assert {f"DT_{name}" for name in released.split()} <= set(DataType.__members__)
    half = DataType.DT_FLOAT16
    assert (half.value, half.ge_enum, half.proto_enum, half.aicpu_size, half.bits) == ("DT_FLOAT16", 1, 2, 2, 16)


def test_an_error_made_by_a_plugin():
    error = AicpuError("DATA_OVERFLOW", "too big", ("shape",)).under("outputs", 0).within("a.json")
    assert (error.code, error.ge_status, error.reason, error.source) == ("DATA_OVERFLOW", 20000008, "too big", "a.json")
    assert (error.path, error.pointer) == (("outputs", 0, "shape"), "/outputs/0/shape")
    assert str(error) == error.detail == "a.json: outputs[0].shape: too big"
    assert f"{error.code}" == "DATA_OVERFLOW"
    assert AicpuError("MY_OWN_CODE", "odd").code == "MY_OWN_CODE"


# The registry

OP_TYPES = """Identity MaskedSelect Minimum NonMaxSuppressionV3 NonZero Range SelectV2 TopK Unique UniqueConsecutive
    UniqueWithCounts UniqueWithCountsAndSorting Where onnx::Compress onnx::Min onnx::NonMaxSuppression"""


@pytest.mark.parametrize("op_type", OP_TYPES.split())
def test_built_in_op_types(op_type):
    assert op_type in global_registry.op_types()
    assert op_type in global_registry
    assert global_registry.get(op_type) is not None


def test_a_built_in_rule_can_be_called():
    (output,) = global_registry.get("Where").infer(OpDesc(**WHERE))
    assert (output.dtype, output.shape, output.shape_range) == ("DT_INT64", (-1, 2), ((0, 8192), (2, 2)))


def test_a_registry_s_instances():
    registry = Registry(global_registry)
    with registry.loading():

        @register_op("Mine")
        class Mine:
            pass

    assert {"Mine", "Where"} <= set(registry.op_types())
    assert "Mine" not in global_registry
    assert registry.find("Mine") is None
    assert isinstance(registry.get("Mine"), Mine)
    assert registry.find("Mine") is registry.get("Mine")
    registry.remove("Mine", "Absent")
    assert registry.get("Mine") is None


def test_a_registry_s_implementations():
    registry, where = Registry(), OpDesc(**WHERE)

    @register_kernel("Where", Signature(["float16"]), registry=registry)
    class Implementation:
        pass

    assert registry.signatures("Where") == [Signature(["float16"])]
    assert registry.create_kernel(where) is None
    registry.fill_signatures("Where", read_catalogue(CATALOGUE)["Where"])
    resolved = OpDesc(**WHERE, outputs=[TensorDesc("int64", [-1, 2])])
    assert isinstance(registry.create_kernel(resolved), Implementation)
    registry.replace_signatures("Where", [Signature(["int8"])])
    assert not registry.signatures("Where")[0].matches(where)


# The command and the service

# A flag that takes a value ends in "=".
INSTALLATION_FLAGS = "--opp-path= --catalogue= --plugin="
LIMIT_FLAGS = "--max-unzipped= --max-ops= --max-rank= --max-nesting="
READING_FLAGS = f"--resolve --input-shape= --input_shape= --dim= {INSTALLATION_FLAGS} {LIMIT_FLAGS}"
FLAGS = {
    "size": f"--json --csv --strict --explain --all {READING_FLAGS}",
    "memory": f"""--json --html= --budget= --fit= --dynamic-batch-size= --dynamic_batch_size= --dynamic-dims=
        --dynamic_dims= {READING_FLAGS}""",
    "kernels": f"--json {INSTALLATION_FLAGS}",
    "vendors": f"--json {INSTALLATION_FLAGS}",
    "serve": f"""--host= --port= --uds= --workers= --tls-cert= --tls-key= --log-format= --access-log --no-access-log
        --shutdown-timeout= --body-timeout= --max-jobs= --max-waiting= --max-body= --max-upload= {INSTALLATION_FLAGS}
        {LIMIT_FLAGS}""",
}


@pytest.mark.parametrize("command", FLAGS)
def test_commands_and_flags(command):
    """The whole line is parsed before the help is shown, so one flag that is not known is an error."""
    flags = FLAGS[command].replace("=", "=1").split()
    done = run(command, "-h", "--help", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert run(command, "--help", *flags, "--not-a-flag").returncode == 2


@pytest.mark.parametrize("flag", ["-h", "--help", "--version"])
def test_flags_without_a_command(flag):
    done = run(flag)
    assert done.returncode == 0
    assert "aicpu-engine" in done.stdout


def test_csv_columns():
    released = """file op type output output_name dtype shape shape_range size rule bound max_size explanation warnings
        error graph recorded kernel vendor workspace origins"""
    header = next(csv.reader(run("size", DUMP, "--csv").stdout.splitlines()))
    assert header[:21] == released.split()


SIZE_QUERY = "strict=true&explain=true&all=true&resolve=true"


@pytest.mark.parametrize(
    ("url", "body"),
    [
        pytest.param(url, body, id=url)
        for url, body in [
            (f"/v1/size?{SIZE_QUERY}", encode(WHERE)),
            (f"/v1/size/batch?{SIZE_QUERY}", encode({"ops": [WHERE]})),
            ("/v1/size/batch", encode([op()])),
            (f"/v1/size/file?{SIZE_QUERY}&dim=batch=1~8&input_shape=scores:1~8,1000", SELECT.read_bytes()),
            ("/v1/size/file?input-shape=scores:1~8,1000", SELECT.read_bytes()),
            ("/v1/memory?resolve=true&dim=batch=1~8&budget=1MiB&fit=batch", SELECT.read_bytes()),
            ("/v1/memory?input_shape=scores:-1,1000&dynamic_batch_size=1,4", SELECT.read_bytes()),
            ("/v1/memory?input-shape=scores:-1,1000&dynamic-batch-size=1,4", SELECT.read_bytes()),
            ("/v1/memory?input_shape=scores:-1,1000&dynamic_dims=1%3B4", SELECT.read_bytes()),
            ("/v1/memory?input-shape=scores:-1,1000&dynamic-dims=1%3B4", SELECT.read_bytes()),
        ]
    ],
)
def test_routes_and_their_query_parameters(service, url, body):
    answer = service.post(url, content=body)
    assert answer.status_code == 200, answer.text


@pytest.mark.parametrize(
    "route",
    [
        *("GET /", "GET /docs", "GET /openapi.json", "GET /healthz", "HEAD /healthz", "GET /metrics"),
        *("GET /v1/dtypes", "GET /v1/vendors", "GET /v1/kernels", "GET /v1/kernels/Where"),
    ],
)
def test_routes_without_a_body(service, route):
    assert service.request(*route.split()).status_code == 200


# Fields


def assert_fields(record, names):
    """Each name is an attribute in Python and a key in JSON."""
    assert set(names.split()) <= {f.name for f in msgspec.structs.fields(record) if f.name == f.encode_name}


def assert_keys(answer, names):
    assert set(names.split()) <= set(answer)


def test_fields_of_a_report():
    report = size_file(SELECT, dim="batch=1~8", opp_path=CONFIG)
    assert_fields(report, "format results summary warnings file")
    assert_fields(report.summary, "ops sized refused total_size total_max_size selection duplicates audited mismatched")
    assert_fields(report.warnings[0], "code output message")
    result = report.results[1]
    assert_fields(result, "name type output_memsize_vector output_alignment_vector is_unknown_shape outputs warnings")
    assert_fields(result, "graph recorded kernel workspace origin")
    assert_fields(result.outputs[0], "dtype shape size rule bound max_size shape_range name explanation origins")
    assert_fields(result.origin, "type framework imply_type")
    kernel = size_file(encode(WHERE), resolve=True, opp_path=CONFIG).results[0].kernel
    assert_fields(kernel, "lib engine vendor shape_type")


def test_fields_of_a_refusal(service):
    (refusal,) = size_file(encode(op(shape=[-3]))).results
    assert_fields(refusal, "name type error graph recorded")
    assert_fields(refusal.error, "code ge_status detail pointer")
    assert_keys(service.post("/v1/size", json=op(shape=[-3])).json(), "type title status code ge_status detail pointer")


def test_fields_of_a_plan():
    plan = plan_memory(DUMP, budget=1)
    assert_fields(plan, "format total lower_bound planned recorded rebuilt weights estimate at_least assumes peak")
    assert_fields(plan, "tensors unbounded ops live refused warnings file budget fit gears")
    assert_fields(plan.tensors[0], "name size first last offset bytes kind op_type aicpu dtype shape recorded_offset")
    assert_fields(plan.tensors[0], "at_run_time origins warnings")
    assert_fields(plan.peak, "op name tensors")
    assert_fields(plan.budget, "bytes needed basis fits tensors dims")
    assert_fields(plan.budget.tensors[0], "name bytes")
    assert_fields(plan_memory(SELECT, budget="1MiB", fit="batch").fit, "dim value unlimited")
    gears = plan_memory(SELECT, input_shape="scores:-1,1000", dynamic_batch_size="1,4").gears
    assert_fields(gears[0], "values planned lower_bound at_least sets_footprint")


def test_fields_of_the_other_answers(service):
    trace, listing, vendors = (
        json.loads(run(*command.split(), "--json", "--opp-path", CONFIG).stdout)
        for command in ("kernels Where", "kernels", "vendors")
    )
    assert_keys(trace, "op_type kernel shadowed searched note warnings")
    assert_keys(trace["searched"][0], "lib vendor file outcome reason shape_type ports")
    assert_keys(trace["searched"][0]["ports"][0], "key name dtypes")
    assert_keys(listing, "ops note warnings")
    assert_keys(listing["ops"][0], "op_type kernels")
    assert_keys(vendors, "opp_path init_conf load_order catalogues warnings")
    assert_keys(vendors["catalogues"][0], "lib vendor file status reason ops")
    assert_keys(service.get("/v1/dtypes").json()[0], "name ge_enum proto_enum aicpu_size bits")
    assert service.get("/healthz").json()["status"] == "ok"


# Error and warning codes


def graph(nodes, opset=17):
    return parse(f"g (float[3] x) => (float[3] y) {{ {nodes} }}", opset).SerializeToString()


def edited_dump(old, new):
    return DUMP.read_text("utf-8").replace(old, new).encode()


def codes_in(answer):
    return set(re.findall(r'"code":"(\w+)"', msgspec.json.encode(answer).decode()))


def case(code, source, **keywords):
    return pytest.param(code, encode(source) if isinstance(source, dict | list) else source, keywords, id=code)


RANGE = {"shape": [-1], "shape_range": [[0, 8]]}
SINGLE_OP = {"op": "Abs", "output_desc": [{"format": "ND", "type": "float", "shape": [2]}]}
KEEP_ABOVE = {"type": "KeepAbove", "inputs": [{"dtype": "int8", "shape": [2]}]}
BLANK = ge_files.tensor("FLOAT", [])
NOT_INFERRED = ge_files.model(
    ge_files.node("x", "Data", [], [ge_files.tensor("FLOAT", [8, 8])]),
    ge_files.node("conv", "Conv2D", [("x:0", BLANK)], [BLANK]),
)


@pytest.mark.parametrize(
    ("code", "source", "keywords"),
    [
        case("DAMAGED_FILE", b"IMOD"),
        case("EMPTY_INPUT", b""),
        case("FILE_NOT_FOUND", EXAMPLES / "absent"),
        case("FILE_UNREADABLE", EXAMPLES),
        case("INVALID_OPTION", SELECT, dim="batch"),
        case("NO_SHAPES", [{"op": "Abs", "output_desc": [{"name": "y", "param_type": "required", "type": ["fp16"]}]}]),
        case("PLUGIN_FAILED", WHERE, resolve=True, plugin=EXAMPLES / "select.onnxtxt"),
        case("SYNTAX_ERROR", b'{"type": '),
        case("TOO_LARGE", EXAMPLES / "ops.jsonl", max_ops=1),
        case("UNKNOWN_FORMAT", {"a": 1}),
        case("UNSUPPORTED_FILE", b"PK\x03\x04" + bytes(30)),
    ],
)
def test_codes_that_are_raised(code, source, keywords):
    with pytest.raises(AicpuError) as caught:
        size_file(source, **keywords)
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("code", "ge_status", "descriptor"),
    [
        ("DATA_TYPE_UNDEFILED", 20000005, op("DT_UNDEFINED")),
        ("GE_SHAPE_SIZE_INVAILD", 20000006, op(shape=[-3])),
        ("DATA_OVERFLOW", 20000008, op(shape=[2**62])),
        ("INVOKE_GRAPH_ITF_FAILED", 20000034, op(attrs={"_aicpu_unknown_shape": True})),
        ("INVALID_DESCRIPTOR", None, op(shape=[1.5])),
        ("UNKNOWN_DTYPE", None, op("flaot")),
        ("UNSAFE_SIZE", None, op(shape=[-1])),
    ],
)
def test_codes_of_a_refused_op(code, ge_status, descriptor):
    with pytest.raises(AicpuError) as caught:
        size_op(descriptor, strict=True)
    assert (caught.value.code, caught.value.ge_status) == (code, ge_status)


@pytest.mark.parametrize(
    ("code", "source", "keywords"),
    [
        case("ATC_REFUSES", SINGLE_OP),
        case("ATTR_MISREAD", op(attrs={"_op_no_tiling": "true"})),
        case("BOUND_OVERFLOW", op(shape=[-1], shape_range=[[0, 2**62]])),
        case("CANNOT_INFER", {"type": "Odd"}, resolve=True),
        case("DATA_DEPENDENT", graph("y = NonZero(x)")),
        case("GET_ATTR_FAILED", op() | {"type": "FrameworkOp"}, resolve=True),
        case(
            "INVALID_SINGLE_OP",
            [SINGLE_OP | {"output_desc": [{"type": "float", "shape": [-1], "shape_range": [[0, 1], [0, 1]]}]}],
        ),
        case("LIMIT_EXCEEDED", op(), max_rank=1),
        case("LIMITS_IGNORED", op(), dim="batch=1"),
        case("NO_KERNEL", op(), resolve=True, opp_path=CONFIG),
        case("NO_TILING_UNDERALLOCATION", op(shape=[-1], attrs=shape_type(4, _op_no_tiling=True))),
        case("NOT_INFERRED", ge_files.air(NOT_INFERRED)),
        case("OP_SKIPPED", [SINGLE_OP, SINGLE_OP | {"compile_flag": 1}]),
        case("OPSET_UNSUPPORTED", graph("y = Min(x, x)", opset=19)),
        case("RANGE_CAPPED", op(**RANGE, max_shape=[4])),
        case("RANGE_IGNORED", op(**RANGE)),
        case("RECORDED_MISMATCH", edited_dump("i: 131072", "i: 64")),
        case("SHAPE_CONFLICT", op(shape=[9], shape_range=[[0, 8]], attrs=shape_type(3))),
        case("SHAPE_DECLARED", graph("y = my.domain.Odd(x)")),
        case("SUB_BYTE_DTYPE", op("uint1")),
        case("UNBOUNDED", SELECT),
        case("UNKNOWN_DIM", op(shape=[-1])),
        case("UNKNOWN_PART", edited_dump('name: "where"', 'name: "where" novel: 1')),
        case("UNSUPPORTED_OP", KEEP_ABOVE, resolve=True, plugin=PLUGIN),
    ],
)
def test_codes_in_a_report(code, source, keywords):
    assert code in codes_in(size_file(source, **keywords))


@pytest.mark.parametrize(
    ("code", "source", "keywords"),
    [
        case("LAYOUT_DIFFERS", edited_dump("219648", "300032")),
        case("PARTLY_RECORDED", edited_dump("output_i: 186368", "")),
        case("UNBOUNDED", SELECT),
    ],
)
def test_codes_in_a_plan(code, source, keywords):
    assert code in codes(plan_memory(source, **keywords))


def test_codes_of_bad_configuration(tmp_path):
    with pytest.raises(AicpuError) as config:
        read_load_priority(write(tmp_path / "config.ini", "load_priority"))
    with pytest.raises(AicpuError) as catalogue:
        read_catalogue(write(tmp_path / "kernel.json", "[]"))
    with pytest.raises(AicpuError) as value:
        Registry().signatures("Odd")
    assert config.value.code == "INVALID_CONFIG"
    assert catalogue.value.code == "INVALID_CATALOGUE"
    assert value.value.code == "INVALID_VALUE"


def test_codes_of_wrong_routes(service):
    assert service.get("/nowhere").json()["code"] == "NOT_FOUND"
    assert service.get("/v1/size").json()["code"] == "METHOD_NOT_ALLOWED"


def test_codes_that_need_a_broken_setting_are_still_in_use():
    released = """BOUND_ASSUMED BUSY CATALOGUE_SKIPPED CATALOGUE_TYPO CONFIG_UNREADABLE GE_FAILS INTERNAL_ERROR
        MISSING_EXTRA NO_CATALOGUE OWNER_GUESSED PRIORITY_MISREAD TIMEOUT UNAUTHORIZED VENDOR_MISSING VENDOR_UNLISTED
        VENDORS_DROPPED"""
    for patterns in (["aicpu_engine/**/*.py", "api/**/*.py"], ["docs/**/*.md"]):
        text = " ".join(path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))
        assert set(released.split()) <= set(re.findall(r"\w+", text))


# Right answers


def exact(size):
    return (size, "exact", size)


def upper(size):
    return (size, "upper", size)


def unbounded(size):
    return (size, "none", None)


@pytest.mark.parametrize(
    ("file", "keywords", "file_format", "expected"),
    [
        ("where.json", {}, "descriptor_json", [upper(8192 * 2 * 8)]),
        ("ops.jsonl", {}, "descriptor_jsonl", [exact(320 * 2), exact(320 * 4), upper(8192 * 2 * 8), unbounded(4 * 4)]),
        ("msopst_case.json", {}, "msopst_case_json", [exact(600 * 2), exact(600 * 4), exact(600 * 8)]),
        ("single_op.json", {}, "atc_single_op_json", [exact(7200 * 8), upper(7200 * 2 * 8)]),
        ("ge_proto_Build.txt", {}, "ge_proto_text", [upper(8192 * 2 * 8)]),
        ("plugin/op.json", {"resolve": True, "plugin": PLUGIN}, "descriptor_json", [upper(8000 * 4)]),
        (
            "unresolved.jsonl",
            {"resolve": True, "opp_path": CONFIG},
            "descriptor_jsonl",
            [upper(8192 * 2 * 8), upper(1000 * 8), upper(500 * 8), exact(500 * 4)],
        ),
        ("select.onnx", {}, "onnx", [unbounded(1), unbounded(2 * 8), unbounded(8), unbounded(4)]),
        (
            "select.onnx",
            {"dim": "batch=1~8"},
            "onnx",
            [upper(8000), upper(2 * 8000 * 8), upper(8000 * 2 * 8), upper(8000 * 4 * 4)],
        ),
    ],
)
def test_sizes_of_the_examples(file, keywords, file_format, expected):
    report = size_file(EXAMPLES / file, **keywords)
    assert report.format == file_format
    assert [(out.size, out.bound, out.max_size) for result in report.results for out in result.outputs] == expected


def test_the_plan_of_the_example_dump():
    plan = plan_memory(DUMP)
    blocks = {"scores:0": 33280, "mask:0": 8704, "where:0": 131072, "gather:0": 33280}
    assert {tensor.name: tensor.size for tensor in plan.tensors if tensor.kind != "workspace"} == blocks
    assert plan.total == plan.recorded == plan.rebuilt == sum(blocks.values()) + 13312
    assert plan.planned == plan.lower_bound == 33280 + 131072 + 33280
