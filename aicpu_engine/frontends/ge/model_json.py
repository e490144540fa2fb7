"""Telling the JSON of `atc --mode=1` from other JSON, and parsing it."""

import json
import re
from typing import Any

from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.json_text import check_value_count, parse_values, to_text
from aicpu_engine.frontends.protobuf.fields import values
from aicpu_engine.limits import Limits

_GRAPH_LIST = re.compile(rb'"graph"\s*:\s*\[')


def parse_model_json(data: bytes, limits: Limits) -> dict[str, Any] | None:
    """Return None for any other text. The reader of descriptors then says what is wrong with it, if anything."""
    encoding = json.detect_encoding(data)
    if not _GRAPH_LIST.search(data if encoding.startswith("utf-8") else data.decode(encoding, "replace").encode()):
        return None
    document = _parse(data, limits)
    graphs = document.get("graph") if isinstance(document, dict) else None
    return document if isinstance(graphs, list) and any(map(_has_ops, graphs)) else None


def _has_ops(graph: object) -> bool:
    ops = values(graph, "op") if isinstance(graph, dict) else []
    return any(isinstance(op, dict) and "type" in op for op in ops)


def _parse(data: bytes, limits: Limits) -> Any:
    """orjson reads an integer past 64 bits as a float, which the model's reader refuses where it needs an integer."""
    import orjson  # sizing a plain descriptor does not pay for this import

    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:  # it may be a copy that an editor saved, as in UTF-16
        pass
    try:
        check_value_count(data, limits)
        documents = parse_values(to_text(data), limits)
    except AicpuError:
        return None
    return documents[0][1] if len(documents) == 1 else None
