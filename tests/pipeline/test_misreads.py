"""Control edges, flags that contradict each other, chips and AIPP, on the files of golden/misreads."""

import pytest

from aicpu_engine import check_model, model_info, plan_memory, size_file
from tests import ge_files as ge
from tests.support import GOLDEN, codes, run
from tests.tensorflow_graphs import const, function, node, placeholder

FILES = GOLDEN / "misreads"
TWO_LIMITS = FILES / "two_limits.onnx"  # x is [batch, 3, 512, 512]


def output_names(source):
    return [buffer.name for buffer in model_info(source).outputs]


def test_an_op_that_is_waited_for_runs_but_is_no_output():
    plan = plan_memory(FILES / "control_dependency.pbtxt")
    assert [buffer.name for buffer in plan.model.outputs] == ["y:0"]
    assert plan.footprint.buffers == 256 * 1024 * 4 + 256 * 4
    check = next(tensor for tensor in plan.tensors if tensor.name == "check:0")
    assert check.first == check.last


def test_a_control_edge_of_a_ge_graph_counts_too():
    x = ge.tensor("FLOAT", [8])
    nodes = ge.node("x", "Data", [], [x]), ge.node("a", "Abs", ["x:0"], [x]), ge.node("y", "Relu", ["x:0", "a:-1"], [x])
    assert output_names(ge.air(ge.model(*nodes))) == ["y:0"]


def test_a_constant_result_that_is_waited_for_is_folded():
    parts = placeholder("x", 4), const("c", "int_val: 1", 4), node("n", "Neg", "c"), node("y", "Relu", "x", "^n")
    assert "n" not in plan_memory("".join(parts).encode()).ops


def test_a_control_edge_in_a_function_does_not_hide_an_output_of_the_same_name():
    body = function("f", "p", "r:activations:0", node("y", "Abs", "p"), node("r", "Relu", "p", "^y"))
    graph = (placeholder("x", 4) + node("call", "f", "x") + node("y", "Abs", "x") + body).encode()
    assert output_names(graph) == ["call:0", "y:0"]
    assert "call/f/y:0" in [tensor.name for tensor in plan_memory(graph).tensors]


@pytest.mark.parametrize("ask", [size_file, plan_memory, model_info, check_model])
def test_every_answer_names_both_limits(ask):
    answer = ask(TWO_LIMITS, input_shape="x:64,3,512,512", dim="batch=1")
    [message] = [note.message for note in answer.warnings if note.code == "DIM_OVERRIDES"]
    assert message.startswith("""--dim batch=1 overrides --input-shape's 64 for dim 0 of "x".""")


@pytest.mark.parametrize(
    ("batch", "dim", "warns"),
    [
        ("64", "x.0=1", True),
        ("1~64", "batch=1~8", True),
        ("8", "batch=1~8", True),
        ("8", "batch=-1", True),
        ("8", "batch=x.1+1", True),
        ("4", "batch=x.1+1", False),
        ("8", "batch=8", False),
        ("1~8", "x.0=1~8", False),
        ("-1", "batch=1~8", False),
    ],
)
def test_only_a_value_that_is_overridden_gets_the_warning(batch, dim, warns):
    assert ("DIM_OVERRIDES" in codes(size_file(TWO_LIMITS, input_shape=f"x:{batch},3,512,512", dim=dim))) == warns


def test_the_dim_of_a_search_overrides_nothing():
    assert "DIM_OVERRIDES" not in codes(
        plan_memory(TWO_LIMITS, input_shape="x:64,3,512,512", fit="batch", device="256MiB")
    )


@pytest.mark.parametrize("command", ["memory", "check"])
def test_the_warning_stands_beside_the_verdict(command):
    done = run(command, TWO_LIMITS, "--input-shape", "x:64,3,512,512", "--dim", "batch=1", "--device", "256MiB")
    verdict = done.stdout.split("\n\n")[-1]
    assert (done.returncode, done.stdout.count("DIM_OVERRIDES")) == (0, 1)
    assert verdict.startswith("Fits 256MiB")
    assert "DIM_OVERRIDES" in verdict


@pytest.mark.parametrize(
    ("chip", "device", "loads"),
    [
        ("310", "Atlas-300I-Pro", False),
        ("910B", "Ascend910B2", False),
        ("310P7", "Atlas-300I-Duo-96GB", True),
        ("310P7", "Atlas-300I-Pro", True),
        ("310", "1GiB", True),
    ],
)
def test_a_model_loads_only_on_a_chip_of_its_family(chip, device, loads):
    plan = plan_memory(FILES / f"for_{chip}.om", device=device)
    assert (plan.device.fits, "SOC_DIFFERS" not in codes(plan)) == (loads, loads)


def test_a_model_that_records_no_chip_loads_anywhere():
    assert plan_memory(ge.om(ge.DYNAMIC), device="Atlas-300I-Pro").model.soc_version is None
    assert "SOC_DIFFERS" not in codes(plan_memory(ge.om(ge.DYNAMIC), device="Atlas-300I-Pro"))


def test_one_file_for_another_chip_fails_them_all():
    done = run("memory", FILES / "for_310P7.om", FILES / "for_310.om", "--device", "Atlas-300I-Pro")
    assert (done.returncode, "Does not fit" in done.stdout) == (1, True)


@pytest.mark.parametrize("soc", ["Ascend310P5", "Ascend310P7", "Ascend910_9362"])
def test_the_newer_chips_are_known(soc):
    assert ("SOC_DIFFERS" in codes(plan_memory(FILES / "for_310P7.om", soc_version=soc))) == ("910" in soc)


def test_the_network_s_shape_is_not_the_raw_image_s():
    [image] = model_info(FILES / "static_aipp.om").inputs
    assert (image.size, image.aipp.model_shape) == (4608, (1, 3, 32, 32))


@pytest.mark.parametrize(
    ("stated", "shape"),
    [
        ([f"NCHW:DT_FLOAT:x:0:{n * 768}:4:{n},3,8,8" for n in (1, 4, 2)], (4, 3, 8, 8)),
        (["NCHW:DT_FLOAT:x:768:4:1,3,x"], None),
        (7, None),
    ],
    ids=["largest-gear", "no-dims", "no-list"],
)
def test_dynamic_aipp_states_the_network_s_shape_too(stated, shape):
    attrs = {"_data_related_aipp_mode": "dynamic_aipp", "_aipp_inputs": stated}
    image = ge.node("x", "Data", [], [ge.tensor("UINT8", [1, 4096])], attrs)
    assert model_info(ge.om(ge.model(image))).inputs[0].aipp.model_shape == shape
