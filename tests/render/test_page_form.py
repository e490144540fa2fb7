"""The service's page: giving it a model, and what it asks the service."""

import json
import os

import pytest
from playwright.sync_api import expect

from tests.render.pages import HEADLINE, choose, drop, enter
from tests.support import EXAMPLES, encode, op, serving

BUILD, SELECT = EXAMPLES / "ge_proto_Build.txt", EXAMPLES / "select.onnx"
SELECT_INPUTS = "128,000 bytes"  # boxes, of 8 x 1000 x 4 floats


@pytest.fixture
def page(page, service):
    page.goto(service.url)
    return page


def test_the_empty_page_says_what_it_is_for(page, service):
    expect(page.get_by_role("heading", name="Will your model convert")).to_be_visible()
    assert page.get_by_role("link", name="API docs").evaluate("link => link.href") == f"{service.url}/docs"


def test_one_upload_gives_all_and_another_device_asks_again(page, service):
    asked = []
    page.on("request", listener := lambda request: asked.append(request.url.removeprefix(service.url)))
    page.get_by_label("Device").select_option("Atlas-300I")
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-300I")
    expect(page.locator("#model")).to_contain_text("614,400 bytes")
    page.locator("#tensors").get_by_text("merge1:0", exact=True).click()
    page.get_by_label("Device").select_option("Ascend910B4")
    expect(page.locator("#assumes")).to_contain_text("for Ascend910B4")
    expect(page.locator("#pointed")).to_contain_text("merge1:0")
    page.remove_listener("request", listener)
    assert asked == [f"/v1/check?device={name}&with_plan=true" for name in ("Atlas-300I", "Ascend910B4")]
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Device")).to_have_value("")
    expect(page.get_by_label("Token")).to_be_hidden()


def test_each_open_dim_has_a_field_and_no_message_names_a_flag(page):
    choose(page, SELECT)
    expect(page.locator(HEADLINE)).to_have_text("The total is not known")
    for limit, place, words in (("8~1", "#error", "must run upwards"), ("batch=1~8", "#model", SELECT_INPUTS)):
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


def test_no_limit_overrides_another_in_silence(page):
    drop(page, SELECT)
    enter(page, "batch", "1~8")
    expect(page.locator("#model")).to_contain_text(SELECT_INPUTS)
    enter(page, "Input limits", "scores:2,1000")
    expect(page.locator("#verdict")).to_contain_text("The limit batch=1~8 overrides the input shape's 2")
    enter(page, "Input limits", "batch=2")
    expect(page.locator("#error")).to_contain_text("batch has a limit both in “Input limits” and under “Open dims”")
    page.get_by_label("atc line").fill("atc --framework=5")
    enter(page, "Input limits", "scores:2,1000")
    expect(page.locator("#error")).to_contain_text("Move scores:2,1000 from “Input limits” to the line")
    expect(page.locator("#result")).to_be_hidden()


def test_a_verdict_is_shown_only_for_the_settings_in_the_fields(page):
    page.get_by_label("Device").select_option("size")
    page.get_by_label("Its free memory").fill("1MiB")
    choose(page, BUILD)
    for label in ("Input limits", "Work budget", "atc line", "AIPP config", "Its free memory"):
        expect(page.locator(HEADLINE)).to_have_text("Fits 1MiB")
        page.get_by_label(label).press("End")
        page.keyboard.press("2")
        expect(page.locator(HEADLINE)).to_have_text("The settings have changed")
        page.keyboard.press("Backspace")
    enter(page, "Work budget", "2048")
    expect(page.locator("#error")).to_contain_text("Work budget: Add the unit, as in 2048MiB")


def test_a_space_keeps_the_chosen_file(page):
    choose(page, BUILD)
    page.get_by_label("paste a descriptor").press("Space")
    expect(page.locator(HEADLINE)).to_have_text("Needs 278.5 KiB")
    for key, chosen in (("{", ".onnx"), ("Backspace", BUILD.name)):
        page.keyboard.press(key)
        expect(page.locator("#chosen")).to_contain_text(chosen)


def test_a_gateway_is_named_whatever_it_sends(page):
    for status, kind, body in (
        (502, "application/json", "<html>Bad Gateway</html>"),
        (504, "application/json", '{"message": "Endpoint request timed out"}'),
        (401, "text/html", "<h1>Sign in</h1>"),
        (200, "application/json", "null"),
    ):
        answer = {"status": status, "content_type": kind, "body": body}
        page.route("**/v1/check*", lambda route, _, answer=answer: route.fulfill(**answer), times=1)
        page.get_by_role("button", name="Try the example").press("Enter")
        expect(page.locator("#error")).to_contain_text(f"proxy answered in the service's place, with HTTP {status}")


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
            enter(page, "Token", token)
            expect(page.locator(place)).to_contain_text(words)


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
    page.get_by_role("button", name="Check and plan").click()
    expect(page.locator("#error")).to_contain_text("op.json has changed")
    expect(page.locator("#result")).to_be_hidden()
    choose(page, path)
    expect(page.locator("#tensors")).to_contain_text("22,222")


def test_a_new_model_starts_afresh_and_can_be_cancelled(page):
    page.get_by_label("Input limits").fill("batch=1~8")
    page.get_by_label("Budget").fill("1GiB")
    choose(page, SELECT)
    expect(page.locator(HEADLINE)).to_contain_text("Within the budget")
    page.route("**/v1/check*", lambda route: None, times=1)  # never answered
    choose(page, BUILD)
    expect(page.locator(HEADLINE)).to_have_text("Checking…")
    expect(page.locator("#subject")).to_be_empty()
    expect(page.locator("#figures")).to_be_hidden()
    for label in ("Input limits", "Budget"):
        expect(page.get_by_label(label)).to_be_empty()
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.locator("#busy")).to_have_text("Cancelled.")
    expect(page.locator("#error")).to_be_hidden()
    page.keyboard.press("Enter")  # the focus is on the form's button
    expect(page.locator(HEADLINE)).to_have_text("Needs 278.5 KiB")
    expect(page.locator("#dims")).to_be_hidden()


def test_a_dropped_folder_or_second_file_is_named(page):
    for paths, words in (([EXAMPLES], "examples is a folder"), ([BUILD, SELECT], "You dropped 2 files")):
        drop(page, *paths)
        expect(page.locator("#error")).to_contain_text(words)


def test_docs_need_no_internet(service, page):
    page.goto(f"{service.url}/docs")
    page.get_by_text("Size one op").click()
    page.get_by_text("where_1").first.wait_for()
    assert page.locator(".errors-wrapper").count() == 0
