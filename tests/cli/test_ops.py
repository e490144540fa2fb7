"""`aicpu-engine ops`, its routes, and the mark on a rule that no run has confirmed."""

import json

from tests.support import encode, run


def test_the_command_and_the_route_list_the_same_ops(service):
    listing = json.loads(run("ops", "--json").stdout)
    assert listing == service.get("/v1/ops").json()
    assert {"TopK", "Where", "Unique"} <= {op["type"] for op in listing["ops"]}


def test_an_op_shows_its_ports_and_attrs(service):
    op = json.loads(run("ops", "Unique", "--json").stdout)
    assert op == service.get("/v1/ops/Unique").json()
    assert [port["name"] for port in op["inputs"]] == ["x"]
    assert [port["name"] for port in op["outputs"]] == ["y", "idx"]
    assert op["attrs"] == [{"name": "out_idx", "type": "Type", "required": False, "default": "DT_INT32"}]


def test_an_attr_that_is_a_list_is_shown_as_one(service):
    lists = {
        "ResizeBilinearV2D": "size",
        "CropAndResizeD": "crop_size",
        "SpatialTransformerD": "output_size",
        "ResizeD": "sizes",
        "ResizeNearestNeighborV2D": "size",
        "ResizeNearestNeighborV2GradD": "size",
        "UpsampleBicubic2d": "output_size",
    }
    for op_type, name in lists.items():
        attrs = service.get(f"/v1/ops/{op_type}").json()["attrs"]
        assert [attr["type"] for attr in attrs if attr["name"] == name] == ["ListInt"]


def test_a_misspelt_type_gets_a_suggestion(service):
    done = run("ops", "topk")
    assert done.returncode == 1
    assert "TopK" in done.stderr
    assert service.get("/v1/ops/topk").status_code == 404


def test_explain_marks_only_a_rule_that_no_run_has_confirmed():
    def explained(op_type):
        op = {"type": op_type, "inputs": [{"dtype": "int32", "shape": [8]}]}
        return run("size", "-", "--resolve", "--explain", stdin=encode(op)).stdout

    assert "unconfirmed" in explained("GeluV2").lower()
    assert "unconfirmed" not in explained("Unique").lower()
