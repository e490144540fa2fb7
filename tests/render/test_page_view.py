"""What the page shows of a plan: the verdict, the summary, the map and the table."""

import io
import re

import pytest
from playwright.sync_api import expect

from aicpu_engine import plan_memory
from aicpu_engine.render.page import plan_page
from tests import ge_files as ge
from tests.onnx_models import parse
from tests.render.pages import pixels
from tests.support import EXAMPLES, ROOT, SAMPLES, encode, needs_samples, op

BUILD, SELECT = EXAMPLES / "ge_proto_Build.txt", EXAMPLES / "select.onnx"
DETECTOR = ROOT / "aicpu_engine" / "render" / "page" / "example.txt"
ROWS, SELECTED, HEADLINE = "#tensors tbody tr", "#tensors tr[aria-current=true] td.name", "#verdict .headline"
BAD_OPS = encode([op("flot32", name="typo"), op(shape=[2**62, 8], name="huge"), op(shape=[-1, 7], name="open")])


@pytest.fixture
def view(page, tmp_path):
    def open_plan(source, **options):
        plan = plan_memory(io.BytesIO(source) if isinstance(source, bytes) else source, **options)
        (tmp_path / "plan.html").write_bytes(plan_page(plan))
        page.goto((tmp_path / "plan.html").as_uri())
        return plan

    return open_plan


def give_capacity(page, size):
    page.get_by_label("Device").select_option("size")
    page.get_by_label("Its free memory").fill(size)
    page.keyboard.press("Enter")


def chain(count):
    ops = [ge.node(f"n{n}", "Abs", [f"n{n - 1}:0"] * (n > 0), [ge.tensor("INT8", [512 * n + 1])]) for n in range(count)]
    return ge.air(ge.model(*ops))


def test_the_verdict_leads_with_the_parts_against_the_capacity(page, view):
    view(BUILD, device="1MiB")
    expect(page.locator(HEADLINE)).to_have_text("Fits 1MiB")
    widths = {part: page.locator(f"#meter {part}").bounding_box()["width"] for part in ("", ".work", ".buffers")}
    assert widths[".work"] / widths[""] == pytest.approx(219_648 / 2**20, abs=0.002)
    assert widths[".buffers"] / widths[""] == pytest.approx(65_536 / 2**20, abs=0.002)
    tops = [page.locator(part).bounding_box()["y"] for part in ("#verdict", "#model", "#blame", "#map", "#tensors")]
    assert tops == sorted(tops)
    page.locator("#blame").get_by_role("button", name="where:0").press("Enter")
    expect(page.locator(SELECTED)).to_have_text("where:0")
    expect(page.locator("#map")).to_be_focused()


def test_a_size_is_judged_to_the_byte_past_2_to_the_53(page, view):
    total = view(encode([op("int8", [2**62 + 1])])).footprint.total
    give_capacity(page, f"{total - 1}B")
    expect(page.locator("#verdict")).to_contain_text("which is 1 B too much")
    give_capacity(page, f"{total} b")
    expect(page.locator(HEADLINE)).to_contain_text("Fits")
    give_capacity(page, "\uff18GiB")
    expect(page.locator("#verdict")).to_contain_text("of 8.0 GiB")
    give_capacity(page, "7545")
    expect(page.locator("#about-device")).to_contain_text("Add the unit, as in 7545MiB")
    expect(page.locator(HEADLINE)).to_contain_text("Needs")
    give_capacity(page, "lots")
    expect(page.locator("#about-device")).to_contain_text("not a size")
    expect(page.locator(HEADLINE)).to_contain_text("Needs")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(encode([op(shape=[-1])]), "as 1 tensor has no bound.", id="no-bound"),
        pytest.param(encode([op("flot32")]), "as 1 op was refused.", id="refused"),
        pytest.param(
            ge.air(ge.model(ge.node("a", "Abs", [("gone:0", ge.tensor("INT8", [4]))], [ge.tensor("INT8", [4])]))),
            "as the graph is damaged.",
            id="damaged",
        ),
    ],
)
def test_an_incomplete_total_never_fits(page, view, data, reason):
    view(data, device="1GiB", budget="1GiB")
    for capacity in ("1GiB", "2GiB"):
        expect(page.locator(HEADLINE)).to_have_text(f"Not known to fit {capacity}")
        expect(page.locator("#verdict")).to_contain_text(reason)
        expect(page.locator("#verdict")).not_to_contain_text(re.compile("fits|within", re.IGNORECASE))
        give_capacity(page, "2GiB")


def test_a_file_states_its_limits_and_judges_an_estimate_for_its_own_chip_only(page, view):
    view(SELECT, dim="batch=1~8", input_shape="scores:-1,1000", device="Atlas-300I-Pro")
    expect(page.locator("#made-for")).to_contain_text(re.compile(r"scores:-1,1000, batch=1~8\..*Ascend310P3"))
    for device, headline in (("Atlas-300V-Pro", "Fits"), ("Atlas-300I-Pro", "Fits"), ("Atlas-300I", "Not checked for")):
        page.get_by_label("Device").select_option(device)
        expect(page.locator(HEADLINE)).to_have_text(f"{headline} {device}")
    expect(page.locator("#verdict")).to_contain_text("Fits Atlas-300I-Pro.")  # the verdict that was made
    view(BUILD)
    page.get_by_label("Device").select_option("Atlas-300I")
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-300I")


def test_a_file_judges_the_chip_that_it_assumed_and_says_that_its_engines_are_a_guess(page, view):
    view(DETECTOR, device=2**30)
    expect(page.get_by_label("Its free memory")).to_have_value("1073741824B")
    expect(page.locator("#aicpu")).to_contain_text("2 ops may run on AICPU. That is a guess, and others may too.")
    expect(page.locator(f"{ROWS} td.engine").filter(has_text="AICPU")).to_have_text(["AICPU?"] * 2)
    page.get_by_label("Device").select_option("Atlas-200I-DK-A2")
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-200I-DK-A2")


def test_the_device_and_the_verdict_agree_after_back(page, view):
    view(BUILD, device="Atlas-300I")
    page.get_by_label("Device").select_option("Ascend910B4")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(HEADLINE)).to_have_text(f"Fits {page.get_by_label('Device').input_value()}")
    page.evaluate("$('device').value = 'Atlas-200-DK'; dispatchEvent(new Event('pageshow'))")  # as other browsers do
    expect(page.locator(HEADLINE)).to_have_text("Fits Atlas-200-DK")


def test_close_sizes_show_which_is_larger(page, view):
    total = view(encode([op("int8", [2**30])])).footprint.total
    for capacity in (total + 2**24, total - 2**21, total - 1):
        give_capacity(page, f"{capacity}B")
        needed, room = re.search(r"([\d.,]+) \w+ of ([\d.,]+)", page.locator("#verdict").inner_text()).groups()
        assert (needed < room, needed > room) == (total < capacity, total > capacity)
    expect(page.locator("#scale")).to_contain_text("just over 100%")


def test_the_counts_of_tensors_agree(page, view):
    view(SELECT)  # two inputs, and the outputs of four ops
    assert re.findall(r"(\d+) tensors", page.locator("main").inner_text()) == ["6"] * 2
    view(encode([op(name="twin"), op(name="twin"), op(shape=[-1]), op("flot32")]))
    expect(page.locator("#verdict")).to_contain_text("1 op was refused and 1 tensor has no bound")
    expect(page.locator("#undrawn")).to_have_text(
        "Of 4 tensors, the map leaves out 1 with no bound and 1 with an error."
    )
    expect(page.locator("#shown")).to_have_text("1 to 4 of 4 tensors")


def test_the_summary_and_the_ops_on_aicpu(page, view):
    image = ge.node("image", "Data", [], [ge.tensor("UINT8", [1, 8, 8, 3])])
    where = ge.node("find", "Where", ["image:0"], [ge.tensor("INT64", [192, 4])], ge.aicpu([6144]))
    sink = ge.node("out", "NetOutput", ["find:0"])
    view(ge.om(ge.model(image, where, sink, soc_version="Ascend310B4", atc_version="7.6.0", memory_size=8192)))
    for words in ("Ascend310B4", "7.6.0", "image DT_UINT8 [1, 8, 8, 3]", "192 bytes", "6,144 bytes"):
        expect(page.locator("#model")).to_contain_text(words)
    expect(page.locator("#aicpu")).to_contain_text(re.compile("1 op runs on AICPU.*Where ×1: find.*NetOutput ×1"))  # noqa: RUF001
    assert page.evaluate("parseExactly('[0.00392156862745098032, 9007199254740993]')") == [1 / 255, str(2**53 + 1)]


def test_errors_are_errors_and_an_unbounded_row_has_its_shape(page, view):
    view(BAD_OPS)
    expect(page.locator("#faults li")).to_contain_text(['did you mean "float32"', "int64 overflow"])
    expect(page.locator(f"{ROWS} td.size")).to_have_text(["error", "error", "unbounded"])
    expect(page.locator(ROWS).last).to_contain_text("DT_FLOAT [?, 7]")


def test_the_map_and_the_table_select_each_other(page, view):
    view(chain(250))
    page.get_by_label("Search").fill("n249")
    unselected = pixels(page)
    page.locator(ROWS).click()
    assert pixels(page) != unselected
    page.locator("#map").press("Escape")
    page.keyboard.press("ArrowRight")
    expect(page.locator(SELECTED)).to_have_text("n0:0")  # on the last page, and outside the search
    row, box = page.locator(SELECTED).bounding_box(), page.locator("#rows").bounding_box()
    assert box["y"] < row["y"] < box["y"] + box["height"] - 10
    page.locator(f"{SELECTED} button").press("ArrowUp")
    expect(page.locator("#pointed")).to_contain_text("n1:0")
    page.get_by_role("button", name="To selected").click()
    page.locator("#map").press("Escape")
    page.locator("#map").click(position=page.evaluate(MIDDLE_OF_BLOCK, "n1:0"))
    expect(page.locator(SELECTED)).to_have_text("n1:0")


MIDDLE_OF_BLOCK = """name => { const { left, up, width, height } = map.plot.boxes.find(box => box.row.name === name);
    return { x: left + width / 2, y: up + height / 2 }; }"""
OP_LABELS = """() => { const texts = [], { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
    prototype.fillText = text => texts.push(text);
    showCharts();
    prototype.fillText = fillText;
    return texts.slice(texts.indexOf("op") + 1).map(Number); }"""


def test_the_op_axis_follows_zoom_and_drag(page, view):
    view(chain(250))
    whole = list(range(0, 250, 20))
    assert page.evaluate(OP_LABELS) == whole
    page.locator("#map").press("+")
    assert page.evaluate(OP_LABELS) == list(range(70, 190, 10))
    start, end = {"x": 200, "y": 100}, {"x": 1100, "y": 100}
    page.locator("#map").drag_to(page.locator("#map"), source_position=start, target_position=end)
    assert page.evaluate(OP_LABELS) == list(range(0, 130, 10))
    page.get_by_role("button", name="Whole map").click()
    assert page.evaluate(OP_LABELS) == whole


@needs_samples
def test_every_block_of_a_real_graph_is_reached_by_key_and_by_pointer(page, view):
    page.set_viewport_size({"width": 360, "height": 400})  # a small map is the harder case, and is drawn sooner
    plan = view(SAMPLES / "graphs" / "ge_proto_00046_afterUBMatch.txt.gz")
    walk = f"""count => Array.from({{ length: count }}, () => {{
        for (const key of ["ArrowRight", "Enter"]) $("map").dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
        const {{ x, y }} = ({MIDDLE_OF_BLOCK})(view.selected.name);
        return rowsAt(x, y)[0].name; }})"""
    blocks = sorted(tensor.name for tensor in plan.tensors if tensor.size)
    assert len(blocks) > 100
    assert sorted(page.evaluate(walk, len(blocks))) == blocks


def test_paging_keeps_the_reader_in_place(page, view):
    view(chain(203))
    page.locator(ROWS).nth(99).click()
    following = page.get_by_role("button", name="Next")
    following.scroll_into_view_if_needed()
    place = following.bounding_box()
    for first in ("n102:0", "n2:0"):
        following.click()
        expect(page.locator(f"{ROWS} td.name").first).to_have_text(first)
        expect(page.locator(ROWS).first).to_be_in_viewport()
        assert following.bounding_box() == place
    page.get_by_role("button", name="Previous").click(click_count=2)
    expect(page.locator(SELECTED)).to_have_text("n103:0")


def test_the_offsets_follow_the_layout(page, view):
    plan = view(BUILD)
    tensors = sorted(plan.tensors, key=lambda tensor: -tensor.size)
    assert any(tensor.offset != tensor.recorded_offset for tensor in tensors)
    for layout, title in (("offset", "Our offset"), ("recorded_offset", "GE's offset")):
        page.get_by_label("Layout").select_option(layout)
        expect(page.locator("#tensors th:nth-child(9)")).to_have_text(title)
        expect(page.locator(f"{ROWS} td:nth-child(9)")).to_have_text([f"{getattr(t, layout):,}" for t in tensors])


@pytest.mark.parametrize("source", [DETECTOR, encode([op("int8", [2**62 + 1], name="x" * 200)])], ids=["usual", "wide"])
def test_no_column_is_cut_and_a_size_is_in_view(page, view, source):
    view(source)
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#rows").evaluate("box => box.scrollWidth - box.clientWidth") == 0
        size = page.locator(f"{ROWS} td.size").first.bounding_box()
        assert 0 < size["x"] < size["x"] + size["width"] < width


LEAST_CONTRAST = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(value => value / 255)
        .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
        .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
    const behind = node => { const colour = getComputedStyle(node).backgroundColor;
        return colour.startsWith("rgba") ? behind(node.parentElement) : colour; };
    const written = [...document.querySelectorAll("main *")].filter(node => node.checkVisibility() &&
        [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim()));
    const ratios = written.map(node => light(getComputedStyle(node).color) / light(behind(node)));
    return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))); }"""


@pytest.mark.parametrize("source", [BUILD, BAD_OPS], ids=["fits", "errors"])
def test_all_text_meets_wcag_aa(page, view, source):
    view(source, device="1GiB")
    page.locator(ROWS, has_text="AICPU").first.click()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_a_source_model_shows_the_estimated_layout_and_what_is_merged(page, view):
    data = parse("g (float16[64] x) => (y) { inner = Exp(x) y = Neg(inner) }").SerializeToString()
    offset = next(row.estimated_offset for row in view(data).tensors if row.name == "x")
    expect(page.locator("#layout option:checked")).to_have_text("GE's, as estimated")
    page.locator(f"{ROWS} td.name").get_by_text("x", exact=True).click()
    expect(page.locator("#pointed")).to_contain_text(f"at offset {offset} of GE's layout")
    page.locator(f"{ROWS} td.name").get_by_text("inner", exact=True).click()
    expect(page.locator("#pointed")).to_contain_text("merged into y")


def test_the_sentence_of_a_fit_names_what_stopped_it_and_has_its_warnings(view, page):
    nodes = "n = Size(x) r = Range(zero, n, one) i = Mul(r, r) y = Gather(t, r) z = Gather(t, i)"
    model = parse(f"g (float[n] x, float[448] t) => (y, z) <int64 zero = {{0}}, int64 one = {{1}}> {{ {nodes} }}")
    view(model.SerializeToString(), budget="1MiB", fit="n")
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text('is 448; the figures are for it. The model stops it there: the Gather "Gather_3"')
    expect(verdict).to_contain_text("FIT_UNCHECKED")
