"""The file that `memory --html` writes, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests import ge_files as ge
from tests.render.pages import HOSTILE, pixels
from tests.support import EXAMPLES, encode, op, run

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
    ours = pixels(page)
    page.get_by_label("Layout").select_option(label="GE's")
    assert pixels(page) != ours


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
