"""Reading dumps and models."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from aicpu_engine import size_file
from benchmarks.measure import Figure, own_cpu, ratio
from tests import ge_files as ge
from tests.large_files import onnx_file, peak_rss, tensorflow_file, write_sparse


def chain(count: int) -> dict[str, Any]:
    """A chain of ops with about as many attrs as those of a compiled dump, and shapes that vary."""
    ops = []
    for index in range(count):
        shape = [1, 1 + index % 512, 1 + index % 57, 56]
        origin = {"origin_format": "NCHW", "origin_shape": shape, "origin_data_type": "DT_FLOAT", "format_for_int": 2}
        attrs = {"strides": [1, 1, 2, 2], "is_first_node": False, "kernel": f"kernel_{index}", "INPUT_IS_VAR": [False]}
        attrs |= {"_input_name_key": ["x"], "_input_name_value": [0], "alpha": 0.5, "groups": 1}
        attrs |= ge.aicpu([4 * 56 * shape[1] * shape[2]])
        inputs, output = [f"layer_{index - 1}/op:0"] if index else [], ge.tensor("FLOAT", shape, 64, **origin)
        ops.append(ge.node(f"layer_{index}/op", "Abs", inputs, [output], attrs, output_i=[512 * index]))
    return ge.model(*ops)


def figures() -> Iterator[Figure]:
    import onnx

    spec = chain(500)
    for name, data, message in (
        ("ge_proto", ge.ge_proto(spec), ge.PROTO["ModelDef"]),
        ("ge_onnx", ge.ge_onnx(spec), onnx.ModelProto),
    ):
        theirs = own_cpu(lambda text=data.decode(), message=message: text_format.Parse(text, message()))  # noqa: B008
        yield ratio(f"text_format.Parse / size_file, {name}", theirs, own_cpu(partial(size_file, data)), 5, at_least=8)
    large, small = (own_cpu(partial(size_file, ge.ge_proto(chain(count)))) for count in (10_000, 1_000))
    yield ratio("dump of 10,000 ops / of 1,000", large, small, 7, at_most=12)

    with tempfile.TemporaryDirectory() as folder:
        path, graph, weights = Path(folder, "large.om"), ge.air(spec), 2**31
        table = ge.table([(1, weights), (0, len(graph))])
        with path.open("wb") as file:
            file.write(ge.header(len(table) + weights + len(graph)) + table)
            file.seek(weights, 1)
            file.write(graph)
        yield Figure("peak RSS, a 2 GiB .om", peak_rss(path), "MB", at_most=200)
        for name, build in (("ONNX", onnx_file), ("TensorFlow", tensorflow_file)):
            for count in (16, 16_384):
                path = write_sparse(Path(folder, "large"), build(count, weights // count))
                yield Figure(f"peak RSS, 2 GiB of {name} in {count:,} weights", peak_rss(path), "MB", at_most=200)
