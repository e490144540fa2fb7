"""The rules of GE's ops, against what TensorFlow's kernels gave."""

import pytest

from tests.ops.op_cases import CASES, range_faults, results_of, run_faults


@pytest.mark.parametrize("op_type", CASES)
def test_a_rule_gives_what_the_runs_gave(op_type):
    cases = CASES[op_type]
    results = results_of([case["op"] for case in cases])
    assert [fault for pair in zip(cases, results, strict=True) for fault in run_faults(*pair)] == []


def test_a_bound_for_a_range_covers_every_point_tried():
    found = {op_type: list(map(range_faults, cases)) for op_type, cases in CASES.items()}
    assert [(op_type, fault) for op_type, rows in found.items() for faults, _, _ in rows for fault in faults] == []
    bounded, kept = (sum(row[column] for rows in found.values() for row in rows) for column in (1, 2))
    assert kept >= 0.9 * bounded
