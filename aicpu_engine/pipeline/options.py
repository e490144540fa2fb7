"""What the command's flags, the service's query parameters and the library's keywords ask for."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import msgspec

from aicpu_engine.chips.target import Target
from aicpu_engine.errors import AicpuError
from aicpu_engine.files import FilePath, read_bytes
from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.limits import Limits
from aicpu_engine.option_table import FilePaths, InstallationKeywords, Keywords, LimitKeywords, SizeKeywords, rows
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

if TYPE_CHECKING:
    from aicpu_engine.ops import Registry
    from aicpu_engine.ops.resolver import Resolver


LIMITS_IGNORED = Notice(
    WarningCode.LIMITS_IGNORED,
    None,
    "--input-shape and --dim apply only to a graph that is not compiled, so they are not used here.",
)


def _listed(paths: FilePaths) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _config(source: FilePath | bytes | None) -> bytes | AicpuError | None:
    """A file is read once, as it may be a pipe. One that cannot be read is among ATC's refusals."""
    try:
        return (source if isinstance(source, bytes) else read_bytes(source)) if source else None
    except AicpuError as error:
        return error


def _target(given: Mapping[str, Any]) -> Target:
    target = Target.parse(given.get("soc_version"), given.get("precision_mode"))
    if given.keys() <= rows(SizeKeywords).keys():  # none of these is for the compiler
        return target
    from aicpu_engine.compiler.options.faults import Faults
    from aicpu_engine.compiler.options.modes import with_modes

    return with_modes(given, Faults([], target, is_exact=False))  # `prepare` reports their faults


class Installation:
    """The OPP tree and the plugins. What the user names is loaded at once, and the rest when an op needs it."""

    def __init__(
        self,
        opp_path: FilePath | None = None,
        catalogue: FilePaths = None,
        plugin: FilePaths = None,
        registry: "Registry | None" = None,
    ) -> None:
        self._opp_path, self._catalogues, self._plugins = opp_path, _listed(catalogue), _listed(plugin)
        self._registry = registry
        if opp_path or catalogue or plugin:
            _ = self.resolver

    @cached_property
    def resolver(self) -> "Resolver":
        from aicpu_engine.kernels.tree import load_tree
        from aicpu_engine.ops.plugins import load_plugins
        from aicpu_engine.ops.resolver import Resolver

        return Resolver(load_tree(self._opp_path, self._catalogues), load_plugins(self._plugins, self._registry))

    def packed(self) -> bytes:
        """Return the tree and the plugins' sources, so that another process needs none of their files."""
        import pickle
        import zlib

        from aicpu_engine.ops.plugins import read_sources

        return zlib.compress(pickle.dumps((self.resolver.tree, read_sources(self._plugins))))

    @classmethod
    def unpack(cls, packed: bytes) -> "Installation":
        import pickle
        import zlib

        from aicpu_engine.ops.plugins import load_sources
        from aicpu_engine.ops.resolver import Resolver

        tree, sources = pickle.loads(zlib.decompress(packed))
        installation = cls()
        installation.resolver = Resolver(tree, load_sources(sources))
        return installation


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """`given` holds each option by its keyword. The other fields are those that are parsed, or read for each op."""

    limits: Limits
    installation: Installation
    strict: bool = False
    require_bounds: bool = False
    explain: bool = False
    all: bool = False
    resolve: bool = False
    shapes: ShapeLimits = ShapeLimits()
    target: Target = Target()
    collects_findings: bool = False  # an option that ATC would refuse is noted and ignored, and raises nothing
    uses_shipped_kernels: bool = False  # ops are placed by our own facts on the chip, where no OPP tree has any
    aipp_config: bytes | AicpuError | None = None
    given: Keywords = msgspec.field(default_factory=lambda: Keywords())

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        """Read the library's keywords, or the command's flags. Raises AicpuError."""
        limits = Limits.load(**{name: given.get(name) for name in rows(LimitKeywords)})
        installation = Installation(**{name: given.get(name) for name in rows(InstallationKeywords)})
        return cls(limits=limits, installation=installation).asking(given)

    def asking(self, given: Mapping[str, Any]) -> "Options":
        """Return the options of one question, under these limits and this installation. Raises AicpuError."""
        target = _target(given)
        return Options(
            limits=self.limits,
            installation=self.installation,
            shapes=ShapeLimits.parse(given.get("input_shape"), given.get("dim")),
            target=target,
            aipp_config=_config(given.get("insert_op_conf")),
            given=cast(Keywords, given),
            **{name: given[name] for name in self.__struct_fields__ if name in given},
        )
