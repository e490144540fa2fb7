"""ATC single-op JSON (`atc --singleop`) and msopst case files, which extend it with lists of dtypes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_field, parse_list, parse_object, parse_text
from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath
from aicpu_engine.frontends.descriptors.descriptor_json import check_count
from aicpu_engine.frontends.descriptors.single_op_marks import CASES_FORMAT, FORMAT, SIDES
from aicpu_engine.frontends.descriptors.single_op_parts import atc_refuses, read_attrs, read_tensor
from aicpu_engine.frontends.json_text import check_nesting, check_ranks
from aicpu_engine.ir.location import Location
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits
from aicpu_engine.results import Notice, Refusal, refuse
from aicpu_engine.warning_codes import WarningCode


class _Entry(NamedTuple):
    op: OpDesc | Refusal
    path: KeyPath = ()
    notes: tuple[Notice, ...] = ()


def read(document: Any, limits: Limits) -> Batch:
    listed = isinstance(document, list)
    entries = document if listed else [document]
    check_count(entries, limits)
    tensors = [tensor for entry in entries for tensor in _tensors(entry)]
    if all("shape" not in tensor for tensor in tensors) and any(
        "param_type" in tensor or isinstance(tensor.get("type"), list) for tensor in tensors
    ):
        reason = (
            "this is an op definition (for msopgen), which has no shapes and so no sizes; "
            'give a single-op JSON or msopst case file, in which each tensor has a "shape"'
        )
        raise AicpuError(ErrorCode.NO_SHAPES, reason)
    is_cases = any(isinstance(entry, dict) and "case_name" in entry for entry in entries) or any(
        isinstance(tensor.get("type"), list) for tensor in tensors
    )

    found: list[_Entry] = []
    notes = [] if listed else [Notice(WarningCode.ATC_REFUSES, None, "ATC needs a list of ops. Put this one in [ ].")]
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and "compile_flag" in entry and (entry["compile_flag"] == 1 or len(entry) == 1):
            if "op" in entry:
                message = f"[{index}] has compile_flag 1, so ATC skips its op, as we do. Give the flag its own entry."
                notes.append(Notice(WarningCode.OP_SKIPPED, None, message))
            continue
        for op in _read_entry(entry, (index,) if listed else (), is_cases, limits):
            found.append(op)
            if len(found) > limits.max_ops:
                raise limits.exceeded("max_ops", "the number of ops, with one for each dtype of a case,")
    return Batch(
        CASES_FORMAT if is_cases else FORMAT,
        [entry.op for entry in found],
        lambda index: Location(found[index].path, keys=_FILE_KEYS),
        {index: entry.notes for index, entry in enumerate(found) if entry.notes},
        tuple(notes),
        resolves_unasked=True,
    )


def _tensors(entry: Any) -> Iterator[dict[str, Any]]:
    for side in SIDES if isinstance(entry, dict) else ():
        if isinstance(entry.get(side), list):
            yield from (tensor for tensor in entry[side] if isinstance(tensor, dict))


def _read_entry(entry: Any, path: KeyPath, is_case: bool, limits: Limits) -> Iterator[_Entry]:
    """Yield the entry's op, once for each dtype that an msopst case lists."""
    record = entry if isinstance(entry, dict) else {}
    op_type = record.get("op")
    name = record.get("case_name") or record.get("name") or op_type
    try:
        check_ranks(entry, SIDES, limits)
        check_nesting(entry, limits)
        if not parse_field(parse_object(entry), "op", parse_text):
            raise atc_refuses("the op type is empty", "op")
        for key in record.keys() & {"name", "case_name"}:
            parse_field(record, key, lambda value: value is None or parse_text(value))
    except AicpuError as error:
        yield _Entry(refuse(name, op_type, error.under(*path)))
        return
    listed = (len(tensor["type"]) for tensor in _tensors(entry) if isinstance(tensor.get("type"), list))
    count = max([1, *listed])
    for column in range(count):
        try:
            yield _read_op(record, str(name), path, (column, count) if is_case else None)
        except AicpuError as error:
            yield _Entry(refuse(name, op_type, error.under(*path)))


def _read_op(entry: Mapping[str, Any], name: str, path: KeyPath, column: tuple[int, int] | None) -> _Entry:
    notes: list[Notice] = []
    sides: list[tuple[TensorDesc, ...]] = []
    for side in SIDES:
        records = parse_field(entry, side, lambda value: parse_list(value, parse_object)) if side in entry else ()
        tensors = []
        seen: Counter[str] = Counter()
        for index, record in enumerate(records):
            where = (side, index)
            try:
                port = parse_field(record, "name", parse_text) if record.get("name") else None
                if side == "input_desc" and record.get("dynamic_input"):
                    group = parse_field(record, "dynamic_input", parse_text)
                    port = f"{group}{seen[group]}"
                    seen[group] += 1
                tensor, remarks = read_tensor(record, port, (*path, *where), column)
            except AicpuError as error:
                raise error.under(*where) from None
            tensors.append(tensor)
            notes += [
                Notice(WarningCode.ATC_REFUSES, index if side == "output_desc" else None, text) for text in remarks
            ]
        sides.append(tuple(tensors))
    attrs = parse_field(entry, "attr", lambda value: read_attrs(value, column is not None)) if "attr" in entry else {}
    op = OpDesc(entry["op"], name, sides[0], sides[1] if "output_desc" in entry else None, attrs)
    return _Entry(op, path, tuple(notes))


_FILE_KEYS = {"inputs": "input_desc", "outputs": "output_desc", "dtype": "type", "attrs": "attr"}
