"""A model's summary: against real files, and against files that record gears and AIPP as GE's source does."""

import json
import os
from collections import Counter

import msgspec
import pytest
from google.protobuf import text_format

from aicpu_engine import AicpuError, DataType, model_info, plan_memory, size_file
from aicpu_engine.render.info_table import info_lines
from aicpu_engine.render.table import table_lines
from tests import ge_files
from tests.ge_files import AI_CORE, WRITERS, model, node, tensor
from tests.support import EXAMPLES, GOLDEN, ROOT, SAMPLES, codes, needs_samples, run, sample_facts

SELECT, COMPILED = EXAMPLES / "select.onnx", EXAMPLES / "ge_proto_Build.txt"


def sizes(info):
    return [buffer.size for buffer in info.inputs], [buffer.size for buffer in info.outputs]


def text(info):
    return "\n".join(line for _, line in info_lines(info))


def data(name, desc, size=0, **attr):
    """The input descriptor of a Data op has the size that ACL reads; that of its output is padded."""
    return node(name, "Data", [("", desc | {"size": size})], [desc | {"size": size and size + 32}], attr)


def relu(source, desc, name="relu"):
    return node(name, "Relu", [source], [desc], AI_CORE)


def one_relu(first, result=None, **attr):
    desc = tensor("FLOAT", [8])
    sink = node("out", "NetOutput", [("relu:0", result or desc)])
    return model(first, relu(f"{first['name']}:0", desc), sink, **attr)


@pytest.mark.parametrize(("path", "facts"), sample_facts("graphs/"))
def test_real_graphs_give_what_their_files_record(path, facts):
    info = model_info(path)
    recorded = [part.get("recorded", {}) for part in facts.get("models", ())]
    for name in ("soc_version", "atc_version"):
        assert getattr(info, name) == next((part[name] for part in recorded if part.get(name)), None)
    for name in ("memory_size", "weight_size", "stream_num", "event_num"):
        assert (getattr(info, name) or 0) == sum(part.get(name, 0) for part in recorded)
    counted_twice = size_file(path).summary.duplicates or 0
    assert sum(info.op_types.values()) + counted_twice == facts["op_count"]
    if not counted_twice:  # a FrameworkOp counts under the type that it wraps
        assert set(Counter(facts["op_types"]) - Counter(info.op_types)) <= {"FrameworkOp"}
    assert (info.engines or {}).get("AICPU", 0) >= len(facts["recorded_vectors"])
    assert info.footprint == plan_memory(path).footprint
    assert sum(buffer.size or 0 for buffer in info.inputs + info.outputs) == info.footprint.buffers
    assert "Device memory" in text(info)


@needs_samples
@pytest.mark.parametrize(
    ("source", "shape", "compiled", "expected"),
    [
        ("a3c_pong.pb", None, "graphs/a3c_pong.om", ([42 * 42 * 4], [4])),
        ("autoencoder.pb", None, "graphs/autoencoder.om", ([100 * 784 * 4], [100 * 784 * 4])),
        ("nanotrack_head.onnx", None, "pairs/nanotrack_head_310.om.gz", ([24576, 98304], [1800, 3600])),
        ("nanotrack_backbone.onnx", "input:1,3,127,127", "pairs/nanotrack_backbone_310B4.om.gz", ([193548], [24576])),
    ],
)
def test_a_source_and_its_om_ask_for_the_same_buffers(source, shape, compiled, expected):
    before, after = model_info(SAMPLES / "pairs" / source, input_shape=shape), model_info(SAMPLES / compiled)
    assert sizes(before) == sizes(after) == expected
    assert [buffer.name for buffer in before.inputs] == [buffer.name for buffer in after.inputs]


@needs_samples
def test_an_old_om_names_no_engine_for_its_transdata_ops():
    info = model_info(SAMPLES / "graphs/a3c_pong.om")
    assert info.engines == {"AI_CORE": 12, "NONE": 13}
    assert (info.soc_version, info.atc_cmdline, info.file_parts) == (None, None, None)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_form_of_a_graph_gives_one_summary(writer):
    info = model_info(WRITERS[writer](one_relu(data("x", tensor("FLOAT", [8]), 32))))
    assert [(b.name, b.dtype, b.shape, b.format, b.size) for b in info.inputs + info.outputs] == [
        ("x", DataType.DT_FLOAT, (8,), "ND", 32),
        ("relu:0", DataType.DT_FLOAT, (8,), "ND", 32),
    ]
    assert (info.op_types, info.engines) == ({"Data": 1, "NetOutput": 1, "Relu": 1}, {"AI_CORE": 1, "NONE": 2})
    assert (info.soc_version, info.atc_version, info.atc_cmdline, info.gears) == (None,) * 4


def test_the_models_attrs_and_the_order_and_names_of_its_ports():
    small, large = tensor("INT8", [2]), tensor("INT8", [5])
    spec = model(
        data("second", large, index=1),
        data("first", small, index=0),
        relu("first:0", small),
        node("out", "NetOutput", ["relu:0", "second:0"]),
        soc_version="Ascend310P3",
        atc_cmdline="atc --model=\x1b[2Jm.onnx\n",
        attr_model_out_nodes_name=["head", "second:0:copy"],
        om_info_list=[10, 20, 0, 30],
    )
    info = model_info(ge_files.om(spec))
    assert [buffer.name for buffer in info.inputs + info.outputs] == ["first", "second", "head:0", "second:0:copy"]
    assert (info.soc_version, info.atc_cmdline) == ("Ascend310P3", "atc --model=\x1b[2Jm.onnx\n")
    assert msgspec.structs.astuple(info.file_parts) == (10, 20, 0, 30, None)
    assert "  ATC command  atc --model=\\x1b[2Jm.onnx\n" in text(info)


@pytest.mark.parametrize("writer", ["om-compressed", "ge_onnx", "atc-json"])
def test_special_sizes_win(writer):
    first = data("x", tensor("FLOAT", [8], _special_input_size=100), 32)
    info = model_info(WRITERS[writer](one_relu(first, tensor("FLOAT", [8], _special_output_size=200))))
    assert (sizes(info), info.footprint.buffers) == (([100], [200]), 300)


@pytest.mark.parametrize(
    ("desc", "recorded", "size", "max_shape"),
    [
        pytest.param(tensor("FLOAT", [-1, 3]), 12, None, None, id="a-placeholder-is-no-bound"),
        pytest.param(tensor("FLOAT", [-2]), 4, None, None, id="unknown-rank"),
        pytest.param(tensor("FLOAT", [-1, 3], shape_range=[[1, 8], [3, 3]]), 0, 96, (8, 3), id="range"),
        pytest.param(tensor("FLOAT", [8]), 4, 32, None, id="never-less-than-the-data"),
        pytest.param(tensor("INT4", [5]), 0, 3, None, id="packed"),
        pytest.param(tensor("FLOAT", [0, 3]), 0, 0, None, id="empty"),
    ],
)
def test_the_bytes_of_an_input(desc, recorded, size, max_shape):
    [found] = model_info(ge_files.om(one_relu(data("x", desc, recorded)))).inputs
    assert (found.size, found.max_shape) == (size, max_shape)


def test_the_size_of_strings_comes_with_a_warning():
    info = model_info(ge_files.om(one_relu(data("x", tensor("STRING", [2])))))
    assert (info.inputs[0].size, codes(info)) == (32, ["CONTENTS_NOT_COUNTED"])


def test_an_input_with_the_default_descriptor_takes_its_readers_shape():
    image = tensor("FLOAT16", [4, 4])
    spec = model(node("x", "PlaceHolder", [], [tensor("FLOAT", [])]), relu(("x:0", image), image))
    [found] = model_info(ge_files.ge_proto(spec)).inputs
    assert (found.dtype, found.shape, found.size) == (DataType.DT_FLOAT16, (4, 4), 32)


@pytest.mark.parametrize("writer", ["om-64", "om-compressed", "atc-json"])
@pytest.mark.parametrize("stated", [[4, 3], [-1, 3]])
def test_recorded_gears(writer, stated):
    def branch(batch):
        desc = tensor("FLOAT", [batch, 3])
        result = ("relu:0", tensor("FLOAT", [batch, 3], _parent_node_index=0))
        return [data("in", desc, _parent_node_index=1), relu("in:0", desc), node("out", "NetOutput", [result])]

    batches = {"b1": 1, "b4": 4, "b2": 2}
    gears = {f"_pred_value_{index}": [batch] for index, batch in enumerate(batches.values())}
    gears |= {"_batch_num": 3, "mbatch_dynamic_type": 1}
    spec = model(
        data("x", tensor("FLOAT", [4, 3]), 48, index=0, _mbatch_origin_input_dims=[-1, 3]),
        data("ascend_mbatch_shape_data", tensor("INT64", [1]), 8, index=1),
        node("case", "Case", ["ascend_mbatch_shape_data:0", "x:0"], [tensor("FLOAT", stated)], gears),
        node("out", "NetOutput", ["case:0"]),
        subgraphs={name: branch(batch) for name, batch in batches.items()},
    )
    spec["graphs"][0]["ops"][2]["subgraph_name"] = list(batches)
    info = model_info(WRITERS[writer](spec))
    assert (info.gears, info.gear_kind, sizes(info)) == ([(1,), (4,), (2,)], "batch", ([48, 8], [48]))
    assert (info.inputs[0].shape, info.inputs[0].max_shape, info.footprint.buffers) == ((-1, 3), (4, 3), 104)
    assert "Gears for the batch size: 1, 4, 2." in text(info)


def with_aipp(spec, writer, **settings):
    """Give the first op the settings, which GE stores as named attrs."""
    entries = [{"key": k, "value": {"b" if type(v) is bool else "i": v}} for k, v in settings.items()]
    entry = {"key": "aipp", "value": {"func": {"attr": entries}}}
    if writer == "atc-json":
        document = json.loads(ge_files.atc_json(spec))
        document["graph"][0]["op"][0]["attr"].append(entry)
        return json.dumps(document).encode()
    proto = ge_files.model_def(spec)
    proto.graph[0].op[0].attr.add(**entry)
    if writer == "ge_proto":
        return text_format.MessageToString(proto).encode()
    return ge_files.container([(0, proto.SerializeToString())])


@pytest.mark.parametrize(("writer", "size"), [("om", 4608), ("ge_proto", 4608), ("atc-json", 48 * 64 * 3)])
def test_static_aipp_takes_the_recorded_size_of_the_image(writer, size):
    shapes = {"input_dims": [1, 72, 64, 1], "_aipp_inputs": ["NHWC:DT_FLOAT:x:0:12288:4:1,32,32,3"]}
    image = data("x", tensor("UINT8", [1, 48, 64, 3]), 48 * 64 * 3 // 2, **shapes)
    settings = {"input_format": 1, "src_image_size_w": 64, "src_image_size_h": 48, "crop": True, "resize": False}
    info = model_info(with_aipp(one_relu(image), writer, aipp_mode=1, **settings), resolve=True)
    [found] = info.inputs
    assert (found.size, found.aipp.mode, found.aipp.model_shape) == (size, "static", (1, 32, 32, 3))
    assert (found.aipp.settings, info.refused) == (settings | {"input_format": "YUV420SP_U8"}, 0)
    assert "static AIPP: YUV420SP_U8, 64 wide by 48 high, crop. The network reads [1, 32, 32, 3]." in text(info)


@pytest.mark.parametrize("writer", ["om", "atc-json"])
def test_dynamic_aipp_has_a_second_input(writer):
    paired = {"_data_related_aipp_mode": "dynamic_aipp", "_data_aipp_data_name_map": "settings"}
    spec = one_relu(data("x", tensor("UINT8", [1, 32, 32, 3]), 50000, **paired))
    second = data("settings", tensor("UINT8", [160]), 160, _data_aipp_data_name_map="x") | {"type": "AippData"}
    spec["graphs"][0]["ops"].append(second)
    info = model_info(with_aipp(spec, writer, aipp_mode=2, max_src_image_size=50000))
    assert [(b.size, b.aipp.mode, b.aipp.paired_with) for b in info.inputs] == [
        (50000, "dynamic", "settings"),
        (160, "parameters", "x"),
    ]
    assert info.footprint.buffers == 50000 + 160 + 32


@pytest.mark.parametrize("value", ["text", 2.5, [], ["x"], [[1]], -7, True])
def test_attrs_of_the_wrong_type_are_passed_over(value):
    on_data = "aipp input_dims _mbatch_origin_input_dims _data_related_aipp_mode _data_aipp_data_name_map imply_type"
    on_model = "attr_model_out_nodes_name om_info_list stream_num weight_size"
    first = data("x", tensor("FLOAT", [8], _special_input_size=value), 32, **dict.fromkeys(on_data.split(), value))
    spec = one_relu(first, **dict.fromkeys(on_model.split(), value))
    spec["graphs"][0]["ops"].append(node("c", "Case", attr={"_pred_value_0": value, "mbatch_dynamic_type": value}))
    info = model_info(ge_files.om(spec))
    assert (sizes(info), info.inputs[0].aipp, info.gears, info.file_parts) == (([32], [32]), None, None, None)
    assert "input 0" in text(info)


def test_conversions():
    half, blocked = tensor("FLOAT16", [1, 3, 4, 4]), tensor("FLOAT16", [1, 1, 4, 4, 16])
    spec = model(
        data("x", tensor("FLOAT", [1, 3, 4, 4])),
        node("cast", "Cast", ["x:0"], [half], AI_CORE),
        node("pad", "TransData", ["cast:0"], [blocked], AI_CORE),
        relu("pad:0", blocked),
    )
    assert msgspec.to_builtins(model_info(ge_files.om(spec)).conversions) == {
        "cast": {"ops": 1, "bytes": 96},
        "trans_data": {"ops": 1, "bytes": 512},
        "all": {"ops": 3, "bytes": 96 + 2 * 512},
    }


def test_onnx_has_no_size_until_its_dims_are_limited():
    info = model_info(SELECT)
    assert (sizes(info), info.at_least, info.engines) == (([None, None], [None]), True, None)
    info = model_info(SELECT, dim="batch=1~8", soc_version="Ascend310B4", opp_path=ROOT / "config")
    assert (sizes(info), info.soc_version) == (([32000, 128000], [128000]), None)
    assert info.op_types == {"GatherND": 1, "Greater": 1, "NonZero": 1, "Transpose": 1}
    assert (info.engines, info.op_types_by_engine["AICPU"]) == ({"AI_CORE": 3, "AICPU": 1}, {"NonZero": 1})


def test_gears_for_a_source_model():
    asked = {"input_shape": "scores:-1,1000", "dynamic_batch_size": "4,1"}
    info = model_info(SELECT, **asked)
    assert (info.gears, sizes(info)) == ([(4,), (1,)], ([16000, 64000], [64000]))
    assert (info.inputs[0].shape, info.inputs[0].max_shape) == ((-1, 1000), (4, 1000))
    assert info.footprint == plan_memory(SELECT, **asked).footprint
    with pytest.raises(AicpuError, match="this ge_proto_text file is compiled"):
        model_info(COMPILED, **asked)


def test_a_tensorflow_graphs_outputs_are_those_of_the_ops_that_nothing_reads():
    info = model_info(GOLDEN / "tf" / "cnn.pb")
    assert [(b.name, b.size) for b in info.inputs + info.outputs] == [("image", 63 * 65 * 3 * 4), ("label:0", 8)]
    assert info.op_types["Placeholder"] == 1


def test_size_shows_the_inputs_and_outputs_of_a_model_with_no_aicpu_op():
    file = ge_files.om(one_relu(data("x", tensor("FLOAT", [8]))))
    shown = "\n".join(line for _, line in table_lines(size_file(file)))
    assert "input 0   x       DT_FLOAT  [8]  ND  32  32 B" in shown
    assert "`aicpu-engine info`" in shown
    assert size_file(file, all=True).inputs is size_file(COMPILED).inputs is None


def test_the_command_the_route_and_the_library_agree(service):
    expected = json.loads(msgspec.json.encode(model_info(SELECT.read_bytes(), dim="batch=1~8")))
    assert json.loads(run("info", "-", "--json", "--dim", "batch=1~8", stdin=SELECT.read_bytes()).stdout) == expected
    assert service.post("/v1/info?dim=batch=1~8", content=SELECT.read_bytes()).json() == expected
    assert [expected[name] for name in ("soc_version", "atc_version", "atc_cmdline", "gears")] == [None] * 4
    assert service.post("/v1/info", content=b"\x89PNG").status_code == 422


@pytest.mark.parametrize("command", ["info", "size"])
def test_an_unreadable_file_does_not_cost_the_others(command, tmp_path):
    (tmp_path / "a.om").write_bytes(b"IMOD")
    os.symlink("b.om", tmp_path / "b.om")
    (tmp_path / "c.txt").write_bytes(COMPILED.read_bytes())
    done = run(command, "missing.om", tmp_path, "--json")
    assert (done.returncode, done.stderr.count("error:")) == (2, 3)
    assert json.loads(done.stdout)["file"] == str(tmp_path / "c.txt")


@pytest.mark.parametrize("attr", [{}, {"_ge_attr_op_kernel_lib_name": "DNN_VM_RTS_OP_STORE"}])
def test_the_runtimes_own_ops_need_no_kernel(attr):
    desc = tensor("FLOAT", [8])
    tasks = [node(kind, kind, attr=attr) for kind in ("Send", "Recv", "StreamActive", "LabelSet")]
    graph = model(data("x", desc, 32), relu("x:0", desc), *tasks, node("out", "NetOutput", ["relu:0"]))
    assert model_info(next(iter(WRITERS.values()))(graph)).engines == {"AI_CORE": 1, "NONE": 6}
