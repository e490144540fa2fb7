"""The page: one HTML file with its style, script and data inside."""

import base64
import hashlib
import re
from importlib.resources import files

import msgspec

from aicpu_engine.memory.records import Plan


def plan_page(plan: Plan) -> bytes:
    """The page for one plan, which needs no service."""
    return _page({"plan": plan}, ["charts.js", "view.js"], "")


def service_page(needs_token: bool) -> bytes:
    """The page with a form that posts to the service."""
    data = {"needsToken": needs_token, "example": _read("example.txt")}
    return _page(data, ["charts.js", "view.js", "form.js"], _read("form.html"))


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _page(data: object, scripts: list[str], form: str) -> bytes:
    style, script = _read("page.css"), '"use strict";\n' + "\n".join(map(_read, scripts))
    parts = {  # the page evaluates no text, but browser automation does, to wait on it
        "policy": f"default-src 'none'; script-src {_digest(script)} 'unsafe-eval'; style-src {_digest(style)}; "
        "img-src data:; connect-src 'self'",
        "style": style,
        "script": script,
        "form": form,
        "data": msgspec.json.encode(data).decode().replace("<", "\\u003c"),  # so no name can close the element
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], _read("page.html")).encode()
