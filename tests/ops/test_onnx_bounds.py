"""Never too small: ONNX's conformance cases and real models, against what really comes out."""

import warnings

import numpy as np
import onnx
import pytest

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
