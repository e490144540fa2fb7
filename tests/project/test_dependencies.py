"""Every package that the code imports is declared."""

import ast
import re
import sys

from tests.support import ROOT

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

DISTRIBUTIONS = {"google": "protobuf"}  # any other has the name of its module


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_import_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["onnx"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    paths = [path for folder in ("aicpu_engine", "api") for path in (ROOT / folder).rglob("*.py")]
    modules = {module for path in paths for module in imported_modules(path)}
    third_party = modules - sys.stdlib_module_names - {"aicpu_engine"}
    imported = {DISTRIBUTIONS.get(module, module.replace("_", "-")) for module in third_party}
    assert {"msgspec", "starlette"} <= imported
    assert imported - declared == set()
