"""The service's page: the check, the largest dim and the comparison. Each is worked by keyboard, at phone width."""

import re

import pytest
from playwright.sync_api import expect

from aicpu_engine import plan_memory
from tests.onnx_models import parse
from tests.render.pages import HEADLINE, HOSTILE, choose, drop, enter
from tests.support import EXAMPLES, GOLDEN, encode, op

DETECTOR, CAFFE = EXAMPLES / "detector.onnx", GOLDEN / "caffe" / "made_yolov3_atc.prototxt"
CONVERTS, PHONE = "#converts .headline", 360
LINE = "atc --model=detector.onnx --framework=5 --output=d \\\n  --soc_version=Ascend310B4"
AIPP = "aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 640 src_image_size_h: 640 }"


@pytest.fixture
def page(page, service):
    page.set_viewport_size({"width": PHONE, "height": 740})
    page.goto(service.url)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    assert page.locator("img").count() == 0


def upload(data, name):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def onnx_file(text, name="model.onnx"):
    model = parse(text)
    del model.opset_import[1:]  # ATC takes only one
    return upload(model.SerializeToString(), name)


def press(page, name):
    page.get_by_role("button", name=name).press("Enter")


def test_the_check_leads_and_a_line_is_mended_by_its_remedy(page):
    page.get_by_label("Device").select_option("Atlas-200I-DK-A2")
    page.get_by_label("atc line").fill(f"{LINE} --dim=1 '{HOSTILE}'")
    choose(page, DETECTOR)
    expect(page.locator(CONVERTS)).to_have_text("Does not convert")
    for words in ("Error E10001", 'Fix: Give --input_shape="images:N,3,640,640"', "--dim", "</script><img"):
        expect(page.locator("#findings")).to_contain_text(words)
    enter(page, "atc line", f"{LINE} --input_shape=images:-1,3,640,640 --dynamic_batch_size=1,2", "Control+Enter")
    expect(page.locator(CONVERTS)).to_have_text("Converts")
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-200I-DK-A2")
    expect(page.locator("#aicpu")).to_contain_text("1 op runs on AICPU.NonZero")
    expect(page.locator("#model")).to_contain_text(re.compile(f"{2 * 3 * 640 * 640 * 4:,} bytes.*ascend_mbatch"))
    expect(page.locator("#gears tbody tr")).to_have_count(2)
    tops = [page.locator(part).bounding_box()["y"] for part in ("#converts", "#aicpu", "#model", "#footprint", "#map")]
    assert tops == sorted(tops)
    enter(page, "Dim", "batch")
    expect(page.locator("#fit-answer")).to_contain_text(re.compile("The device stops it.*leaves the gears out"))


def test_an_aipp_config_changes_the_check_the_plan_and_the_search(page):
    line = f"{LINE} --input_shape=images:1,3,640,640 --insert_op_conf=aipp.cfg --precision_mode_v2=fp16"
    page.get_by_label("atc line").fill(line)
    page.get_by_label("Work budget").fill("200MiB")
    choose(page, DETECTOR)
    expect(page.locator(CONVERTS)).to_have_text("May not convert")
    expect(page.locator("#findings")).to_contain_text("Paste it into “AIPP config”")
    for data, place, words in (
        (b"\x08\0", "#error", "aipp.cfg is no AIPP config"),
        (AIPP.encode("utf-16"), "#model", f"{640 * 640 * 3:,} bytes"),
    ):
        with page.expect_file_chooser() as chooser:
            press(page, "Load a config file")
        chooser.value.set_files(upload(data, "aipp.cfg"))
        expect(page.locator(place)).to_contain_text(words)
    same = {"insert_op_conf": AIPP.encode(), "soc_version": "Ascend310B4", "precision_mode_v2": "fp16"}
    total = plan_memory(DETECTOR, dim="batch=1", **same).footprint.total
    expect(page.locator("#figures .total")).to_contain_text(f"{total:,} bytes")
    enter(page, "Dim", "batch")
    largest = plan_memory(DETECTOR, fit="batch", budget="200MiB", **same).fit.value
    expect(page.locator("#fit-answer")).to_contain_text(re.compile(f"fits is {largest};.*The budget stops it there"))
    enter(page, "AIPP config", "aipp_op {", "Control+Enter")
    expect(page.locator("#findings")).to_contain_text("E13005")
    expect(page.locator(HEADLINE)).to_contain_text("budget")


def test_a_line_that_plans_no_model_still_gets_its_findings(page):
    page.get_by_label("atc line").fill(LINE)
    choose(page, upload(b"no model", "model.onnx"))
    expect(page.locator("#findings")).to_contain_text("The model cannot be read")
    expect(page.locator(HEADLINE)).to_have_text("The memory is not known")
    expect(page.locator("#result")).to_be_hidden()


def test_caffe_and_pytorch_files(page, tmp_path):
    (tmp_path / "net.caffemodel").touch()
    (tmp_path / "aipp.cfg").write_text(AIPP.replace("640", "416"))
    drop(page, tmp_path / "net.caffemodel", CAFFE, tmp_path / "aipp.cfg")
    expect(page.locator("#subject")).to_contain_text("(caffe), for an Ascend310B4 (assumed)")
    expect(page.locator("#model")).to_contain_text(f"{416 * 416 * 3:,} bytes")
    page.get_by_label("AIPP config").clear()
    choose(page, GOLDEN / "pt2" / "detector_head.pt2.gz")
    expect(page.locator(CONVERTS)).to_have_text("May not convert")
    expect(page.locator("#findings")).to_contain_text("aten.nonzero.default")


def test_the_largest_dim_with_what_stopped_it_and_its_warnings(page):
    nodes = "n = Size(x) r = Range(zero, n, one) i = Mul(r, r) y = Gather(t, r) z = Gather(t, i)"
    model = onnx_file(f"g (float[n] x, float[448] t) => (y, z) <int64 zero = {{0}}, int64 one = {{1}}> {{ {nodes} }}")
    page.get_by_label("Input limits").fill("n=2")
    choose(page, model)
    press(page, "Find the largest")
    answer = page.locator("#fit-answer")
    expect(answer).to_have_text("Choose a device or give a work budget first.")
    page.get_by_label("Device").select_option("Atlas-300I")
    expect(page.locator(HEADLINE)).to_have_text(re.compile("(Fits|would fit) Atlas-300I"))
    enter(page, "Dim", "m")
    expect(answer).to_contain_text('dim "m"; it has "n"')
    enter(page, "Dim", "n")
    expect(answer).to_contain_text(
        re.compile("n that fits is 448;.*The model stops it there: the Gather.*FIT_UNCHECKED")
    )
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#made-for")).to_contain_text("n=448")
    expect(page.get_by_label("Input limits")).to_have_value("n=448")


def test_two_settings_and_two_models_are_compared(page):
    page.get_by_label("Input limits").fill("n=1024")
    choose(page, onnx_file("g (float16[n, 1024] x) => (y) { y = Abs(x) }", f"{HOSTILE}.onnx"))
    press(page, "Keep to compare")
    enter(page, "Input limits", "n=3072")
    comparison = page.locator("#comparison")
    expect(comparison).to_contain_text(re.compile(r"The total grew by.*onerror.*\(n=1024\)\. After.*No op moved"))
    expect(comparison.get_by_role("row", name="Buffers")).to_have_text("Buffers4.0 MiB12.0 MiB+8.0 MiB")
    expect(comparison.get_by_role("row", name=re.compile("^x "))).to_contain_text("+4.0 MiB")
    choose(page, onnx_file("g (float16[n, 1024] x) => (y) { [find] y = NonZero(x) }"))
    expect(comparison).to_contain_text(re.compile(r"After: model.onnx \(n=3072\).*Now on AICPU: find \(NonZero\)"))
    enter(page, "Input limits", "")
    expect(comparison).to_contain_text("The growth is not known")
    press(page, "Stop comparing")
    expect(comparison).to_be_hidden()
    expect(page.get_by_role("button", name="Keep to compare")).to_be_focused()


def test_a_comparison_is_exact_past_2_to_the_53_and_admits_unknown_engines(page):
    choose(page, upload(encode(op("int8", [2**55 + 1])), "before.json"))
    press(page, "Keep to compare")
    choose(page, upload(encode(op("int8", [2**55 + 1025])), "after.json"))
    expect(page.locator("#comparison")).to_contain_text(re.compile(r"not known whether an op moved.*\+1\.0 KiB"))
