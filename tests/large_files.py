"""Models with large weights. A message is a list of parts, in which a number stands for that many zero bytes."""

import subprocess
import sys

from aicpu_engine.frontends.protobuf.wire import field_head
from tests.onnx_models import parse


def nested(*numbers_and_parts):
    """Wrap the parts in fields with these numbers, the outermost first."""
    *numbers, parts = numbers_and_parts
    for number in reversed(numbers):
        parts = [field_head(number, sum(part if isinstance(part, int) else len(part) for part in parts)), *parts]
    return parts


def onnx_file(count, size):
    """A model with `count` initializers of `size` bytes. Its ops read the first, and a small constant."""
    from onnx import TensorProto

    model = parse("g (float[6] x) => () <int64[2] s = {2, 3}> { y = Reshape(x, s)  z = Relu(w0) }")
    weights = []
    for index in range(count):
        head = TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT, dims=[size // 4]).SerializeToString()
        weights += nested(5, [head, *nested(9, [size])])
    graph = model.graph.SerializeToString()
    model.ClearField("graph")
    return [model.SerializeToString(), *nested(7, [*weights, graph])]


def tensorflow_file(count, size):
    """A GraphDef of `count` float constants of `size` bytes."""
    dim = b"\x08" + field_head(1, size // 4)[1:]
    tensor = [b"\x08\x01", *nested(2, 2, [dim]), *nested(4, [size])]
    rest = [*nested(2, [b"Const"]), *nested(5, [*nested(1, [b"value"]), *nested(2, 8, tensor)])]
    return [part for index in range(count) for part in nested(1, [*nested(1, [b"w%d" % index]), *rest])]


def write_sparse(path, parts):
    with path.open("wb") as file:
        for part in parts:
            if isinstance(part, int):
                file.seek(part, 1)
            else:
                file.write(part)
        file.truncate()
    return path


def peak_rss(path, function="size_file"):
    """The megabytes that a fresh process takes to answer for a file."""
    probe = f"import aicpu_engine; aicpu_engine.{function}({str(path)!r}); print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", probe], check=True, capture_output=True, text=True).stdout
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
