"""ATC's options on inputs and outputs. Each expected size is arithmetic on the shapes."""

import json

import pytest

from aicpu_engine import AicpuError, diff_plans, model_info, plan_memory
from aicpu_engine.compiler.passes import compile_model
from aicpu_engine.ir.verifier import faults_of
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.sources import parse_file
from tests.onnx_models import parse
from tests.support import SAMPLES, codes, encode, needs_samples, op
from tests.tensorflow_graphs import node, placeholder

RGB, YUV = "aipp_mode: static input_format: RGB888_U8", "aipp_mode: static input_format: YUV420SP_U8"
DYNAMIC = "aipp_mode: dynamic max_src_image_size: 90000"
SOURCE = "src_image_size_w: 40 src_image_size_h: 40"


def net(*shape):
    shape = shape or (1, 3, 32, 32)
    weights = f"<float[4,{shape[1]},1,1] w = {{{','.join(['0.5'] * 4 * shape[1])}}}>"
    body = "[conv] c = Conv(x, w)  y = Relu(c)  [pool] p = GlobalAveragePool(y)"
    head = f"g (float[{','.join(map(str, shape))}] x) => (float[?,?,?,?] y, float[?,?,?,?] p)"
    return parse(f"{head} {weights} {{ {body} }}", 13).SerializeToString()


def config(*blocks):
    return "".join(f"aipp_op {{\n{block}\n}}\n" for block in blocks).encode()


def sizes(buffers):
    return [buffer.size for buffer in buffers]


def prepared(model, **given):
    options = Options.parse({"soc_version": "Ascend310P3", "collects_findings": True} | given)
    return prepare(parse_file(model, options.limits, None).parsed, options), options


@pytest.mark.parametrize(
    ("options", "inputs", "outputs"),
    [
        ({"input_fp16_nodes": "x", "output_type": "FP16"}, [6144], [8192, 8]),
        ({"input_fp16_nodes": "x", "is_input_adjust_hw_layout": "true"}, [32768], [16384, 16]),
        ({"out_nodes": "pool:0;conv:0", "output_type": "conv:0:UINT8"}, [12288], [16, 4096]),
        ({"out_nodes": "p"}, [12288], [16]),
        ({"out_nodes": "Relu_0:0;pool:0", "is_output_adjust_hw_layout": "true,false"}, [12288], [32768, 16]),
        ({"out_nodes": "y", "is_output_adjust_hw_layout": "true", "output_type": "FP32"}, [12288], [16384]),
        ({"insert_op_conf": config(YUV)}, [1536], [16384, 16]),
        ({"insert_op_conf": config(f"{RGB} {SOURCE} crop: true")}, [4800], [16384, 16]),
        ({"insert_op_conf": config("aipp_mode: 1 input_format: RAW12")}, [2048], [16384, 16]),
        ({"insert_op_conf": config(DYNAMIC)}, [90000, 160], [16384, 16]),
    ],
)
def test_the_buffers_and_their_blocks_follow_the_options(options, inputs, outputs):
    plan = plan_memory(net(), soc_version="Ascend310B4", **options)
    assert (sizes(plan.model.inputs), sizes(plan.model.outputs)) == (inputs, outputs)
    assert plan.footprint.buffers == sum(inputs + outputs)
    rows = {row.name: row.bytes for row in plan.tensors}
    assert [rows[buffer.name] for buffer in plan.model.inputs + plan.model.outputs] == inputs + outputs
    assert all(getattr(plan.made_for, name) for name in options)
    model, asked = prepared(net(), soc_version="Ascend310B4", **options)
    assert not list(faults_of(compile_model(model, asked.target).model))


def test_aipp_writes_what_the_cast_and_the_transdata_did():
    plan = plan_memory(net(), insert_op_conf=config(RGB))
    rows = {row.name: row.bytes for row in plan.tensors if row.name.startswith("x")}
    assert rows == {"x": 32 * 32 * 3, "x:NC1HWC0": 32 * 32 * 16 * 2}


def test_gears_and_ranges_size_aipp_for_their_largest():
    model, text = net("N", 3, "H", "W"), config(DYNAMIC)
    info = model_info(model, input_shape="x:-1,3,8,8", dynamic_batch_size="1,8,2", insert_op_conf=text)
    assert (info.inputs[0].size, info.inputs[-1].size) == (90000, 64 + 96 * 8)
    info = model_info(model, input_shape="x:1,3,-1,-1", dynamic_image_size="32,96;80,48", insert_op_conf=config(YUV))
    assert info.inputs[0].size == 80 * 48 * 3 // 2
    assert sizes(model_info(model, input_shape="x:1~4,3,8,8", insert_op_conf=config(RGB)).inputs) == [4 * 8 * 8 * 3]
    assert sizes(model_info(model, insert_op_conf=text).inputs) == [90000, None]


@pytest.mark.parametrize("text", [YUV, DYNAMIC])
def test_fit_finds_the_last_batch_with_aipp(text):
    model, options = net("N", 3, 32, 32), {"insert_op_conf": config(text), "budget": "4MiB"}
    found = plan_memory(model, fit="N", **options).fit.value
    assert [plan_memory(model, dim=[f"N=1~{n}"], **options).budget.fits for n in (found, found + 1)] == [True, False]


def test_tensorflow_has_its_channels_last_and_names_outputs_by_node():
    graph = "\n".join([placeholder("x", 2, 8, 6, 3), node("a", "Relu", "x"), node("b", "Tanh", "a")]).encode()
    plan = plan_memory(graph, insert_op_conf=config(RGB), out_nodes="a:0", output_type="a:0:FP16")
    assert (plan.model.inputs[0].shape, sizes(plan.model.outputs)) == ((2, 8, 6, 3), [2 * 8 * 6 * 3 * 2])
    assert "b" not in plan.ops


def test_without_reuse_the_blocks_add_up():
    plan = plan_memory(net(), disable_reuse_memory="1")
    assert plan.footprint.work == sum(row.size for row in plan.tensors) > plan_memory(net()).footprint.work


def test_a_v2_mode_is_its_older_twin():
    twin = plan_memory(net(), precision_mode="must_keep_origin_dtype")
    assert plan_memory(net(), precision_mode_v2="origin").footprint == twin.footprint != plan_memory(net()).footprint


def test_diff_names_an_option_that_changed():
    diff = diff_plans(plan_memory(net()), net(), output_type="FP16")
    assert any("--output-type" in warning.message for warning in diff.warnings)


def test_a_list_of_ops_is_not_changed():
    assert "FLAGS_UNUSED" in codes(plan_memory(encode([op()]), output_type="FP16"))


@pytest.mark.parametrize(
    ("options", "severity", "code"),
    [
        ({"input_format": "NHWC"}, "error", "E10001"),
        ({"input_fp16_nodes": "conv"}, "error", "E10017"),
        ({"input_fp16_nodes": " x"}, "error", "E10016"),
        ({"is_input_adjust_hw_layout": "yes"}, "error", "E10005"),
        ({"out_nodes": "y:0"}, "error", "E10016"),
        ({"out_nodes": "conv:1"}, "error", "E10003"),
        ({"out_nodes": "conv:0;p"}, "error", "E10001"),
        ({"out_nodes": "c"}, "error", None),
        ({"output_type": "conv:0:FP16"}, "error", "E10001"),
        ({"output_type": "HIF8"}, "error", "E10001"),
        ({"output_type": "INT32"}, "warning", "E10001"),
        ({"precision_mode_v2": "force_fp16"}, "error", "E10001"),
        ({"precision_mode_v2": "fp16", "precision_mode": "force_fp16"}, "error", "E10056"),
        ({"disable_reuse_memory": "2"}, "error", "E10006"),
        ({"insert_op_conf": "no/such.cfg"}, "error", "E10001"),
        ({"insert_op_conf": config(RGB), "input_fp16_nodes": "x"}, "error", "E10034"),
        ({"insert_op_conf": config(RGB, RGB)}, "error", "E10052"),
        ({"insert_op_conf": config(RGB), "input_format": "ND"}, "warning", None),
        ({"insert_op_conf": config(DYNAMIC), "input_format": "ND"}, "error", "E13014"),
    ],
)
def test_a_fault_gets_one_finding_with_the_code_of_atc(options, severity, code):
    assert [(found.severity, found.atc_code) for found in prepared(net(), **options)[0].findings] == [(severity, code)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("mean_chn_0: 123.675", "E13005"),
        ("rotation_angle: 90", "no field"),
        ("crop\uff1a true", "full-width"),
        ("aipp_mode: static", "set twice.*E13005"),
        ("matrix_r0c0: 1 matrix_r0c0: 1", "set twice.*E10052"),
        ("related_input_rank: 1", "E10052"),
        ("crop_size_w: -1", "negative"),
        ("resize: true", "resize"),
        ("mean_chn_1: 256", "out of range"),
        ("crop: true", "both source sizes"),
        (SOURCE, "never scales"),
        (f"{SOURCE} crop: true load_start_pos_w: 10 crop_size_w: 32", "passes the source"),
        (f"{SOURCE} crop: true load_start_pos_w: 1", "must be even"),
    ],
)
def test_a_bad_config_gets_its_line_and_cause(line, words):
    with pytest.raises(AicpuError, match=f"line 3: .*{words}"):
        plan_memory(net(), soc_version="Ascend310", insert_op_conf=config(f"{YUV}\n{line}"))


def test_an_enum_past_int32_is_a_bad_config():
    with pytest.raises(AicpuError, match=r"line 2: .*E13005"):
        plan_memory(net(), insert_op_conf=config("aipp_mode: 99999999999"))


@pytest.mark.parametrize(("soc", "severity"), [("Ascend310P3", "error"), ("Ascend910B3", "warning")])
def test_padding_a_wide_image_depends_on_the_chip(soc, severity):
    text = config(f"{RGB} src_image_size_w: 1280 src_image_size_h: 30 padding: true top_padding_size: 2")
    model, _ = prepared(net(1, 3, 32, 1280), soc_version=soc, insert_op_conf=text)
    assert [finding.severity for finding in model.findings] == [severity]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_config_is_read_as_editors_save_it(encoding):
    text = f"# \u8bf4\u660e\r\naipp_op: {{ crop: false; crop: f, {YUV} }}\r\n".encode(encoding)
    assert sizes(model_info(net(), insert_op_conf=text).inputs) == [1536]


@needs_samples
def test_real_configs():
    for case in map(json.loads, (SAMPLES / "aipp" / "expected.jsonl").read_bytes().splitlines()):
        model = net(*case["model_input"])
        options = {"soc_version": case["soc_version"], "insert_op_conf": SAMPLES / "aipp" / case["file"]}
        findings = prepared(model, **options)[0].findings
        assert [finding.atc_code for finding in findings] == case.get("codes", [])[:1], case["file"]
        if case["inputs"]:
            found = [{"dtype": b.dtype.name, "size": b.size} for b in model_info(model, **options).inputs]
            assert found == case["inputs"], case["file"]
