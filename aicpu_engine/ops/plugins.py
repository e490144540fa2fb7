"""Loading plugins, from entry points and from files that the user names."""

import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from msgspec.structs import replace

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath, read_bytes
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.registry import Registry, collecting, contents_of, global_registry
from aicpu_engine.ops.registry_contents import Declared, duplicate
from aicpu_engine.text import printable

GROUP = "aicpu_engine.ops"


def load_plugins(files: Sequence[FilePath] = (), base: Registry | None = None) -> Registry:
    """Return a registry of its own that adds the installed plugins, and then the files, to `base` or the global one.

    Raises AicpuError if a plugin fails to import. A duplicate issues a UserWarning.
    """
    return load_sources(read_sources(files), base)


def read_sources(files: Sequence[FilePath]) -> dict[str, bytes]:
    paths = {os.path.realpath(file): os.fspath(file) for file in files}.values()
    return {path: read_bytes(path) for path in paths}


def load_sources(sources: dict[str, bytes], base: Registry | None = None) -> Registry:
    registry = Registry(base or global_registry)
    for name, declared in (*_installed(), *((path, _run_file(path, source)) for path, source in sources.items())):
        for item in declared:
            for clash in _add(item, registry):
                warnings.warn(printable(f"plugin {name}: {clash}"), UserWarning, stacklevel=2)
    return registry


def _add(item: Declared, registry: Registry) -> list[str]:
    """Add what is not taken, and name what is. A registry could hide its parent's rules, but those came first."""
    taken = []
    if isinstance(item, Registration):
        if item.op_type in registry:
            return [duplicate("op", item.op_type)]
        taken = [name for name in item.origin_types if contents_of(registry).by_origin(name)]
        item = replace(item, origin_types=tuple(name for name in item.origin_types if name not in taken))
    contents_of(registry).add(item)
    return [duplicate("origin type", name) for name in taken]


def describe(error: BaseException) -> str:
    """Say what a plugin raised and where, on one line."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError at line {error.lineno}: {error.msg}"
    ours = os.path.dirname(os.path.dirname(__file__))
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((ours, "<"))]
    place = f" at {os.path.basename(frames[-1].filename)} line {frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}{place}: {str(error)[:500]}"


def _collect(name: str, run: Callable[[], object]) -> list[Declared]:
    try:
        with collecting() as declared, redirect_stdout(sys.stderr):  # a stray print must not spoil the JSON
            run()
    except (Exception, SystemExit) as error:
        raise AicpuError(
            ErrorCode.PLUGIN_FAILED, f"failed to import: {describe(error)}", source=f"plugin {name}"
        ) from None
    return declared


@cache
def _installed() -> list[tuple[str, list[Declared]]]:
    return [(point.name, _load_point(point)) for point in sorted(entry_points(group=GROUP), key=lambda p: p.name)]


@cache  # a module runs only once, so what it registered is kept for every later registry
def _load_point(point: EntryPoint) -> list[Declared]:
    def run() -> None:
        if isinstance(loaded := point.load(), types.FunctionType):
            loaded()

    return _collect(f"{point.name} ({point.value})", run)


@cache
def _run_file(path: str, source: bytes) -> list[Declared]:
    module = types.ModuleType(f"aicpu_engine_plugin_{abs(hash((path, source))):x}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look a class's module up
    return _collect(path, lambda: exec(compile(source, path, "exec"), vars(module)))
