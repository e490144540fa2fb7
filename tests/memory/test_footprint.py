"""The footprint, and how it stands against a device."""

import json

import pytest

from aicpu_engine import plan_memory
from aicpu_engine.chips.families import CHIP_OF_SOC
from tests import ge_files as ge
from tests.ge_files import AI_CORE, model, node, tensor
from tests.onnx_models import parse
from tests.support import EXAMPLES, GOLDEN, SAMPLES, codes, encode, needs_samples, op, run

SELECT = EXAMPLES / "select.onnx"
COMPILED = EXAMPLES / "ge_proto_Build.txt"
COMPILED_TOTAL = 219648 + 64 * 128 * 4 + 8192 * 4  # its memory_size, its input and its output
GIB = 2**30


def onnx(text):
    return parse(text).SerializeToString()


def parts(plan):
    footprint = plan.footprint
    five = footprint.work, footprint.weights, footprint.other, footprint.buffers, footprint.margin
    assert footprint.total == sum(five)
    return five


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        pytest.param("external_weights.om", (1024, 1024 + GIB + 512, 512, 64, 0), id="external-weights-count-once"),
        pytest.param("other_pools.om", (512, 0, 2 * GIB, 64, 0), id="p2p-and-session-pools"),
        pytest.param("variable_alias.txt", (512, 0, 512, 64, 0), id="an-output-that-is-a-variable"),
    ],
)
def test_a_compiled_file_s_parts(name, expected):
    plan = plan_memory(GOLDEN / "ge" / name)
    assert (parts(plan), plan.footprint.basis) == (expected, "recorded")


@needs_samples
def test_a_training_dump_needs_room_for_its_variables():
    plan = plan_memory(
        SAMPLES / "graphs/unet_ge_proto_00001_AfterInsertEventNodes.txt.gz", budget="512MiB", device="512MiB"
    )
    assert (plan.budget.fits, plan.device.fits, plan.device.needed // 2**20) == (True, False, 755)


def test_inputs_are_never_reused_and_constants_take_no_work_memory():
    plan = plan_memory(
        onnx(
            """g (float[2] x) => (float[] y) <float[2] w = {1, 2}> {
            folded = Neg(w)  a = Add(x, folded)  b = Neg(a)  y = Abs(b) }"""
        )
    )
    rows = {tensor.name: tensor for tensor in plan.tensors}
    assert (rows["x"].last, rows["folded"].size, "w" in rows) == (len(plan.ops) - 1, 0, False)
    assert (parts(plan)[3], plan.footprint.basis) == (16, "estimate")


def test_the_device_judges_the_total_and_the_budget_only_the_work():
    assert [run("memory", COMPILED, "--device", COMPILED_TOTAL - less).returncode for less in (0, 1)] == [0, 1]
    done = run("memory", COMPILED, "--budget", 219648)
    assert done.returncode == 0
    assert "the total is 278.5 KiB" in done.stdout
    assert "our plan" not in done.stdout
    assert "our plan" in run("memory", COMPILED, "--explain").stdout


def test_files_add_up():
    done = run("memory", COMPILED, COMPILED, "--json", "--device", 2 * COMPILED_TOTAL - 1)
    size = 2 * COMPILED_TOTAL
    expected = {"name": str(size - 1), "capacity": size - 1, "needed": size, "fits": False}
    assert [json.loads(line)["device"] for line in done.stdout.splitlines()] == [expected] * 2
    assert done.returncode == 1
    missing = run("memory", COMPILED, "absent.om", "--device", "1GiB")
    assert (missing.returncode, missing.stdout) == (2, "")


def test_a_dim_needs_to_be_in_only_one_of_the_files(tmp_path):
    other = tmp_path / "other.onnx"
    other.write_bytes(onnx("g (float[n] x) => (float[] y) { y = Abs(x) }"))
    flags = ("--device", "1GiB", "--dim", "batch=2", "--dim", "n=4")
    assert run("memory", SELECT, other, *flags).returncode == 0
    assert run("memory", SELECT, other, *flags, "--dim", "neither=1").returncode == 2


@pytest.mark.parametrize("source", [SELECT, encode([op(), op("flaot")])], ids=["unbounded", "refused"])
def test_what_cannot_be_sized_never_fits(source):
    plan = plan_memory(source, device="1TiB")
    assert not plan.device.fits
    assert plan.blame.tensors[0].bytes is None


def test_fit_leaves_room_for_the_other_files():
    done = run("memory", COMPILED, SELECT, "--json", "--device", "2MiB", "--fit", "batch")
    value, room = json.loads(done.stdout.splitlines()[1])["fit"]["value"], 2 * 2**20 - COMPILED_TOTAL
    fits = [plan_memory(SELECT, device=room, dim={"batch": (1, n)}).device.fits for n in (value, value + 1)]
    assert fits == [True, False]


def test_image_gears_give_each_image_its_height_and_width():
    source = onnx("g (float[1,3,h,w] a, float[1,y,x,3] b) => (float[] c, float[] d) { c = Abs(a)  d = Abs(b) }")
    plan = plan_memory(source, input_shape="a:1,3,-1,-1;b:1,-1,-1,3", dynamic_image_size="8,16;64,32", device="1GiB")
    assert [(gear.footprint.buffers, gear.sets_footprint) for gear in plan.gears] == [(6144, False), (98304, True)]
    assert [tensor.shape for tensor in plan.tensors[:2]] == [(1, 3, 64, 32), (1, 64, 32, 3)]
    assert plan.device.needed == plan.gears[1].footprint.total


def test_there_can_be_over_a_hundred_gears():
    source, sizes = onnx("g (float[n] x) => (float[] y) { y = Abs(x) }"), ",".join(map(str, range(1, 102)))
    assert len(plan_memory(source, input_shape="x:-1", dynamic_batch_size=sizes).gears) == 101


@pytest.mark.parametrize(("device", "expected"), [("orangepi aipro 20t 12gb", []), ("Atlas-300I", ["SOC_DIFFERS"])])
def test_a_file_built_for_another_family_is_pointed_out(device, expected):
    only = node("a", "Abs", [], [tensor("INT8", [8])], AI_CORE, output_i=[0])
    assert codes(plan_memory(ge.om(model(only, memory_size=512, soc_version="Ascend310B4")), device=device)) == expected


def test_every_listed_device_can_be_named(service):
    listing = service.get("/v1/devices").json()
    assert listing == json.loads(run("devices", "--json").stdout)
    table = run("devices").stdout
    for device in listing["devices"]:
        answer = service.post("/v1/memory", params={"device": device["name"]}, content=COMPILED.read_bytes()).json()
        assert (answer["device"]["name"], answer["device"]["capacity"]) == (device["name"], device["capacity"])
        assert device["soc_version"] in CHIP_OF_SOC
        assert device["source"] in table
