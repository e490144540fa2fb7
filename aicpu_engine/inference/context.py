"""What every pass may need besides the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from aicpu_engine.frontends.frontend import Dialect
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.limits import Limits

if TYPE_CHECKING:
    from aicpu_engine.ops.engine_choice import EngineChooser
    from aicpu_engine.ops.resolver import Resolver
    from aicpu_engine.symbolic.requirements import Requirement
    from aicpu_engine.symbolic.symbols import Symbols
    from aicpu_engine.symbolic.values import Value


Surveying = Literal["range", "probe"]  # for `--fit`. A probe is of a few values, and is not planned


@dataclass
class PassContext:
    dialect: Dialect
    limits: Limits
    shapes: ShapeLimits
    load_resolver: Callable[[], "Resolver"]  # reads the OPP tree and the plugins, which many files can do without
    load_chooser: Callable[[], "EngineChooser"]  # reads the AI Core tables
    is_asked_to_resolve: bool = False
    survey: Surveying | None = None
    user_limits: "list[Requirement]" = field(default_factory=list)  # those of `--input-shape` that `--dim` replaced
    progress: Progress = lambda share: None
    inferred_by_plugin: set[Node] = field(default_factory=set)  # by one that is written for descriptors
    traced: "dict[Tensor, Value]" = field(default_factory=dict)  # empty unless the trace holds for these inputs

    @cached_property
    def resolver(self) -> "Resolver":
        return self.load_resolver()

    @cached_property
    def symbols(self) -> "Symbols":
        from aicpu_engine.symbolic.symbols import Symbols

        return Symbols(self.shapes.dims)


Pass = Callable[[Model, PassContext], None]
