"""`diff` as a gate: the options that a model takes from a plan, and ops that fall to AICPU."""

import json

import msgspec
import pytest

from aicpu_engine import AicpuError, diff_plans, plan_memory
from aicpu_engine.render.diff_table import diff_lines
from tests.onnx_models import parse
from tests.support import EXAMPLES, ROOT, codes, encode, run

SOC = "Ascend310"
AIPP = b"aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 8 src_image_size_h: 8 }"
GEARS = {"input_shape": "x:-1,3,8,8", "dynamic_batch_size": "1,4"}


def model(text):
    return parse(text).SerializeToString()


def least(dtype="int32", name="least", op_type="Min"):
    return model(f"g ({dtype}[8] x) => (y) {{ [{name}] y = {op_type}(x, x) }}")


def saved(source, **options):
    return msgspec.json.encode(plan_memory(source, **options))


def shown(diff):
    return "\n".join(text for _, text in diff_lines(diff, "a", "b"))


IMAGE = model("g (float[n, 3, h, w] x) => (y) { [first] a = Relu(x) [last] y = Sigmoid(a) }")


@pytest.mark.parametrize(
    "options",
    [
        {"dim": ["n=1~8", "h=4", "w=2*h"]},
        {"input_shape": "1~2,3,8,8", "soc_version": "Ascend310", "precision_mode": "force_fp32", "share_io": True},
        {"input_shape": "x:1,3,8,8", "precision_mode_v2": "origin", "disable_reuse_memory": 1, "resolve": True},
        {"input_shape": "x:1,3,8,8", "output_type": "FP16", "input_fp16_nodes": "x", "out_nodes": "first:0"},
        {"input_shape": "x:1,3,8,8", "insert_op_conf": AIPP, "input_format": "NCHW"},
        {"dim": "h=8,w=8", "device": "Atlas-300I", "fit": "n"},
        GEARS,
        {"input_shape": "x:1,3,-1,-1", "dynamic_image_size": "8,8;16,32"},
        {"input_shape": "x:-1,3,-1,8", "dynamic_dims": "1,8;2,16"},
    ],
)
def test_a_model_is_read_as_its_plan_was(options):
    plan = plan_memory(IMAGE, **options)
    older = msgspec.to_builtins(plan)
    older["made_for"] = {name: value for name, value in older["made_for"].items() if not name.startswith("dynamic")}
    for sides in ((plan, IMAGE), (IMAGE, msgspec.json.encode(plan)), (encode(older), IMAGE)):
        diff = diff_plans(*sides)
        assert (diff.before, diff.after, diff.changed) == (plan.footprint, plan.footprint, 0)
        assert not {"PLANS_DIFFER", "FLAGS_UNUSED"} & {*codes(diff)}


@pytest.mark.parametrize(
    ("made_for", "flags", "meant"),
    [
        pytest.param({"dim": "n=1~8,h=8,w=8"}, {"dim": "n=16"}, {"dim": "n=16,h=8,w=8"}, id="one-dim"),
        pytest.param({"dim": "n=1~8,h=8,w=8"}, {"input_shape": "x:16,3,9,9"}, {}, id="an-input-over-dims"),
        pytest.param({"input_shape": "x:1,3,8,8"}, {"dim": "n=16"}, {"dim": "n=16,h=8,w=8"}, id="a-dim-over-an-input"),
        pytest.param({"input_shape": "1,3,8,8"}, {"input_shape": "x:16,3,8,8"}, {}, id="a-name-over-an-index"),
        pytest.param(GEARS, {"input_shape": "x:16,3,8,8"}, {}, id="a-shape-over-gears"),
        pytest.param(GEARS, {"dim": "n=16"}, {"dim": "n=16,h=8,w=8"}, id="a-dim-over-gears"),
        pytest.param(GEARS, {"dynamic_dims": "2;16"}, {"input_shape": "x:-1,3,8,8"}, id="other-gears"),
        pytest.param({"dim": "n=1,h=8,w=8"}, GEARS, {}, id="gears-over-dims"),
        pytest.param(GEARS | {"precision_mode_v2": "origin"}, {"precision_mode": "force_fp16"}, GEARS, id="precision"),
        pytest.param(GEARS | {"share_io": True}, {"share_io": False}, GEARS, id="a-switch"),
    ],
)
def test_a_flag_wins_over_the_plan(made_for, flags, meant):
    assert diff_plans(saved(IMAGE, **made_for), IMAGE, **flags).after == plan_memory(IMAGE, **flags | meant).footprint


def test_a_name_that_is_gone_is_left_out():
    fixed = model("g (float[n, 3, 8, 8] image) => (y) { y = Relu(image) }")
    diff = diff_plans(saved(IMAGE, input_shape="x:-1,3,8,-1", dim="n=2,w=8"), fixed)
    assert (diff.after.buffers, diff.inherited) == (2 * 2 * 3 * 8 * 8 * 4, ("--dim n=2",))
    assert codes(diff).count("FLAGS_UNUSED") == 2
    with pytest.raises(AicpuError, match=r'no .*dim "typo"'):
        diff_plans(saved(IMAGE, dim="n=2"), IMAGE, dim="typo=1")


def test_a_compiled_model_takes_no_shapes():
    assert diff_plans(saved(IMAGE, **GEARS), EXAMPLES / "ge_proto_Build.txt").inherited == ()


def test_only_a_local_diff_reads_the_plan_s_aipp_config(tmp_path, service):
    (config := tmp_path / "aipp.cfg").write_bytes(AIPP)
    plan = saved(IMAGE, input_shape="x:1,3,8,8", insert_op_conf=config)
    assert diff_plans(plan, IMAGE).growth == 0
    config.unlink()
    with pytest.raises(AicpuError, match=r"no file .*aipp.cfg.*made_for"):
        diff_plans(plan, IMAGE)
    assert service.post("/v1/diff", json=dict.fromkeys(("before", "after"), json.loads(plan))).json()["growth"] == 0


def test_a_plan_of_version_1_passes_its_own_model():
    diff = diff_plans(
        ROOT / "tests/saved/plan_version_1.json", EXAMPLES / "select.onnx", dim="batch=1~8", no_new_aicpu=True
    )
    assert (diff.at_least, diff.no_new_aicpu.passes) == ([], True)


@pytest.mark.parametrize(
    ("before", "after", "soc", "passes", "new_ops", "is_known"),
    [
        pytest.param(least(), least(), SOC, True, [], True, id="same"),
        pytest.param(least(), least("int64"), SOC, False, ["least_Minimum_1"], True, id="falls"),
        pytest.param(least("int64"), least(), SOC, True, [], True, id="rises"),
        pytest.param(least("int64"), least("int64", "other"), SOC, True, [], True, id="renamed"),
        pytest.param(least(), least("int64", op_type="Add"), SOC, False, [], False, id="newly-uncertain"),
        pytest.param(*[least("int64", op_type="Add")] * 2, SOC, True, [], False, id="as-uncertain-as-before"),
        pytest.param(least(), least("int64"), None, False, [], False, id="no-chip-and-another-dtype"),
        pytest.param(least(), least(op_type="Max"), "Ascend610", False, [], False, id="no-facts-and-another-op"),
        pytest.param(least(), least(), None, True, [], False, id="no-chip-and-no-change"),
    ],
)
def test_no_new_aicpu(before, after, soc, passes, new_ops, is_known):
    diff = diff_plans(saved(before, soc_version=soc), after, no_new_aicpu=True)
    assert (diff.no_new_aicpu.passes, diff.no_new_aicpu.new_ops) == (passes, new_ops)
    assert bool(diff.engine_doubts) == ("NOT_PLACED" in codes(diff)) == (not is_known)
    assert ("No op moved" in shown(diff)) == (is_known and not diff.to_aicpu and not diff.from_aicpu)


def test_the_command_and_the_service_gate_on_it(tmp_path, service):
    (tmp_path / "plan.json").write_bytes(before := saved(least(), soc_version=SOC, share_io=True))
    done = run("diff", tmp_path / "plan.json", "-", "--no-new-aicpu", stdin=least("int64"))
    assert done.returncode == 1
    assert f"From the saved plan: --soc-version {SOC} --share-io" in done.stdout
    sides = {"before": json.loads(before), "after": json.loads(saved(least("int64"), soc_version=SOC))}
    verdict = service.post("/v1/diff?no_new_aicpu", json=sides).json()["no_new_aicpu"]
    assert verdict == {"passes": False, "new_ops": ["least_Minimum_1"]}


def test_both_sides_keep_their_warnings():
    before, after = (plan_memory(IMAGE, dim=dim) for dim in ("n=1", "h=8"))
    messages = [note.message for note in diff_plans(before, after).warnings]
    for side, name in (("the earlier model", "h"), ("the later model", "n"), ("both models", "w")):
        assert sum(text.startswith(f"In {side}: ") and f"--dim {name}=" in text for text in messages) == 1


def casts(body):
    return parse(f"g (float[8] x) => (y, z) {{ {body} }}").SerializeToString()


def test_names_that_shift_move_no_op():
    before = casts("y = Cast<to=11>(x) z = Cast<to=10>(x)")
    after = casts("a = Relu(x) y = Cast<to=11>(a) z = Cast<to=10>(a)")
    assert diff_plans(before, after, soc_version="Ascend310B4", no_new_aicpu=True).no_new_aicpu.new_ops == []


def test_a_second_op_of_one_name_is_new():
    before, after = casts("[n] y = NonZero(x) z = Relu(x)"), casts("[n] y = NonZero(x) [n] z = NonZero(x)")
    assert diff_plans(before, after, soc_version="Ascend310B4", no_new_aicpu=True).no_new_aicpu.new_ops == ["n"]


def test_other_inputs_do_not_pass_against_a_plan_of_version_1():
    other = parse("g (double[8] x) => (y) { y = Relu(x) }").SerializeToString()
    saved = EXAMPLES.parent / "tests/saved/plan_version_1.json"
    assert not diff_plans(saved, other, no_new_aicpu=True).no_new_aicpu.passes
