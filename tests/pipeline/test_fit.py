"""What stops `--fit`, how it says so, and how it copes with real and with very deep models."""

import pytest

from aicpu_engine import plan_memory
from aicpu_engine.pipeline import running
from tests.onnx_models import conformance_cases, parse, undeclared
from tests.pipeline.test_fit_runs import COUNT, TABLE, X, fitted, model_of, runs
from tests.support import GOLDEN, SAMPLES, needs_samples, run

RELU = model_of(X, "y = Relu(x)")
POSITIONS = model_of(TABLE, f"{COUNT} y = Gather(t, r)")
DECODER = ["seq=1~128", "past=0~512", "total=past+seq"]


@pytest.mark.parametrize(
    ("model", "flags", "stop", "words"),
    [
        (RELU, "--budget 1MiB", "budget", "The budget stops it there."),
        (RELU, "--device 1MiB", "device", "The device stops it there."),
        (RELU, "--device 1MiB --budget 1GiB", "device", "The device stops it there."),
        (RELU, "--device 1GiB --budget 1MiB", "budget", "The budget stops it there."),
        (RELU, "--budget 1MiB --dim n=1~9", "limit", "is 9; the figures above are for it. Your own limit stops"),
        (RELU, "--budget 1MiB --input-shape x:1~9", "limit", "is 9; the figures above are for it. Your own limit"),
        (RELU, "--budget 1", "budget", "No value of n fits the budget."),
        (POSITIONS, "--budget 1MiB", "model", 'The model stops it there: the Gather "Gather_3" cannot run with n=281'),
        (POSITIONS, "--budget 1MiB --dim n=290~300", "model", 'is known to run: the Gather "Gather_3" cannot run'),
    ],
)
def test_the_sentence_names_what_stopped_it(model, flags, stop, words):
    data, given = model.SerializeToString(), flags.split()
    options = {flag[2:].replace("-", "_"): value for flag, value in zip(given[::2], given[1::2], strict=True)}
    assert fitted(model, **options)[0].stopped_by == stop
    assert words in " ".join(run("memory", "-", "--fit", "n", *given, stdin=data).stdout.split())


def test_a_warning_stands_beside_the_sentence():
    data = model_of(TABLE, f"{COUNT} i = Mul(r, r) y = Gather(t, i)").SerializeToString()
    before, after = run("memory", "-", "--fit", "n", "--budget", "1MiB", stdin=data).stdout.split("The largest n")
    assert ("FIT_" in before, "FIT_UNCHECKED" in after) == (False, True)


def test_a_search_that_is_cut_short_still_gives_a_value_that_runs(monkeypatch):
    monkeypatch.setattr(running, "_MOST_PROBES", 2)
    model = model_of(TABLE, f"{COUNT} i = Mul(r, r) y = Gather(t, i)")
    fit, warnings = fitted(model, dim="n=1~200", budget="1MiB")
    assert (fit.value, warnings) == (17, ["FIT_CUT_SHORT"])  # 16 * 16 is the last square below 280


@pytest.mark.parametrize(
    ("name", "fit", "limits", "value"),
    [
        ("minilm_ortfused.onnx.gz", "sequence_length", ["batch_size=1~2"], 512),
        ("distilgpt2_kv_dynamo.onnx.gz", "batch", DECODER, None),
        ("distilgpt2_kv_dynamo.onnx.gz", "seq", ["batch=1~2", "past=0~16", "total=past+seq"], None),
        ("detector_legacy.onnx.gz", "batch", ["height=64~128", "width=64~128"], None),
        ("resnet18_qdq.onnx.gz", "height", ["batch=1", "width=32~224"], None),
        ("idiom_swin.onnx", "height", ["batch=1~2", "width=8~40"], None),
        ("idiom_unet.onnx", "height", ["batch=1~2", "width=8~40"], None),
    ],
)
@needs_samples
def test_an_ordinary_export_has_no_warning(name, fit, limits, value):
    plan = plan_memory(SAMPLES / "exports" / name, fit=fit, dim=limits, device="2GiB")
    assert plan.fit.value == value if value else plan.fit.stopped_by == "device"
    assert not [note for note in plan.warnings if note.code.startswith("FIT_")]


@pytest.mark.parametrize(
    ("name", "fit", "options", "value", "stop"),
    [
        ("bert", "input_ids.1", {"budget": "1GiB"}, 512, "model"),
        ("bert", "input_ids.1", {"budget": "1GiB", "dim": "input_ids.1=1~9999"}, 512, "model"),
        ("bert", "input_ids.1", {"budget": "1GiB", "dim": "input_ids.1=1~99"}, 99, "limit"),
        ("derived", "double.0", {"budget": "1GiB", "dim": "double.0=8~99"}, 98, "model"),
        ("guards", "even.0", {"budget": "1GiB", "dim": "even.0=2~99,b.0=4"}, 98, "model"),
    ],
)
def test_an_exported_program_keeps_to_its_own_limits(name, fit, options, value, stop):
    found = plan_memory(GOLDEN / f"pt2/{name}.pt2.gz", fit=fit, **options).fit
    assert (found.value, found.stopped_by) == (value, stop)


def test_no_demand_rules_out_one_of_onnxs_own_cases():
    """One case of each op, with an unrelated input whose dim is fitted."""
    by_op = {case.model.graph.node[0].op_type: case for case in conformance_cases() if len(case.model.graph.node) == 1}
    for case in by_op.values():
        model = undeclared(case)[0]
        model.graph.input.extend(parse("g (float[fitted] spare) => () {}").graph.input)
        plan = plan_memory(model.SerializeToString(), fit="fitted", dim="fitted=1~2", budget="1GiB")
        assert plan.fit.value == 2 or plan.at_least or plan.refused, case.name
        assert not [note for note in plan.warnings if note.code.startswith("FIT_")], case.name


def deep(block, count):
    constants = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] three = {3}, int64[1] w7 = {7}, int64[1] w8 = {8},
        int64[1] end = {9999999999}, int64[3] windows = {-1, 7, 8}, int64[3] whole = {1, -1, 8}>"""
    nodes = (block.replace("#", str(i)).replace("@", f"x{i + 1}").replace("W", f"w{7 + i % 2}") for i in range(count))
    return parse(f"g (float[1,h,8] x0) => (x{count}) {constants} {{ {' '.join(nodes)} }}", opset=18)


SWIN = """h# = Shape<start=1,end=2>(x#) a# = Mod(h#, w7) b# = Sub(w7, a#) c# = Mod(b#, w7) p# = Concat<axis=0>(zero, c#)
    q# = Pad(x#, p#, "", one) r# = Reshape(q#, windows) s# = Reshape(r#, whole) t# = Slice(s#, zero, h#, one)
    @ = Add(t#, x#)"""
ROUND_UP = """h# = Shape<start=1,end=2>(x#) a# = Add(h#, W) b# = Sub(a#, one) c# = Div(b#, W) d# = Mul(c#, W)
    e# = Sub(d#, h#) p# = Concat<axis=0>(zero, e#) q# = Pad(x#, p#, "", one) @ = Slice(q#, three, end, one)"""


@pytest.mark.parametrize(("block", "count"), [(SWIN, 24), (ROUND_UP, 250)], ids=["swin", "round-up"])
def test_dims_that_nest_deeply(block, count):
    model = deep(block, count)
    fit, warnings = fitted(model, "h", budget="1MiB")
    assert (fit.stopped_by, warnings) == ("budget", [])
    assert runs(model)(h=fit.value)
    assert not plan_memory(model.SerializeToString(), budget="1MiB", dim=f"h=1~{fit.value + 1}").budget.fits
