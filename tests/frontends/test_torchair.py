"""torchair's dumps, whose shapes are in `_meta`."""

import pytest

from aicpu_engine import plan_memory, size_file
from tests import ge_files as ge
from tests.support import codes

UNTRACED = ge.tensor("FLOAT", [])


def traced(dims, shape=(), dtype="float32"):
    return ge.tensor("FLOAT", shape, _meta=f"Tensor(dtype=torch.{dtype}, shape=torch.Size([{dims}])")


def dump(*ops, dims="s0, 4", shape=(-1, 4)):
    return ge.ge_proto(ge.model(ge.node("x", "Data", [], [traced(dims, shape)]), *ops))


def op(output, op_type="Custom", name="y", source="x:0"):
    return ge.node(name, op_type, [source], [output])


def last(file, **options):
    return size_file(file, **options).results[-1].outputs[0]


@pytest.mark.parametrize(
    ("dims", "elements"),
    [
        ("64, 256", 16384),
        ("", 1),
        ("s0, 4", 32),
        ("2*s0, 4", 64),
        ("s0**2 + 1", 65),
        ("((s0 - 1)//2) + 1", 4),
        ("Max(16, s0), 2", 32),
        ("CeilToInt(s0/3)", None),
        ("s0//0", None),
        ("s0 +", None),
        ("u0", None),
    ],
)
def test_an_output_has_its_traced_shape(dims, elements):
    assert last(dump(op(traced(dims))), dim="s0=1~8").max_size == (elements and 4 * elements)


def test_the_traced_dtype_replaces_ge_s_default():
    assert last(dump(op(traced("3", dtype="int64")))).max_size == 24


def test_an_open_symbol_is_named_with_its_flag():
    file = dump(op(traced("2*s0, u0")))
    assert last(file).max_size is None
    assert "--dim s0=" in size_file(file).warnings[0].message
    assert last(file, dim="s0=1~8;u0=0~5").max_size == 320
    assert last(file, input_shape="x:1~8,4", dim="u0=5").max_size == 320


def test_fit_searches_a_symbol():
    found = plan_memory(dump(op(traced("2*s0, 4"))), budget=48_000, fit="s0").fit
    assert 0 < found.value <= 1000  # the input and the output take 48 bytes for each


def test_a_symbol_can_be_an_input_of_its_own():
    count = ge.node("n", "Data", [], [ge.tensor("INT64", [], _meta="<class 'torch.SymInt'>(s1)")])
    assert last(dump(count, op(traced("s1, 2"))), dim="s1=1~5").max_size == 40


def test_an_input_s_dim_can_be_an_expression():
    other = ge.node("z", "Data", [], [traced("2*s0", [-1])])
    assert last(dump(other, op(UNTRACED, "Relu", source="z:0")), dim="s0=1~8").max_size == 64


@pytest.mark.parametrize(("op_type", "size"), [("Relu", 128), ("Custom", None)])
def test_an_output_that_was_not_traced_is_no_scalar(op_type, size):
    file = dump(op(traced("s0, 4")), op(UNTRACED, op_type, "z", "y:0"))
    assert last(file, dim="s0=1~8").max_size == size


@pytest.mark.parametrize(("op_type", "size"), [("Relu", 288), ("Custom", None)])
def test_the_trace_does_not_hold_for_other_inputs(op_type, size):
    assert last(dump(op(traced("s0, 4"), op_type)), input_shape="x:8,9").max_size == size
    assert last(dump(op(traced("2, 4"), op_type), dims="2, 4", shape=(2, 4)), input_shape="x:8,9").max_size == size


def test_a_shape_that_ge_has_inferred_wins():
    report = size_file(dump(op(traced("2, 4", (1, 1, 16, 16))), dims="2, 4", shape=(2, 4)))
    assert (report.results[-1].outputs[0].max_size, codes(report)) == (1024, [])
