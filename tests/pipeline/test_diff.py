import gzip
import json

import msgspec
import pytest

from aicpu_engine import AicpuError, diff_plans, model_info, plan_memory, size_file
from tests.onnx_models import parse
from tests.support import EXAMPLES, ROOT, encode, op, run

SAVED = ROOT / "tests" / "saved" / "plan_version_1.json"  # never regenerate it: it stands for what users have stored
SAVED_2 = SAVED.with_name("plan_version_2.json")  # nor this
MODEL = EXAMPLES / "select.onnx"


def ops(**lengths):
    return encode([op("int8", [length], name=name) for name, length in lengths.items()])


def changes(diff):
    return [(tensor.name, tensor.before, tensor.after, tensor.growth) for tensor in diff.tensors]


def test_tensors_are_ranked_by_their_change():
    diff = diff_plans(ops(same=512, gone=2048, grown=512), ops(same=512, grown=1536, new=4096))
    assert changes(diff) == [("new:0", 0, 4096, 4096), ("gone:0", 2048, 0, -2048), ("grown:0", 512, 1536, 1024)]
    assert (diff.before.total, diff.after.total, diff.growth) == (3072, 6144, 3072)


@pytest.mark.parametrize(
    ("limit", "fits"),
    [
        ("5%", True),
        ("4.99 %", False),
        ("\uff15\uff05", True),
        ("512", True),
        (511, False),
        ("0.5KiB", True),
        ("0%", False),
        (0, False),
    ],
)
def test_the_limit_itself_is_allowed(limit, fits):
    assert diff_plans(ops(x=10240), ops(x=10752), max_growth=limit).max_growth.fits is fits


@pytest.mark.parametrize("limit", ["", "-5%", "five", "5%%"])
def test_a_wrong_limit_is_named(limit):
    with pytest.raises(AicpuError, match=r"--max-growth: .* neither a percentage nor a size"):
        diff_plans(ops(x=1), ops(x=1), max_growth=limit)


@pytest.mark.parametrize(("before", "after", "fits"), [(512, -1, False), (-1, -1, True), (-1, 512, True)])
def test_only_a_lost_bound_fails_any_limit(before, after, fits):
    diff = diff_plans(ops(x=before), ops(x=after), max_growth="1GiB")
    assert diff.max_growth.fits is fits
    assert "UNBOUNDED" in [warning.code for warning in diff.warnings]


def test_ops_that_move():
    def plan(dtype, more=""):
        model = parse(
            f"g ({dtype}[8] x) => (y{', z' * bool(more)}) {{ [least] y = Min(x, x) {more} }}"
        ).SerializeToString()
        return plan_memory(model, soc_version="Ascend310B4", opp_path=ROOT / "config")

    on_core, fallen = plan("int32"), plan("int64", "[find] z = NonZero(y)")
    diff = diff_plans(on_core, fallen)
    assert [(op.type, op.in_both) for op in diff.to_aicpu] == [("Minimum", True), ("NonZero", False)]
    assert "use DT_INT32" in diff.to_aicpu[0].reason
    assert (diff.from_aicpu, diff_plans(fallen, on_core).from_aicpu) == ([], diff.to_aicpu)


@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param(str.encode, id="as-saved"),
        pytest.param(lambda text: text.encode("utf-16"), id="by-powershell"),
        pytest.param(lambda text: gzip.compress(text.encode("utf-8-sig")), id="bom-and-gzip"),
        pytest.param(lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode(), id="by-jq"),
    ],
)
def test_a_plan_of_version_1_is_read(rewrite):
    diff = diff_plans(rewrite(SAVED.read_text("utf-8")), ops(x=1))
    assert (diff.before.total, diff.changed) == (json.loads(SAVED.read_bytes())["footprint"]["total"], 7)
    assert [op.name for op in diff.from_aicpu] == ["find"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda plan: encode(plan | {"version": 3}), "version 3.*upgrade"),
        (lambda plan: encode({k: v for k, v in plan.items() if k not in ("version", "footprint")}), "no version"),
        (lambda plan: encode(plan | {"tensors": [{"name": "x", "size": "9"}]}), r"damaged.*tensors\[0\].size"),
        (lambda plan: encode(plan | {"footprint": plan["footprint"] | {"total": 1}}), "footprint: the total is not"),
        (lambda plan: encode(plan | {"ops": ["\ud800"]}), "damaged"),
        (lambda plan: encode(plan)[:-200], "line 1, column"),
        (lambda plan: (encode(plan) + b"\n") * 2, "holds 2 plans"),
    ],
)
def test_a_plan_that_cannot_be_read_is_named(edit, words, tmp_path):
    (tmp_path / "plan.json").write_bytes(edit(json.loads(SAVED.read_bytes())))
    with pytest.raises(AicpuError, match=f"plan.json: .*{words}"):
        diff_plans(tmp_path / "plan.json", SAVED)


def test_the_command_gates_on_growth():
    saved = run("memory", MODEL, "--dim", "batch=1~8", "--json").stdout.encode()
    same = run("diff", "-", MODEL, "--max-growth", "0%", "--json", stdin=saved)
    assert (same.returncode, json.loads(same.stdout)["growth"]) == (0, 0)
    unbounded = run("diff", "-", MODEL, "--dim", "batch=-1", "--max-growth", "5%", stdin=saved)
    assert unbounded.returncode == 1
    assert unbounded.stdout.splitlines()[-1].endswith("now has none.")
    assert run("diff", "-", MODEL, stdin=saved).returncode == 0
    assert run("diff", SAVED, "absent.onnx").returncode == 2


def test_a_refused_op_fails_and_names_stay_text():
    done = run("diff", SAVED, "-", stdin=encode([op(name="\x1b[2J"), op("flaot")]))
    assert done.returncode == 1
    assert "\x1b" not in done.stdout
    assert "OPS_REFUSED" in done.stdout


def test_the_service_compares_its_own_answers(service):
    before, after = (service.post("/v1/memory", content=ops(x=length)).json() for length in (1024, 2048))
    diff = service.post("/v1/diff?max_growth=50%25", json={"before": before, "after": after}).json()
    assert (diff["growth"], diff["max_growth"]) == (1024, {"bytes": 512, "fits": False})
    for body, pointer in (
        ({"before": before}, "/after"),
        ({"before": "model.om", "after": after}, "/before"),
        ([], ""),
    ):
        answer = service.post("/v1/diff", json=body)
        assert (answer.status_code, answer.json()["pointer"]) == (422, pointer)


def test_plans_made_with_different_flags_say_so():
    diff = diff_plans(plan_memory(MODEL, dim="batch=1~8"), plan_memory(MODEL, dim="batch=1~4"))
    assert [warning.message for warning in diff.warnings if warning.code == "PLANS_DIFFER"] == [
        'The plans were made with different flags: --dim was "batch=1~8" and is "batch=1~4".'
    ]


@pytest.mark.parametrize("after", [{"x": -1, "y": -1}, {"x": -1, "renamed": -1}, {"x": 512, "y": -1}])
def test_a_tensor_that_loses_its_bound_is_no_saving(after, tmp_path):
    (tmp_path / "before.json").write_bytes(ops(x=-1, y=4096))
    done = run("diff", tmp_path / "before.json", "-", "--max-growth", "1GiB", stdin=ops(**after))
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("Not known to be within")


def test_flags_that_no_side_takes_are_named():
    assert "FLAGS_UNUSED" in run("diff", SAVED, SAVED, "--dim", "batch=1~99").stdout
    assert [warning.code for warning in diff_plans(SAVED, SAVED).warnings] == ["DATA_DEPENDENT"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_plan_given_as_a_model_points_to_diff(copies):
    for ask in (size_file, plan_memory, model_info):
        with pytest.raises(AicpuError, match=r"saved memory plan.*aicpu-engine diff"):
            ask((encode(json.loads(SAVED.read_bytes())) + b"\n") * copies)


def test_a_saved_summary_is_no_plan():
    with pytest.raises(AicpuError, match=r"answer of `info`.*memory --json"):
        diff_plans(msgspec.json.encode(model_info(ops(x=1))), SAVED)


def test_the_route_names_a_model_or_a_form(service):
    assert "an ONNX model, not JSON; send each" in service.post("/v1/diff", content=MODEL.read_bytes()).json()["detail"]
    assert "curl -F" in service.post("/v1/diff", files={"before": SAVED.read_bytes()}).json()["detail"]


def test_a_folder_is_named(tmp_path):
    with pytest.raises(AicpuError, match="this is a folder; give one model"):
        diff_plans(SAVED, tmp_path)


@pytest.mark.parametrize(("path", "version"), [(SAVED, 1), (SAVED_2, 2)])
def test_a_saved_plan_opens_whole(path, version):
    saved, diff = json.loads(path.read_bytes()), diff_plans(path, ops(x=1))
    assert (saved["version"], msgspec.to_builtins(diff.before)) == (version, saved["footprint"])
    sizes = {row["name"]: row["size"] for row in saved["tensors"] if row["size"]}
    assert {tensor.name: tensor.before for tensor in diff.tensors} == sizes | {"x:0": 0}


@pytest.mark.parametrize(("before", "differ"), [(SAVED, True), (SAVED_2, False)])
def test_plans_of_different_versions_say_so(before, differ):
    assert any("different versions" in note.message for note in diff_plans(before, SAVED_2).warnings) is differ
