"""The text of a net as its layers: those of the TEST phase, with the inputs told from the rest."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.caffe.layers import KINDS
from aicpu_engine.frontends.caffe.params import Layer
from aicpu_engine.frontends.protobuf import fields, text_format
from aicpu_engine.frontends.protobuf.fields import Fields, damaged
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.text import quoted

_TRAIN, _TEST = ("TRAIN", 0), ("TEST", 1)
_V1_TYPES = {
    name.upper(): name for name in (*KINDS, "Data", "DummyData", "HDF5Data", "ImageData", "MemoryData", "WindowData")
} | {"SOFTMAXLOSS": "SoftmaxWithLoss"}
_V0 = "this net has Caffe's oldest form, a layer inside each of its layers; run Caffe's upgrade_net_proto_text on it"

Shape = list[int] | None  # None where the file declares none


class Net(NamedTuple):
    tree: Fields
    inputs: list[tuple[str, Shape]]  # those of the net's own `input` fields
    layers: list[Layer]
    disputed: list[Layer]  # ATC keeps these and Caffe's TEST phase does not, or the other way round


def read_net(file: IO[bytes], reading: Reading) -> Net:
    size = file.seek(0, io.SEEK_END)

    def chunks() -> Iterator[list[bytes]]:
        for lines in text_format.line_chunks(file):
            reading.progress(file.tell() / size)
            yield lines

    def read_layer(tree: Fields, line: int, is_v1: bool = True) -> Layer:
        reading.count_op()
        try:
            return _layer(tree, line, is_v1)
        except AicpuError as error:
            raise error.within(f"line {line}") from None

    folds = {"layers": read_layer, "layer": lambda tree, line: read_layer(tree, line, is_v1=False)}
    tree = text_format.parse(chunks(), reading.limits, folds)
    listed = [*fields.values(tree, "layer"), *fields.values(tree, "layers")]
    if not all(isinstance(layer, Layer) for layer in listed):
        raise damaged("expected a message", "layer")
    state, layers, disputed = fields.message(tree, "state"), [], []
    for layer in sorted(listed, key=lambda layer: layer.line):
        try:
            is_kept = _is_in_test_phase(layer, state)
        except AicpuError as error:
            raise error.within(layer.place) from None
        if is_kept:
            layers.append(layer)
        if is_kept != _is_kept_by_atc(layer):
            disputed.append(layer)
    if not layers:
        raise AicpuError(ErrorCode.EMPTY_INPUT, f"the Caffe net has no layer{' in its TEST phase' * bool(listed)}")
    return Net(tree, _net_inputs(tree), layers, disputed)


def _layer(tree: Fields, line: int, is_v1: bool) -> Layer:
    if is_v1 and "layer" in tree:
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, _V0)
    name, layer_type, tops = fields.text(tree, "name"), fields.text(tree, "type"), fields.texts(tree, "top")
    if not layer_type:
        raise damaged(f"the layer {quoted(name)} has no type")
    if "" in tops:
        raise damaged(f"a top of the layer {quoted(name)} has no name")
    if is_v1:
        layer_type = _V1_TYPES.get(layer_type.replace("_", "").upper(), layer_type)
    params = fields.values(tree, "param")  # in V1 each is only a name
    shared = [fields.text(item if type(item) is dict else {"name": item}, "name") for item in params]
    return Layer(name, layer_type, fields.texts(tree, "bottom"), tops, shared, tree, line, is_v1)


def _is_in_test_phase(layer: Layer, state: Fields) -> bool:
    stages, level = set(fields.texts(state, "stage")), fields.integer(state, "level")

    def holds(rule: Fields) -> bool:
        return (
            fields.last(rule, "phase") in (None, *_TEST)
            and stages.issuperset(fields.texts(rule, "stage"))
            and stages.isdisjoint(fields.texts(rule, "not_stage"))
            and all(least <= level for least in fields.integers(rule, "min_level"))
            and all(most >= level for most in fields.integers(rule, "max_level"))
        )

    include, exclude = fields.messages(layer.tree, "include"), fields.messages(layer.tree, "exclude")
    return (not include or any(map(holds, include))) and not any(map(holds, exclude))


def _is_kept_by_atc(layer: Layer) -> bool:
    """It reads only the phase of `include`, whose default is TRAIN."""
    return all(fields.last(rule, "phase") not in (None, *_TRAIN) for rule in fields.messages(layer.tree, "include"))


def _shapes(tree: Fields, key: str) -> list[list[int]]:
    return [fields.integers(shape, "dim") for shape in fields.messages(tree, key)]


def _net_inputs(tree: Fields) -> list[tuple[str, Shape]]:
    """Where the count of `input_dim` is wrong, they are shared evenly if they can be."""
    names, shapes, dims = fields.texts(tree, "input"), _shapes(tree, "input_shape"), fields.integers(tree, "input_dim")
    if "" in names:
        raise damaged("an input has no name", "input")
    if names and dims and not shapes and not len(dims) % len(names):
        rank = len(dims) // len(names)
        shapes = [dims[at : at + rank] for at in range(0, len(dims), rank)]
    return [(name, shapes[at] if at < len(shapes) else None) for at, name in enumerate(names)]


def is_input(layer: Layer) -> bool:
    """Forks call their own readers of databases `...Data` too."""
    return not layer.bottoms and (layer.type == "Input" or layer.type.endswith("Data"))


def declared_shapes(layer: Layer) -> list[Shape]:
    """Return the shape of each top of an input layer."""
    tree, count = layer.params("input dummy_data memory_data").tree, len(layer.tops)
    shapes = _shapes(tree, "shape")
    batch = "batch_size" if layer.type == "MemoryData" else "num"
    columns = [fields.integers(tree, key) for key in (batch, "channels", "height", "width")]
    if not shapes and all(columns):
        shapes = [[column[min(at, len(column) - 1)] for column in columns] for at in range(count)]
        shapes[1:] = [shape[:1] if layer.type == "MemoryData" else shape for shape in shapes[1:]]  # its labels
    if len(shapes) == 1:
        shapes *= count
    return [shapes[at] if at < len(shapes) else None for at in range(count)]
