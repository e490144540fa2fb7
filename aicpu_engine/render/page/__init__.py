"""The page: one HTML file with its style, script and data inside."""

import base64
import hashlib
import re
from importlib.resources import files

import msgspec

from aicpu_engine.chips.devices import DEVICES
from aicpu_engine.chips.families import FAMILY_OF_SOC
from aicpu_engine.chips.target import DEFAULT_SOC
from aicpu_engine.memory.records import Plan

_VIEW = ["text.js", "device.js", "verdict.js", "footprint.js", "notes.js", "summary.js"]
_VIEW += ["aicpu.js", "charts.js", "map.js", "table.js", "view.js"]
_ASKING = ["advice.js", "request.js", "dims.js", "settings.js", "check.js", "form.js", "sources.js", "aipp.js"]
_ASKING += ["fit.js", "compare.js"]


def plan_page(plan: Plan) -> bytes:
    """The page for one plan, which needs no service."""
    return _page({"plan": plan, "families": FAMILY_OF_SOC}, [*_VIEW, "saved.js"], title="Memory plan")


def service_page(needs_token: bool) -> bytes:
    """The page with a form that posts to the service."""
    data: dict[str, object] = {"needsToken": needs_token, "example": _read("example.txt")}
    return _page(data, [*_VIEW, *_ASKING], "Check a model", _read("form.html"), _read("tools.html"))


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _page(data: dict[str, object], scripts: list[str], title: str, form: str = "", tools: str = "") -> bytes:
    style, script = _read("page.css"), '"use strict";\n' + "\n".join(map(_read, scripts))
    encoded = msgspec.json.encode({**data, "devices": DEVICES.devices, "defaultSoc": DEFAULT_SOC}).decode()
    parts = {  # the page evaluates no text, but browser automation does, to wait on it
        "policy": f"default-src 'none'; script-src {_digest(script)} 'unsafe-eval'; style-src {_digest(style)}; "
        "img-src data:; connect-src 'self'",
        "style": style,
        "script": script,
        "title": title,
        "form": form,
        "tools": tools,
        "data": encoded.replace("<", "\\u003c"),  # so no name can close the element
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], _read("page.html")).encode()
