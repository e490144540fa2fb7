"""Options typed with a Chinese or Japanese input method."""

import json

import pytest
from onnx import TensorProto, helper

from aicpu_engine import plan_memory, size_file
from tests.support import run


def wide(text):
    """Type all but the letters in full width."""
    return "".join(char if char.isalpha() or char == " " else chr(ord(char) + 0xFEE0) for char in text)


def model(inputs, op_type="Abs", **attrs):
    nodes = [helper.make_node(op_type, [name], [f"y{index}"], **attrs) for index, name in enumerate(inputs)]
    declared = [helper.make_tensor_value_info(name, TensorProto.UINT8, dims) for name, dims in inputs.items()]
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    return helper.make_model(helper.make_graph(nodes, "g", declared, outputs)).SerializeToString()


def safe_sizes(data, **options):
    return [result.outputs[0].max_size for result in size_file(data, **options).results]


TWO = model({"x:0": ["n", 3], "z": ["m"]})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"input_shape": wide("x:0:1~8,3;z:[5];")}, [24, 5]),
        ({"input_shape": wide("1~8,3;5")}, [24, 5]),
        ({"input_shape": "x:0:1\u301c8\u30013;z:5"}, [24, 5]),
        ({"dim": wide("n=1~8,m=5")}, [24, 5]),
        ({"dim": [wide("x:0.0=1~8"), wide("z.0=5")]}, [24, 5]),
        ({"dim": {"n": wide("1~8"), "m": wide("2*n+1")}}, [24, 17]),
    ],
)
def test_limits(options, expected):
    assert safe_sizes(TWO, **options) == expected


def test_a_name_that_holds_a_full_width_character_is_kept():
    first, dim = wide("a:b;c,d"), wide("p+q(r)")
    data = model({first: [dim], "a:b": ["p"], wide("a:b"): ["q"]})
    assert safe_sizes(data, input_shape=f"{first}{wide(':2;')}a:b:3;{wide('a:b:4')}") == [2, 3, 4]
    assert safe_sizes(data, dim=f"{dim}{wide('=1~7,')}p=2*{dim};q=1") == [7, 14, 1]


def test_sizes_chips_and_gears():
    options = {
        "input_shape": "-1,3;5",
        "dynamic_batch_size": "1,2",
        "device": "1.5GiB",
        "budget": "64KiB",
        "soc_version": "Ascend310B4",
        "max_ops": "10",
    }
    assert plan_memory(TWO, **{name: wide(text) for name, text in options.items()}) == plan_memory(TWO, **options)


def test_fit_still_heeds_what_the_model_needs():
    data = model({"x": [1, 1, None, 2]}, "SpaceToDepth", blocksize=2)
    assert plan_memory(data, fit=wide("x.2"), dim=wide("x.2=2~9"), budget="1MiB").fit.value == 8


def test_the_command_and_the_service(service):
    done = run("size", "-", "--json", "--dim" + wide("=n=1~8;m=5"), stdin=TWO)
    answer = service.post("/v1/size/file", params={"dim": wide("n=1~8;m=5")}, content=TWO)
    assert json.loads(done.stdout)["summary"]["total_max_size"] == answer.json()["summary"]["total_max_size"] == 29
