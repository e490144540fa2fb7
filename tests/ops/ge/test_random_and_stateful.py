"""Hand-worked answers for random, string, parsing and stateful ops, where no run was recorded."""

import pytest

from aicpu_engine import Refusal
from tests.ops.op_cases import results_of


def tensor(dtype, *shape):
    return {"dtype": dtype, "shape": list(shape)}


def ints(*values):
    return tensor("int32", len(values)) | {"const_value": list(values)}


def result_of(op_type, inputs, attrs):
    return results_of([{"type": op_type, "inputs": inputs, "attrs": attrs}])[0]


HANDLE, PROB = tensor("resource"), tensor("float32")
NGRAMS = {"ngram_widths": [3], "pad_width": 0, "preserve_short_sequences": True}

ANSWERS = [
    ("DropOutGenMask", [ints(3, 43), PROB], {}, [("UINT8", [32], 32)]),
    ("DropOutGenMaskV3", [ints(3, 43), PROB], {}, [("UINT8", [144], 144)]),
    ("DropOutGenMaskV4", [ints(3, 43), PROB], {}, [("BOOL", [-2], None)]),
    ("RandomUniform", [tensor("int32", 2)], {"dtype": "float16"}, [("FLOAT16", [-1, -1], None)]),
    ("RandomChoiceWithMask", [tensor("bool", 4, 5)], {}, [("INT32", [-1, 2], 160), ("BOOL", [-1], 20)]),
    ("RandomChoiceWithMask", [tensor("bool", 4, 5)], {"count": 30}, [("INT32", [30, 2], 240), ("BOOL", [30], 30)]),
    ("Randperm", [], {"n": 6}, [("INT64", [6], 48)]),
    ("CacheAdd", [HANDLE, tensor("int64", 7)], {}, [("INT64", [-1], 56)] * 4),
    ("FIFOQueue", [], {}, [("RESOURCE", [], 8)]),
    ("QueueEnqueue", [HANDLE, PROB], {}, []),
    ("QueueDequeue", [HANDLE], {"component_types": [3, "half"]}, [("INT32", [-2], None), ("FLOAT16", [-2], None)]),
    ("LookupTableFind", [HANDLE, tensor("int64", 5), PROB], {}, [("FLOAT", [5], 20)]),
    ("LookupTableFind", [HANDLE, tensor("int64", 5), tensor("float32", 3)], {}, [("FLOAT", [5, 3], 60)]),
    ("LookupTableFind", [HANDLE, tensor("int64", 5), tensor("float32", 5)], {}, [("FLOAT", [-2], 100)]),
    ("AdpGetNext", [], {"output_types": ["int8", "int8"]}, [("INT8", [-2], None)] * 2),
    ("AdpGetNext", [], {"output_types": ["int8"], "output_shapes": [[2, 3]]}, [("INT8", [2, 3], 6)]),
    (
        "DynamicPartition",
        [tensor("int8", 3, 2), ints(1, 0, 1)],
        {"num_partitions": 2},
        [("INT8", [1, 2], 2), ("INT8", [2, 2], 4)],
    ),
    ("StringNGrams", [tensor("string", 6), ints(0, 1, 1, 6)], NGRAMS, [("STRING", [4], 64), ("INT32", [4], 16)]),
    ("StringNGrams", [tensor("string", 3), tensor("int32", 5)], NGRAMS, [("STRING", [-1], 48), ("INT32", [5], 20)]),
    (
        "ParseExample",
        [tensor("string", 4), tensor("string", 0), tensor("string"), PROB],
        {"dense_shapes": [[-1, 2]]},
        [("FLOAT", [4, -1, 2], None)],
    ),
    (
        "RotatedNMS",
        [tensor("float32", 9, 5), tensor("float32", 9), tensor("int32", 9)],
        {},
        [("FLOAT", [-1, 5], 180), ("INT32", [-1], 36)],
    ),
]

REFUSALS = [
    ("RandomUniform", [ints(2, -1)], {"dtype": "float32"}, "inputs[0]"),
    ("RandomUniform", [ints(2)], {}, "attrs.dtype"),
    ("Multinomial", [tensor("float32", 4), ints(2)], {}, "logits: expected rank 2"),
    ("UniformCandidateSampler", [tensor("int64", 4, 2)], {"num_true": 3, "num_sampled": 1}, "true_classes"),
    ("DynamicPartition", [tensor("int8", 2), ints(0, 2)], {"num_partitions": 2}, "no partition 2"),
    ("DynamicPartition", [tensor("int8", 2), ints(0, 2)], {"num_partitions": 2**40}, "attrs.num_partitions"),
    ("DynamicStitch", [ints(0, 1), tensor("int8", 3)], {}, "inputs[1]"),
    ("QueueDequeue", [HANDLE], {"component_types": ["word"]}, "attrs.component_types"),
    ("StringJoin", [tensor("string", 2), tensor("string", 3)], {}, "inputs[1]"),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "expected"), ANSWERS)
def test_an_op_gives_the_outputs_worked_by_hand(op_type, inputs, attrs, expected):
    outputs = result_of(op_type, inputs, attrs).outputs
    assert [(output.dtype.name[3:], list(output.shape), output.max_size) for output in outputs] == expected


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "words"), REFUSALS)
def test_an_op_that_cannot_run_is_refused_with_the_cause(op_type, inputs, attrs, words):
    result = result_of(op_type, inputs, attrs)
    assert isinstance(result, Refusal)
    assert words in result.error.detail
