"""A few hundred of the models of `make fuzz`, and proof that its checks can fail."""

from collections import Counter

import pytest

from aicpu_engine.ops.families import reshaping
from aicpu_engine.ops.onnx import demands
from tests.random_models.__main__ import main
from tests.random_models.checks import Case, case_of, check

HEADER = '<ir_version: 10, opset_import: ["": 19]> g (float[a,b] x, float[a,b] w) => (y)'
FIVE_COLUMNS = "p = Constant<value_ints=[0, 5, 0, 0]>()"


def test_random_models():
    total, failures = Counter(), []
    for seed in range(300):
        found, counts = check(case := case_of(seed))
        total += counts
        failures += [f"seed {seed}: {fault}\n{case}" for fault in found[:1]]
    assert not failures, "\n\n".join(failures)
    assert total["runs"] > 1500
    assert total["fits"] > 60
    assert total["bounded"] > 0.97 * total["ran"]


@pytest.mark.parametrize(
    ("module", "name", "wrong", "body", "kind"),
    [
        (reshaping, "flatten", lambda x, axis: x.shaped(1, 1), "y = Flatten(x)", "size"),
        (reshaping, "flatten", lambda x, axis: x.shaped(*x.shape[::-1]), "y = Flatten(x)", "shape"),
        (reshaping, "flatten", lambda x, axis: x.with_rank(3), "y = Flatten(x)", "refused"),
        (demands, "demand", lambda *demand: None, f'{FIVE_COLUMNS} y = Pad<mode="reflect">(x, p)', "fit"),
    ],
)
def test_a_wrong_rule_is_found(monkeypatch, module, name, wrong, body, kind):
    case = Case(f"{HEADER} {{ {body} }}", ("a", "b"), {"a": (1, 6), "b": (3, 3)}, "a")
    assert check(case)[0] == []
    monkeypatch.setattr(module, name, wrong)
    assert check(case)[0][0].startswith(kind)


def test_the_command_checks_as_many_as_asked(capsys):
    assert main(["--count", "7", "--seed", "3", "--jobs", "2"]) == 0
    assert capsys.readouterr().out.startswith("models: 7, failed: 0")


def test_a_copied_dim_with_a_loose_interval_is_no_negative_dim():
    constants = "<int64[2] front = {0, 1}, int64[2] rows = {3, -1}, int64[1] one = {1}, int64[1] rest = {-1}"
    nodes = (
        "u = Unsqueeze(x, front) c = ConvTranspose<strides=[2, 2], pads=[0, 1, 3, 1]>(u, k) r = Reshape(c, rows) "
        "m = Shape<start=1>(x) l = Sub(m, one) z = Concat<axis=0>(rest, l) y = Reshape(r, z)"
    )
    text = f"{HEADER} {constants}, float[1,1,4,2] k = {{1, 1, 1, 1, 1, 1, 1, 1}}> {{ {nodes} }}"
    found, counts = check(Case(text, ("a", "b"), {"a": (1, 3), "b": (1, 5)}, None))
    assert (found, counts["ran"]) == ([], 1)
