"""`info` and `memory` are views of one planning, and a parsed file serves many."""

from msgspec.structs import replace

from aicpu_engine import model_info, plan_memory
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question, plan_file
from aicpu_engine.pipeline.sources import parse_file
from tests.support import EXAMPLES

SELECT = EXAMPLES / "select.onnx"


def test_info_and_memory_agree_on_gears():
    asked = {"input_shape": "scores:-1,1000", "dynamic_batch_size": "1,8,4"}
    info, plan = model_info(SELECT, **asked), plan_memory(SELECT, **asked)
    assert info.footprint == plan.footprint
    assert info.gears == [gear.values for gear in plan.gears] == [(1,), (8,), (4,)]
    assert [gear.sets_footprint for gear in plan.gears] == [False, True, False]
    assert (info.inputs[0].shape, info.inputs[0].size) == ((-1, 1000), 8 * 1000 * 4)
    assert (plan.model.inputs[0].shape, plan.model.inputs[0].size) == ((8, 1000), 8 * 1000 * 4)


def test_a_file_parsed_once_gives_each_device_its_own_plan():
    file = parse_file(SELECT, Limits())._replace(is_reused=True)
    for device, batch in (("Atlas-300I", 8), ("Atlas-200I-DK-A2", 2)):
        asked = {"device": device, "dim": f"batch={batch}"}
        options = replace(Options.parse(asked), uses_shipped_kernels=True)
        planned = plan_file(file, options, Question.of(options))
        assert planned.plan.tensors == plan_memory(SELECT, **asked).tensors
        assert planned.model is not file.parsed
