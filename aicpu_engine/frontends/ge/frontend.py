"""The record of the files that GE and ATC write."""

from typing import IO

from aicpu_engine.frontends.frontend import Dialect, FileKind, Framework, Frontend
from aicpu_engine.frontends.ge.model_json import parse_model_json
from aicpu_engine.frontends.ge.recognition import is_air, is_text_dump
from aicpu_engine.frontends.input_files import peek
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model


def _read_om(file: IO[bytes], reading: Reading) -> Model:
    from aicpu_engine.frontends.ge.om import read_om

    return read_om(file, reading)


def _read_air(file: IO[bytes], reading: Reading) -> Model:
    from aicpu_engine.frontends.ge.om import read_air

    return read_air(file, reading)


def _read_dump(file: IO[bytes], reading: Reading) -> Model:
    from aicpu_engine.frontends.ge.dumps import read_text

    return read_text(file, reading)


def _read_json(file: IO[bytes], reading: Reading) -> Model | None:
    if (document := parse_model_json(file.read(), reading.limits)) is None:
        return None
    from aicpu_engine.frontends.ge.dumps import read_atc_json

    return read_atc_json(document, reading)


def _dialect() -> Dialect:
    from aicpu_engine.frontends.ge.stage import mark_uninferred

    return Dialect(before_inference=(mark_uninferred,))


AIR = Framework(1, "AIR", "air", ("NCHW", "ND", "NCDHW", "NHWC", "NDHWC"), is_parsed=False)
GE = Frontend(
    formats=("om", "air", "ge_proto_text", "ge_onnx_pbtxt", "atc_model_json"),
    expected="an .om or .air model, ATC's model JSON, a ge_proto or ge_onnx dump",
    kinds=(
        FileKind("an .om model", _read_om, by_magic=lambda file: peek(file, 4) == b"IMOD"),
        FileKind("an .air model", _read_air, by_fields=is_air),
        FileKind("a graph dump", _read_dump, by_text=is_text_dump),
        FileKind("", _read_json, by_text=lambda start: start[:1] in ("{", "")),
    ),
    load_dialect=_dialect,
    framework=AIR,
    file_names=r"ge_(proto|onnx)_.*|.*\.(om2?|air|pbtxt)",
)
