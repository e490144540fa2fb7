"""The library takes what programs hold, and names an argument of the wrong type."""

import inspect
import io
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import onnx
import pytest

from aicpu_engine import (
    AicpuError,
    Device,
    Footprint,
    OpDesc,
    check_model,
    devices,
    diff_plans,
    kernels,
    model_info,
    ops,
    plan_memory,
    range_size,
    read_load_priority,
    size_file,
    size_op,
    sizing,
    tensor_size,
)
from tests.onnx_models import parse
from tests.support import EXAMPLES, op, run

SELECT, DUMP = EXAMPLES / "select.onnx", EXAMPLES / "ge_proto_Build.txt"
OPEN_BATCH = {"scores": [-1, 1000]}


def diff_with_itself(source, **keywords):
    return diff_plans(source, source, **keywords)


QUESTIONS = [size_file, plan_memory, model_info, check_model, diff_with_itself]


@pytest.mark.parametrize("ask", QUESTIONS)
def test_a_proto_and_a_dict_give_what_the_file_and_the_text_give(ask):
    proto = onnx.load(SELECT)
    answer = ask(proto, input_shape={"scores": [(1, 8), 1000]})
    assert answer == ask(SELECT.read_bytes(), input_shape="scores:1~8,1000")
    assert proto == onnx.load(SELECT)


def test_a_proto_that_protobuf_cannot_write_gets_the_remedy():
    from google.protobuf.descriptor_pb2 import UninterpretedOption

    with pytest.raises(AicpuError, match="load_external_data=False"):
        size_file(UninterpretedOption.NamePart())  # it lacks required fields, and fails as one over 2 GiB does


def test_other_sources_load_no_onnx():
    code = f"import sys, aicpu_engine as a; a.plan_memory([{str(DUMP)!r}], input_shape={{}}); print(*sys.modules)"
    assert "onnx" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("ask", [size_file, lambda source: diff_plans(DUMP, source)], ids=["size", "diff"])
def test_any_stream_will_do(ask):
    expected = ask(DUMP.read_bytes())
    assert ask(SimpleNamespace(read=io.BytesIO(DUMP.read_bytes()).read)) == expected
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8") as text:
        text.write(DUMP.read_text("utf-8"))
        text.seek(0)
        assert ask(text) == expected


@pytest.mark.parametrize(
    ("dims", "text", "size"),
    [
        ([4, 1000], "4,1000", 16000),
        (((1, 8), 1000), "1~8,1000", 32000),
        ([[2, 2], np.int64(1000)], "2,1000", 8000),
        (np.array([3, 1000]), "3,1000", 12000),
        ([-1, 1000], "-1,1000", None),
        ([None, 1000], "-1,1000", None),
        ([(1, None), 1000], "-1,1000", None),
        ([(1, -1), 1000], "-1,1000", None),
    ],
)
def test_the_dims_of_a_dict_reach_made_for_as_the_flag_s_text(dims, text, size):
    plan = plan_memory(SELECT, input_shape={"scores": dims})
    assert (plan.made_for.input_shape, plan.model.inputs[0].size) == (f"scores:{text}", size)


def test_a_name_in_a_dict_may_hold_the_flag_s_separators():
    proto = parse("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    proto.graph.input[0].name = proto.graph.node[0].input[0] = "a;b:0"
    assert model_info(proto, input_shape={"a;b:0": [5]}).inputs[0].size == 20


@pytest.mark.parametrize("dim", [(8, 1), -2, (1, 2, 3), (8,), (), (None, 8), 2**63])
def test_a_wrong_dim_in_a_dict_is_placed(dim):
    with pytest.raises(AicpuError, match=r"^input_shape\.scores\[1\]: ") as caught:
        size_file(SELECT, input_shape={"scores": [1, dim]})
    assert caught.value.code == "INVALID_OPTION"


@pytest.mark.parametrize(
    ("keyword", "dims", "gears", "sizes"),
    [
        ("dynamic_batch_size", [-1, 3, 2, 2], [1, 4], {(1,): 48, (4,): 192}),
        ("dynamic_batch_size", [None, 3, 2, 2], np.array([1, 4]), {(1,): 48, (4,): 192}),
        ("dynamic_batch_size", [-1, 3, 2, 2], range(1, 3), {(1,): 48, (2,): 96}),
        ("dynamic_image_size", [1, 3, -1, -1], [(2, 2), (4, 8)], {(2, 2): 48, (4, 8): 384}),
        ("dynamic_dims", [-1, 3, -1, -1], [[1, 2, 2], [2, 4, 8]], {(1, 2, 2): 48, (2, 4, 8): 768}),
        ("dynamic_dims", [1, 3, -1, 2], [2, 4], {(2,): 48, (4,): 96}),
    ],
)
def test_gears_as_lists(keyword, dims, gears, sizes):
    proto = parse("g (float[n,3,h,w] x) => (float[n,3,h,w] y) { y = Relu(x) }")
    asked = {"input_shape": {"x": dims}, keyword: gears}
    assert {gear.values: gear.footprint.buffers // 2 for gear in plan_memory(proto, **asked).gears} == sizes
    text = ("," if keyword == "dynamic_batch_size" else ";").join(",".join(map(str, gear)) for gear in sizes)
    assert plan_memory(proto, **asked) == plan_memory(proto, **asked | {keyword: text})
    assert model_info(proto, **asked).gears == list(sizes)
    assert check_model(proto, **asked).outputs[0].size == max(sizes.values())


@pytest.mark.parametrize(
    ("gears", "words"), [([], "at least 2"), ([[1, 2], [4]], "1 number"), ([1, 2, []], "1 number"), ([1, -4], "-4")]
)
def test_wrong_gears_in_a_list(gears, words):
    with pytest.raises(AicpuError, match=f"dynamic_batch_size: .*{words}"):
        plan_memory(SELECT, input_shape=OPEN_BATCH, dynamic_batch_size=gears)


def test_several_models_share_one_verdict_as_in_the_command():
    totals = [plan_memory(DUMP).footprint.total, plan_memory(SELECT, dim="batch=8").footprint.total]
    for capacity, fits in ((sum(totals), True), (sum(totals) - 1, False)):
        first, second = plan_memory([DUMP, SELECT], dim="batch=8", device=capacity)
        assert (first.device.needed, first.device.fits, second.device) == (sum(totals), fits, first.device)
    printed = run("memory", DUMP, SELECT, "--dim", "batch=8", "--device", capacity, "--json").stdout
    assert list(map(json.loads, printed.splitlines())) == json.loads(msgspec.json.encode([first, second]))


def test_a_collection_of_models_always_gives_a_list():
    assert plan_memory((DUMP,)) == plan_memory(EXAMPLES.glob(DUMP.name)) == [plan_memory(DUMP)]
    with pytest.raises(AicpuError, match="source: the list holds no model"):
        plan_memory([], device="8GiB")


def test_devices_are_the_command_s_and_a_caller_cannot_spoil_them():
    devices()[0].capacity = 0
    devices().clear()
    assert {type(device) for device in devices()} == {Device}
    assert msgspec.to_builtins(devices()) == json.loads(run("devices", "--json").stdout)["devices"]
    assert devices()[0].capacity == (7759 - 1536) * 2**20


def test_a_device_is_taken_as_its_name_is():
    plan = plan_memory(SELECT, dim="batch=8", device=devices()[2])
    assert plan == plan_memory(SELECT, dim="batch=8", device=devices()[2].name)
    assert isinstance(plan.footprint, Footprint)
    mine = check_model(SELECT, dim="batch=8", device=Device("mine", "ascend310b4", 1024, "measured"))
    assert (mine.soc_version, mine.device.name, mine.device.fits) == ("Ascend310B4", "mine", False)


@pytest.mark.parametrize("function", [size_file, plan_memory, model_info, check_model, diff_plans])
@pytest.mark.parametrize("wrong", [object(), 1j, [object()], {1: 2}, Path], ids=lambda value: type(value).__name__)
def test_every_argument_of_the_wrong_type_is_named(function, wrong):
    parameters = inspect.signature(function).parameters
    sources = {name: DUMP for name, parameter in parameters.items() if parameter.kind is not parameter.KEYWORD_ONLY}
    for name in parameters:
        with pytest.raises(AicpuError, match=rf"^{name}\b.*: expected .*, found ") as caught:
            function(**sources | {name: wrong})
        assert isinstance(caught.value, TypeError)
        assert pickle.loads(pickle.dumps(caught.value)).code == "INVALID_OPTION"


@pytest.mark.parametrize(
    ("call", "start"),
    [
        (lambda: size_file(None), "source: "),
        (lambda: size_file(0), "source: "),
        (lambda: size_file([SELECT]), "source: "),
        (lambda: size_file(onnx.ModelProto), "source: "),
        (lambda: plan_memory([SELECT, 5]), "source[1]: "),
        (lambda: size_file(SELECT, strict="false"), 'strict: expected a bool, found "false"'),
        (lambda: size_file(SELECT, input_shape=[1, 3]), "input_shape: expected a str, a dict or None, found [1, 3]"),
        (lambda: size_file(SELECT, input_shape={"scores": {1, 1000}}), "input_shape.scores: expected a list"),
        (lambda: size_file(SELECT, input_shape={"scores": [True]}), "input_shape.scores[0]: "),
        (lambda: size_file(SELECT, input_shape={"scores": [(1, 8.5)]}), "input_shape.scores[0][1]: "),
        (lambda: size_file(SELECT, dim={"batch": range(2**40)}), "dim.batch: "),
        (lambda: plan_memory(SELECT, budget=False), "budget: "),
        (lambda: plan_memory(SELECT, device=Device("mine", None, "8GiB", "")), "device.capacity: "),
        (lambda: size_op(5), "op: "),
        (lambda: size_op(op(), strict="no"), "strict: "),
        (lambda: tensor_size("int8", 5), "shape: "),
        (lambda: range_size("int8", None), "shape_range: "),
        (lambda: read_load_priority(None), "path: "),
        (lambda: read_load_priority(DUMP, verbatim="no"), "verbatim: "),
        (lambda: kernels.read_catalogue(0), "path: "),
        (lambda: sizing.is_no_tiling(op()), "op: expected an OpDesc"),
        (lambda: sizing.dtype_set({"x": 5}, key="x"), "table.x: "),
        (lambda: sizing.int64_add_overflows(1, "2"), "b: "),
        (lambda: ops.Registry("global"), "parent: "),
        (lambda: ops.Registry().create_kernel(op()), "op: "),
        (lambda: ops.register_op("T", registry="global"), "registry: "),
        (lambda: ops.Signature(outputs=5), "outputs: "),
        (lambda: ops.rule("T", input_dtypes=5), "input_dtypes: "),
    ],
)
def test_a_wrong_type_is_placed(call, start):
    with pytest.raises(AicpuError) as caught:
        call()
    assert str(caught.value).startswith(start)


@pytest.mark.parametrize(
    ("loose", "plain"),
    [
        ({"resolve": 1}, {"resolve": True}),
        ({"resolve": np.True_}, {"resolve": True}),
        ({"resolve": None, "fit": False, "input_shape": "", "dim": ()}, {}),
        ({"budget": 1.5e6, "max_ops": 1e3}, {"budget": 1500000}),
        ({"device": np.int64(4096)}, {"device": "4096"}),
        ({"dim": {"batch=8"}}, {"dim": "batch=8"}),
        ({"dim": iter(["batch=8"])}, {"dim": "batch=8"}),
        ({"dim": {"batch": ("1", np.int32(8))}}, {"dim": "batch=1~8"}),
        ({"plugin": EXAMPLES.glob("plugin/*.py")}, {"plugin": EXAMPLES / "plugin/keep_above.py"}),
    ],
)
def test_the_looser_values_that_were_always_taken(loose, plain):
    assert plan_memory(SELECT, **loose) == plan_memory(SELECT, **plain)


def test_a_helper_still_takes_whatever_it_can_work_with():
    assert sizing.is_no_tiling(SimpleNamespace(attrs={"_op_no_tiling": True}))
    assert not sizing.is_no_tiling(OpDesc("T"))
