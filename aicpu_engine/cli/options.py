"""Flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from aicpu_engine.limits import Limits
from aicpu_engine.passes.shape_options import ShapeLimits
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.target import Target
from aicpu_engine.text import binary_size

Command = TypeVar("Command", bound=Callable[..., Any])

_LIMITS = {
    "max_body": ("SIZE", "Largest body of /v1/size, /v1/size/batch and /v1/diff"),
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


def installation_options(command: Command) -> Command:
    """Add the flags that `Installation` takes."""
    for flag, metavar, text in (
        ("--plugin", "FILE", "A Python file that registers ops. May be repeated."),
        ("--catalogue", "FILE", "A catalogue JSON or op .ini to try first in its lib. May be repeated."),
        ("--opp-path", "DIR", "CANN's opp folder [default: ASCEND_OPP_PATH]."),
    ):
        command = click.option(flag, metavar=metavar, multiple=metavar == "FILE", help=text)(command)
    return command


def gear_options(command: Command) -> Command:
    for name, example in (("dims", '"1,16;2,32"'), ("image_size", '"416,416;832,832"'), ("batch_size", "1,2,4")):
        flags = f"--dynamic-{name.replace('_', '-')}", f"--dynamic_{name}"
        command = click.option(*flags, metavar="GEARS", help=f"As for ATC: {example}.")(command)
    return command


def reading_options(command: Command) -> Command:
    """Add the flags that `read_options` takes."""
    command = installation_options(limit_options(*FILE_LIMITS)(command))
    text = "As for ATC [default: force_fp16]."
    command = click.option("--precision-mode", "--precision_mode", metavar="MODE", help=text)(command)
    text = "The chip to compile for, as in Ascend310B4. With an OPP tree, each op gets its engine."
    command = click.option("--soc-version", "--soc_version", metavar="SOC", help=text)(command)
    text = "Limit a dim of a model by its name, as in batch=1~8. May be repeated."
    command = click.option("--dim", metavar="NAME=MIN~MAX", multiple=True, help=text)(command)
    text = """Limit a model's inputs as ATC does: "ids:1~8,1~512;mask:1~8,1~512"."""
    command = click.option("--input-shape", "--input_shape", metavar="SPEC", multiple=True, help=text)(command)
    return click.option("--resolve", is_flag=True, help="Infer outputs and pick kernels for descriptors too.")(command)


def read_options(opp_path: str | None, catalogue: tuple[str, ...], plugin: tuple[str, ...], **flags: Any) -> Options:
    limits = Limits.load(**{name: flags.pop(name) for name in FILE_LIMITS})
    shapes = ShapeLimits.parse(";".join(flags.pop("input_shape")), flags.pop("dim"))
    target = Target.parse(flags.pop("soc_version"), flags.pop("precision_mode"))
    installation = Installation(opp_path, catalogue, plugin)
    return Options(limits=limits, shapes=shapes, target=target, installation=installation, **flags)
