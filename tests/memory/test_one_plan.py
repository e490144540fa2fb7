"""What holds of every plan of a source model."""

import random

import pytest

from aicpu_engine import diff_plans, model_info, plan_memory
from tests.memory.test_memory import check, check_no_overlap
from tests.onnx_models import parse
from tests.support import SAMPLES, needs_samples

KEEP = "must_keep_origin_dtype"
OPS = "Relu({}) Exp({}) Identity({}) Softmax({}) Add({},{}) MatMul({},{}) Conv({},w) Reshape({},shape) Mul({},w)"


def random_model(seed):
    rng, names, lines = random.Random(seed), ["x"], []
    for index in range(rng.randint(2, 14)):
        lines.append(f"t{index} = " + rng.choice(OPS.split()).format(*rng.choices(names[-4:], k=2)))
        names.append(f"t{index}")
    outputs = ", ".join(dict.fromkeys([names[-1], rng.choice(names[1:])]))
    constants = "float[3,3,1,1] w = {1,2,3,4,5,6,7,8,9}, int64[4] shape = {-1,3,8,8}"
    body = " ".join(line.replace(",w)", ",k)") if "Mul(" in line else line for line in lines)
    text = f"g (float[n,3,8,8] x) => ({outputs}) <{constants}, float[1] k = {{2}}> {{ {body} }}"
    return parse(text).SerializeToString(), names


def check_laws(plan):
    rows, blocks = check(plan), [row for row in plan.tensors if row.size]
    check_no_overlap([(row.estimated_offset, row.size, row.first, row.last) for row in blocks])
    assert plan.lower_bound <= plan.footprint.work == max(row.estimated_offset + row.size for row in blocks)
    assert all((row.offset, row.estimated_offset) == (0, None) for row in plan.tensors if not row.size)
    assert all(rows[row.merged_into].size and not row.size for row in plan.tensors if row.merged_into)
    live = {row.name: row.size for row in blocks if row.first <= plan.peak.op <= row.last}
    assert (set(plan.peak.tensors), sum(live.values())) == (set(live), plan.lower_bound)
    assert all(rows[share.name].size == share.bytes for share in plan.blame.tensors)
    assert plan.blame.tensors[0].bytes >= max(live.values())
    return rows


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs(seed):
    data, names = random_model(seed)
    gears = {"input_shape": "x:-1,3,8,8", "dynamic_batch_size": "1,5,2"}
    for options in ({"dim": "n=2", "soc_version": "Ascend310"}, {"dim": "n=1~4", "precision_mode": KEEP}, gears):
        assert check_laws(plan_memory(data, **options)).keys() >= set(names)


@needs_samples
@pytest.mark.parametrize("name", ["nanotrack_head.onnx", "a3c_pong.pb", "autoencoder.pb"])
def test_real_models(name):
    assert check_laws(plan_memory(SAMPLES / "pairs" / name))


def test_gears_that_peak_in_different_inputs():
    data = parse("g (float[a,256] x, float[b,256] w) => (y, z) { y = Relu(x) z = Relu(w) }").SerializeToString()
    assert check_laws(plan_memory(data, input_shape="x:-1,256;w:-1,256", dynamic_dims="1,64;64,1"))


def test_a_dead_matmul_takes_no_memory():
    data = parse("g (float[4096,1] a, float[1,4096] b) => (y) { dead = MatMul(a, b) y = Relu(a) }").SerializeToString()
    plan = plan_memory(data, precision_mode=KEEP)
    assert (check_laws(plan)["dead"].size, plan.footprint.work) == (0, 3 * (4096 * 4 + 512))


def test_a_mask_that_follows_from_a_varying_dim_counts():
    text = """g (float[N] x) => (float[N] y) { s = Shape(x) ss = Concat<axis=0>(s, s)
        ones = ConstantOfShape<value=float[1]{1}>(ss) mask = Trilu(ones) y = Einsum<equation="ij,j->i">(mask, x) }"""
    plan = plan_memory(parse(text).SerializeToString(), dim="N=1~8192", precision_mode=KEEP, budget="1MiB")
    assert (check_laws(plan)["mask"].bytes, plan.budget.fits) == (8192 * 8192 * 4, False)


def test_a_diff_across_precision_modes_names_tensors():
    data = parse("g (float[1024] x) => (y) { a = Softmax(x) y = Softmax(a) }").SerializeToString()
    diff = diff_plans(plan_memory(data, precision_mode=KEEP), plan_memory(data))
    assert {change.name: (change.before, change.after) for change in diff.tensors}["a"] == (4608, 2560)


def test_info_counts_the_files_own_ops():
    text = "g (float[4,4] x) => (y) { a = MatMul(x, x) dead = Exp(x) b = Relu(a) y = Cast<to=6>(b) }"
    info = model_info(parse(text).SerializeToString())
    assert info.op_types == {"MatMul": 1, "Exp": 1, "Relu": 1, "Cast": 1}
    assert (info.conversions.cast.ops, info.conversions.trans_data.ops) == (1, 0)
