"""Telling ATC's single-op JSON and msopst case files from descriptors."""

from typing import Any

FORMAT = "atc_single_op_json"
CASES_FORMAT = "msopst_case_json"

SIDES = ("input_desc", "output_desc")
_MARKS = {*SIDES, "compile_flag", "case_name"}


def is_single_op(document: Any) -> bool:
    entries = [entry for entry in (document if isinstance(document, list) else [document]) if isinstance(entry, dict)]
    ours = sum("outputs" in entry or "inputs" in entry for entry in entries)
    return ours < sum(isinstance(entry.get("op"), str) or not _MARKS.isdisjoint(entry) for entry in entries)
