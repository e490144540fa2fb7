"""The flags, the keywords, the query parameters and `made_for` all follow from the option table."""

import inspect
from typing import Annotated, TypedDict

import pytest
from starlette.requests import Request

from aicpu_engine import AicpuError, diff_plans, model_info, plan_memory, size_file
from aicpu_engine import option_table as table
from aicpu_engine.api import query
from aicpu_engine.cli.commands import command
from aicpu_engine.memory.made_for import MadeFor
from aicpu_engine.option_table import Option, flag_of, rows
from aicpu_engine.pipeline.options import Options
from tests.support import EXAMPLES

SELECT = EXAMPLES / "select.onnx"
QUESTIONS = {
    "size": (table.SizeKeywords, size_file),
    "memory": (table.MemoryKeywords, plan_memory),
    "info": (table.InfoKeywords, model_info),
    "diff": (table.DiffKeywords, diff_plans),
}
ROUTES = {
    "/v1/size": table.DescriptorKeywords,
    "/v1/size/batch": table.DescriptorKeywords,
    "/v1/size/file": table.SizeKeywords,
    "/v1/memory": table.MemoryKeywords,
    "/v1/info": table.InfoKeywords,
    "/v1/diff": table.ComparisonKeywords,
}
OUTPUT_FLAGS = {"--json", "--csv", "--html", "--explain"}


def names(keywords, *reaches):
    return {name for name, row in rows(keywords).items() if row.option.reach in reaches}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_command_has_the_flags_of_its_rows_and_no_others(question):
    flags = {flag for parameter in command.commands[question].params for flag in parameter.opts if flag[0] == "-"}
    expected = set(map(flag_of, names(QUESTIONS[question][0], "everywhere", "local")))
    assert expected <= flags <= expected | OUTPUT_FLAGS


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_flag_takes_atc_s_spelling_and_leaves_its_value_alone(question):
    keywords, subcommand = QUESTIONS[question][0], command.commands[question]
    parent = command.make_context("aicpu-engine", [question])
    for name in names(keywords, "everywhere", "local"):
        option = rows(keywords)[name].option
        word = f"--{name}=a_b" if option.metavar else f"--{name}"
        expected = ("a_b",) if option.is_list else "a_b" if option.metavar else True
        assert subcommand.make_context(question, ["x", "y", word], parent).params[name] == expected


@pytest.mark.parametrize(("keywords", "function"), QUESTIONS.values(), ids=QUESTIONS)
def test_a_function_shows_its_rows_typed_and_refuses_any_other(keywords, function):
    parameters = inspect.signature(function).parameters.values()
    shown = {parameter.name: parameter for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}
    assert list(shown) == list(rows(keywords))
    assert (shown["resolve"].annotation, shown["resolve"].default) == (bool, False)
    assert (shown["soc_version"].annotation, shown["soc_version"].default) == (str | None, None)
    assert shown["registry"].default is None
    assert function.__wrapped__.__annotations__["keywords"] == f"Unpack[{keywords.__name__}]"
    for name in ["soc_verison", *(rows(table.Keywords).keys() - shown.keys())]:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            function(SELECT, **{name: None})


@pytest.mark.parametrize("path", ROUTES)
def test_a_route_lists_its_rows_and_refuses_the_local_ones(service, path):
    listed = service.get("/openapi.json").json()["paths"][path]["post"]["parameters"]
    contents = {row.option.content_as for row in rows(ROUTES[path]).values()} - {""}
    assert {parameter["name"] for parameter in listed} == names(ROUTES[path], "everywhere") | contents
    assert all(parameter["description"] for parameter in listed)
    for name in names(table.Keywords, "local", "serve", "library"):
        assert "unknown query parameter" in service.post(f"{path}?{name}=1", content=b"{}").json()["detail"]


def test_no_request_can_name_a_path():
    paths = {name for name, row in rows(table.Keywords).items() if "PathLike" in str(row.type)}
    assert {"opp_path", "catalogue", "plugin"} <= paths <= names(table.Keywords, "local")


def test_the_service_takes_a_file_s_text_in_place_of_its_path():
    class Configured(TypedDict, total=False):
        config: Annotated[str | bytes, Option("FILE", "A config.", reach="local", content_as="config_text")]

    def given(text):
        return query.read_options(Request({"type": "http", "query_string": text}), Configured, Options.parse({})).given

    assert given(b"config-text=a.cfg") == {"config": b"a.cfg"}
    with pytest.raises(AicpuError, match="unknown query parameter"):
        given(b"config=a.cfg")


def test_made_for_holds_the_marked_rows_as_the_flags_take_them():
    marked = {name for name, row in rows(table.Keywords).items() if row.option.made_for}
    assert set(MadeFor.__struct_fields__) == marked <= rows(table.PlanKeywords).keys()
    asked = {"precision_mode": "FORCE_FP32", "soc_version": "ascend310", "dim": {"batch": (1, 8)}, "resolve": True}
    assert plan_memory(SELECT, **asked).made_for == MadeFor("force_fp32", "Ascend310", None, ("batch=1~8",), True)


def test_diff_plans_reads_its_models_with_the_command_s_options():
    saved = plan_memory(SELECT, dim="batch=1~8")
    assert diff_plans(saved, SELECT, dim="batch=1~8", max_growth=0).max_growth.fits
    assert not diff_plans(saved, SELECT, dim="batch=1~16", max_growth=0).max_growth.fits
