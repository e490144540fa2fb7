"""The record of Caffe nets."""

from typing import IO

from aicpu_engine.frontends.caffe.recognition import is_net, may_be_net, refuse_weights
from aicpu_engine.frontends.frontend import Dialect, FileKind, Framework, Frontend
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model


def _read(file: IO[bytes], reading: Reading) -> Model | None:
    if not is_net(file):
        return None
    from aicpu_engine.frontends.caffe.reader import read_caffe

    return read_caffe(file, reading)


def _load_dialect() -> Dialect:
    from aicpu_engine.frontends.caffe.dialect import DIALECT

    return DIALECT


CAFFE = Frontend(
    formats=("caffe",),
    expected="a Caffe .prototxt",
    kinds=(FileKind("a Caffe net", _read, by_text=may_be_net, by_fields=refuse_weights),),
    load_dialect=_load_dialect,
    file_names=r"(?!.*solver).*\.prototxt",
    framework=Framework(
        0,
        "Caffe",
        "caffe",
        ("NCHW", "ND"),
        takes_output_names=True,
        takes_tensor_names=True,
        needs_weight=True,
        no_shape_code="E11005",
        refusing_families=("ascend910b", "ascend910_93", "ascend950"),
    ),
)
