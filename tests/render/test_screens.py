"""What the commands show at 80 columns."""

import json

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from aicpu_engine import AicpuError, model_info
from aicpu_engine.cli.commands import command
from aicpu_engine.render.numbered_names import families
from aicpu_engine.render.wrapping import wrapped
from tests.onnx_models import parse
from tests.support import EXAMPLES, SAMPLES, needs_samples, run

SELECT = EXAMPLES / "select.onnx"
LONG = "serving-default/encoder-block/attention-mask-of-the-second-stream"
WIDE = "\u7f16\u7801\u5668" * 11
DIM = "number-of-frames-in-the-longest-clip"


def screen(*words):
    done = CliRunner().invoke(command, list(map(str, words)), env={"COLUMNS": "80"}, catch_exceptions=False)
    assert max(map(cell_len, done.stdout.splitlines())) <= 80, done.stdout
    return done.stdout


def saved(folder, text):
    (folder / "m.onnx").write_bytes(parse(text).SerializeToString())
    return folder / "m.onnx"


@pytest.fixture
def cache(tmp_path):
    names = [f"{layer}.{part}" for layer in range(30) for part in ("key", "value")]
    inputs = ", ".join(f'float[batch, past] "past.{name}"' for name in names)
    outputs = ", ".join(f'"present.{name}"' for name in names)
    nodes = " ".join(f'"present.{name}" = Concat<axis=1>("past.{name}", x)' for name in names)
    return saved(tmp_path, f"g (float[batch, seq] x, {inputs}) => ({outputs}) {{ {nodes} }}")


@pytest.mark.parametrize(
    "words",
    [
        "check",
        "check --device all",
        "info",
        f"info --dim {DIM}=1~8 --soc-version Ascend310",
        f"memory --dim {DIM}=1~8 --explain",
        f"memory --device OrangePi-AIpro-20T-24GB --fit {DIM} --explain",
    ],
)
def test_no_line_is_too_long_and_no_name_is_cut(tmp_path, words):
    inputs = f'float["{DIM}", 3, 224, 224] "{LONG}", float[1] "{WIDE}"'
    shown = screen(*words.split(), saved(tmp_path, f'g ({inputs}) => (y) {{ y = Add("{LONG}", "{WIDE}") }}'))
    assert DIM in shown
    assert "all" in words or (LONG in shown and WIDE in shown)
    assert "\u2026" not in shown


def test_devices_and_gears_fit():
    assert "OrangePi-AIpro-20T-24GB" in screen("devices")
    assert "npu-smi" in screen("devices", "--explain")
    gears = "--input-shape", "scores:-1,1000;boxes:-1,1000,4", "--dynamic-batch-size", "1,2,4096"
    assert "sets the footprint" in screen("memory", SELECT, *gears)


@pytest.mark.parametrize("width", range(32, 80, 5))
@pytest.mark.parametrize("whole", ["--dim 'past + 1'=MIN~MAX", "`aicpu-engine check`", "Atlas-200I-DK-A2", "1.5 GiB"])
def test_what_is_typed_stays_on_one_line(whole, width):
    text = f"It's so: {' and then '.join([whole] * 6)}."
    lines = list(wrapped(text, width))
    assert sum(line.count(whole) for line in lines) == 6
    assert " ".join(lines).split() == text.split()
    assert max(map(len, lines)) <= width


def test_a_word_wider_than_the_screen_loses_nothing():
    lines = list(wrapped(WIDE * 3, 41))
    assert "".join(map(str.strip, lines)) == WIDE * 3
    assert max(map(cell_len, lines)) <= 41


@pytest.mark.parametrize(
    ("names", "kinds", "expected"),
    [
        pytest.param("a1 a2", "xx", ["a1", "a2"], id="two-stay"),
        pytest.param("a1 a2 a3 a7", "xxxx", ["a{1..3,7}"], id="a-gap-shows"),
        pytest.param("a1 a2 a3 a4", "xxxy", ["a{1..3}", "a4"], id="another-size-stays-apart"),
        pytest.param("k0 v0 k1 v1 k2 v2", "xxxxxx", ["{k,v}{0..2}"], id="two-families"),
        pytest.param("k0 v0 k1 v1 k2 v2", "xyxyxy", ["k{0..2}", "v{0..2}"], id="two-families-of-two-sizes"),
        pytest.param("red green blue", "xxx", ["red", "green", "blue"], id="words-alone-stay"),
        pytest.param("a1 a1 a1", "xxx", ["a1"] * 3, id="one-name-thrice"),
    ],
)
def test_names_that_differ_by_a_number(names, kinds, expected):
    assert [family.name for family in families(names.split(), kinds)] == expected


@pytest.mark.parametrize("question", ["check", "info"])
def test_sixty_cache_tensors_are_one_row(cache, question):
    shown = screen(question, cache)
    assert "input 1-60   past.{0..29}.{key,value}" in shown
    assert "[batch, past+seq]" in shown
    assert shown.count("[UNBOUNDED]") == 1
    assert all(f"--dim {name}=MIN~MAX" in shown for name in ("batch", "past", "seq"))
    whole = screen(question, cache, "--explain")
    assert (whole.count("[batch, past]"), whole.count("[UNBOUNDED]")) == (60, 3)


def test_warnings_of_one_kind_are_counted(tmp_path):
    outputs, nodes = zip(*((f"y{n}", f"y{n} = NonZero(x)") for n in range(21)), strict=True)
    model = saved(tmp_path, f"g (float[8] x) => ({', '.join(outputs)}) {{ {' '.join(nodes)} }}")
    for question in ("memory", "info"):
        assert "(20 more of this kind;" in " ".join(screen(question, model).split())
    for question in ("memory", "info", "check"):
        assert screen(question, model, "--explain").count("[DATA_DEPENDENT]") == 21


@needs_samples
def test_the_answer_for_a_decoder_fits_one_screen(monkeypatch):
    monkeypatch.chdir(SAMPLES / "exports")
    assert len(screen("check", "smollm2_kv_legacy.onnx.gz").splitlines()) <= 24


def test_info_names_the_dims_and_the_opset(tmp_path):
    model = parse("g (float[n, 4] x) => (float[n, 4] y) { y = Concat<axis=0>(x, x) }")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    opset = model.opset_import[0].version
    shown = screen("info", tmp_path / "m.onnx", "--dim", "n=1~8")
    assert all(words in " ".join(shown.split()) for words in (f"opset {opset}", "[n<=8, 4]", "[2*n<=16, 4]"))
    answer = json.loads(CliRunner().invoke(command, ["info", str(tmp_path / "m.onnx"), "--json"]).stdout)
    assert (answer["opset"], answer["inputs"][0]["dim_names"]) == (opset, ["n", None])


@pytest.mark.parametrize(("typed", "named"), [("310P", "Ascend310P1"), ("Ascend910B33", "Ascend910B3"), ("", "310B4")])
def test_a_wrong_soc_gets_a_few_real_names(typed, named):
    with pytest.raises(AicpuError, match=named) as raised:
        model_info(SELECT, soc_version=typed)
    assert len(raised.value.detail) < 240


def test_an_error_is_wrapped_too():
    lines = run("check", SELECT, "--device", "Atlas", env={"COLUMNS": "80"}).stderr.splitlines()
    assert max(map(len, lines)) <= 80
    assert any("OrangePi-AIpro-20T-24GB" in line for line in lines)
