"""The options that a plan was made for, which are the rows of the option table that are marked so."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from aicpu_engine.chips.target import Target
from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.option_table import Keywords, Option, rows
from aicpu_engine.results import Record
from aicpu_engine.text import decode_text, plain_forms, printable

GEAR_OPTIONS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")


class MadeFor(Record):
    """The options that a plan's figures depend on, written as the flags take them."""

    precision_mode: str
    """The precision mode that was used, also if it is the default."""
    soc_version: str | None = None
    """The chip that was named, or that of the device."""
    input_shape: str | None = None
    """The limits on the inputs, as in `ids:1~8,1~512`."""
    dim: tuple[str, ...] = ()
    """Each limit on a dim, as in `batch=1~8`, with any range that `fit` found."""
    resolve: bool = False
    """Whether descriptors had their outputs inferred and their kernels picked."""


def _field(name: str, option: Option) -> tuple[str, Any, Any]:
    described = msgspec.Meta(description=option.description or option.help)
    if option.is_list:
        return name, Annotated[tuple[str, ...], described], ()
    return name, Annotated[str | None if option.metavar else bool, described], option.default


_MARKED = {name: option for name, (_, option) in rows(Keywords).items() if option.made_for}

if not TYPE_CHECKING:  # the fields above keep their places, and each other row adds one after them
    _FURTHER = [_field(name, option) for name, option in _MARKED.items() if name not in MadeFor.__struct_fields__]
    MadeFor = msgspec.defstruct(
        "MadeFor", _FURTHER, bases=(MadeFor,), module=__name__, namespace={"__doc__": MadeFor.__doc__}
    )


def made_for(given: Mapping[str, Any], shapes: ShapeLimits, target: Target) -> MadeFor:
    """The shapes and the target are written as they were used, which a device or `--fit` may have changed."""
    used = {
        **given,
        **{name: plain_forms(str(given[name])) for name in GEAR_OPTIONS if given.get(name)},
        "input_shape": shapes.input_shape_text(),
        "dim": shapes.dim_texts(),
        "soc_version": target.soc_version,
        "precision_mode": target.precision_mode,
    }
    return MadeFor(**{name: _written(used[name], option) for name, option in _MARKED.items() if used.get(name)})


def _written(value: Any, option: Option) -> Any:
    if option.is_list:
        return tuple(map(str, [value] if isinstance(value, str) else value))
    if isinstance(value, bytes):
        return decode_text(value, "replace")
    if option.reach == "local":
        return printable(os.fspath(value))
    return str(value) if option.metavar else True
