"""Bounding an ONNX model."""

import gzip
from collections.abc import Iterator
from functools import partial

import onnx
import onnx_ir
from onnx_shape_inference import infer_symbolic_shapes

from aicpu_engine import model_info, size_file
from benchmarks.measure import Figure, ratio, timed
from tests.onnx_models import parse
from tests.support import GOLDEN, SAMPLES

_BLOCK = """
    s{n} = Shape(x{n})  d{n} = Gather(s{n}, first)  t{n} = Concat<axis=0>(d{n}, rest)  m{n} = MatMul(x{n}, w)
    a{n} = Add(m{n}, x{n})  r{n} = Reshape(a{n}, t{n})  p{n} = Transpose<perm=[0,2,1]>(r{n})  e{n} = Softmax(p{n})
    q{n} = Transpose<perm=[0,2,1]>(e{n})  x{next} = Relu(q{n})"""


def _model(body: str) -> bytes:
    constants = "<int64[1] first = {0}, int64[2] rest = {-1, 64}>"
    return parse(f"g (float[B,T,64] x0, float[64,64] w) => () {constants} {{ {body} }}").SerializeToString()


def figures() -> Iterator[Figure]:
    for name, data in (
        ("blocks", _model("".join(_BLOCK.format(n=n, next=n + 1) for n in range(400)))),
        ("Relu only", _model(" ".join(f"x{n + 1} = Relu(x{n})" for n in range(4000)))),
    ):
        ours = timed(partial(size_file, data, dim="B=1~8,T=1~512"))
        alone = timed(lambda data=data: infer_symbolic_shapes(onnx_ir.from_proto(onnx.load_from_string(data))))
        yield ratio(f"4,000 ONNX nodes, {name} / onnx-shape-inference", ours, alone, 7, at_most=2)

    info = timed(partial(model_info, GOLDEN / "pt2/qwen2_7b_meta.pt2.gz"))
    yield Figure("info on Qwen2 7B, a .pt2, slowest of 3", max(info() for _ in range(3)), "s", at_most=2)

    if (path := SAMPLES / "exports/smollm2_kv_legacy.onnx.gz").exists():
        data = gzip.decompress(path.read_bytes())
        ours = timed(partial(size_file, data, dim="batch=1~4,seq=1~128,past=0~512,total=1~640"))
        theirs = timed(partial(onnx.shape_inference.infer_shapes, onnx.load_from_string(data), data_prop=True))
        yield ratio("size_file of smollm2_kv_legacy / ONNX's infer_shapes", ours, theirs, 7, at_most=6)
