"""Reading GraphDefs, and telling them from TensorFlow's other files."""

import io
import random

import pytest

from aicpu_engine import AicpuError, size_file
from tests.support import GOLDEN, run
from tests.tensorflow_graphs import const, node, placeholder, refusals, sized, tensors

LOOP = (GOLDEN / "tf" / "while_v1.pb").read_bytes()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


class Counting(io.BytesIO):
    count = 0

    def read(self, size=-1):
        data = super().read(size)
        self.count += len(data)
        return data


@pytest.mark.parametrize("number", [4, 5], ids=["tensor_content", "float_val"])
def test_weights_are_not_read(number):
    tensor = field(1, 1) + field(2, field(2, field(1, 2**20))) + field(number, bytes(2**22))
    attr = field(1, b"value") + field(2, field(8, tensor))
    file = Counting(field(1, field(1, b"w") + field(2, b"Const") + field(5, attr)))
    assert tensors(size_file(file))["w:0"].size == 2**22
    assert file.count < 2**14


@pytest.mark.parametrize(
    ("elements", "shape"),
    [
        pytest.param("int_val: [2, 3, 4]", (2, 3, 4), id="listed"),
        pytest.param("int_val: [2, 3]", (2, 3, 3), id="the-last-repeats"),
        pytest.param("", (0, 0, 0), id="none-means-zeros"),
        pytest.param(r'tensor_content: "\5\0\0\0\6\0\0\0\0\1\0\0"', (5, 6, 256), id="raw"),
    ],
)
def test_small_constants_keep_their_values(elements, shape):
    report = sized(const("dims", elements, 3), const("one", "int_val: 1"), node("y", "Fill", "dims", "one"))
    assert tensors(report)["y:0"].shape == shape


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (field(1, 1) + field(2, field(1, b"") + field(2, LOOP)), "SavedModel, .* freeze"),
        (b"saved_model_schema_version: 1\nmeta_graphs {}", "SavedModel, .* freeze"),
        (field(1, field(5, b"2.22")) + field(2, LOOP), "checkpoint, .* freeze"),
        (b'model_checkpoint_path: "model"', "checkpoint, .* freeze"),
        (bytes(40) + bytes.fromhex("57fb808b247547db"), "checkpoint, .* freeze"),
        (node("a", "Relu", **{"[o]y": 's: "dtype: DT_FLOAT"'}).encode(), "torchair"),
        (b'node { input: "x" output: "y" op_type: "Relu" }', "not a TensorFlow GraphDef"),
        (LOOP[:2000], "truncated"),
        (placeholder("x").encode() * 2, 'line 2: two nodes are called "x"'),
    ],
    ids=range(9),
)
def test_what_cannot_be_sized_is_named(content, words):
    with pytest.raises(AicpuError, match=words):
        size_file(content)


@pytest.mark.parametrize("part", ["saved_model.pb", "model.data-00000-of-00001"])
def test_a_folder_must_hold_a_frozen_graph(tmp_path, part):
    (tmp_path / part).write_bytes(b"\1")
    for command in ("size", "memory"):
        assert "freeze it" in run(command, tmp_path).stderr
    (tmp_path / "frozen.pb").write_bytes(LOOP)
    done = run("size", tmp_path)
    assert done.returncode == 0
    assert "48 of 48 ops" in done.stdout


def test_a_bad_node_costs_only_what_follows_from_it():
    bad = [node("a", "Relu", "gone"), node("b", "Mine", "x"), node("c", "Const"), node("d", "Relu", "x:999999999")]
    report = sized(placeholder("x", 2), *bad, node("y", "Relu", "x", "^a"))
    assert sorted(refusals(report)) == ["a", "b", "c", "d"]
    assert tensors(report)["y:0"].size == 8


def test_an_empty_shape_depends_on_the_version():
    scalar = placeholder("x").encode()
    assert tensors(size_file(scalar + b"versions { producer: 21 }"))["x:0"].max_size is None
    assert size_file(scalar).results[0].warnings[0].code == "SHAPE_ASSUMED"
    assert tensors(size_file(scalar, input_shape="x:2,3"))["x:0"].size == 24


@pytest.mark.parametrize("name", ["while_v1", "control_v2"])
def test_damage_gives_a_report_or_our_own_error(name):
    content, rng, outcomes = (GOLDEN / "tf" / f"{name}.pb").read_bytes(), random.Random(1), set()
    for _ in range(20):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] = rng.randrange(128)
        try:
            outcomes.add(size_file(damaged).format)
        except AicpuError as error:
            outcomes.add(error.code)
    assert "tensorflow" in outcomes
