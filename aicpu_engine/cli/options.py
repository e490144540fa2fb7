"""The flags, which follow from the option table."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import click

from aicpu_engine.option_table import Keywords, Option, flag_of, rows

Command = TypeVar("Command", bound=Callable[..., Any])


def flags_for(keywords: type, *, is_serve: bool = False) -> Callable[[Command], Command]:
    """Add a flag for each row. The command gets its value as the library's function would."""
    reaches = ("everywhere", "local", "serve") if is_serve else ("everywhere", "local")

    def decorate(command: Command) -> Command:
        for name in sorted(rows(keywords), key=list(rows(Keywords)).index, reverse=True):
            if (option := rows(keywords)[name].option).reach in reaches:
                command = _flag(name, option)(command)
        return command

    return decorate


def split_at_atc(words: list[str]) -> tuple[list[str], list[str]]:
    """Return our words, and those of an atc command line. That may start with ATC's path, or be quoted as one word."""
    for index, word in enumerate(words):
        program, *rest = word.split() or [""]
        is_followed = bool(rest) or any(later.startswith("-") for later in words[index + 1 :])
        is_atc = program == "atc" or (program.endswith(("/atc", "/atc.bin")) and is_followed)
        if is_atc and words[index - 1 : index] != ["--atc"] and not word.startswith("-"):
            return words[:index], words[index:]
    return words, []


def _flag(name: str, option: Option) -> Callable[[Command], Command]:
    if not option.metavar:
        return click.option(flag_of(name), is_flag=True, help=option.help)
    gives_one = bool(option.joined_by or option.once_because)
    return click.option(
        flag_of(name),
        metavar=option.metavar,
        help=option.help,
        multiple=option.is_list or gives_one,
        callback=partial(_one_value, option) if gives_one else None,
    )


def _one_value(option: Option, context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> str | None:
    if option.once_because and len(values) > 1:
        raise click.BadParameter(option.once_because)
    return option.joined_by.join(values) if values else None
