"""The page, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests import ge_files as ge
from tests.support import EXAMPLES, encode, op, run, serving

HOSTILE = '</script><img src=x onerror="throw 1">{{script}}<!--'
ROWS = "#tensors tbody tr"


@pytest.fixture
def show(page, tmp_path):
    def open_plan(data, *flags):
        run("memory", "-", "--html", tmp_path / "plan.html", *flags, stdin=data)
        page.goto((tmp_path / "plan.html").as_uri())
        return page

    return open_plan


def colours(page, canvas):
    script = "c => new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer))"
    return set(page.locator(canvas).evaluate(f"c => [...({script})(c)]"))


def test_a_file_shows_a_compiled_model(show):
    page = show((EXAMPLES / "ge_proto_Build.txt").read_bytes(), "--budget", "200KiB")
    expect(page.locator("#figures")).to_contain_text("219,648 bytes")
    expect(page.locator("#verdict")).to_contain_text("Over the budget of 200.0 KiB by 14.5 KiB")
    assert 0xFF0B56D9 in colours(page, "#map")  # AICPU's orange
    ours = page.locator("#map").screenshot()
    page.get_by_label("Layout").select_option(label="GE's")
    assert page.locator("#map").screenshot() != ours


def test_int64_is_exact_and_a_name_is_text(show):
    page = show(encode([op("int8", [2**62 + 1], name=HOSTILE), op("int8", [2**62 + 2], name="larger"), op(shape=[-1])]))
    page.get_by_role("button", name="Data bytes").click()
    assert page.locator(f"{ROWS} td.name").all_inner_texts() == ["n:0", "larger:0", f"{HOSTILE}:0"]
    expect(page.locator(ROWS).last).to_contain_text("4,611,686,018,427,387,905")
    expect(page.locator(ROWS).first).to_contain_text("unbounded")
    expect(page.locator("#figures")).to_contain_text("at least")
    assert page.locator("img").count() == 0


def test_10000_tensors_are_paged_searched_and_sorted_by_keyboard(show):
    ops = [ge.node(f"n{n}", "Abs", [f"n{n - 1}:0"] * (n > 0), [ge.tensor("INT8", [n])]) for n in range(10_000)]
    page = show(ge.air(ge.model(*ops)))
    expect(page.locator("#shown")).to_have_text("1 to 100 of 10,000 tensors")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("#shown")).to_have_text("101 to 200 of 10,000 tensors")
    page.get_by_role("button", name="First op").press("Enter")
    expect(page.locator(ROWS).first).to_contain_text("n9999:0")
    page.get_by_label("Op", exact=True).press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#at")).to_contain_text("Op 1, n1: 1,024 bytes live")
    page.get_by_label("Only those live").press("Space")
    expect(page.locator(ROWS)).to_have_count(2)
    page.get_by_label("Search").press_sequentially("N0")
    expect(page.locator(ROWS)).to_have_count(1)


def test_the_example_at_phone_width(page, service):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(service.url)
    page.get_by_role("button", name="Try the example").press("Enter")
    expect(page.locator("#figures")).to_contain_text("an estimate")
    expect(page.get_by_label("Token")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_dropped_file_with_limits(page, service):
    page.goto(service.url)
    drop = """bytes => { const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "select.onnx"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true})); }"""
    page.evaluate(drop, list((EXAMPLES / "select.onnx").read_bytes()))
    expect(page.locator("#notes")).to_contain_text("Give batch a limit")
    for limits, place, words in (("batch=1~8", "#figures", "417,792"), ("scores:8", "#error", "has 2 dims")):
        page.get_by_label("Input limits").fill(limits)
        page.keyboard.press("Enter")
        expect(page.locator(place)).to_contain_text(words)
    expect(page.locator("#result")).to_be_hidden()


def test_a_pasted_descriptor_with_a_token(page):
    with serving(env={"AICPU_ENGINE_TOKEN": "s3cret"}) as service:
        page.goto(service.url)
        where = {"type": "Where", "inputs": [{"dtype": "bool", "shape": [64, 128]}]}
        for text, token, place, words in (
            (json.dumps(where), "", "#error", "needs a token"),
            ('{"type": ', "s3cret", "#error", "line 1, column"),
            (json.dumps(where), "s3cret", "#tensors", "131,072"),
        ):
            page.get_by_label("paste a descriptor").fill(text)
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator(place)).to_contain_text(words)
