"""Flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from aicpu_engine.limits import Limits
from aicpu_engine.text import binary_size

Command = TypeVar("Command", bound=Callable[..., Any])

_LIMITS = {
    "max_body": ("SIZE", "Largest body of /v1/size and /v1/size/batch"),
    "max_upload": ("SIZE", "Largest uploaded file"),
    "max_unzipped": ("SIZE", "Largest input after gunzip"),
    "max_ops": ("N", "Most ops in a batch or a file"),
    "max_rank": ("N", "Most dims in a shape"),
    "max_nesting": ("N", "Deepest nesting in an op"),
}
FILE_LIMITS = ("max_unzipped", "max_ops", "max_rank", "max_nesting")


def limit_options(*names: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name in reversed(names):
            metavar, text = _LIMITS[name]
            default = getattr(Limits(), name)
            text = f"{text} [default: {binary_size(default) if metavar == 'SIZE' else default}]."
            command = click.option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)(command)
        return command

    return decorate
