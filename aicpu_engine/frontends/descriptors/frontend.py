"""The record of the files that list ops with no graph."""

from aicpu_engine.frontends.descriptors import descriptor_json
from aicpu_engine.frontends.descriptors.json_files import read_json
from aicpu_engine.frontends.descriptors.single_op_marks import CASES_FORMAT, FORMAT
from aicpu_engine.frontends.frontend import FileKind, Frontend

DESCRIPTORS = Frontend(
    formats=(
        descriptor_json.FORMAT,
        descriptor_json.LINES_FORMAT,
        FORMAT,
        CASES_FORMAT,
    ),
    expected="descriptor or single-op JSON",
    kinds=(
        FileKind(
            "",
            lambda file, reading: read_json(file.read(), reading.limits),
            by_text=lambda start: start[:1] in ("{", "[", ""),
        ),
    ),
)
