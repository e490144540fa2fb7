import gzip
import json
import shutil

import onnx.parser
import pytest

from aicpu_engine import size_file
from aicpu_engine.chips.target import Target
from aicpu_engine.compiler.place import may_run_on_aicpu, runs_on_aicpu
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.pipeline.prepare import prepare
from tests.support import EXAMPLES, ROOT, SAMPLES, codes, encode, needs_samples, run, serving

CONFIG = ROOT / "config"
SOC = "Ascend310B4"
TABLE = "op_impl/ai_core/tbe/config/ascend310b/aic-ascend310b-ops-info.json"


@pytest.fixture(scope="module")
def cann(tmp_path_factory):
    root = tmp_path_factory.mktemp("opp")
    folders = {"aicpu_kernel.json": "aicpu/aicpu_kernel/config", "tf_kernel.json": "aicpu/tf_kernel/config"}
    folders |= {f"aic-{soc}-ops-info.json": f"ai_core/tbe/config/{soc}" for soc in ("ascend310", "ascend310b")}
    for name, folder in folders.items():
        path = root / "built-in/op_impl" / folder / name
        path.parent.mkdir(parents=True)
        path.write_bytes(gzip.decompress((SAMPLES / f"kernels/cann81/{name}.gz").read_bytes()))
    return root


@pytest.fixture
def tree(tmp_path):
    return shutil.copytree(CONFIG, tmp_path / "opp")


def binary(op_type, dtype, shape=(8,)):
    tensor = {"dtype": dtype, "shape": shape}
    return {"type": op_type, "inputs": [tensor, tensor], "outputs": [tensor]}


def placed(op, opp_path=CONFIG, **options):
    return size_file(encode(op), resolve=True, soc_version=SOC, opp_path=opp_path, **options).results[0].placement


def onnx_model(text):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17, "my": 1]> {text}').SerializeToString()


@pytest.mark.parametrize(
    ("op_type", "dtype", "engine", "words"),
    [
        ("Minimum", "int32", "AI_CORE", "takes Minimum"),
        ("Minimum", "float32", "AI_CORE", "takes Minimum"),
        ("Minimum", "int64", "AICPU", "use DT_INT32 instead of DT_INT64"),
        ("Add", "float32", "AI_CORE", "lists no dtypes"),
        ("Add", "complex64", "UNKNOWN", "no AICPU kernel takes it"),
        ("Reshape", "int32", "NONE", "view"),
    ],
)
def test_a_descriptor_is_placed_by_its_dtype(op_type, dtype, engine, words):
    placement = placed(binary(op_type, dtype))
    assert (placement.engine, placement.ge_type) == (engine, op_type)
    assert words in placement.reason


def test_float32_does_not_pass_as_float16_if_dtypes_are_kept():
    placement = placed(binary("Minimum", "float32"), precision_mode="must_keep_origin_dtype")
    assert placement.engine != "AI_CORE"
    assert "use DT_FLOAT16 instead of DT_FLOAT" in placement.reason


def test_the_advice_names_every_change_that_is_needed(tree):
    entry = {"input0": {"name": "x", "dtype": "int32"}, "input1": {"name": "y", "valueDepend": "required"}}
    (tree / "built-in" / TABLE).write_text(json.dumps({"Minimum": entry}))
    assert placed(binary("Minimum", "int64", [-1]), tree).reason.endswith(
        "use DT_INT32 instead of DT_INT64 and give it static shapes and make input 1 a constant."
    )


def test_a_vendors_table_is_asked_first(tree):
    path = tree / "vendors/beta" / TABLE
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"Minimum": {"input0": {"name": "x1", "dtype": "int64"}}}))
    placement = placed(binary("Minimum", "int64"), tree)
    assert placement.engine == "AI_CORE"
    assert "of beta" in placement.reason


@pytest.mark.parametrize("text", ["{", "[]", '{"Add": 1}', '{"Add": {"input0": []}}'])
def test_a_broken_table_places_nothing_and_is_named(tree, text):
    (tree / "built-in" / TABLE).write_text(text)
    report = size_file(EXAMPLES / "select.onnx", soc_version=SOC, opp_path=tree)
    assert [result.placement for result in report.results] == [None] * 4
    assert TABLE in report.warnings[-1].message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"soc_version": SOC, "resolve": True}, "there is no OPP tree"),
        ({"soc_version": "Ascend310P3", "resolve": True, "opp_path": CONFIG}, "It has tables for ascend310b."),
        ({"soc_version": SOC, "opp_path": CONFIG}, "Add --resolve"),
    ],
)
def test_the_report_says_why_nothing_is_placed(options, words):
    report = size_file(encode(binary("Add", "int32")), **options)
    assert report.results[0].placement is None
    assert words in report.warnings[-1].message


def test_onnx_ops_keep_their_types_and_gain_those_of_ge():
    model = onnx_model(
        "g (float[2,3] x) => (float[6] z) { c = Constant<value_floats=[1.0]>() d = Add(c, c) e = Add(x, d) "
        "t = Transpose(e) y = Flatten(t) z = my.Thing(y) }"
    )
    results = size_file(model, soc_version=SOC, opp_path=CONFIG).results
    assert [(result.type, result.placement.engine, result.placement.ge_type) for result in results[:5]] == [
        ("Constant", "NONE", "Const"),
        ("Add", "NONE", "Add"),
        ("Add", "AI_CORE", "Add"),
        ("Transpose", "AI_CORE", "TransposeD"),
        ("Flatten", "NONE", "Flatten"),
    ]
    assert (results[5].placement.engine, results[5].placement.ge_type) == ("UNKNOWN", None)


@pytest.mark.parametrize(("soc", "expected"), [(None, True), (SOC, False)])
def test_an_op_with_an_aicpu_kernel_is_not_on_aicpu_if_ai_core_takes_it(soc, expected):
    options = Options(limits=Limits(), installation=Installation(CONFIG), target=Target.parse(soc))
    source = onnx_model("g (float[2] a, float[2] b) => (float[2] c) { c = Min(a, b) }")
    model = prepare(read_file(source, options.limits), options)
    (node,) = (node for node in model.nodes() if node.type == "Minimum")
    assert (may_run_on_aicpu(node, model), runs_on_aicpu(node, model)) == (expected, False)


def test_the_table_has_an_engine_column_and_ends_with_the_ops_on_aicpu():
    lines = run("size", "examples/select.onnx", "--soc-version", SOC, "--opp-path", "config").stdout.splitlines()
    assert "engine" in lines[2].split()
    assert lines[-3:-1] == ["On AICPU: 1 op", "  NonZero: find"]


def test_the_service_places_resolved_descriptors():
    query, op = {"resolve": "true", "soc_version": SOC}, binary("Minimum", "int64")
    with serving("--opp-path", CONFIG) as service:
        one = service.post("/v1/size", params=query, json=op).json()
        batch = service.post("/v1/size/batch", params=query, json=[op]).json()
        plain = service.post("/v1/size", json=op).json()
    assert one["placement"]["engine"] == "AICPU"
    assert batch["results"][0]["placement"] == one["placement"]
    assert "placement" not in plain


@needs_samples
@pytest.mark.parametrize("soc", ["Ascend310", SOC])
@pytest.mark.parametrize("name", ["a3c_pong.pb", "autoencoder.pb", "nanotrack_backbone.onnx", "nanotrack_head.onnx"])
def test_the_sources_are_placed_as_atc_placed_them(cann, name, soc):
    results = size_file(SAMPLES / "pairs" / name, soc_version=soc, opp_path=cann).results
    others = [(r.type, r.placement.engine) for r in results if r.placement.engine not in ("AI_CORE", "NONE")]
    assert others == [("RandomStandardNormal", "AICPU")] * (name == "autoencoder.pb")
    assert not any("NO_KERNEL" in codes(result) for result in results)


@needs_samples
def test_a_compiled_files_record_wins_over_the_table():
    path = SAMPLES / "pairs/nanotrack_backbone_310B4.om.gz"
    results = size_file(path, all=True, soc_version=SOC, opp_path=CONFIG).results
    assert {result.placement.engine for result in results if result.type == "Conv2D"} == {"AI_CORE"}


@needs_samples
def test_every_op_of_a_transformer_has_an_engine(cann):
    results = size_file(SAMPLES / "exports/distilgpt2_kv_dynamo.onnx.gz", soc_version=SOC, opp_path=cann).results
    assert all(result.placement.ge_type and result.placement.engine != "UNKNOWN" for result in results)


@needs_samples
@pytest.mark.parametrize(("dtype", "engine"), [("float", "AI_CORE"), ("double", "AICPU")])
def test_the_int64_that_onnx_dictates_is_not_held_against_top_k(cann, dtype, engine):
    model = onnx_model(f"g ({dtype}[9] x) => ({dtype}[3] v, int64[3] i) <int64[1] k = {{3}}> {{ v, i = TopK(x, k) }}")
    placement = size_file(model, soc_version=SOC, opp_path=cann).results[0].placement
    assert placement.engine == engine
    assert "INT64" not in placement.reason
