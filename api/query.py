"""The query parameters, which follow from the option table."""

from functools import cache
from typing import Any, NamedTuple

from starlette.requests import Request

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.option_table import Option, rows
from aicpu_engine.pipeline.options import Options
from aicpu_engine.text import plain_forms, quoted, suggestion

_BOOLS = dict.fromkeys(("true", "1", "yes", "on", ""), True) | dict.fromkeys(("false", "0", "no", "off"), False)


class _Parameter(NamedTuple):
    keyword: str
    option: Option


@cache
def _parameters(keywords: type) -> dict[str, _Parameter]:
    """No request names a path or raises a limit."""
    return {
        option.content_as or name: _Parameter(name, option)
        for name, (_, option) in rows(keywords).items()
        if option.reach == "everywhere" or option.content_as
    }


def described(keywords: type) -> list[dict[str, Any]]:
    """Return the parameters as OpenAPI lists them."""
    return [
        {"name": name, "in": "query", "schema": _schema(option), "description": option.description or option.help}
        for name, (_, option) in _parameters(keywords).items()
    ]


def _schema(option: Option) -> dict[str, Any]:
    if option.is_list:
        return {"type": "array", "items": {"type": "string"}}
    return {"type": "string"} if option.metavar else {"type": "boolean", "default": False}


def read_options(request: Request, keywords: type, defaults: Options) -> Options:
    """An unknown parameter is an error: a misspelt `strict` must not pass."""
    if not request.scope["query_string"]:
        return defaults
    known = _parameters(keywords)
    given: dict[str, Any] = {}
    for spelling, text in request.query_params.multi_items():
        name = spelling.replace("-", "_")
        if name not in known:
            hint = suggestion(name, known) or f"; this route takes {', '.join(known)}"
            raise AicpuError(ErrorCode.INVALID_OPTION, f"unknown query parameter {quoted(spelling)}{hint}")
        keyword, option = known[name]
        if option.is_list:
            given.setdefault(keyword, []).append(_value(name, option, text))
        elif keyword in given:
            raise AicpuError(ErrorCode.INVALID_OPTION, f"the query parameter {name} is given twice")
        else:
            given[keyword] = _value(name, option, text)
    return defaults.asking(given)


def _value(name: str, option: Option, text: str) -> str | bytes | bool:
    if option.metavar:
        return text.encode() if option.content_as else text  # a str would be taken for a path
    if (switch := _BOOLS.get(plain_forms(text).lower())) is None:
        raise AicpuError(ErrorCode.INVALID_OPTION, f"the query parameter {name} is true or false, not {quoted(text)}")
    return switch
