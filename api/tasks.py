"""What each route computes. A task takes the body and the options, and can run in a job process."""

from typing import IO, NamedTuple

import msgspec

from aicpu_engine.errors import AicpuError, ErrorCode, SeveralOpsError
from aicpu_engine.frontends.descriptors.descriptor_json import read_batch, read_one
from aicpu_engine.frontends.file_kinds import not_json_error
from aicpu_engine.memory.comparison import GrowthLimit
from aicpu_engine.pipeline import op_listing
from aicpu_engine.pipeline.check import check_source
from aicpu_engine.pipeline.descriptor_sizes import batch_json, size_descriptor
from aicpu_engine.pipeline.diff import diff_json
from aicpu_engine.pipeline.info import info_source
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question, plan_source
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.pipeline.tally import Tally

_encode = msgspec.json.Encoder().encode
_SEND_AS_FILE = "send it to /v1/size/file, or to /v1/memory for its footprint"


class Answer(NamedTuple):
    """The JSON to send, and the ops to count in the metrics."""

    content: bytes | IO[bytes]  # a task gives bytes; the server gets a large answer as a file
    tally: Tally | None = None


def size_one_op(body: bytes, options: Options) -> Answer:
    try:
        return Answer(_encode(size_descriptor(read_one(body, options.limits), options)))
    except SeveralOpsError as error:
        raise _with_advice(error, "use /v1/size/batch for several ops, or /v1/size/file for a file") from None
    except AicpuError as error:
        raise _naming_content(error, body) from None


def size_many_ops(body: bytes, options: Options) -> Answer:
    try:
        return Answer(*batch_json(read_batch(body, options.limits), options))
    except SeveralOpsError as error:
        raise _with_advice(error, "send JSON Lines to /v1/size/file") from None
    except AicpuError as error:
        raise _naming_content(error, body) from None


def size_a_file(file: IO[bytes], options: Options) -> Answer:
    report = size_source(file, options)
    return Answer(_encode(report), Tally(report.results))


def check_model(file: IO[bytes], options: Options) -> Answer:
    return Answer(_encode(check_source(file, options, opens_paths=False)))


def plan_memory(file: IO[bytes], options: Options, question: Question) -> Answer:
    return Answer(_encode(plan_source(file, options, question)))


def model_info(file: IO[bytes], options: Options, question: Question) -> Answer:
    return Answer(_encode(info_source(file, options, question)))


def diff_plans(body: bytes, options: Options, limit: GrowthLimit | None) -> Answer:
    try:
        return Answer(_encode(diff_json(body, options.limits, limit, bool(options.given.get("no_new_aicpu")))))
    except AicpuError as error:
        advice = 'send each model to /v1/memory, and its two answers here as {"before": ..., "after": ...}'
        raise _naming_content(error, body, advice) from None


def list_ops(_: IO[bytes], options: Options) -> Answer:
    return Answer(_encode(op_listing.list_ops(options.installation.resolver.registry)))


def describe_op(_: IO[bytes], options: Options, op_type: str) -> Answer:
    return Answer(_encode(op_listing.find_op(op_type, options.installation.resolver.registry)))


def _naming_content(error: AicpuError, body: bytes, advice: str = _SEND_AS_FILE) -> AicpuError:
    return (not_json_error(body, advice) if error.code == ErrorCode.SYNTAX_ERROR else None) or error


def _with_advice(error: SeveralOpsError, advice: str) -> SeveralOpsError:
    return SeveralOpsError(f"{error.reason}; {advice}", error.path, error.source)
