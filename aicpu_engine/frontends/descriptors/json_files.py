"""Telling the JSON formats that list ops apart by their content."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.descriptors import descriptor_json
from aicpu_engine.frontends.descriptors.single_op_marks import is_single_op
from aicpu_engine.frontends.foreign import refuse_saved_answer
from aicpu_engine.frontends.json_text import check_value_count, parse_values, to_text
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits
from aicpu_engine.results import refuse

_OPENS_LIST = re.compile(r'\s*(\[|\{\s*("ops"|$))')
_BLANKS_AND_LINE = re.compile(r"\s*(.*)")
_DESCRIPTOR_KEYS = {"type", "inputs", "outputs"}


def read_json(data: bytes, limits: Limits) -> Batch:
    if batch := descriptor_json.read_usual_batch(data, limits):
        return batch
    values = _parse_text(data, limits)
    document: Any = values[0][1] if values else None
    refuse_saved_answer(document)
    if len(values) > 1:
        return descriptor_json.batch_of_lines(values, limits)

    if is_single_op(document):
        from aicpu_engine.frontends.descriptors import single_op

        return single_op.read(document, limits)
    if _is_descriptor(document):
        return descriptor_json.batch_of_one(document, limits)
    if descriptor_json.is_batch(document) or (isinstance(document, list) and any(map(_is_descriptor, document))):
        return descriptor_json.batch_of(document, limits)
    reason = 'this JSON describes no op: expected descriptors (with "type" and "outputs") or JSON from ATC'
    raise AicpuError(ErrorCode.UNKNOWN_FORMAT, reason)


def _parse_text(data: bytes, limits: Limits) -> list[tuple[int, Any]]:
    check_value_count(data, limits)
    text = to_text(data)
    try:
        return parse_values(text, limits)
    except AicpuError as error:
        if error.code == ErrorCode.TOO_LARGE or not (values := _parse_each_line(text, limits)):
            raise
        return values


def _is_descriptor(value: Any) -> bool:
    return isinstance(value, dict) and any(key.lower() in _DESCRIPTOR_KEYS for key in value)


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    number = 1
    for found in _BLANKS_AND_LINE.finditer(text):
        number += text.count("\n", *found.span())
        if found[1]:
            yield number, text[text.rfind("\n", 0, found.end()) + 1 : found.end()]


def _parse_each_line(text: str, limits: Limits) -> list[tuple[int, Any]]:
    """Read JSON Lines in which some lines are broken. Return nothing if the text is not JSON Lines."""
    lines = list(islice(_filled_lines(text), limits.max_ops + 1))

    def parse(number: int, line: str) -> list[tuple[int, Any]]:
        try:
            return parse_values(line, limits, number)
        except AicpuError as error:
            return [(number, refuse("", "", error if error.source else error.within(f"line {number}")))]

    def is_whole(number: int, line: str) -> bool:
        return line.lstrip().startswith("{") and any(_is_descriptor(value) for _, value in parse(number, line))

    # In a broken document of several lines, the first line opens a list that it does not close.
    if len(lines) < 2 or not (is_whole(*lines[0]) or (is_whole(*lines[-1]) and not _OPENS_LIST.match(lines[0][1]))):
        return []
    if len(lines) > limits.max_ops:
        raise limits.exceeded("max_ops", "the number of ops")
    return [value for number, line in lines for value in parse(number, line)]
