"""ONNX's TopK and Unique on GE's ports."""

import onnx.parser
import pytest

from aicpu_engine import size_file
from tests.support import codes


def results(body):
    head = '<ir_version: 9, opset_import: ["": 17]> g (float[2,5] x, int64[1] n) => (float[] y) <int64[1] k = {3}>'
    return size_file(onnx.parser.parse_model(f"{head} {{ {body} }}").SerializeToString()).results


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y, i = TopK(x, k)", [("TopK", [("y", 24), (None, 24)]), ("Cast", [("i", 48)])]),
        ("y, i = TopK(x, n)", [("Cast", [(None, 4)]), ("TopK", [("y", 40), (None, 40)]), ("Cast", [("i", 80)])]),
        ("y = Unique(x)", [("UniqueWithCountsAndSorting", [("y", 40), (None, 80), (None, 80)])]),
        ('y, "", "", c = Unique<axis=0>(x)', [("UniqueWithCountsAndSorting", [("y", 40), (None, 80), ("c", 16)])]),
        (
            "y, i, v, c = Unique(x)",
            [
                ("UniqueWithCountsAndSorting", [("y", 40), ("v", 80), ("c", 80)]),
                ("Shape", [(None, 4)]),
                ("Empty", [("i", 80)]),
            ],
        ),
    ],
)
def test_the_ops_have_ge_s_ports_and_named_tensors_keep_onnx_s_sizes(body, expected):
    assert [(r.type, [(out.name, out.max_size) for out in r.outputs]) for r in results(body)] == expected


@pytest.mark.parametrize(
    ("body", "count"), [("y = Unique(x)", 0), ("y = Unique<axis=1>(x)", 1), ("y, i = Unique(x)", 1)]
)
def test_a_warning_says_where_ge_computes_something_else(body, count):
    assert codes(results(body)[0]).count("GE_DIFFERS") == count
