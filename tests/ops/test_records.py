"""Each op's record: its trait, and what follows from that."""

import subprocess
import sys
from types import SimpleNamespace

import onnx
import pytest

from aicpu_engine import plan_memory
from aicpu_engine.ops import tables
from aicpu_engine.ops.traits import Trait, record_of, trait_of
from tests.onnx_models import parse


def node(op_type, domain=""):
    return SimpleNamespace(domain=domain, type=op_type)


def test_every_op_with_a_rule_has_a_trait():
    for table in (tables.ge, tables.onnx):
        assert table.rules
        assert [name for name in table.rules if not isinstance(table.records[name].trait, Trait)] == []


def test_the_onnx_ops_without_a_rule_are_those_that_onnx_defines_and_we_leave_to_it():
    defined = {f"{schema.domain}::{schema.name}".removeprefix("::") for schema in onnx.defs.get_all_schemas()}
    assert set(tables.onnx.records) - set(tables.onnx.rules) == defined - set(tables.onnx.rules)


def test_an_op_whose_shape_comes_from_data_neither_folds_nor_is_assumed_on_ai_core():
    by_data = {name for name, rule in tables.ge.rules.items() if (rule.shape_type or 0) >= 3}
    by_data -= {"PadV2", "ResizeNearestNeighborV2"}  # a parameter gives their shapes, whatever CANN lists
    assert {tables.ge.records[name].trait for name in by_data} == {Trait.OPAQUE, Trait.RANDOM}


@pytest.mark.parametrize(
    ("domain", "op_types", "folds", "is_common"),
    [
        ("", "BitwiseAnd ReduceAll Cast ConcatV2D Conv2D", True, True),
        ("", "Cholesky FFT ResizeBicubic Igamma TopK", True, False),
        ("", "Assign ScatterAdd QueueDequeue Print While StatelessRandomUniform Unique StringJoin Mine", False, False),
        ("ai.onnx", "BitwiseAnd Hardmax GatherND", True, True),
        ("ai.onnx", "Det LSTM STFT", True, False),
        ("ai.onnx", "If Loop NonZero Bernoulli SequenceAt StringConcat", False, False),
        ("my.domain", "Add Constant", False, False),
    ],
)
def test_what_a_trait_implies(domain, op_types, folds, is_common):
    traits = {name: trait_of(node(name, domain)) for name in op_types.split()}
    assert {name: (t.folds, t.is_common) for name, t in traits.items()} == dict.fromkeys(traits, (folds, is_common))


def test_a_convolutions_ports_are_those_that_its_rule_names():
    checked = 0
    for name, record in tables.ge.records.items():
        ports = [port.name for port in record.rule.ports] if record.trait is Trait.CONVOLUTION else []
        if "filter" in ports:
            assert ports[record.filter_port] == "filter", name
            assert ports[record.feature_map_port] in ("x", "out_backprop"), name
            checked += 1
    assert checked
    assert record_of(node("QLinearConv", "ai.onnx")).filter_port == 3  # after x, its scale and its zero point


def test_a_chain_of_bitwise_ands_takes_the_memory_of_a_chain_of_adds():
    def work(op):
        body = f"a = {op}(x, x) b = {op}(a, x) c = {op}(b, x) y = {op}(c, x)"
        model = parse(f"g (int32[512,512] x) => (int32[512,512] y) {{ {body} }}", opset=18)
        return plan_memory(model.SerializeToString()).footprint.work

    assert work("BitwiseAnd") == work("Add")


def test_a_structural_op_is_known_with_no_rule_loaded():
    code = (
        "import sys; from aicpu_engine.ops.tables import built_in_record\n"
        "assert built_in_record('', 'Send').is_runtime_task and built_in_record('', 'Merge').is_control_flow\n"
        "assert 'aicpu_engine.ops.ge' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
