"""What the command's flags, the service's query parameters and the library's keywords ask for."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypedDict

import msgspec

from aicpu_engine.files import FilePath
from aicpu_engine.limits import Limits
from aicpu_engine.passes.shape_options import ShapeLimits
from aicpu_engine.target import Target

if TYPE_CHECKING:
    from aicpu_engine.ops import Registry
    from aicpu_engine.ops.resolver import Resolver

FilePaths = FilePath | Sequence[FilePath] | None


class LimitKeywords(TypedDict, total=False):
    """The limits that the library's functions take as keywords, each a number or a size such as "64MiB"."""

    max_body: int | str
    max_upload: int | str
    max_unzipped: int | str
    max_ops: int | str
    max_rank: int | str
    max_nesting: int | str


def _listed(paths: FilePaths) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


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
    limits: Limits
    installation: Installation
    strict: bool = False
    require_bounds: bool = False
    explain: bool = False
    all: bool = False
    resolve: bool = False
    shapes: ShapeLimits = ShapeLimits()
    target: Target = Target()
