"""GE's graph files: one graph gives one report in every format, and real files match the compiler."""

import gc
import gzip
import json
import os
import pty
import subprocess

import msgspec
import pytest

from aicpu_engine import AicpuError, size_file
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.limits import Limits
from tests import ge_files as ge
from tests.ge_files import AI_CORE, DYNAMIC, WRITERS, aicpu, model, node, tensor
from tests.support import COMMAND, SAMPLES, codes, needs_samples, run, sample_facts

every_format = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
ABS = model(node("abs", "Abs", [], [tensor("FLOAT", [2, 3])], aicpu([24])))


@every_format
def test_one_graph_gives_one_report(write, service):
    report = size_file(write(DYNAMIC))
    assert [(r.name, r.type, r.graph, r.outputs[0].rule, r.outputs[0].bound) for r in report.results] == [
        ("a:b/wh\u00e9re", "Where", None, "shape_range", "upper"),
        ("nms", "NMS", None, "result_summary", "deferred"),
        ("capped", "DecodeJpeg", None, "max_shape", "upper"),
        ("split", "Split", None, "shape", "exact"),
        ("cast", "Cast", "then", "shape", "exact"),
    ]
    assert all(r.output_memsize_vector == r.recorded and not r.warnings for r in report.results)
    summary = report.summary
    assert (summary.ops - (summary.duplicates or 0), summary.selection, summary.audited) == (8, "aicpu", 5)
    assert report.warnings == []
    assert size_file(write(DYNAMIC), all=True).results == size_file(ge.air(DYNAMIC), all=True).results
    answer = service.post("/v1/size/file", content=gzip.compress(write(DYNAMIC)))
    assert answer.json() == json.loads(msgspec.json.encode(report))


@every_format
def test_edges_split_at_the_last_colon_and_skip_control_edges(write):
    out = [tensor("FLOAT", [1])] * 2
    spec = model(node("a:b", "Data", [], out), node("c", "Add", ["a:b:1", ("", tensor("UNDEFINED", [])), "a:b:-1"]))
    first, second = read_file(write(spec), Limits()).graphs[0].nodes[:2]
    assert second.inputs == [first.outputs[1], None]


@pytest.mark.parametrize(("path", "facts"), sample_facts("graphs"))
def test_real_files_match_the_compiler(path, facts):
    report = size_file(path)
    assert (report.format, report.summary.ops, report.summary.refused) == (facts["format"], facts["op_count"], 0)
    expected = {op["name"]: op["output_memsize_vector"] for op in facts.get("recorded_vectors", [])}
    assert {r.name: r.recorded for r in report.results if r.recorded is not None} == expected
    assert {r.name: r.output_memsize_vector for r in report.results if r.name in expected} == expected
    everything = size_file(path, all=True)
    assert len(everything.results) == facts["op_count"] - (everything.summary.duplicates or 0)


@needs_samples
@pytest.mark.parametrize("stage", ["00001", "00008", "00035"])
def test_the_two_real_dumps_of_a_stage_agree(stage):
    def sizes(path):
        return [(r.name, r.type, [(o.dtype, o.shape, o.bound) for o in r.outputs]) for r in size_file(path).results]

    first, second = map(sizes, SAMPLES.glob(f"graphs/protein_ge_*_{stage}_*"))
    assert first
    assert first == second


def test_a_file_that_places_nothing_gives_every_op():
    report = size_file(ge.air(model(node("a", "Abs", [], [tensor("FLOAT", [2])]), node("b", "NoOp"))))
    assert (report.summary.selection, [r.name for r in report.results]) == ("all", ["a", "b"])


def test_a_level_2_dump_has_no_engines_but_keeps_its_vectors():
    assert [r.type for r in size_file(ge.ge_onnx(DYNAMIC, level=2)).results][:2] == ["Where", "FrameworkOp"]


def test_a_bare_graphdef():
    assert size_file(str(ge.model_def(ABS).graph[0]).encode()).results[0].output_memsize_vector == [24]


def test_models_of_a_bundle_may_share_graph_names():
    assert [r.graph for r in size_file(ge.bundle(*[ge.om(ABS)] * 9)).results] == [
        None,
        *(f"root #{n}" for n in range(2, 10)),
    ]


def test_two_byte_codes_of_compressed_attrs():
    spec = model(node("a", "Abs", [], [], {f"a{n}": n for n in range(200)} | aicpu([])))
    assert size_file(ge.om(spec, compress=True)).summary.audited == 1


def test_the_dtype_attr_overrides_the_field():
    spec = model(node("a", "Abs", [], [tensor("FLOAT", [3], __tensor_desc_data_type__=17)]))
    assert size_file(ge.air(spec)).results[0].output_memsize_vector == [48]


def test_a_difference_from_the_recorded_size_warns_and_fails_strict():
    data = ge.om(model(node("abs", "Abs", [], [tensor("FLOAT", [2, 3])], aicpu([64]))))
    (result,) = size_file(data).results
    assert (result.output_memsize_vector, result.recorded, codes(result)) == ([24], [64], ["RECORDED_MISMATCH"])
    assert [run("size", "-", *flags, stdin=data).returncode for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize("write", [ge.om, ge.ge_proto, ge.atc_json])
def test_an_unknown_dtype_or_field_costs_only_its_op(write):
    spec = model(
        node("core", "Relu", [], [tensor(77, [2])], AI_CORE),
        node("new", "Abs", [], [tensor(77, [2])], aicpu([2])),
        node("old", "Abs", ["new:0"], [tensor("FLOAT", [2])], aicpu([8]), novel=1),
    )
    report = size_file(write(spec))
    new, old = report.results
    assert (new.error.code, new.error.pointer) == ("UNKNOWN_DTYPE", "/output_desc/0/dtype")
    assert (old.output_memsize_vector, codes(old), codes(report)) == ([8], ["UNKNOWN_PART"], ["UNKNOWN_PART"])


def test_an_unknown_field_of_a_ge_onnx_node_is_noted():
    report = size_file(ge.ge_onnx(ABS).replace(b"node {", b"node {\nnovel: 1"))
    assert report.summary.sized == 1
    assert "field novel" in report.warnings[0].message


def test_an_unknown_partition_is_skipped():
    report = size_file(ge.container([(0, ge.air(ABS)), (77, b"?")]))
    assert report.summary.sized == 1
    assert "partition of type 77" in report.warnings[0].message


@every_format
def test_shapes_from_before_inference_are_not_taken_for_scalars(write):
    blank = tensor("FLOAT", [])
    spec = model(
        node("x", "Data", [], [tensor("FLOAT", [8, 8])]),
        node("scalar", "Const", [], [blank]),
        node("conv", "CustomConv", [("x:0", blank), "scalar:0"], [blank]),
        node("relu", "Relu", ["conv:0"], [blank]),
    )
    report = size_file(write(spec))
    assert [r.outputs[0].max_size for r in report.results] == [256, 4, None, None]
    assert "NOT_INFERRED" in codes(report)
    assert size_file(write(spec), strict=True).summary.refused == 2


@pytest.mark.parametrize("write", [ge.ge_proto, ge.ge_onnx, ge.atc_json])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "  \n\n"])
def test_text_as_editors_save_it(write, encoding, newline):
    saved = ("\n" + write(DYNAMIC).decode()).replace("\n", newline).encode(encoding)
    assert size_file(saved) == size_file(write(DYNAMIC))


def test_a_folder_in_order_with_a_bad_file(tmp_path):
    dumps = tmp_path / "pid_1_deviceid_0"
    dumps.mkdir()
    for name, data in {"10_b": ge.ge_proto(ABS), "2_a": ge.ge_proto(ABS), "3_cut": ge.ge_proto(ABS)[:-20]}.items():
        (dumps / f"ge_proto_{name}.txt").write_bytes(data)
    (tmp_path / "build.log").write_text("[INFO] done")
    done = run("size", tmp_path, "--json")
    assert [json.loads(line)["file"][-8:] for line in done.stdout.splitlines()] == ["_2_a.txt", "10_b.txt"]
    assert done.returncode == 2
    assert "3_cut.txt: line" in done.stderr
    assert "build.log: skipped" in done.stderr


def test_a_long_read_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "[red]big.txt").write_bytes(ge.ge_proto(DYNAMIC))
    at_once = "import aicpu_engine.cli.progress as p; p._DELAY = 0; import aicpu_engine.cli as c; c.main()"
    screen, terminal = pty.openpty()
    command = [COMMAND[0], "-c", at_once, "size", "--json", tmp_path]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = os.read(screen, 65536)
    os.close(screen)
    assert b"Reading [red]big.txt" in shown
    assert json.loads(done.stdout)["summary"]["sized"] == 5


def test_the_safe_size_covers_a_larger_recorded_one():
    (result,) = size_file(ge.om(model(node("abs", "Abs", [], [tensor("FLOAT", [2, 3])], aicpu([64]))))).results
    assert (result.outputs[0].bound, result.outputs[0].max_size) == ("none", 64)


def test_a_group_that_the_header_does_not_count_is_noted():
    data = bytearray(ge.container([(0, ge.air(ABS))], [(0, ge.air(ABS))]))
    data[156] = 1
    assert codes(size_file(data)) == ["UNKNOWN_PART"]


def test_an_unreadable_shape_is_no_scalar():
    typo, gone = ge.ge_proto(ABS).replace(b"dim:", b"dims:"), ge.ge_onnx(ABS).replace(b"output_desc_shape", b"x")
    assert size_file(typo).results[0].error.code == "DAMAGED_FILE"
    with pytest.raises(AicpuError, match="no shape"):
        size_file(gone)


def test_an_air_may_open_with_an_unknown_field():
    assert size_file(b"\x20\x01" + ge.air(ABS)).summary.sized == 1


def test_a_refused_op_is_freed():
    def held():
        size_file(ge.air(model(node("new", "Abs", [], [tensor(77, [2])]))))
        gc.collect()
        return sum(isinstance(item, AicpuError) for item in gc.get_objects())

    assert held() == held()
