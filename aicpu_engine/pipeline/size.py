"""From input to report."""

from typing import TYPE_CHECKING

from aicpu_engine.frontends.detect import read_file
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.option_table import SizeKeywords
from aicpu_engine.pipeline.collector import collector_paused
from aicpu_engine.pipeline.descriptor_sizes import size_batch
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.signatures import takes
from aicpu_engine.pipeline.sources import naming
from aicpu_engine.results import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes(SizeKeywords)
def size_file(source: InputFile, **keywords: "Unpack[SizeKeywords]") -> Report:
    """Size the ops in a file, given as a path, bytes or an open binary file, gzipped or not, or in an onnx.ModelProto.

    The keywords are the command's options, limits such as `max_ops` included, and `registry` stands in for the
    global one. An op that cannot be sized is a refusal in `results`. Raises AicpuError if the file as a whole
    cannot be read.
    """
    return size_source(source, Options.parse(keywords))


def size_source(source: InputFile, options: Options, progress: Progress | None = None) -> Report:
    with naming(source) as name:
        with collector_paused():
            parsed = read_file(source, options.limits, progress)
            if not isinstance(parsed, Batch):
                from aicpu_engine.pipeline.graph_sizes import size_graph  # descriptors need no op table and no compiler

                report = size_graph(parsed, options, progress)
        if isinstance(parsed, Batch):
            report = size_batch(parsed, options)
    report.file = name
    return report
