"""What every pass may need besides the model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits
from aicpu_engine.passes.shape_options import ShapeLimits

if TYPE_CHECKING:
    from aicpu_engine.ops.engine_choice import EngineChooser
    from aicpu_engine.ops.resolver import Resolver
    from aicpu_engine.symbolic.symbols import Symbols


@dataclass
class PassContext:
    limits: Limits
    shapes: ShapeLimits
    load_resolver: Callable[[], "Resolver"]  # reads the OPP tree and the plugins, which many files can do without
    load_chooser: Callable[[], "EngineChooser"]  # reads the AI Core tables
    is_asked_to_resolve: bool = False
    progress: Callable[[float], None] = lambda share: None

    @cached_property
    def resolver(self) -> "Resolver":
        return self.load_resolver()

    @cached_property
    def symbols(self) -> "Symbols":
        from aicpu_engine.symbolic.symbols import Symbols

        return Symbols(self.shapes.dims)


Pass = Callable[[Model, PassContext], None]
