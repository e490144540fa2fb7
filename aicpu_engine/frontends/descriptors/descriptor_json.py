"""Our own descriptors: one, a list, `{"ops": [...]}` or JSON Lines."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec

from aicpu_engine.descriptors import USUAL_NESTING, USUAL_RANK, OpDesc, invalid, parse_op
from aicpu_engine.errors import AicpuError, KeyPath, SeveralOpsError
from aicpu_engine.frontends.json_text import (
    COUNTED_FIRST,
    check_nesting,
    check_ranks,
    check_value_count,
    parse_values,
    to_text,
)
from aicpu_engine.ir.location import Location
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits
from aicpu_engine.results import Refusal, refuse
from aicpu_engine.text import quoted

FORMAT = "descriptor_json"
LINES_FORMAT = "descriptor_jsonl"


class _Ops(msgspec.Struct, forbid_unknown_fields=True):
    ops: list[OpDesc]


class _RawOps(msgspec.Struct, forbid_unknown_fields=True):
    ops: list[msgspec.Raw]


_RAW: msgspec.json.Decoder[_RawOps | list[msgspec.Raw]] = msgspec.json.Decoder(_RawOps | list[msgspec.Raw])
_ONE = msgspec.json.Decoder(OpDesc)
_MANY: msgspec.json.Decoder[_Ops | list[OpDesc]] = msgspec.json.Decoder(_Ops | list[OpDesc])


def _decode_usual(decoder: msgspec.json.Decoder[Any], data: bytes, limits: Limits) -> Any:
    """Decode well-formed descriptors in one pass of C code; return None for anything else."""
    if limits.max_rank < USUAL_RANK or limits.max_nesting < USUAL_NESTING:
        return None
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _parse_document(data: bytes, limits: Limits) -> Any:
    values = parse_values(to_text(data), limits)
    if len(values) > 1:
        raise SeveralOpsError("expected one JSON value, found several")
    return values[0][1]


def read_one(data: bytes, limits: Limits) -> OpDesc:
    """Read a single descriptor. Raises AicpuError."""
    if len(data) > COUNTED_FIRST:
        check_value_count(data, limits)
    op: OpDesc | None = _decode_usual(_ONE, data, limits)
    if op is not None:
        return op
    value = _parse_document(data, limits)
    if isinstance(value, list) or is_batch(value):
        raise SeveralOpsError("expected one descriptor, found a list of ops")
    return _checked_op(value, limits)


def _is_safe_to_decode(data: bytes, limits: Limits) -> bool:
    """A long text must be a list of objects, which are counted and skipped. Raises AicpuError past the limit."""
    if len(data) <= COUNTED_FIRST:
        return True
    numbers = itertools.count(1)

    class Counted(msgspec.Struct, gc=False):
        def __post_init__(self) -> None:
            if next(numbers) > limits.max_ops:
                raise limits.exceeded("max_ops", "the number of ops")

    class Wrapped(msgspec.Struct, forbid_unknown_fields=True):
        ops: list[Counted]

    try:
        msgspec.json.decode(data, type=Wrapped | list[Counted])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False
    check_value_count(data, limits)
    return True


def read_usual_batch(data: bytes, limits: Limits) -> Batch | None:
    """Read a batch in which every op is well formed, or return None."""
    return _usual_batch(data, limits) if _is_safe_to_decode(data, limits) else None


def read_usual_file(data: bytes, limits: Limits) -> Batch | None:
    """Read one well-formed descriptor, or a batch of them, or return None."""
    op = _decode_usual(_ONE, data, limits)
    return Batch(FORMAT, [op], lambda index: Location()) if op else read_usual_batch(data, limits)


def _usual_batch(data: bytes, limits: Limits) -> Batch | None:
    decoded = _decode_usual(_MANY, data, limits)
    if decoded is None:
        return None
    batch = listed(decoded.ops, ("ops",)) if isinstance(decoded, _Ops) else listed(decoded, ())
    check_count(batch.ops, limits)
    return batch


def read_batch(data: bytes, limits: Limits) -> Batch:
    """Read a list of descriptors, or `{"ops": [...]}`. A malformed op becomes a refusal."""
    if _is_safe_to_decode(data, limits) and (batch := _usual_batch(data, limits) or _op_by_op(data, limits)):
        return batch
    check_value_count(data, limits)
    return batch_of(_parse_document(data, limits), limits)


def _op_by_op(data: bytes, limits: Limits) -> Batch | None:
    """Keep the fast decoder for the usual ops of a batch that holds some others."""
    if (decoded := _decode_usual(_RAW, data, limits)) is None:
        return None
    path, items = (("ops",), decoded.ops) if isinstance(decoded, _RawOps) else ((), decoded)
    check_count(items, limits)
    try:
        ops = [
            _decode_usual(_ONE, item, limits) or _checked_or_refused(_parse_document(item, limits), limits, (*path, at))
            for at, item in enumerate(map(bytes, items))
        ]
    except AicpuError:  # only the whole text can place this error
        return None
    return listed(ops, path)


def is_batch(value: Any) -> bool:
    return isinstance(value, dict) and "ops" in value and "type" not in value


def batch_of(value: Any, limits: Limits) -> Batch:
    path: KeyPath = ()
    if is_batch(value):
        for key in value.keys() - {"ops"}:
            raise invalid(f'unknown key {quoted(key)}; a batch has only "ops"', key[:100])
        path, value = ("ops",), value["ops"]
    if not isinstance(value, list):
        raise invalid(f'expected a list of descriptors or {{"ops": [...]}}, found {quoted(value)}', *path)
    check_count(value, limits)
    return listed([op_or_refusal(item, limits, (*path, index)) for index, item in enumerate(value)], path)


def check_count(ops: Sequence[object], limits: Limits) -> None:
    if len(ops) > limits.max_ops:
        raise limits.exceeded("max_ops", f"the number of ops, {len(ops)},")


def _checked_op(value: Any, limits: Limits) -> OpDesc:
    check_ranks(value, ("inputs", "outputs"), limits)
    check_nesting(value, limits)
    if isinstance(value, dict) and "output_desc" in value:
        raise invalid("this is ATC single-op JSON, which is read only as a whole file", "output_desc")
    return parse_op(value)


def _usual_op(value: Any, limits: Limits) -> OpDesc | None:
    """Writing a value out and decoding it is several times faster than checking it in Python."""
    try:
        data = msgspec.json.encode(value)
    except (UnicodeEncodeError, RecursionError):
        return None
    return None if b"null" in data else _decode_usual(_ONE, data, limits)  # NaN is written as null


def op_or_refusal(value: Any, limits: Limits, path: KeyPath = (), source: str = "") -> OpDesc | Refusal:
    return _usual_op(value, limits) or _checked_or_refused(value, limits, path, source)


def _checked_or_refused(value: Any, limits: Limits, path: KeyPath, source: str = "") -> OpDesc | Refusal:
    try:
        return _checked_op(value, limits)
    except AicpuError as error:
        record = value if isinstance(value, dict) else {}
        return refuse(record.get("name"), record.get("type"), error.under(*path).within(source))


def listed(ops: Sequence[OpDesc | Refusal], path: KeyPath) -> Batch:
    """Return the batch of a JSON list that stands at `path`."""
    return Batch(FORMAT, ops, lambda index: Location((*path, index)))


def batch_of_one(value: Any, limits: Limits) -> Batch:
    return Batch(FORMAT, [op_or_refusal(value, limits)], lambda index: Location())


def batch_of_lines(values: Sequence[tuple[int, Any]], limits: Limits) -> Batch:
    """Each value comes with the number of its line. One that is a refusal already stays one."""
    lines = [f"line {number}" for number, _ in values]
    ops = [
        value if isinstance(value, Refusal) else op_or_refusal(value, limits, source=line)
        for line, (_, value) in zip(lines, values, strict=True)
    ]
    return Batch(LINES_FORMAT, ops, lambda index: Location(line=lines[index]))
