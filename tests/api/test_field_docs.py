"""OpenAPI describes every field, in the words that stand under it in the source."""

import json
import subprocess
import sys

import msgspec
import pytest

from aicpu_engine.api.schemas import describe


class Inner(msgspec.Struct):
    told: int
    """The first sentence.

    The second.
    """
    untold: int  # a comment is no description


class Outer(msgspec.Struct):
    """This describes the record, and no field."""

    inner: dict[str, list[Inner | None]]
    """Found at any depth."""


def undescribed(schemas):
    fields = ((name, *field) for name, schema in schemas.items() for field in schema.get("properties", {}).items())
    return [f"{name}.{key}" for name, key, field in fields if not field.get("description")]


@pytest.fixture(scope="module")
def document(service):
    return service.get("/openapi.json").json()


def test_every_field_is_described(document):
    assert {"Plan", "Descriptor", "Problem", "MadeFor"} <= document["components"]["schemas"].keys()
    assert undescribed(document["components"]["schemas"]) == [], "write a docstring under each of these fields"


def test_every_parameter_is_described(document):
    operations = [operation for methods in document["paths"].values() for operation in methods.values()]
    parameters = [parameter for operation in operations for parameter in operation.get("parameters", ())]
    assert {parameter["in"] for parameter in parameters} == {"path", "query"}
    assert [parameter["name"] for parameter in parameters if not parameter.get("description")] == []


def test_a_field_has_its_own_docstring_or_nothing():
    _, named = describe([Outer])
    assert named["Inner"]["properties"]["told"]["description"] == "The first sentence. The second."
    assert named["Outer"]["properties"]["inner"]["description"] == "Found at any depth."
    assert undescribed(named) == ["Inner.untold"]


def test_a_plan_s_total_is_told_from_the_footprint_s(document):
    total = document["components"]["schemas"]["Plan"]["properties"]["total"]
    assert "not the footprint's total" in total["description"]


def test_the_descriptions_survive_python_s_dropping_of_docstrings():
    code = (
        "import json; from aicpu_engine import Plan; from aicpu_engine.api.schemas import describe; "
        "print(json.dumps(describe([Plan])[1]))"
    )
    named = json.loads(subprocess.check_output([sys.executable, "-OO", "-c", code]))
    assert "Footprint" in named
    assert undescribed(named) == []
