"""`check` from end to end: the labelled cases, the real pairs, and each way to a false all-clear."""

import json

import msgspec
import pytest

from aicpu_engine import AicpuError, check_model, plan_memory
from tests import ge_files as ge
from tests.compiled_pairs import PAIRS
from tests.onnx_models import parse
from tests.support import EXAMPLES, SAMPLES, codes, golden, needs_samples, run

CONV = """g (float[?,3,?,?] images) => (y) <float[1,3,1,1] w = {1, 1, 1}> {
    c = Conv<kernel_shape=[1,1]>(images, w) y = Relu(c) }"""
RELU = "g (float[2,3] x) => (float[2,3] y) { y = Relu(x) }"
LINE = "atc --model=m.onnx --framework=5 --output=m --soc_version=Ascend310B4"
CONTRACT = {"converts", "findings", "inputs", "outputs", "aicpu_ops", "footprint", "device"}


def onnx(text, opset=17):
    model = parse(text, opset)
    del model.opset_import[1:]
    return model.SerializeToString()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(onnx(RELU))
    return tmp_path


def cases(*names):
    return [pytest.param(case, id=case["id"]) for name in names for case in golden(name)]


def assert_verdict(check, expected, atc_codes):
    if expected is None:
        assert check.converts != "no"
    else:
        assert check.converts == ("yes" if expected else "no"), check.findings
    if expected is False and atc_codes:
        assert {finding.atc_code for finding in check.findings if finding.severity == "error"} & set(atc_codes)


@pytest.mark.parametrize("case", cases("convert_models.jsonl", "convert_options.jsonl"))
def test_labelled_models_and_options(case, folder):
    from onnx.parser import parse_model

    for name, text in case["files"].items():
        (folder / name).write_bytes(parse_model(text).SerializeToString() if name.endswith(".onnx") else text.encode())
    check = check_model(atc=case["atc"])
    assert_verdict(check, case["converts"], case["codes"])
    assert {op.type for finding in check.findings for op in finding.ops} >= set(case.get("ops", ()))
    for side in {"inputs", "outputs"} & case.keys():
        found = json.loads(msgspec.json.encode(getattr(check, side)))
        assert [{key: ours[key] for key in real} for ours, real in zip(found, case[side], strict=True)] == case[side]


@pytest.mark.parametrize("case", cases("atc_lines.jsonl"))
def test_labelled_lines(case, folder):
    (folder / "m.onnx").write_bytes(onnx(CONV, 13))
    for name, text in case.get("files", {}).items():
        (folder / name).write_text(text)
    check = check_model(atc=case["atc"])
    is_retired = any("retired" in finding.message for finding in check.findings)
    if not (check.converts is None and case["accepted"] is not False) and not (
        is_retired and check.converts == "unsure"
    ):
        assert_verdict(check, case["accepted"], case["codes"])


@needs_samples
@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_what_really_compiled_converts(pair):
    check = check_model(SAMPLES / "pairs" / pair.source, input_shape=pair.input_shape, soc_version=pair.soc_version)
    assert (check.converts, check.passes) == ("yes", True)
    assert [op.type for op in check.aicpu_ops] == ["RandomStandardNormal"] * ("autoencoder" in pair.source)


def test_the_first_form_asks_for_nothing_that_it_can_do_without():
    check = check_model(onnx(CONV))
    assert (check.converts, check.passes, check.footprint, check.inputs[0].size) == ("yes", True, None, None)
    assert not check_model(onnx(CONV), device="8GiB").passes


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(LINE.replace(" --soc_version=Ascend310B4", ""), id="no-soc"),
        pytest.param(f"{LINE} --nonsense=1", id="an-unknown-flag"),
        pytest.param(LINE.replace("m.onnx", "absent.onnx"), id="a-missing-file"),
        pytest.param(LINE.replace("m.onnx", "notes.txt"), id="no-model"),
        pytest.param(LINE.replace("m.onnx", "."), id="a-folder"),
        pytest.param("atc", id="no-flags"),
    ],
)
def test_a_bad_line_is_a_no_and_raises_nothing(line, folder):
    (folder / "notes.txt").write_text("Not a model.")
    check = check_model(atc=line)
    assert (check.converts, check.passes) == ("no", False)


def test_a_model_given_apart_takes_the_place_of_the_lines(folder):
    check = check_model(onnx(RELU), atc=LINE.replace("m.onnx", "elsewhere.onnx"))
    assert (check.converts, check.outputs[0].size) == ("yes", 24)


def test_wrong_usage_raises():
    with pytest.raises(AicpuError, match="give a model"):
        check_model()
    with pytest.raises(AicpuError, match="once for each device"):
        check_model(onnx(RELU), device="all")


def test_a_compiled_model_has_no_verdict_but_has_its_buffers():
    check = check_model(EXAMPLES / "ge_proto_Build.txt", device="1MiB")
    assert (check.converts, check.device.fits, check.footprint.basis) == (None, True, "recorded")


@pytest.mark.parametrize(
    ("built_for", "device", "fits"),
    [
        ("Ascend910B", "Ascend910B2", False),
        ("Ascend910B", "Ascend910A", True),
        ("Ascend910B3", "Ascend910B2", True),
        ("Ascend310", "Atlas-200I-DK-A2", False),
    ],
)
def test_a_model_compiled_for_another_chip_never_fits(built_for, device, fits):
    op = ge.node("a", "Abs", [], [ge.tensor("INT8", [8])], output_i=[0])
    compiled = ge.om(ge.model(op, memory_size=512, soc_version=built_for))
    plan = plan_memory(compiled, device=device, budget="1GiB")
    assert [plan.device.fits, plan.budget.fits, check_model(compiled, device=device).passes] == [fits] * 3


def test_nor_does_one_that_the_line_compiles_for_another(folder):
    check = check_model(atc=LINE, device="Atlas-300I-Pro")
    assert (check.converts, check.device.fits, codes(check)) == ("yes", False, ["SOC_DIFFERS"])


def test_memory_warns_beside_its_verdict_and_keeps_its_exit_status():
    done = run("memory", "-", "--device", "Atlas-200I-DK-A2", stdin=onnx(RELU, 20))
    verdict, warning = done.stdout.splitlines()[-2:]
    assert (done.returncode, verdict[:4]) == (0, "Fits")
    assert warning.startswith("warning: ATC would not convert this model.")


@pytest.mark.parametrize(
    ("body", "flags", "status"),
    [("y = Relu(x)", [], 0), ("y = my.Op(x)", [], 1), ("y = DFT(x)", [], 0), ("y = DFT(x)", ["--strict"], 1)],
)
def test_exit_status(body, flags, status):
    done = run("check", "-", "--json", *flags, stdin=onnx(f"g (float[2,4,1] x) => (y) {{ {body} }}"))
    assert done.returncode == status
    assert json.loads(done.stdout).keys() >= CONTRACT


def test_the_words_after_atc_are_atcs():
    line = [*LINE.replace("m.onnx", "examples/select.onnx").split(), "--device=0", "--json=x"]
    done = run("check", "--device", "Atlas-200I-DK-A2", *line)
    assert done.returncode == 1
    assert "Converts: no" in done.stdout


def test_every_device_gets_a_row():
    names = [device["name"] for device in json.loads(run("devices", "--json").stdout)["devices"]]
    done = run("check", "-", "--device", "all", "--json", stdin=onnx(RELU))
    assert ([json.loads(line)["device"]["name"] for line in done.stdout.splitlines()], done.returncode) == (names, 0)
    refused = run("check", "-", "--device", "all", stdin=onnx(RELU, 20))
    assert (refused.returncode, refused.stdout.count("error E")) == (1, 1)


def test_the_service_opens_no_path_of_the_line(service):
    line = f"{LINE} --insert_op_conf=aipp.cfg --input_shape=images:1,3,8,8"
    aipp = "aipp_op { aipp_mode: static input_format: RGB888_U8 }"
    without, given = (
        service.post("/v1/check", params={"atc": line, **more}, content=onnx(CONV)).json()
        for more in ({}, {"aipp": aipp})
    )
    assert (without["converts"], given["converts"], given["inputs"][0]["size"]) == ("unsure", "yes", 8 * 8 * 3)


@pytest.mark.parametrize("shape", ["x:$batch,3", "x:8~1,3", "X:512,3"])
def test_a_shape_that_cannot_be_used_leaves_no_figures(shape, folder):
    check = check_model(atc=f"{LINE} --input_shape={shape}", device="Atlas-200I-DK-A2")
    assert (check.inputs[0].size, check.footprint, check.device.fits) == (None, None, False)


def test_a_dims_name_carries_no_value_to_an_input_that_the_line_leaves_out():
    source = onnx("g (float[n,s] a, float[n,s] b) => (y, z) { y = Relu(a) z = Relu(b) }")
    check = check_model(source, atc=f"{LINE} --soc_version=Ascend310P3 --input_shape=a:1~2,8")
    assert [buffer.size for buffer in check.inputs] == [64, None]


def test_every_device_supplies_the_soc_that_a_line_lacks():
    line = "atc --model=examples/detector.onnx --framework=5 --output=m --input_shape=images:1,3,64,64"
    assert run("check", "--device", "all", *line.split()).returncode == 0
