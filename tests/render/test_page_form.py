"""The service's page: giving it a model, and what it asks the service."""

import os

import pytest
from playwright.sync_api import expect

from tests.support import EXAMPLES, encode, op

BUILD, SELECT = EXAMPLES / "ge_proto_Build.txt", EXAMPLES / "select.onnx"
HEADLINE = "#verdict .headline"


@pytest.fixture
def page(page, service):
    page.goto(service.url)
    return page


def choose(page, path):
    page.get_by_label("Drop or choose").set_input_files(path)


def test_the_empty_page_says_what_it_is_for(page, service):
    expect(page.get_by_role("heading", name="How much memory does your model need")).to_be_visible()
    assert page.get_by_role("link", name="API docs").evaluate("link => link.href") == f"{service.url}/docs"


def test_one_upload_gives_all_and_another_device_asks_again(page, service):
    asked = []
    page.on("request", lambda request: asked.append(request.url.removeprefix(service.url)))
    page.get_by_label("Device").select_option("Atlas-300I")
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-300I")
    expect(page.locator("#model")).to_contain_text("614,400 bytes")
    page.locator("#tensors").get_by_text("merge1:0").click()
    page.get_by_label("Device").select_option("Ascend910B4")
    expect(page.locator("#assumes")).to_contain_text("for Ascend910B4")
    expect(page.locator("#pointed")).to_contain_text("merge1:0")
    assert asked == ["/v1/memory?device=Atlas-300I", "/v1/memory?device=Ascend910B4"]


def test_each_open_dim_has_a_field_and_no_message_names_a_flag(page):
    choose(page, SELECT)
    expect(page.locator(HEADLINE)).to_have_text("The total is not known")
    for limit, place, words in (("8~1", "#error", "must run upwards"), ("1~8", "#figures", "417,792")):
        expect(page.locator("main")).not_to_contain_text("--")
        page.get_by_label("batch", exact=True).fill(limit)
        page.keyboard.press("Enter")
        expect(page.locator(place)).to_contain_text(words)
    expect(page.locator("main")).not_to_contain_text("--")
    expect(page.get_by_label("batch", exact=True)).to_be_focused()
    page.get_by_text("1 dim that a limit can lower").press("Enter")
    page.get_by_placeholder("at most 8000").fill("0~10")
    page.get_by_role("button", name="Apply limits").click()
    expect(page.locator("#made-for")).to_contain_text("batch=1~8, places.1=0~10")


def test_a_flag_can_be_pasted_as_a_limit(page):
    page.get_by_label("Input limits").fill('--input-shape "scores:1~4,1000" --dim batch=2')
    choose(page, SELECT)
    expect(page.locator("#made-for")).to_contain_text("scores:1~4,1000, batch=2")


def test_resolving_is_offered_where_an_op_lacks_outputs(page):
    choose(page, {"name": "ops.txt", "mimeType": "text/plain", "buffer": (EXAMPLES / "unresolved.jsonl").read_bytes()})
    expect(page.locator("#faults")).to_contain_text("or tick “Infer missing outputs”")
    page.get_by_label("Infer missing outputs").check()
    expect(page.locator(HEADLINE)).to_contain_text("Needs")
    expect(page.locator("#faults")).to_be_hidden()


def test_an_edited_file_is_read_again(page, tmp_path):
    path = tmp_path / "op.json"
    path.write_bytes(encode(op("int8", [1111])))
    choose(page, path)
    expect(page.locator("#tensors")).to_contain_text("1,111")
    path.write_bytes(encode(op("int8", [22222])))
    os.utime(path, (1e9, 1e9))
    page.get_by_role("button", name="Plan", exact=True).click()
    expect(page.locator("#error")).to_contain_text("op.json has changed")
    expect(page.locator("#result")).to_be_hidden()
    choose(page, path)
    expect(page.locator("#tensors")).to_contain_text("22,222")


def test_a_new_model_starts_afresh_and_can_be_cancelled(page):
    page.get_by_label("Input limits").fill("batch=1~8")
    page.get_by_label("Budget").fill("1GiB")
    choose(page, SELECT)
    expect(page.locator(HEADLINE)).to_contain_text("Within the budget")
    page.route("**/v1/memory*", lambda route: None, times=1)  # never answered
    choose(page, BUILD)
    expect(page.locator(HEADLINE)).to_have_text("Planning…")
    expect(page.locator("#subject")).to_be_empty()
    expect(page.locator("#figures")).to_be_hidden()
    for label in ("Input limits", "Budget"):
        expect(page.get_by_label(label)).to_be_empty()
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.locator("#busy")).to_have_text("Cancelled.")
    expect(page.locator("#error")).to_be_hidden()
    page.keyboard.press("Enter")  # the focus is on Plan
    expect(page.locator(HEADLINE)).to_have_text("Needs 278.5 KiB")
    expect(page.locator("#dims")).to_be_hidden()


def test_a_dropped_folder_or_second_file_is_named(page):
    browser = page.context.new_cdp_session(page)
    for paths, words in (([EXAMPLES], "examples is a folder"), ([BUILD, SELECT], "You dropped 2 files")):
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 100, "data": data})
        expect(page.locator("#error")).to_contain_text(words)
