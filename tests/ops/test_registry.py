"""The registry, what a registration does to a result, and plugins."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from aicpu_engine import AicpuError, OpDesc, TensorDesc, size_file
from aicpu_engine.kernels import read_catalogue
from aicpu_engine.ops import DeleteInput, MoveInput, Registry, Signature, global_registry, register_kernel, register_op
from tests.opp_trees import entry, write
from tests.support import EXAMPLES, encode, run, serving

X = {"dtype": "float32", "shape": [2, 3]}
HALF = X | {"dtype": "float16"}


@pytest.fixture
def registry():
    return Registry(global_registry)


def results(registry, op_type, *inputs, **attrs):
    op = {"type": op_type, "name": "n", "inputs": inputs, "attrs": attrs}
    return size_file(encode(op), resolve=True, registry=registry).results


class Bytes:
    """An op whose output has as many bytes as its attr `n` says, or as it has inputs."""

    def infer(self, op):
        n = op.attrs.get("n", len(op.inputs))
        return [TensorDesc("int8", n if isinstance(n, list) else [n])]


def test_the_first_registration_stays():
    registry = Registry()
    register_op("A", registry=registry)(list)
    with pytest.warns(UserWarning, match='"A" is already registered'):
        register_op("A", registry=registry)(dict)
    assert registry.find("A") is None
    assert registry.get("A") == []
    assert registry.find("A") is registry.get("A")
    assert registry.op_types() == ["A"]
    assert registry.get("B") is None
    assert "A" not in global_registry
    registry.remove("A", "B")
    register_op("A", registry=registry)(dict)
    assert registry.get("A") == {}


def test_one_instance_under_threads_even_if_it_calls_back(registry):
    made = []

    @register_op("Slow", registry=registry)
    def create():
        time.sleep(0.05)
        with ThreadPoolExecutor(1) as other:
            made.append((registry.get("Where"), other.submit(registry.get, "Fast").result(10), registry.op_types()))
        return object()

    register_op("Fast", registry=registry)(object)
    with ThreadPoolExecutor(8) as pool:
        assert (len(set(pool.map(registry.get, ["Slow"] * 8))), len(made)) == (1, 1)


def test_creators_that_need_each_other_fail_and_do_not_hang(registry):
    register_op("A", registry=registry)(lambda: (time.sleep(0.05), registry.get("B")))
    register_op("B", registry=registry)(lambda: (time.sleep(0.05), registry.get("A")))
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(registry.get, name) for name in "AB"]
        assert [future.exception(10).code for future in futures] == ["PLUGIN_FAILED"] * 2


def test_guards_nest_and_are_thread_local():
    outer, inner = Registry(), Registry()
    with outer.loading():
        with inner.loading():
            register_op("Inner")(Bytes)
        thread = threading.Thread(target=register_op("Elsewhere"), args=(Bytes,))
        thread.start()
        thread.join()
        register_op("Outer")(Bytes)
    assert (outer.op_types(), inner.op_types()) == (["Outer"], ["Inner"])
    assert "Inner" not in global_registry
    assert "Outer" not in global_registry
    assert "Elsewhere" in global_registry
    global_registry.remove("Elsewhere")


@pytest.mark.parametrize("fault", [lambda: register_op("A")(Bytes), lambda: register_op("")])
def test_a_load_is_all_or_nothing(fault):
    registry = Registry()

    def load():
        with registry.loading():
            register_op("A")(Bytes)
            fault()

    with pytest.raises(AicpuError):
        load()
    assert registry.op_types() == []


def test_origin_framework_imply_type_and_parse(registry):
    register_op("Copy", origin_types="TfCopy", framework="tensorflow", imply_type="AI_CPU", registry=registry)(Bytes)

    @register_op("Parsed", origin_types=["TfParsed"], registry=registry)
    class Parsed(Bytes):
        def parse(self, op):
            return {"n": op.attrs["length"]}

    (copied,), (parsed,) = results(registry, "TfCopy", n=7), results(registry, "TfParsed", length=9)
    assert (copied.type, copied.output_memsize_vector, parsed.output_memsize_vector) == ("Copy", [7], [9])
    assert (copied.origin.type, copied.origin.framework, copied.origin.imply_type) == ("TfCopy", "tensorflow", "ai_cpu")


def test_expand_update_and_workspace(registry):
    @register_op("Padded", registry=registry)
    class Padded(Bytes):
        def update(self, op):
            return OpDesc(op.type, op.name, op.inputs, [TensorDesc("int8", [op.outputs[0].shape[0] + 32])])

        def workspace(self, op):
            return [op.outputs[0].shape[0] * 2]

    @register_op("Both", registry=registry)
    class Both:
        def expand(self, op, emit):
            return emit("Where", emit("Padded", op.inputs, name="first"))

    found = [(r.name, r.output_memsize_vector, r.workspace) for r in results(registry, "Both", X)]
    assert found == [("first", [33], [66]), ("n_Where_1", [264], [])]


def test_an_update_that_reuses_its_attrs_leaves_earlier_ops_alone(registry):
    attrs = {"_aicpu_unknown_shape": True}

    @register_op("Reusing", registry=registry)
    class Reusing:
        def update(self, op):
            attrs["_unknown_shape_type"] = op.attrs["kind"]
            return replace(op, attrs=attrs)

    output = {"dtype": "float32", "shape": [-1], "shape_range": [[0, 900]]}
    ops = [{"type": "Reusing", "outputs": [output], "attrs": {"kind": kind}} for kind in (3, 4)]
    found = size_file(encode(ops), resolve=True, registry=registry).results
    assert [result.output_memsize_vector for result in found] == [[3600], [32]]


def test_supported_dtypes_and_formats(registry):
    register_op("In", input_dtypes=["float32"], input_formats=[["ND", "NCHW"]], registry=registry)(Bytes)
    register_op("Out", output_dtypes=[["int32"]], registry=registry)(Bytes)
    assert results(registry, "In", X | {"format": "ND"})[0].output_memsize_vector == [1]
    asked = [("In", HALF), ("In", X | {"format": "NHWC"}), ("Out", X)]
    pointers = [results(registry, *args)[0].error.pointer for args in asked]
    assert pointers == ["/inputs/0/dtype", "/inputs/0/format", "/outputs/0/dtype"]


@pytest.mark.parametrize(
    ("change", "attrs", "size"),
    [
        (MoveInput(1, "n"), {}, 5),
        (MoveInput(1, "n", "scalar_value"), {}, 5),
        (MoveInput(0, "n", "shape"), {}, 6),
        (MoveInput(0, "t", "dtype"), {}, 1),
        (DeleteInput(1, "bias", False), {"bias": False}, 1),
        (DeleteInput(1, "bias", False), {"bias": True}, 2),
    ],
)
def test_input_changes(registry, change, attrs, size):
    register_op("Op", input_changes=[change], registry=registry)(Bytes)
    five = {"dtype": "int32", "shape": [], "const_value": 5}
    assert results(registry, "Op", X, five, **attrs)[0].output_memsize_vector == [size]


def test_implementations_by_signature(registry, tmp_path):
    def add(signature, workspace):
        register_kernel("Op", signature, registry=registry)(type("K", (Bytes,), {"workspace": lambda *_: [workspace]}))

    def chosen(*inputs):
        (result,) = results(registry, "Op", *inputs)
        return result.error.code if hasattr(result, "error") else result.workspace[0]

    add(Signature(["float32", "float16"], ["int8"]), 1)
    add(Signature(["float16"], all_same=True), 2)
    add(Signature(["float32", "float16"]), 3)
    assert [chosen(X, HALF), chosen(HALF, HALF, HALF), chosen(HALF, X)] == [1, 2, "UNSUPPORTED_OP"]
    op = OpDesc("Op", inputs=[HALF])
    assert registry.create_kernel(op) is not registry.create_kernel(op)
    registry.replace_signatures("Op", [Signature(["int8"]), Signature(["float32"])])
    assert (len(registry.signatures("Op")), chosen(X)) == (2, 2)
    registry.replace_signatures("Op", [Signature(["int8"])] * 2 + [Signature(["float32"])])
    assert chosen(X) == 1
    catalogue = write(tmp_path / "c.json", {"Op": entry(input0="x:DT_FLOAT16,DT_BOOL", output0="y:DT_INT8")})
    registry.fill_signatures("Op", read_catalogue(catalogue)["Op"])
    assert (registry.signatures("Op"), chosen(HALF)) == ([Signature([["bool", "float16"]], ["int8"])], 1)


def plugin(path, body, head='@register_op("Op")'):
    imports = "from aicpu_engine import TensorDesc\nfrom aicpu_engine.ops import register_op"
    return write(path, f"{imports}\n{head}\nclass Op:\n    def infer(self, op):\n        {body}\n")


def test_two_applications_define_one_op_differently(tmp_path):
    files = [plugin(tmp_path / f"{n}.py", f"return [TensorDesc('int8', [{n}])]") for n in (1, 2)]
    sizes = [size_file(b'{"type": "Op"}', resolve=True, plugin=file).summary.total_size for file in files * 2]
    assert sizes == [1, 2, 1, 2]
    assert "Op" not in global_registry
    done = run("size", "-", "--resolve", "--json", *(f"--plugin={file}" for file in files), stdin=b'{"type": "Op"}')
    assert json.loads(done.stdout)["summary"]["total_size"] == 1
    assert "2.py: the op" in done.stderr


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", "Op.infer raised ZeroDivisionError at p.py line 6"),
        ("raise SystemExit", "SystemExit"),
        ("return None", "Op.infer returned a wrong value: expected a list"),
        ("return [TensorDesc('flaot', [])]", "unknown dtype"),
    ],
)
def test_a_plugin_that_fails_on_an_op_refuses_it_alone(tmp_path, body, words):
    ops = [{"type": "Op"}, {"type": "Identity", "inputs": [X]}]
    bad, good = size_file(encode(ops), resolve=True, plugin=plugin(tmp_path / "p.py", body)).results
    assert bad.error.code == "PLUGIN_FAILED"
    assert words in bad.error.detail
    assert good.output_memsize_vector == [24]


@pytest.mark.parametrize("command", [["size", "examples/where.json"], ["serve"]])
@pytest.mark.parametrize("head", ["import absent", "(", "@register_op"])
def test_a_plugin_that_fails_to_import_stops_the_start(tmp_path, command, head):
    done = run(*command, "--plugin", plugin(tmp_path / "broken.py", "pass", head), timeout=60)
    assert done.returncode == 2
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1
    assert "broken.py" in done.stderr


def test_the_example_plugin_installed(tmp_path):
    source = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True, capture_output=True)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    (result,) = json.loads(run("size", source / "op.json", "--resolve", "--json", env=env).stdout)["results"]
    assert (result["output_memsize_vector"], result["workspace"]) == ([32000], [4096])
    with serving(env=env) as service:
        assert service.post("/v1/size?resolve=true", content=(source / "op.json").read_bytes()).json() == result


def test_an_expansion_fills_the_range_that_a_given_output_lacks(registry):
    register_op("Op", registry=registry)(type("Op", (), {"expand": lambda _, op, emit: emit("Where", op.inputs)}))
    op = {"type": "Op", "inputs": [X], "outputs": [{"dtype": "int64", "shape": [-1, 2]}]}
    assert size_file(encode(op), resolve=True, registry=registry).summary.total_size == 96


def test_a_taken_origin_costs_only_that_origin_and_a_print_spoils_nothing(tmp_path):
    head = '@register_op("Op", origin_types=["ai.onnx::13::Min", "Free"])'
    file = plugin(tmp_path / "p.py", "return print('debug') or [TensorDesc('int8', [3])]", head)
    done = run("size", "-", "--resolve", "--json", "--plugin", file, stdin=b'{"type": "Free"}')
    assert json.loads(done.stdout)["summary"]["total_size"] == 3
    assert "ai.onnx::13::Min" in done.stderr
