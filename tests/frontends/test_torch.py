"""PyTorch's exported programs, against the shapes that PyTorch recorded as it ran them."""

import contextlib
import gzip
import io
import json
import zipfile
from math import prod

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aicpu_engine import AicpuError, check_model, plan_memory, size_file
from aicpu_engine.dtypes import DataType
from tests.support import GOLDEN, codes, run

FOLDER = GOLDEN / "pt2"
NAMES = sorted(str(path.relative_to(FOLDER)).removesuffix(".pt2.gz") for path in FOLDER.rglob("*.pt2.gz"))
NOT_EXACT = ("cond", "detector_head", "torch-2.6.0/regions")  # by data, or by autocast in torch 2.6


def path(name):
    return FOLDER / f"{name}.pt2.gz"


def truth(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.truth.json.gz").read_bytes()))


def document(name):
    with zipfile.ZipFile(io.BytesIO(gzip.decompress(path(name).read_bytes()))) as file:
        return file.read(next(member for member in file.namelist() if member.endswith("model.json"))).decode()


def archive(text, member="m/models/model.json"):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(zipfile.ZipInfo("m/data/weights/model.pt"), b"\x80\x02garbage")
        file.writestr(zipfile.ZipInfo(member), text, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def safe_sizes(source, **options):
    return {output.name: output.max_size for op in size_file(source, **options).results for output in op.outputs}


@pytest.mark.parametrize("name", NAMES)
def test_the_limits_bound_every_run_and_its_own_shapes_are_exact(name):
    bounds = safe_sizes(path(name), input_shape=truth(name)["dims"])
    for ran in (ran for ran in truth(name)["runs"] if not ran.get("torch_refuses")):
        shapes = ";".join(f"{key}:{','.join(map(str, dims))}" for key, dims in ran["inputs"].items())
        exact = safe_sizes(path(name), input_shape=shapes)
        pairs = {key: tuple(v.values()) if isinstance(v, dict) else v for key, v in ran["tensors"].items()}
        real = {key: prod(dims) * DataType(dtype).aicpu_size for key, (dtype, dims) in pairs.items() if key in exact}
        assert real
        assert all(size <= exact[key] <= bounds[key] for key, size in real.items())
        assert name.endswith(NOT_EXACT) or real == {key: exact[key] for key in real}


def test_sizes_that_do_not_grow_with_their_symbol():
    sizes = safe_sizes(path("derived"))
    assert (sizes["new_zeros"], sizes["new_zeros_1"]) == ((100 - 4) * 8 * 4, 35 * 35 * 4)


def test_an_unknown_function_has_no_bound():
    sizes = safe_sizes(archive(document("derived").replace("PythonMod", "exit")))
    assert [name for name, size in sizes.items() if size is None] == ["pad"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("guards", {"input_shape": "single:8,4"}, "fixed at 1"),
        ("guards", {"input_shape": "window:20"}, "at most 7"),
        ("guards", {"dim": "s3=2~8"}, "at most 7"),
        ("guards", {"input_shape": "a:4;b:8"}, "both follow from"),
        ("derived", {"input_shape": "double:9,8"}, "cannot be 9"),
    ],
)
def test_limits_outside_the_export_are_refused(name, options, words):
    with pytest.raises(AicpuError, match=words):
        size_file(path(name), **options)


@pytest.mark.parametrize(
    ("name", "shape", "warns"), [("guards", "a:1", False), ("guards", "even:9", True), ("derived", "more:3,8", True)]
)
def test_a_minimum_or_a_guard_only_warns(name, shape, warns):
    assert ("OUTSIDE_EXPORT" in codes(size_file(path(name), input_shape=shape))) is warns


@pytest.mark.parametrize("name", ["bert", "resnet18"])
def test_the_total_is_near_that_of_the_onnx_twin(name):
    ours, twin = (plan_memory(p, input_shape=truth(name)["dims"]) for p in (path(name), FOLDER / f"{name}.onnx"))
    assert ours.footprint.total == pytest.approx(twin.footprint.total, rel=0.05)


def test_tied_weights_count_once_and_written_buffers_stay():
    as_written = {"soc_version": "Ascend910B4", "precision_mode": "must_keep_origin_dtype"}
    assert plan_memory(path("tied"), **as_written).weights == (100 * 16 + 2 * 16 * 16 + 16) * 4
    for name in ("mutated", "mutated_core"):
        plan = plan_memory(path(name), **as_written)
        assert (plan.weights, len(plan.model.outputs)) == (truth(name)["weight_bytes"], 1)


def test_a_model_from_the_meta_device_has_its_weights_and_fits_inside_its_limits():
    plan = plan_memory(path("qwen2_7b_meta"), dim="s100=1,s70=1", device="Ascend910B4", fit="s0")
    assert plan.weights == pytest.approx(truth("qwen2_7b_meta")["weight_bytes"], rel=1e-6)
    assert plan.fit.value == 6144


def test_check():
    assert [(f.severity, f.code) for f in check_model(path("resnet18")).findings] == [("note", "NEEDS_EXPORT")]
    check = check_model(path("detector_head"))
    lacking = {f.ops[0].type for f in check.findings if f.code == "NO_CONVERTER"}
    assert lacking == {f"aten.{name}.default" for name in ("nonzero", "masked_select", "_unique2")}
    assert check.converts == "unsure"
    line = ["--model", str(path("tied")), "--framework=5", "--output=m", "--soc_version=Ascend310B4"]
    assert check_model(atc=line).converts == "no"


def test_every_door_gives_the_same_answer_whatever_the_pickles_hold(service):
    data, expected = archive(document("cond")), plan_memory(path("cond")).footprint.total
    assert json.loads(run("memory", "--json", "-", stdin=data).stdout)["footprint"]["total"] == expected
    for route in ("memory", "info", "check"):
        assert service.post(f"/v1/{route}", content=data).json()["footprint"]["total"] == expected


@pytest.mark.parametrize(
    ("data", "words"),
    [
        pytest.param(archive(document("tied"))[:500], "byte 500: .*truncated", id="cut-off"),
        pytest.param(archive(" " * 200_000), "model.json: .*--max-unzipped", id="past-the-limit"),
        pytest.param(archive('{"schema_version": {"major": 9, "minor": 0}}'), "schema_version: .*newer", id="newer"),
        pytest.param(archive("", "m/data/aotinductor/model/a.so"), "AOTInductor", id="compiled"),
        pytest.param(archive("{"), "model.json: line 1, column 2", id="no-json"),
        pytest.param(
            archive(document("tied").replace('"target"', '"t"')), r"graph_module.graph.nodes\[0\]", id="wrong-shape"
        ),
    ],
)
def test_a_bad_file_gets_its_place(data, words):
    with pytest.raises(AicpuError, match=words):
        size_file(data, max_unzipped=100_000)


@settings(max_examples=100)
@given(st.sampled_from(["cond", "derived", "mutated_core", "regions", "detector_head"]), st.randoms(), st.booleans())
def test_damage_gives_an_answer_or_our_own_error(name, rng, in_json):
    parent = whole = json.loads(document(name))
    key = "graph_module"
    while isinstance(item := parent[key], dict | list) and item and rng.random() < 0.95:
        parent, key = item, rng.choice(list(item) if isinstance(item, dict) else range(len(item)))
    if in_json:
        parent[key] = rng.choice([None, [], {}, -1, 0, 2**70, "x", "\ud800", True])
    data = bytearray(archive(json.dumps(whole)))
    if not in_json:
        data[rng.randrange(len(data))] ^= 0xFF
    for ask in (size_file, check_model):
        with contextlib.suppress(AicpuError):
            assert msgspec.json.encode(ask(data))
