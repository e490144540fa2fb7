import gzip
import json

import onnx.parser
import pytest
from msgspec.structs import replace

from aicpu_engine import AicpuError, diff_plans, size_file
from aicpu_engine.chips.devices import find_device
from aicpu_engine.chips.target import Target
from aicpu_engine.findings import verdict_of
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.kernels.make_facts import make_facts
from aicpu_engine.kernels.shipped import FOLDER, Facts
from aicpu_engine.pipeline.kernel_findings import kernel_findings
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.render.fallen_ops import fallen_lines
from tests.support import ROOT, SAMPLES, needs_samples

CONFIG = ROOT / "config"
RELU = "g ({0}[4] x) => ({0}[4] y) {{ [op] y = Relu(x) }}"
BINARY = "g ({0}[4] a, {0}[4] b) => ({0}[4] y) {{ [op] y = {1}(a, b) }}"
CAST = "g ({0}[4] x) => ({1}[4] y) {{ [op] y = Cast<to={2}>(x) }}"


def encoded(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}').SerializeToString()


def checked(source, soc="Ascend310B4", **keywords):
    options = replace(Options.parse({"soc_version": soc, **keywords}), uses_shipped_kernels=True)
    model = prepare(read_file(encoded(source) if isinstance(source, str) else source, options.limits), options)
    return model, kernel_findings(model, options)


def placement(text, *soc, **keywords):
    return next(node.placement for node in checked(text, *soc, **keywords)[0].nodes() if node.name == "op")


@pytest.mark.parametrize(
    ("text", "soc", "engine", "ge_type"),
    [
        (BINARY.format("int64", "Div"), "Ascend310B4", "AICPU", "RealDiv"),
        (BINARY.format("int64", "Mod"), "Ascend310B4", "AICPU", "Mod"),
        (BINARY.format("int32", "Div"), "Ascend310B4", "AI_CORE", "RealDiv"),
        (BINARY.format("bool", "Xor"), "Ascend310B4", "AI_CORE", "BitwiseXor"),
        (CAST.format("int64", "float16", 10), "Ascend310B4", "AI_CORE", "Cast"),
        (CAST.format("float16", "int64", 7), "Ascend310B4", "AICPU", "Cast"),
        *(
            ("g (float[1,3,8,8] x, float[1,4,4,2] g) => (float[1,3,4,4] y) { [op] y = GridSample(x, g) }", *row)
            for row in [("Ascend310P3", "AI_CORE", "GridSampler2D"), ("Ascend310B4", "AICPU", "GridSampler2D")]
        ),
    ],
)
def test_an_op_is_placed_with_no_tree(text, soc, engine, ge_type):
    found = placement(text, soc)
    assert (found.engine, found.ge_type) == (engine, ge_type)
    assert "8.1.RC1" in found.reason
    assert checked(text, soc)[1] == []


def test_the_advice_includes_a_cast_to_float32():
    reason = placement(BINARY.format("int64", "Div")).reason
    assert "use DT_INT32 instead of DT_INT64, or cast to float32" in reason


@pytest.mark.parametrize("soc", ["Ascend310", "Ascend310B4", "Ascend310P3", "Ascend910B3"])
def test_non_max_suppression_has_a_kernel(soc):
    text = "g (float[1,9,4] b, float[1,2,9] s) => (int64[K,3] y) <int64[1] n = {5}> { y = NonMaxSuppression(b, s, n) }"
    assert checked(text, soc)[1] == []


def test_bfloat16_passes_only_by_a_cast_on_a_chip_without_it():
    assert "once ATC casts DT_BF16 to DT_FLOAT" in placement(RELU.format("bfloat16"), "Ascend310P3").reason


@pytest.mark.parametrize(("soc", "verdict"), [("Ascend310P3", "no"), (None, "unsure")])
def test_a_dtype_that_no_engine_takes_is_an_error_only_on_a_named_chip(soc, verdict):
    findings = checked("g (int64[4] x) => (int64[4] y) { [op] y = HardSwish(x) }", soc)[1]
    assert verdict_of(findings) == verdict
    assert [(finding.atc_code, finding.ops[0].name, finding.ops[0].type) for finding in findings] == [
        ("EZ3003", "op", "HardSwish")
    ]


def test_a_dead_op_does_not_count():
    assert checked("g (int64[4] x) => (int64[4] y) { t = HardSwish(x) y = Identity(x) }")[1] == []


def test_integers_are_uncertain_where_the_kernels_code_decides():
    model, findings = checked(BINARY.format("int64", "Add"))
    assert [(finding.code, finding.ops[0].name) for finding in findings] == [("ENGINE_UNCERTAIN", "op")]
    assert verdict_of(findings) == "yes"
    assert [note.code for note in model.notes] == ["ENGINE_UNCERTAIN"]
    assert checked(BINARY.format("float", "Add"))[1] == []


def test_a_diff_names_the_uncertain_op():
    before, after = (encoded(BINARY.format(dtype, "Add")) for dtype in ("float", "int64"))
    (note,) = diff_plans(before, after, soc_version="Ascend310B4").warnings
    assert note.code == "ENGINE_UNCERTAIN"
    assert note.message.startswith('In the later model: Add "op"')


def test_size_gives_no_all_clear_beside_an_uncertain_op():
    report = size_file(encoded(BINARY.format("int64", "Add")), soc_version="Ascend310B4", opp_path=CONFIG)
    assert [text for _, text in fallen_lines(report)] == ["", "Some ops may fall to AICPU; the warnings name them."]


@pytest.mark.parametrize(
    ("soc", "verdict"), [("Ascend310P3", "no"), ("Ascend910", "no"), ("Ascend310B1", "yes"), ("SD3403", "unsure")]
)
def test_a_bfloat16_mode_needs_a_chip_that_takes_it(soc, verdict):
    assert verdict_of(checked(RELU.format("float"), soc, precision_mode="allow_mix_precision_bf16")[1]) == verdict


def test_a_chip_with_no_facts_says_so():
    model, findings = checked(RELU.format("float"), "Ascend950PR_9599")
    assert "any op may fall to AICPU" in model.notes[0].message
    assert [finding.severity for finding in findings] == ["note"]


def test_the_users_tree_wins_and_the_facts_fill_its_gaps():
    text = BINARY.format("float", "Add")
    assert "8.1.RC1" not in placement(text, opp_path=CONFIG).reason
    assert "8.1.RC1" in placement(text, "Ascend310P3", opp_path=CONFIG).reason


def test_soc_names_and_the_duos_smaller_chip():
    assert Target.parse("ascend910").soc_version == "Ascend910A"
    assert Target.parse("Ascend950DT_9578").family == "ascend950"
    assert find_device("Atlas-300I-Duo-96GB").capacity == (43693 - 1946) * 2**20


def test_facts_are_made_from_a_tree(tmp_path):
    make_facts(CONFIG, tmp_path, "1.0")
    facts = Facts((tmp_path / "ascend310b.tsv").read_text())
    table = json.loads(next(CONFIG.glob("built-in/**/aic-*.json")).read_text())
    assert facts.release == "CANN 1.0"
    assert all(facts.ai_core_entry(op_type) for op_type in table)


def test_a_broken_table_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "aic-ascend310-ops-info.json.gz").write_bytes(gzip.compress(b"{}")[:-4])
    with pytest.raises(AicpuError, match="aic-ascend310"):
        make_facts(tmp_path, tmp_path / "out", "1.0")
    assert not (tmp_path / "out").exists()


@needs_samples
def test_the_shipped_facts_are_those_of_the_real_tables(tmp_path):
    made = make_facts(SAMPLES / "kernels/cann81", tmp_path, "8.1.RC1")
    assert sorted(path.name for path in made) == sorted(path.name for path in FOLDER.iterdir())
    assert all(path.read_text() == (FOLDER / path.name).read_text() for path in made)


@needs_samples
def test_yolo_has_no_op_on_aicpu():
    model, findings = checked(SAMPLES / "exports/yolov8n.onnx.gz")
    assert {node.placement.engine for node in model.nodes()} == {"AI_CORE", "NONE"}
    assert findings == []
