"""Caffe nets: their shapes against recorded runs, their memory against a real compile, and what ATC refuses."""

import contextlib
import gzip
import json
import random
import re

import msgspec
import pytest

from aicpu_engine import AicpuError, check_model, plan_memory, size_file
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare
from tests.support import GOLDEN, SAMPLES, needs_samples

CORNERS = GOLDEN / "caffe/made_corners.prototxt"
INPUT = 'input: "x" input_shape { dim: [1, 3, 8, 8] }\n'


def layer(kind, name, bottoms="x", tops=None, more=""):
    ports = [f'bottom: "{b}"' for b in bottoms.split()] + [f'top: "{t}"' for t in (tops or name).split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ports)} {more} }}\n'


def conv(name, bottom="x", outputs=16):
    return layer(
        "Convolution", name, bottom, more=f"convolution_param {{ num_output: {outputs} kernel_size: 3 pad: 1 }}"
    )


def shapes(text, **options):
    return {top.name: top.shape for op in size_file(text.encode(), **options).results for top in op.outputs}


def atc(text, more="", soc="Ascend310P3", **options):
    line = f"atc --model=n.prototxt --weight={CORNERS} --framework=0 --output=n --soc_version={soc} {more}"
    return check_model(text.encode(), atc=line, **options)


@pytest.mark.parametrize("path", sorted([*GOLDEN.glob("caffe/*.prototxt"), *SAMPLES.glob("caffe/*.prototxt")]), ids=str)
def test_every_blob_and_weight_is_as_caffe_recorded(path):
    truth = json.loads(path.with_suffix(".truth.json").read_bytes())
    given = ";".join(f"{name}:{','.join(map(str, truth['blobs'][name]))}" for name in truth["inputs"])
    model = prepare(read_file(path, Limits()), Options.parse({"input_shape": given}))
    blobs = {tensor.name: list(tensor.desc.shape) for tensor in model.tensors()}
    assert {name: blobs[name] for name in truth["blobs"]} == truth["blobs"]
    weights = {n.name: [list(t.desc.shape) for t in n.inputs if t.producer.type == "Const"] for n in model.nodes()}
    assert {name: weights[name] for name in truth["weights"]} == truth["weights"]
    assert [tensor.name for tensor in model.graphs[0].outputs] == truth["outputs"]
    constants = [n.outputs[0].value for n in model.nodes() if n.type == "Const"]
    assert truth["parameters"] in (None, sum(v.elements for v in constants if v.dtype.name == "DT_FLOAT"))


@needs_samples
def test_the_memory_is_close_to_a_real_compile():
    """The net is that of the protein dumps, written out from their first stage."""
    text, bottom = 'input: "x" input_shape { dim: [1, 3, 512, 512] }\n', "x"
    for index in range(1, 25):
        text += conv(f"c{index}", bottom, 16 if index < 13 else 8) + layer("ReLU", f"r{index}", *[f"c{index}"] * 2)
        bottom = f"c{index}"
    text += layer("Concat", "all", "c12 c18 c24") + conv("last", "all", 1) + layer("Sigmoid", "y", "last")
    ours = plan_memory(text.encode(), soc_version="Ascend310").footprint
    last_stage = gzip.decompress((SAMPLES / "graphs/protein_ge_proto_00035_GenerateTaskAfter.txt.gz").read_bytes())
    last_bias = max(map(int, re.findall(rb"data_offset: (\d+)", last_stage)))
    assert ours.weights == last_bias + 2 * 512  # its own block, and the one that GE leaves after the weights
    assert 0.8 <= ours.work / 55_577_600 <= 1.07  # a 1.x compiler made it, which nests fewer blocks


def test_layers_fuse_and_a_matrix_is_padded_like_a_filter():
    text = INPUT + conv("c", outputs=20)
    text += "".join(layer(kind, kind, "c", "c") for kind in ("BatchNorm", "Scale", "ReLU", "TanH"))
    plan = plan_memory((text + layer("InnerProduct", "y", "c", more="inner_product_param { num_output: 10 }")).encode())
    held = {row.name: row.shape for row in plan.tensors if row.size}
    assert [name for name in held if name.startswith("c")] == ["c"]
    assert held["c"] == (1, 2, 8, 8, 16)
    filters, matrix = 9 * 16 * 32 * 2, 32 * 64 * 16 * 2
    assert plan.footprint.weights == pytest.approx(filters + matrix + 4 * 512, abs=1024)


def test_a_top_written_in_place_is_the_last_of_its_name():
    text = INPUT + layer("ReLU", "a") + layer("Flatten", "flat", "a", "a") + layer("Softmax", "y", "a")
    assert shapes(text)["a"] == (1, 192)
    assert {row.name: row.shape for row in plan_memory(text.encode()).tensors}["a"] == (1, 192)


def test_the_detection_layers_are_padded_as_their_kernels_write():
    found = shapes((GOLDEN / "caffe/made_yolov3_atc.prototxt").read_text("utf-8"))
    assert [found[name] for name in ("coords13", "obj13", "classes13")] == [(1, 12, 192), (1, 528), (1, 80, 528)]
    assert (found["boxes"], found["count"]) == ((1, 6 * 1024), (1, 8))


def test_an_unknown_layer_leaves_what_follows_unbounded():
    report = size_file((INPUT + conv("a") + layer("Mine", "own", "a") + conv("b", "own")).encode())
    assert [op.outputs[0].max_size for op in report.results] == [16 * 64 * 4, None, None]
    assert 'Mine "own"' in report.warnings[0].message


def test_a_plugin_infers_a_layer_and_lifts_its_refusal(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from aicpu_engine.ops import rule\n"
        "@rule('Repeated', origin_types='Mine', framework='caffe')\n"
        "def repeated(x, *, times: int): return x.shaped(x.shape[0] * times, *x.shape[1:])\n",
        "utf-8",
    )
    text = INPUT + layer("Mine", "own", more="my_param { times: 5 }") + conv("y", "own")
    check = atc(text, plugin=[tmp_path / "mine.py"])
    assert check.outputs[0].shape == (5, 16, 8, 8)
    assert "NO_PARSER" not in [finding.code for finding in check.findings]


def test_an_input_layer_takes_limits_by_its_top_and_atc_wants_its_name():
    text = layer("Input", "in", "", "x", "input_param { shape { dim: [1, 3, 8, 8] } }") + conv("y")
    assert shapes(text, input_shape="x:2,3,4,4")["y"] == shapes(text, input_shape="in:2,3,4,4")["y"] == (2, 16, 4, 4)
    assert size_file(text.encode(), dim=["x.0=1~4"]).results[0].outputs[0].max_size == 4 * 16 * 64 * 4
    geared = atc(text, "--input_shape=in:-1,3,8,8 --dynamic_batch_size=1,4")
    assert (geared.converts, geared.inputs[0].name, geared.inputs[0].size) == ("yes", "x", 4 * 3 * 64 * 4)
    assert atc(text, "--input_shape=x:1,3,8,8").findings[0].atc_code == "E10016"


def test_options_name_tops(tmp_path):
    config = b'aipp_op { aipp_mode: static input_format: RGB888_U8 related_input_name: "x" }'
    text = 'input: "i" input_shape { dim: 4 }' + INPUT + conv("a") + conv("b", "a", 4)
    (tmp_path / "aipp.cfg").write_bytes(config)
    check = check_model(text.encode(), out_nodes="a", insert_op_conf=tmp_path / "aipp.cfg")
    assert [(port.name, port.size) for port in check.inputs + check.outputs] == [("i", 16), ("x", 192), ("a", 4096)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (INPUT + 'layers { name: "a" type: RELU bottom: "x" top: "a" }', "E11021"),
        (INPUT + "input_dim: 1 " + conv("a"), "E11001"),
        ('input: "x" input_dim: [1, 3, 8]' + layer("ReLU", "a"), "E11003"),
        (INPUT + "input_shape { dim: 1 }" + conv("a"), "E11004"),
        ('input: "x"' + conv("a"), "E11005"),
        (INPUT + layer("DetectionOutput", "a", "x x x"), "E11008"),
        (INPUT + layer("Python", "a"), "E11009"),
        (INPUT + conv("a", "missing"), "E11012"),
        (INPUT + layer("ReLU", "a b", tops="a"), "E11018"),
        (layer("Input", "in", "", "x z", "input_param { shape { dim: 4 } }") + layer("ReLU", "a"), "E11035"),
        (INPUT + layer("Reshape", "a", more="reshape_param { shape { dim: [1, 3, 8, 2, 4] } }"), None),
    ],
)
def test_what_atc_refuses(text, code):
    assert [finding.atc_code for finding in atc(text).findings if finding.severity == "error"] == [code]


def test_only_older_chips_take_caffe():
    socs = ("Ascend310", "Ascend310B4", "Ascend910A", "Ascend910B3", "Ascend910_9391")
    assert [atc(INPUT + conv("a"), soc=soc).converts for soc in socs] == ["yes", "yes", "yes", "no", "no"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ((INPUT + conv("a") + conv("b", "z")).encode(), 'line 3: the layer "b" reads the bottom "z"'),
        ((INPUT + 'layer { name "a" }').encode(), "line 2, column 14"),
        (b'net: "train.prototxt"\nbase_lr: 0.01\n', "a Caffe solver"),
        (b"\x0a\x01n\xa2\x06\x09\x0a\x01a\x12\x04ReLU", "give the net's .prototxt"),
    ],
)
def test_a_bad_file_gets_one_clear_error(data, words):
    with pytest.raises(AicpuError) as raised:
        size_file(data)
    assert words in raised.value.detail


def test_the_way_of_saving_changes_nothing():
    text = CORNERS.read_text("utf-8")
    saved = ("# layer {\n" * 900 + text.replace("\n", " # it's }\n")).replace("\n", "\r\n")
    for data in (saved.encode("utf-8-sig"), saved.encode("utf-16"), gzip.compress(text.encode())):
        assert size_file(data).results == size_file(text.encode()).results


@pytest.mark.parametrize("name", ["made_corners", "made_yolov3_atc"])
def test_damage_raises_only_our_error(name):
    words, rng, read = (GOLDEN / f"caffe/{name}.prototxt").read_bytes().split(b" "), random.Random(name), 0
    for _ in range(60):
        hurt = list(words)
        for at in rng.sample([at for at, word in enumerate(words) if word[:1] in b'"-0123456789'], 2):
            odd = [b"0", b"-1", b"1.5", b"1e999", b"9" * 18, b"{}", b'"x"', b"[]"]
            hurt[at] = rng.choice(odd if words[at][:1] != b'"' else [word for word in words if word[:1] == b'"'])
        with contextlib.suppress(AicpuError):
            read += bool(msgspec.json.encode(check_model(b" ".join(hurt))))
    assert read


def test_dropout_and_split_cost_nothing():
    def work(*layers):
        return plan_memory((INPUT + conv("a") + "".join(layers)).encode()).footprint.work

    assert work(layer("Dropout", "y", "a")) == work()
    assert work(layer("Split", "s", "a", "b c"), conv("y", "b"), conv("z", "c")) == work(conv("y", "a"), conv("z", "a"))


def test_the_service_reads_a_net(service):
    for route in ("memory", "info", "check"):
        assert service.post(f"/v1/{route}", content=CORNERS.read_bytes()).json()["format"] == "caffe"


@pytest.mark.parametrize(
    ("kind", "bottoms", "settings"),
    [
        pytest.param("Eltwise", "x pooled", "", id="unequal-bottoms"),
        pytest.param("Eltwise", "x", "", id="one-bottom"),
        pytest.param("Scale", "pooled x", "", id="a-second-bottom-of-other-dims"),
        pytest.param("ShuffleChannel", "x", "shuffle_channel_param { group: 3 }", id="groups-that-do-not-divide"),
        pytest.param("ArgMax", "x", "argmax_param { axis: 1 top_k: 30 }", id="more-than-there-are"),
        pytest.param("Upsample", "x", "upsample_param { scale_h: 4 scale_w: 4 }", id="a-forks-scale"),
        pytest.param("PriorBox", "x", "prior_box_param { min_size: 30 density: 4 }", id="a-forks-density"),
    ],
)
def test_a_layer_that_we_cannot_build_is_no_all_clear(kind, bottoms, settings):
    text = 'input: "x" input_shape { dim: [2, 8, 13, 17] }\n'
    text += layer("Pooling", "pooled", more="pooling_param { global_pooling: true }")
    check = atc(text + layer(kind, "y", bottoms, more=settings))
    assert (check.converts, [op.name for finding in check.findings for op in finding.ops]) == ("unsure", ["y"])


def test_a_layer_after_an_unknown_one_is_not_said_to_lack_a_kernel():
    check = atc(
        INPUT + layer("Foo", "f") + layer("InnerProduct", "y", "f", more="inner_product_param { num_output: 2 }")
    )
    assert "NO_KERNEL" not in [finding.code for finding in check.findings]
