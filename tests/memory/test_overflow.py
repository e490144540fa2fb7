"""No number in an answer passes int64, and a model whose total would fits nowhere."""

import json

import msgspec
import pytest

from aicpu_engine import AicpuError, check_model, diff_plans, model_info, plan_memory
from tests.onnx_models import parse
from tests.support import codes, encode, op, run

LARGEST = 2**63 - 1


def three_outputs(length):
    ports = ", ".join(f"float[{length}] {name}" for name in "abc")
    return parse(f"g (float[{length}] x) => ({ports}) {{ a = Relu(x) b = Neg(x) c = Abs(x) }}").SerializeToString()


HUGE, SMALL = three_outputs(2**60), three_outputs(8)


def numbers(answer):
    found = []
    json.loads(msgspec.json.encode(answer), parse_int=lambda text: found.append(abs(int(text))))
    return found


@pytest.mark.parametrize(
    ("source", "options"),
    [
        pytest.param(HUGE, {}, id="graph"),
        pytest.param(HUGE, {"share_io": True}, id="shared"),
        pytest.param(three_outputs("n"), {"input_shape": "x:-1", "dynamic_batch_size": f"1,{10**18 - 1}"}, id="gears"),
        pytest.param(encode([op(shape=[2**60])] * 3), {}, id="ops"),
        pytest.param(encode(op("int8", [LARGEST])), {}, id="one-padded-block"),
    ],
)
def test_a_plan_past_int64(source, options):
    plan = plan_memory(source, device=10**19, budget=10**19, **options)
    assert max(numbers(plan)) <= LARGEST
    assert all(row.size + max(row.offset, row.estimated_offset or 0) <= LARGEST for row in plan.tensors)
    assert (plan.at_least, plan.device.fits, plan.budget.fits) == (True, False, False)
    assert "TOTAL_OVERFLOW" in codes(plan)
    assert plan.footprint.work > 2**60
    info, check = model_info(source, **options), check_model(source, device=10**19, **options)
    assert max(numbers([info, check])) <= LARGEST
    assert (info.at_least, check.footprint, check.passes) == (True, None, False)
    assert not diff_plans(SMALL, msgspec.json.encode(plan), max_growth=10**19).max_growth.fits


def test_a_plan_just_within_int64_is_exact():
    plan = plan_memory(encode([op(shape=[2**60]), op(shape=[2**59])]), device=LARGEST)
    assert (plan.at_least, plan.device.fits) == (False, True)
    assert 2**62 + 2**61 <= plan.footprint.total <= 2**62 + 2**61 + 1024


def test_fit_stops_before_int64():
    plan = plan_memory(three_outputs("n, 1073741824"), device=LARGEST, fit="n")
    assert (plan.at_least, plan.device.fits) == (False, True)
    assert 0 < plan.fit.value * 2**32 * 4 <= LARGEST


def test_files_that_pass_int64_only_together(tmp_path):
    (file := tmp_path / "op.json").write_bytes(encode(op(shape=[2**60])))
    done = run("memory", file, file, "--json", "--device", LARGEST)
    verdicts = [json.loads(line)["device"] for line in done.stdout.splitlines()]
    assert [(verdict["needed"], verdict["fits"]) for verdict in verdicts] == [(LARGEST, False)] * 2


def test_the_command_gives_the_cause():
    done = run("memory", "-", "--device", LARGEST, stdin=HUGE)
    assert (done.returncode, "as the total passes int64" in done.stdout) == (1, True)


def test_two_totals_past_int64_are_not_known_to_be_equal():
    assert not diff_plans(HUGE, HUGE, max_growth="5%").max_growth.fits


def saved():
    return json.loads(msgspec.json.encode(plan_memory(SMALL)))


@pytest.mark.parametrize("number", [2**63, 10**400])
@pytest.mark.parametrize("place", ["tensor", "footprint"])
def test_a_saved_plan_with_a_huge_size(place, number, tmp_path):
    plan = saved()
    if place == "tensor":
        plan["tensors"][0]["size"] = number
    else:
        plan["footprint"]["work"] += number
        plan["footprint"]["total"] += number
    diff = diff_plans(SMALL, encode(plan), max_growth="99999999999999999999%")
    assert max(numbers(diff)) <= LARGEST
    assert (diff.at_least, diff.max_growth.fits, codes(diff)[0]) == (["after"], False, "TOTAL_OVERFLOW")
    assert max(numbers(diff_plans(encode(plan), SMALL, max_growth="500%"))) <= LARGEST


@pytest.mark.parametrize("number", [-1, 10**400])
def test_a_saved_plan_with_an_impossible_count_is_damaged(number):
    with pytest.raises(AicpuError, match="damaged"):
        diff_plans(SMALL, encode(saved() | {"refused": number}))
