"""What a plan says besides its figures: what is unbounded, refused and open, and what it was made for."""

import io

from aicpu_engine import DataType, model_info, plan_memory
from aicpu_engine.memory.records import MadeFor
from tests.support import EXAMPLES, encode, op

SELECT = EXAMPLES / "select.onnx"


def test_an_overflow_is_refused_and_an_open_dim_is_not():
    ops = [op(shape=[2**62, 8], name="huge"), op(shape=[-1, 7], name="open"), op("flot32", name="typo")]
    plan = plan_memory(io.BytesIO(encode(ops)))
    assert [(op.name, op.error.code) for op in plan.refusals] == [("huge", "DATA_OVERFLOW"), ("typo", "UNKNOWN_DTYPE")]
    assert plan.refused == 2
    assert [(t.name, t.refused, t.dtype, t.shape) for t in plan.unbounded_tensors] == [
        ("huge:0", True, DataType.DT_FLOAT, (2**62, 8)),
        ("open:0", False, DataType.DT_FLOAT, (-1, 7)),
        ("typo", True, None, None),
    ]


def test_a_limit_that_overflows_is_not_called_missing():
    plan = plan_memory(io.BytesIO(encode(op(shape=[-1], shape_range=[[1, 2**62]]))))
    assert [note.code for note in plan.unbounded_tensors[0].warnings] == ["BOUND_OVERFLOW"]
    assert plan.warnings[0].message.endswith("pass int64 bytes; narrow them.")


def test_open_dims_are_those_that_a_limit_would_change():
    assert [(dim.name, dim.max) for dim in plan_memory(SELECT).open_dims] == [("batch", None)]
    assert [(dim.name, dim.max) for dim in plan_memory(SELECT, dim="batch=1~8").open_dims] == [("places.1", 8000)]
    assert plan_memory(EXAMPLES / "ge_proto_Build.txt").open_dims == []


def test_made_for_holds_the_fitted_limit_and_the_chip_of_the_device():
    assert plan_memory(SELECT, device="1MiB", fit="batch").made_for == MadeFor("force_fp16", dim=("batch=1~8",))
    assert plan_memory(SELECT, device="Atlas-300I").made_for.soc_version == "Ascend310"


def test_the_summary_has_the_sizes_of_info():
    gears = {"input_shape": "scores:-1,1000;boxes:-1,1000,4", "dynamic_batch_size": "1,4,2"}
    for options in ({"dim": "batch=1~8"}, gears):
        model, info = plan_memory(SELECT, **options).model, model_info(SELECT, **options)
        assert [port.size for port in model.inputs + model.outputs] == [p.size for p in info.inputs + info.outputs]
        assert model.op_types == info.op_types
