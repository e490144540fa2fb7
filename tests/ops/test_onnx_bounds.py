"""Never too small: ONNX's conformance cases, random models and real models, against what really comes out."""

import random
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from aicpu_engine import size_file
from tests.onnx_models import conformance_cases, faults, outputs_of, report_of, runner, undeclared


@pytest.mark.parametrize(
    ("widen", "min_bounded_share"),
    [
        pytest.param(None, 1, id="static"),
        pytest.param(lambda dim: (min(dim, 1), dim), 0.975, id="up-to"),
        pytest.param(lambda dim: (dim, dim + 2), 0.97, id="from"),
    ],
)
def test_conformance_cases(widen, min_bounded_share):
    """The share leaves out the expanded cases, and ImageDecoder, whose output no shape can bound."""
    wrong, counted, unbounded = [], [], []
    cases = [case for case in conformance_cases() if not widen or "_expanded" not in case.name]
    for case in cases:
        model, real, limits = undeclared(case, widen)
        outputs = outputs_of(report_of(model, input_shape=limits))
        wrong += [(case.name, fault) for fault in faults(outputs, {k: v for k, v in real.items() if k in outputs})]
        if "_expanded" not in case.name and "image_decoder" not in case.name:
            counted.append(case.name)
            if any(name not in outputs or outputs[name].max_size is None for name in real):
                unbounded.append(case.name)
    assert wrong == []
    assert len(counted) > 1000
    assert 1 - len(unbounded) / len(counted) >= min_bounded_share, unbounded


def random_model(rng, follows_values):
    """A chain of ops on x [A, B], whose shapes come from constants, from other shapes and from data."""
    nodes, constants, tensors = [], [], ["x", "w"]

    def const(*values, dtype=np.int64, shape=(-1,)):
        constants.append(numpy_helper.from_array(np.array(values, dtype).reshape(shape), f"c{len(constants)}"))
        return constants[-1].name

    def op(op_type, *inputs, **attrs):
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"], **attrs))
        return nodes[-1].output[0]

    def number():
        dim = op("Gather", op("Shape", rng.choice(tensors)), const(rng.randrange(2)))
        if (kind := rng.choice(["", "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Neg", "float"])) == "float":
            scaled = op("Mul", op("Cast", dim, to=1), const(rng.choice([0.7, 1.5]), dtype="f"))
            return op("Cast", op(rng.choice(["Floor", "Ceil"]), scaled), to=7)
        return dim if not kind else op("Neg", dim) if kind == "Neg" else op(kind, dim, const(rng.randint(1, 3)))

    def index():
        return number() if rng.random() < 0.5 else const(rng.choice([0, 1, 2, 5, -1, -3, 2**63 - 1, -(2**63)]))

    def pair():
        return op("Concat", *rng.sample([number(), rng.choice([number, lambda: const(1)])()], 2), axis=0)

    def spatial(x, op_type, *more, **attrs):
        return op("Squeeze", op(op_type, op("Unsqueeze", x, const(0, 1)), *more, **attrs), const(0, 1))

    def window():
        padding = rng.choice([{"auto_pad": "SAME_UPPER"}, {"pads": [rng.randrange(2)] * 4}])
        return {"kernel_shape": [2, 2], "strides": [rng.randint(1, 3), rng.randint(1, 2)], **padding}

    def scalar(name):
        return op("Squeeze", name, const(0))

    def side():
        return op("Gather", op("Shape", rng.choice(tensors)), const(rng.randrange(2)))

    def computed():
        """A number through a narrow dtype, a root, a power, a signed quotient or a remainder."""
        dim, size = side(), const(rng.randint(2, 4))
        real = op("Cast", dim, to=rng.choice([1, 1, 11]))
        kinds = [
            lambda: op("Cast", op("Mul", dim, const(50)), to=rng.choice([2, 3])),
            lambda: op(rng.choice(["Floor", "Ceil", "Round"]), op("Sqrt", real)),
            lambda: op("Ceil", op("Log", op("Cast", op("Add", dim, const(1)), to=1))),
            lambda: op("Pow", real, const(rng.choice([0.5, 1.5, 2, 0.25]), dtype="f")),
            lambda: op("Pow", const(2), op("Div", dim, size)),
            lambda: op("Mul", op("Cast", dim, to=10), const(rng.choice([0.2, 0.7, 1.4]), dtype=np.float16)),
            lambda: op("Add", op("Div", op("Sub", dim, side()), const(rng.choice([2, -3]))), size),
            lambda: op("Add", dim, op("Mod", op("Sub", size, op("Mod", dim, size)), size)),
            lambda: op("Sub", dim, op("Mod", side(), size)),
        ]
        return op("Cast", rng.choice(kinds)(), to=7)

    def from_data(x):
        """A number that only the data decides, within limits."""
        mask = op("Greater", x, const(0, dtype="f"))
        ends = (const(end, dtype="f", shape=()) for end in (rng.choice([-2, 0, 1]), rng.choice([1, 2.5])))
        kinds = [
            lambda: op("Cast", mask, to=rng.choice([1, 6, 7])),
            lambda: op("Where", mask, const(rng.randint(-1, 3)), side()),
            lambda: op("ArgMax", op("Pad", x, const(1, 1, 0, 0)), axis=rng.randrange(2)),
            lambda: op("Clip", x, *ends),
            lambda: op("Round", op("Sigmoid", x)),
            lambda: op("Mod", op("Cast", x, to=7), const(3)),
            lambda: op("CumSum", op("Cast", mask, to=7), const(1, shape=())),
        ]
        found = op("Cast", op(rng.choice(["ReduceSum", "ReduceMax"]), rng.choice(kinds)(), keepdims=0), to=7)
        found = op("Clip", found, const(-5, shape=()), const(60, shape=()))
        return op(rng.choice(["Add", "Sub", "Mul", "Max"]), *rng.sample([found, const(2)], 2))

    def matched(x):
        gap = op("Sub", op("Shape", rng.choice(tensors)), op("Shape", x))
        half = op("Div", gap, const(2))
        return op("Pad", x, op("Concat", half, op("Sub", gap, half), axis=0))

    def counting_to(end):
        steps = op("Range", scalar(const(0)), scalar(end), scalar(const(rng.choice([1, 2]))))
        return op("Cast", op("Unsqueeze", steps, const(0)), to=1)

    kernel = const(1, 1, 1, 1, dtype="f", shape=(1, 1, 2, 2))
    steps = [
        lambda x: op("Slice", x, index(), index(), const(rng.randrange(2)), const(rng.choice([1, 1, 2, -1, -2]))),
        lambda x: op("Concat", x, x, axis=rng.randrange(2)),
        lambda x: op("Reshape", x, op("Concat", *rng.sample([const(-1), index()], 2), axis=0)),
        lambda x: op("Add", x, op("Transpose", rng.choice(tensors))),
        lambda x: op("Expand", op("ReduceMax", x, const(rng.randrange(2))), pair()),
        lambda x: op("Cast", op("NonZero", x), to=1),
        lambda x: op("Pad", x, op("Concat", pair(), const(1, -1), axis=0)),
        lambda x: op("Tile", x, pair()),
        lambda x: op("ConstantOfShape", pair()),
        lambda x: op("Unique", op("Pad", x, const(1, 1, 0, 0)), axis=rng.randrange(2)),  # empty aborts onnxruntime
        lambda x: op("Resize", x, "", const(rng.choice([0.5, 0.7, 2]), 1.3, dtype="f")),
        lambda x: op(
            "Cast",
            op("Unsqueeze", op("Range", *map(scalar, (number(), number(), const(rng.choice([1, -2]))))), const(0)),
            to=1,
        ),
        lambda x: spatial(x, rng.choice(["MaxPool", "AveragePool"]), ceil_mode=rng.randrange(2), **window()),
        lambda x: spatial(x, rng.choice(["Conv", "ConvTranspose"]), kernel, **window()),
    ]
    if follows_values:
        steps += [
            matched,
            lambda x: op("Concat", "x", op("Transpose", "w"), axis=1),
            lambda x: counting_to(computed()),
            lambda x: counting_to(from_data(x)),
            lambda x: op("ConstantOfShape", op("Concat", computed(), from_data(x), axis=0)),
            lambda x: op("Tile", x, op("Concat", const(1), from_data(x), axis=0)),
            lambda x: op("Pad", x, op("Concat", from_data(x), const(0, 1), computed(), axis=0)),
            lambda x: op("ReduceSum", x, const(*rng.choices([1, -1, 0], k=2))),
            lambda x: op("Flatten", op("Reshape", op("Squeeze", x), op("Concat", side(), const(-1), axis=0))),
        ] * 3
    for _ in range(rng.randint(1, 3)):
        tensors.append(rng.choice(steps)(rng.choice(tensors[-2:])))
    inputs = [helper.make_tensor_value_info(name, 1, shape) for name, shape in (("x", "AB"), ("w", "CA"))]
    graph = helper.make_graph(nodes, "g", inputs, [], constants)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])


def compare_with_onnxruntime(seed, follows_values=False):
    """Return the faults, and for each run that onnxruntime accepted, whether all its tensors had a bound."""
    rng = random.Random(seed)
    model = random_model(rng, follows_values)
    spans = {name: sorted(rng.choices(range(1, 8), k=2)) for name in "ABC"}
    report = report_of(model, dim=spans)
    outputs, found, runs = outputs_of(report), [], []
    try:
        execute = runner(model)
    except Exception:  # a model that onnxruntime refuses shows nothing
        return [], []
    for _ in range(12):
        a, b, c = (rng.randint(*spans[name]) for name in "ABC")
        data = np.random.default_rng(rng.randrange(99)).integers(0, rng.choice([2, 99]), (a + c, a + b)).astype("f")
        try:
            real = execute(x=data[:a, :b].copy(), w=data[:c, :a].copy())
        except Exception:
            continue
        runs.append(all(name in outputs and outputs[name].max_size is not None for name in real))
        found += faults(outputs, {name: array for name, array in real.items() if name in outputs})
    return found, runs


def test_random_models():
    compared = {
        seed: compare_with_onnxruntime(seed) for seed in (*range(400), 1227, 1437, 2033, 5173)
    }  # odd pools; a 0
    assert {seed: found[0] for seed, (found, _) in compared.items() if found} == {}
    bounded = [is_bounded for _, runs in compared.values() for is_bounded in runs]
    assert len(bounded) > 2000
    assert all(bounded)


def test_random_models_that_compute_with_values():
    compared = {seed: compare_with_onnxruntime(seed, follows_values=True) for seed in range(400)}
    assert {seed: found[0] for seed, (found, _) in compared.items() if found} == {}
    assert sum(len(runs) for _, runs in compared.values()) > 2000
    assert [seed for seed, (_, runs) in compared.items() if not all(runs)] == []


def download(repository, file):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from huggingface_hub import hf_hub_download

        try:
            return hf_hub_download(repository, file)
        except Exception as error:
            pytest.skip(f"{repository} cannot be downloaded: {type(error).__name__}")


def test_minilm():
    path = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    outputs = outputs_of(size_file(path, input_shape="input_ids:1~8,1~512"))
    assert (len(outputs), [name for name, output in outputs.items() if output.max_size is None]) == (637, [])
    execute = runner(onnx.load(path))
    for shape in ((1, 1), (1, 512), (8, 64)):
        ids = np.ones(shape, np.int64)
        assert faults(outputs, execute(input_ids=ids, attention_mask=ids, token_type_ids=ids * 0)) == []
    assert outputs["last_hidden_state"].max_size == 8 * 512 * 384 * 4


def test_piper():
    path = download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    limits = ["batch_size=1", "phonemes=1~20"]
    report = size_file(path, dim=limits)
    (cause,) = (warning.message for warning in report.warnings if warning.code == "UNBOUNDED")
    assert report.summary.refused == 0
    assert "Range" in cause
    closed = size_file(path, dim=[*limits, cause.split("--dim ")[1].split("=")[0] + "=1~2000"])
    assert closed.summary.total_max_size is not None
    execute = runner(onnx.load(path))
    for length in (3, 20):
        feed = {
            "input": np.arange(length)[None],
            "input_lengths": np.array([length]),
            "scales": np.array([0, 1, 0], "f"),
        }
        real = execute(**feed)
        assert faults(outputs_of(report), real) == faults(outputs_of(closed), real) == []
