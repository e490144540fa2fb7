"""Keys of single-op JSON that ATC reads otherwise than they seem to say."""

import pytest

from aicpu_engine import size_file
from tests.support import codes, encode

X = {"type": "float", "shape": [100], "format": "ND"}
K = {"type": "int32", "shape": [], "format": "ND", "const_value": [3]}


def result(*inputs):
    return size_file(encode([{"op": "TopK", "input_desc": inputs}])).results[0]


@pytest.mark.parametrize(("flag", "size"), [({}, 400), ({"is_const": False}, 400), ({"is_const": True}, 12)])
def test_const_value_counts_only_with_is_const(flag, size):
    assert result(X, K | flag).outputs[0].max_size == size


def test_a_descriptor_of_ours_needs_no_flag():
    inputs = [{"dtype": "float", "shape": [100]}, {"dtype": "int32", "shape": [], "const_value": [3]}]
    assert size_file(encode({"type": "TopK", "inputs": inputs}), resolve=True).results[0].outputs[0].max_size == 12


@pytest.mark.parametrize("key", ["format", "origin_format"])
@pytest.mark.parametrize(("name", "count"), [("nchw", 0), ("FORMAT_ND", 1), (" ND", 1), ("FRACTAL_ZZ", 1)])
def test_a_format_that_atc_does_not_take_is_warned_of(key, name, count):
    assert codes(result(X | {key: name}, K)).count("ATC_REFUSES") == count


@pytest.mark.parametrize("name", ["NOPE", "", 2, ["ND"]])
def test_an_invalid_origin_format_is_warned_of(name):
    assert "ATC_REFUSES" in codes(result(X | {"origin_format": name}, K))
