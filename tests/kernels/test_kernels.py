"""Loading an OPP tree, choosing a kernel, and saying what GE would do."""

import itertools
import json
import shutil

import pytest

from aicpu_engine import AicpuError, size_file
from aicpu_engine.kernels import read_catalogue, trace
from aicpu_engine.kernels.tree import load_tree
from tests.opp_trees import IN_VENDOR, entry, make_tree, real_tree, write
from tests.support import ROOT, SAMPLES, codes, encode, needs_samples, run, serving

F = {"dtype": "float32", "shape": [2]}
INT = {"dtype": "int32", "shape": [2]}
OP = {"Op": entry()}


def resolved(root, inputs=(F,), outputs=(F,), op_type="Op", **attrs):
    op = {"type": op_type, "inputs": inputs, "outputs": outputs, "attrs": attrs}
    return size_file(encode(op), resolve=True, opp_path=root).results[0]


def vendors(root):
    return trace.vendors(load_tree(root))


@needs_samples
def test_the_real_catalogues_load_whole(tmp_path):
    found = vendors(real_tree(tmp_path))
    assert {c.lib: c.ops for c in found.catalogues if c.ops} == {
        "AICPUKernel": 231,
        "TFKernel": 648,
        "HOSTCPUKernel": 85,
    }
    assert set(codes(found)) == {"CATALOGUE_TYPO"}
    assert sum('"DT_FLOAT64"' in w.message and '"DT_DOUBLE"' in w.message for w in found.warnings) >= 1
    assert len(trace.listing(load_tree(tmp_path)).ops) == 847


@needs_samples
def test_the_real_single_files_are_read():
    facts = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
    counts = {key: fact["op_count"] for key, fact in facts.items() if "kernel_" in fact["format"] and ".gz" not in key}
    assert {key: len(read_catalogue(SAMPLES / key)) for key in counts} == counts != {}


@needs_samples
def test_the_dtype_can_change_the_sizing_rule(tmp_path):
    def kernel(dtype):
        inputs = [{"name": "x", "dtype": dtype, "shape": [4]}]
        return resolved(real_tree(tmp_path), inputs, None, "Unique").kernel

    assert (kernel("int32").lib, kernel("int32").shape_type, kernel("complex64")) == ("TFKernel", 3, None)


def test_the_order_of_custom_catalogues(tmp_path, monkeypatch):
    root = make_tree(tmp_path / "opp", "b,a", {"a": OP, "b": OP}, aicpu=OP)
    assert resolved(root).kernel.vendor == "b"
    write(tmp_path / "mine" / IN_VENDOR, OP)
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f":{tmp_path}/mine/:")
    monkeypatch.setenv("ASCEND_OPP_PATH", str(root))
    assert [kernel.vendor for kernel in trace.trace(load_tree(), "Op").shadowed] == ["b", "a", None]
    assert resolved(None).kernel.vendor == "mine"


def test_the_old_layout_and_cann_s_own_custom_ops(tmp_path, monkeypatch):
    make_tree(tmp_path, stem="op_impl/built-in", tf=OP)
    assert resolved(tmp_path).kernel.lib == "TFKernel"
    write(tmp_path / "op_impl/custom/cpu/config/cust_aicpu_kernel.json", {"Op": entry(2)})
    assert resolved(tmp_path).kernel.shape_type == 2
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "none"))
    assert resolved(tmp_path).kernel.lib == "TFKernel"
    for number in (3, 4):
        write(tmp_path / f"built-in/op_impl/aicpu/config/aicpu_{number}.json", {"Op": entry(number)})
    assert resolved(tmp_path).kernel.shape_type == 4


def test_a_custom_entry_hides_the_built_in_one_even_when_it_refuses(tmp_path):
    takes = {name: {"Op": entry(input0=f"x:{dtype}")} for name, dtype in (("half", "DT_FLOAT16"), ("f", "DT_FLOAT"))}
    make_tree(tmp_path, "a", {"a": takes["half"]}, aicpu=OP, tf=takes["f"])
    assert resolved(tmp_path).kernel.engine == "DNN_VM_AICPU"
    missed = resolved(tmp_path, [INT])
    assert (missed.kernel, missed.output_memsize_vector, codes(missed)) == (None, [8], ["NO_KERNEL"])
    assert (
        "CUSTAICPUKernel of a: input 0 (x) is DT_INT32, but it takes DT_FLOAT16. "
        "TFKernel: input 0 (x) is DT_INT32, but it takes DT_FLOAT."
    ) in missed.warnings[0].message


OMITTED = {"dtype": "undefined", "shape": []}
XK = {"input0": "x:DT_FLOAT", "input1": "k:DT_INT32"}


@pytest.mark.parametrize(
    ("ports", "inputs", "taken"),
    [
        pytest.param(XK, [F, INT], True, id="by-position"),
        pytest.param(XK, [INT, F], False, id="by-position-wrong"),
        pytest.param(XK, [INT | {"name": "k"}, F | {"name": "x"}], True, id="by-name"),
        pytest.param(XK, [INT | {"name": "other"}], True, id="unknown-name-is-unchecked"),
        pytest.param(XK, [OMITTED, INT], False, id="omitted-input-shifts-the-names"),
        pytest.param({"input1": "k:DT_INT32"}, [F, INT], True, id="port-left-out"),
        pytest.param({"dynamic_input0": "x:DT_FLOAT", "input1": "k:DT_BOOL"}, [INT, INT], True, id="dynamic"),
        pytest.param({"input0": "x"}, [F], False, id="no-type-refuses-all"),
        pytest.param({"input0": "x:DT_INT32, DT_FLOAT"}, [F], False, id="blank-drops-a-dtype"),
        pytest.param({"input0": "ref:DT_INT32", "output0": "ref:DT_FLOAT"}, [F], True, id="output-wins-a-name"),
    ],
)
def test_ports(tmp_path, ports, inputs, taken):
    assert bool(resolved(make_tree(tmp_path, aicpu={"Op": entry(**ports)}), inputs).kernel) is taken


def test_special_cases_and_pins(tmp_path):
    make_tree(tmp_path, aicpu=OP | {"TransData": entry()}, tf=OP | {"StridedSliceGrad": entry()})
    sides = [F | {"format": "NCHW"}], [F | {"format": "FRACTAL_Z"}]
    assert [bool(resolved(tmp_path, *sides, "TransData", groups=n).kernel) for n in (1, 2)] == [False, True]
    assert resolved(tmp_path, [INT, INT, INT, F], [F], "StridedSliceGrad").kernel is None
    pins = {"_specified_engine_name": "DNN_VM_AICPU", "_specified_kernel_lib_name": "aicpu_tf_kernel"}
    assert resolved(tmp_path, **pins).kernel.lib == "TFKernel"


RANGED = {"dtype": "float32", "shape": [-1], "shape_range": [[0, 10]]}


def test_an_op_gets_its_kernel_whatever_came_before_it_in_the_batch(tmp_path):
    make_tree(tmp_path, aicpu={"Op": entry(3, input0="x:DT_FLOAT")}, tf={"Op": entry(4, input0="x:DT_FLOAT,DT_INT32")})
    pins = {"_specified_engine_name": "DNN_VM_AICPU", "_specified_kernel_lib_name": "aicpu_tf_kernel"}
    cases = [
        ({}, ("AICPUKernel", "shape")),
        ({"inputs": [INT]}, ("TFKernel", "shape")),
        ({"inputs": [F | {"dtype": "bool"}]}, (None, "shape")),
        ({"attrs": pins}, ("TFKernel", "shape")),
        ({"outputs": [RANGED]}, ("AICPUKernel", "shape_range")),
        ({"inputs": [INT], "outputs": [RANGED]}, ("TFKernel", "result_summary")),
    ]
    for first, second in itertools.product(cases, repeat=2):
        ops = [{"type": "Op", "inputs": [F], "outputs": [F]} | changes for changes, _ in (first, second)]
        results = size_file(encode(ops), resolve=True, opp_path=tmp_path).results
        assert [(op.kernel and op.kernel.lib, op.outputs[0].rule) for op in results] == [first[1], second[1]]


@pytest.mark.parametrize(
    ("lib", "kernel", "output", "attrs", "rule"),
    [
        ("aicpu", entry(1), RANGED, {}, "shape"),
        ("aicpu", entry(3), RANGED, {}, "shape_range"),
        ("aicpu", entry(4), RANGED, {}, "result_summary"),
        ("aicpu", entry(4), F, {}, "shape"),
        ("aicpu", entry(4), RANGED, {"_unknown_shape_type": 3}, "shape_range"),
        ("tf", entry(1), F, {"_aicpu_input_output_dtstring": True}, "result_summary"),
        ("tf", entry(4), RANGED, {"_op_max_shape": "8"}, "shape_range"),
        ("tf", entry(4, {"noTiling": "TRUE"}), RANGED, {"_op_max_shape": "10"}, "max_shape"),
    ],
)
def test_the_kernel_decides_the_rule(tmp_path, lib, kernel, output, attrs, rule):
    assert resolved(make_tree(tmp_path, **{lib: {"Op": kernel}}), [F], [output], **attrs).outputs[0].rule == rule


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        ({"workspaceSize": "100"}, [0]),
        ({"userDefined": "True"}, [2048]),
        ({"userDefined": "True", "workspaceSize": "100"}, [102400]),
        ({"userDefined": "True", "workspaceSize": "1024"}, [512000]),
    ],
)
def test_workspace(tmp_path, info, expected):
    assert resolved(make_tree(tmp_path, "a", {"a": {"Op": entry(1, info)}})).workspace == expected


def test_init_conf_in_the_toolkit(tmp_path):
    root = make_tree(tmp_path / "opp", "a", {"a": OP}, aicpu={"Op": entry(1, {"kernelSo": "libcpu_kernels.so"})})
    conf = tmp_path / "x86_64-linux/lib64/plugin/opskernel/config/init.conf"
    write(
        conf, "\ufeffDNN_VM_AICPU_ASCENDOpsKernel = AICPUKernel\r\nLoadCpuKernelsInModel=1\r\nLoadCpuKernelsInModel=0"
    )
    assert (resolved(root).kernel.lib, resolved(root).workspace) == ("AICPUKernel", [2048])
    write(conf, "DNN_VM_AICPU_ASCENDOpsKernel = CUSTAICPUKernel, AICPUKernel")
    assert codes(vendors(root)) == ["GE_FAILS"]


@pytest.mark.parametrize(
    ("priority", "alpha", "order", "code", "words"),
    [
        ("alpha, beta", OP, ["alpha"], "PRIORITY_MISREAD", "Write load_priority=alpha,beta"),
        ("alpha,gamma,beta", OP, ["alpha", "beta"], "VENDOR_MISSING", '"gamma"'),
        ("alpha", OP, ["alpha"], "VENDOR_UNLISTED", "load_priority=alpha,beta"),
        ("alpha,beta", '{"Op": {},}', [], "VENDORS_DROPPED", 'later vendor: "beta"'),
        ("alpha,beta", {"Op": entry(1, {"implementType": "x"})}, [], "VENDORS_DROPPED", "Op.opInfo.implementType"),
        ("alpha,beta", {"Op": entry(5)}, ["beta"], "CATALOGUE_SKIPPED", "subTypeOfInferShape"),
        ("alpha,beta", {"Op": entry(1, {"computeCost": 100})}, ["beta"], "CATALOGUE_SKIPPED", "in quotes"),
        ("alpha,beta", {"Op": entry(input0="x:DT_FLAOT")}, ["alpha", "beta"], "CATALOGUE_TYPO", 'mean "DT_FLOAT"'),
    ],
)
def test_what_ge_really_does(tmp_path, priority, alpha, order, code, words):
    found = vendors(make_tree(tmp_path, priority, {"alpha": alpha, "beta": OP}))
    assert found.load_order == order
    assert codes(found) == [code]
    assert words in found.warnings[0].message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_catalogue_named_by_the_user(tmp_path, encoding):
    assert list(read_catalogue(write(tmp_path / "ops.json", json.dumps(OP).encode(encoding)))) == ["Op"]


@pytest.mark.parametrize("value", ["NaN", "oops"])
def test_a_catalogue_s_syntax_error_is_placed(tmp_path, value):
    with pytest.raises(AicpuError, match="line 2, column 7: invalid JSON"):
        read_catalogue(write(tmp_path / "ops.json", f'{{\n"Op": {value}}}'))


def test_an_unreadable_config(tmp_path):
    (make_tree(tmp_path, None, {"a": OP}) / "vendors/config.ini").mkdir()
    assert codes(vendors(tmp_path)) == ["CONFIG_UNREADABLE"]
    assert [(c.status, c.reason) for c in vendors(tmp_path).catalogues if c.vendor] == [
        ("not_read", "config.ini cannot be read")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_full_width_comma_is_named_once_with_a_readable_fix(tmp_path, encoding):
    make_tree(tmp_path, None, {"alpha": OP, "beta": OP})
    write(tmp_path / "vendors/config.ini", "load_priority=alpha\uff0cbeta\n".encode(encoding))
    (warning,) = vendors(tmp_path).warnings
    assert warning.message.endswith(
        'line 1: GE looks for "alpha\uff0cbeta", as it does not split the list at the full-width comma (U+FF0C), '
        'and so does not load "alpha", "beta". Write load_priority=alpha,beta as the first line.'
    )


def test_no_fix_holds_undecodable_text(tmp_path):
    make_tree(tmp_path, None, {"alpha": OP, "beta": OP})
    write(tmp_path / "vendors/config.ini", "load_priority=alpha\uff0cbeta\n".encode("big5"))
    misread, unlisted, _ = vendors(tmp_path).warnings
    assert "The line is not UTF-8; type it again" in misread.message
    assert "Write load_priority=alpha,beta in" in unlisted.message


def test_a_missing_vendor_s_warning_names_the_sibling_with_the_op(tmp_path):
    make_tree(
        tmp_path, "customize,listed", {"listed": {"Other": entry()}, "mine": dict.fromkeys("ABCDE", entry()) | OP}
    )
    assert (
        vendors(tmp_path)
        .warnings[0]
        .message.endswith('remove the name. Beside it, "mine" has A, B, C, D, E and 1 more.')
    )
    holder = 'The vendor "mine" has Op, but load_priority does not list it.'
    assert holder in trace.trace(load_tree(tmp_path), "Op").warnings[0].message
    report = size_file(encode({"type": "Op", "outputs": []}), resolve=True, opp_path=tmp_path)
    assert holder in report.results[0].warnings[0].message


def test_a_lost_vendor_shows_in_the_trace_and_the_report(tmp_path):
    make_tree(tmp_path, "alpha, beta", {"alpha": {}, "beta": OP})
    found = trace.trace(load_tree(tmp_path), "Op")
    assert (found.kernel, [s.vendor for s in found.searched if s.outcome == "not_loaded"]) == (None, ["beta"])
    report = size_file(encode({"type": "Op", "outputs": []}), resolve=True, opp_path=tmp_path)
    assert codes(report) == ["PRIORITY_MISREAD"]
    assert run("kernels", "Op", "--opp-path", tmp_path).returncode == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ini_named_by_the_user(tmp_path, encoding):
    lines = ["[Op]", "opInfo.opKernelLib=CUSTAICPUKernel", *(f"opInfo.{k}={v}" for k, v in entry(4)["opInfo"].items())]
    ini = write(tmp_path / "op.ini", "\r\n".join(lines).encode(encoding))
    (result,) = size_file(encode({"type": "Op", "outputs": [RANGED]}), resolve=True, catalogue=ini).results
    assert (result.kernel.lib, result.output_memsize_vector, result.workspace) == ("CUSTAICPUKernel", [32], [2048])


def test_a_tree_loads_once_until_it_changes(tmp_path):
    first = load_tree(make_tree(tmp_path, aicpu=OP))
    assert load_tree(tmp_path) is first
    assert "New" in load_tree(make_tree(tmp_path, aicpu={"New": entry()})).candidates
    with pytest.raises(AicpuError, match="no folder"):
        load_tree(tmp_path / "absent")


def test_the_service_answers_as_the_command_does(tmp_path):
    root = shutil.copytree(ROOT / "config", tmp_path / "opp")
    asked = {"/v1/vendors": ["vendors"], "/v1/kernels": ["kernels"], "/v1/kernels/Where": ["kernels", "Where"]}
    printed = {url: json.loads(run(*args, "--json", "--opp-path", root).stdout) for url, args in asked.items()}
    with serving("--opp-path", root) as service:
        shutil.rmtree(root)
        assert {url: service.get(url).json() for url in asked} == printed
        result = service.post("/v1/size?resolve=true", json={"type": "Where", "inputs": [F | {"dtype": "bool"}]}).json()
    kernel = {"lib": "CUSTAICPUKernel", "engine": "DNN_VM_AICPU_ASCEND", "vendor": "alpha", "shape_type": 3}
    assert (result["kernel"], result["workspace"]) == (kernel, [102400])


def test_an_entry_that_takes_no_dtype_does_not_win(tmp_path):
    make_tree(tmp_path, aicpu={"Op": entry(input0="x")}, tf=OP)
    assert trace.trace(load_tree(tmp_path), "Op").kernel.lib == "TFKernel"
