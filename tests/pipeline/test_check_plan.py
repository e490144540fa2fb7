"""The plan that a check carries when it is asked to."""

from aicpu_engine import check_model
from tests.support import EXAMPLES


def test_the_plan_comes_only_when_asked_for_and_follows_the_line():
    line = "--model=d.onnx --framework=5 --output=d --soc_version=Ascend310B4 --input_shape=images:2,3,640,640"
    check = check_model(EXAMPLES / "detector.onnx", atc=line, with_plan=True)
    assert (check.plan.footprint, check.plan.made_for.input_shape) == (check.footprint, "images:2,3,640,640")
    assert check_model(EXAMPLES / "detector.onnx", atc=line).plan is None
