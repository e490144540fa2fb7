"""A line and its model, against the rules of ATC's manual and source."""

import os
import random

import pytest

from aicpu_engine import plan_memory
from aicpu_engine.atc_line import against_model, parse_line
from aicpu_engine.findings import verdict_of
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.sources import parse_file
from tests.onnx_models import parse
from tests.tensorflow_graphs import node, placeholder

BASE = "--model=m.onnx --framework=5 --output=m --soc_version=Ascend310P3"
FIXED = f"{BASE} --input_shape=x:1,3,8,8"


def onnx(inputs):
    return parse(f"g ({inputs}) => (float[] y) {{ [act] y = Relu(x) }}").SerializeToString()


def tensorflow(*placeholders):
    return ("".join(placeholders) + node("y", "Relu", "x") + "versions { producer: 1882 }").encode()


IMAGE = onnx("float[n,3,h,w] x")
PAIR = onnx("float[n,4] x, float[m,6] z")


def judged(text, source=IMAGE):
    line = parse_line(text, opens_paths=False)
    keywords, findings = against_model(line, source and parse_file(source, Limits()).parsed)
    return keywords, [*line.findings, *findings]


def causes(findings):
    return [finding.atc_code or finding.code for finding in findings if finding.severity != "note"]


@pytest.mark.parametrize(
    "text",
    [
        f"$ /usr/local/Ascend/bin/atc {FIXED} > log 2>&1",
        f"\ufeffatc {BASE} \\\r\n  --input-shape 'x: 1, 3, 8, 8'  # it's fixed\r\n",
        f"source set_env.sh && A=1 atc {FIXED} | tee log",
        f"atc {FIXED}; echo done",
        f'{BASE} -input_shape=z:1 -input_shape "x:1,3,\\\n8,8" --dev 0 --out_nodes= --log=warn --log=info',
    ],
)
def test_spellings(text):
    keywords, findings = judged(text)
    assert (keywords, causes(findings)) == ({"soc_version": "Ascend310P3", "input_shape": "x:1,3,8,8"}, [])


@pytest.mark.parametrize(
    ("flags", "verdict", "expected"),
    [
        ("--input=1 --batch 1 --log= --sparsity", "no", ["UNKNOWN_FLAG", "UNKNOWN_FLAG", "BAD_FLAG_VALUE", "E10010"]),
        ("--output= m", "no", ["UNKNOWN_FLAG", "E10054"]),
        ("--output=om/", "no", ["E10022"]),
        ("--output='a b'", "no", ["E10001"]),
        ("--output='m", "no", ["SHELL_SYNTAX"]),
        ("--soc_version=ascend310p3", "no", ["BAD_FLAG_VALUE"]),
        ("--soc_version=Ascend$(npu-smi info | cut -c1) --input_shape=x:${N},3,8,8", "unsure", ["SHELL_SYNTAX"]),
        ("--head_stream=1", "unsure", ["RETIRED_FLAG"]),
        ("\n --log=info", "unsure", ["SHELL_SYNTAX"]),
        ("--framework=3", "no", ["WRONG_FRAMEWORK"]),
        ("--framework=0", "no", ["E10008", "WRONG_FRAMEWORK"]),
        ("--framework=2", "no", ["E10007"]),
        ("--mode=30", "no", ["E10055"]),
        ("--modify_mixlist=a --optypelist_for_implmode=b --deterministic_level=1", "no", ["E10001"] * 3),
        ("--enable_compress_weight=true --compress_weight_conf=a", "no", ["E10047"]),
        ("--buffer_optimize=off_optimize --aicore_num=2", "yes", []),
        ("--input_shape=", "no", ["E10001"]),
        ("--input_shape=\u201cx:1,3,8,8\u201d", "no", ["E10002"]),
        ("--input_shape='x:1,3,8,8;'", "no", ["E10002"]),
        ("--input_shape='x:1.5;x:1x3;x:N;x:0;x:-2'", "no", ["E10002", "E10002", "E10014", "E10011", "E10011"]),
        ("--input_shape='X:1,3,8,8;act:1'", "no", ["E10016", "E10017"]),
        ("--input_shape=x:3,8,8", "no", ["E11010"]),
        ("--input_shape=x:1~8,3,-1,-1", "yes", []),
        ("--input_shape=x:1~8,3,8,8 --soc_version=Ascend310B4", "unsure", ["RANGE_UNSUPPORTED"]),
        ("--input_shape_range=x:1~8,3,8,8", "no", ["E10048"]),
        ("--input_shape_range=x:[1~8,3]", "no", ["E10049"]),
        ("--input_shape_range=x:[1~8,4~5,8,8]", "no", ["E10050"]),
        ("--input_shape= --dynamic_batch_size=1,2", "no", ["E10004"]),
        ("--dynamic_batch_size=1,2", "no", ["E10031"]),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2,", "yes", []),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size='1, 1'", "no", ["E10003", "E10039"]),
        ("--input_shape=x:-1,3,8,1~8 --dynamic_batch_size=1,2", "no", ["E10040"]),
        ("--input_shape=x:-1,3,8,-1 --dynamic_batch_size=1", "no", ["E10035", "E10018"]),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2 --dynamic_dims='1;2'", "no", ["E10009"]),
        ("--input_shape=x:1,3,-1,-1 --dynamic_image_size=8,8;9,9", "no", ["SHELL_SYNTAX", "E10035"]),
        ("--input_shape=x:1,3,-1,-1 --dynamic_image_size='8,8;9'", "no", ["E10020"]),
        ("--input_shape=x:1,-1,-1,3 --dynamic_image_size='8,8;9,9'", "no", ["E10019"]),
        ("--input_shape=x:1,3,-1,-1 --dynamic_image_size='8,8;9,9' --input_format=ND", "no", ["E10003"]),
        ("--input_shape=x:1,3,-1,-1 --dynamic_dims='8;9'", "no", ["E10003"]),
        ("--input_shape=x:1,3,-1,8 --dynamic_dims='8; 9' --insert_op_conf=a", "no", ["E10001", "E10001"]),
    ],
)
def test_causes(flags, verdict, expected):
    keywords, findings = judged(f"{FIXED} {flags}")
    assert (verdict_of(findings), causes(findings)) == (verdict, expected)
    assert plan_memory(IMAGE, **keywords).model.inputs[0].name == "x"


def test_only_an_unknown_effect_gets_a_note():
    assert judged(f"{FIXED} --log=info --sparsity=0 --device_id=1")[1] == []
    assert [finding.code for finding in judged(f"{FIXED} --sparsity=1")[1]] == ["EFFECT_UNKNOWN"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--mode=1 --om=m.om --json=m.json", []),
        ("--mode=6", ["E10004"]),
        ("--mode=3 --model=m.onnx --framework=5", []),
        ("--singleop=a.json --output=ops/ --soc_version=Ascend910 --framework=5", ["E10001"]),
        ("atc -h", []),
    ],
)
def test_lines_that_build_no_model(text, expected):
    line = parse_line(text, opens_paths=False)
    assert (line.builds_model, causes(line.findings)) == (False, expected)


def test_paths_are_looked_for_only_when_allowed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = f"{FIXED} --insert_op_conf=a.cfg --raw_ge_options=raw.json"
    (tmp_path / "raw.json").write_text("{")
    line = parse_line(text, opens_paths=True)
    assert (line.model, causes(line.findings)) == (None, ["E10001", "E10001", "E10032"])
    with monkeypatch.context() as patch:
        patch.delattr(os, "stat")
        line = parse_line(text, opens_paths=False)
    assert (line.model, line.names_aipp_config, verdict_of(line.findings)) == ("m.onnx", True, "unsure")
    assert "insert_op_conf" not in against_model(line, None)[0]


def test_a_range_overrides_the_shape():
    keywords, _ = judged(f"{FIXED} --input_shape_range=x:[1~4,3,16,16]")
    assert plan_memory(IMAGE, **keywords).model.inputs[0].size == 4 * 3 * 16 * 16 * 4


def test_batch_gears_reach_an_input_that_is_left_out():
    keywords, findings = judged(f"{BASE} --input_shape=x:-1,4 --dynamic_batch_size=1,8", PAIR)
    assert findings == []
    assert [buffer.size for buffer in plan_memory(PAIR, **keywords).model.inputs[:2]] == [8 * 4 * 4, 8 * 6 * 4]
    assert plan_memory(PAIR, **keywords, dim="m=20").model.inputs[1].size == 20 * 6 * 4
    assert causes(judged(f"{BASE} --input_shape=x:-1,4 --dynamic_dims='1;8'", PAIR)[1]) == ["E10001"]


def test_tensorflow_images_are_nhwc_by_default():
    graph = tensorflow(placeholder("x", 1, -1, -1, 3), placeholder("z", 1, -1, -1, 2))
    keywords, findings = judged(
        f"{BASE} --framework=3 --input_shape=x:1,-1,-1,3 --dynamic_image_size='4,8;8,16'", graph
    )
    assert findings == []
    assert plan_memory(graph, **keywords).model.inputs[1].size == 8 * 16 * 2 * 4
    assert causes(judged(f"{BASE} --framework=3 --input_shape=x:1,4,4,3", graph)[1]) == ["E10001"]


def test_no_text_raises_and_every_keyword_plans():
    rng = random.Random(0)
    pieces = [*"'\"\\;\n\0 $#<>|&=:,~-`([]1x", "-1", " --input_shape=", " --dynamic_dims=", " --dynamic_batch_size="]
    for _ in range(300):
        text = f"{BASE} --input_shape=x:-1,3,8,8" + "".join(rng.choices(pieces, k=rng.randrange(8)))
        keywords, findings = judged(text)
        assert all(finding.message.isprintable() for finding in findings), text
        assert plan_memory(IMAGE, **keywords).model.inputs, text
