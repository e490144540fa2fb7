"""A batch that is decoded as it is sized."""

import json

import pytest

from aicpu_engine.frontends.descriptors.brief_batch import NotBriefError, brief_batch
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline.descriptor_sizes import batch_json
from aicpu_engine.pipeline.options import Installation, Options
from tests.support import encode

MOST = 120


def op(*dims):
    return {"type": "Split", "outputs": [{"dtype": "DT_FLOAT", "shape": [dim]} for dim in dims]}


def answer(document):
    batch = brief_batch(encode(document), Limits(), MOST)
    return json.loads(batch_json(batch, Options(limits=Limits(), installation=Installation()))[0])


def test_every_slice_is_sized_in_order_and_a_refusal_names_its_place():
    *sized, refused = answer({"ops": [*map(op, range(1, MOST)), op(-3)]})["results"]
    assert [result["output_memsize_vector"] for result in sized] == [[4 * dim] for dim in range(1, MOST)]
    assert refused["error"]["pointer"] == f"/ops/{MOST - 1}/outputs/0/shape"


@pytest.mark.parametrize(
    "document",
    [
        pytest.param(op(1), id="no-list"),
        pytest.param([op()] * (MOST + 1), id="too-many-ops"),
        pytest.param([op(1)] * (MOST - 1) + [op(1, 1)], id="too-many-outputs-over-all-slices"),
        pytest.param([op(1)] * (MOST - 1) + [{"type": 1}], id="the-last-op-is-malformed"),
    ],
)
def test_any_other_batch_is_given_up(document):
    with pytest.raises(NotBriefError):
        answer(document)
