"""The library's signatures, spelt out from the option table."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import NoneType
from typing import Any, ForwardRef, get_args

from aicpu_engine.arguments import Answer, Arguments, conformed
from aicpu_engine.inference.shape_options import bad_option
from aicpu_engine.option_table import GearOption, rows
from aicpu_engine.text import quoted, suggestion


def takes(keywords: type) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Make `**keywords: Unpack[keywords]` hold at run time: `inspect` lists each one, and any other is a TypeError.

    Each argument is checked against its type, and reaches the function in plain types, with gears as text.
    """

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        stated = inspect.signature(function)
        parameters = [p for p in stated.parameters.values() if p.kind is not p.VAR_KEYWORD]
        kinds = {p.name: p.annotation for p in parameters}
        for name, (kind, option) in rows(keywords).items():
            kinds[name] = kind
            annotation = Any if isinstance(kind, ForwardRef) else kind  # to import its class would slow start-up
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)
            )
        signature = stated.replace(parameters=parameters)

        @wraps(function)
        def checked(*arguments: Arguments.args, **given: Arguments.kwargs) -> Answer:
            for name in given:
                if name not in signature.parameters:
                    hint = suggestion(name, signature.parameters)
                    raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}{hint}")
            bound = signature.bind(*arguments, **given).arguments
            plain: Any = {name: _plain(value, kinds[name], name) for name, value in bound.items()}
            return function(**plain)  # type: ignore[call-arg]

        vars(checked)["__signature__"] = signature
        checked.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": stated.return_annotation}
        return checked

    return decorate


def _plain(value: object, kind: Any, name: str) -> object:
    """False leaves out an option that takes no number, so that `fit=is_wanted and "batch"` works."""
    members = get_args(kind)
    value = conformed(None if value is False and NoneType in members and int not in members else value, kind, name)
    return _gears_text(name, value) if kind == GearOption and isinstance(value, list) else value


def _gears_text(name: str, gears: list[int | list[int]]) -> str:
    """Write gears as their flag takes them, which is how the code reads them and a plan records them."""
    is_batch = name == "dynamic_batch_size"
    listed = [gear if isinstance(gear, list) else [gear] for gear in gears]
    for index, gear in enumerate(listed):
        if not gear or (is_batch and len(gear) > 1):
            expected = "1 number" if is_batch else "numbers"
            raise bad_option(name, f"expected {expected} for each gear, found {quoted(gears[index])}")
    return ("," if is_batch else ";").join(",".join(map(str, gear)) for gear in listed)
