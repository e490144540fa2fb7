"""The record of frozen TensorFlow graphs."""

from functools import partial
from typing import IO

from aicpu_engine.frontends.frontend import Dialect, FileKind, Framework, Frontend, InputDims
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.frontends.tensorflow.recognition import (
    is_binary_graph,
    is_text_graph,
    unfrozen_error,
    without_unfrozen_parts,
)
from aicpu_engine.ir.model import Model

_DESCRIPTION = "a TensorFlow graph"


def _read(file: IO[bytes], reading: Reading, *, is_text: bool) -> Model:
    from aicpu_engine.frontends.tensorflow.reader import read_tensorflow

    return read_tensorflow(file, reading, is_text=is_text)


def _input_dims(model: Model) -> InputDims:
    from aicpu_engine.frontends.tensorflow.mapping import placeholder_dims

    return placeholder_dims(model)


def _load_dialect() -> Dialect:
    from aicpu_engine.frontends.tensorflow.dialect import DIALECT

    return DIALECT


TENSORFLOW = Frontend(
    formats=("tensorflow",),
    expected="a frozen TensorFlow graph",
    kinds=(
        FileKind(_DESCRIPTION, partial(_read, is_text=True), by_text=is_text_graph),
        FileKind(_DESCRIPTION, partial(_read, is_text=False), by_fields=is_binary_graph),
    ),
    load_dialect=_load_dialect,
    framework=Framework(
        3, "TensorFlow", "tensorflow", ("NHWC", "NCHW", "ND", "NCDHW", "NDHWC"), input_dims=_input_dims
    ),
    path_error=unfrozen_error,
    sift_folder=without_unfrozen_parts,
)
