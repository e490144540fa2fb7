"""The AICPU engines, and `init.conf`, which gives each its kernel libs."""

import os
from glob import escape, glob
from typing import NamedTuple

from aicpu_engine.errors import AicpuError
from aicpu_engine.files import read_bytes
from aicpu_engine.results import Notice
from aicpu_engine.text import quoted
from aicpu_engine.warning_codes import WarningCode

CUSTOM, AICPU, TF, HOST = "CUSTAICPUKernel", "AICPUKernel", "TFKernel", "HOSTCPUKernel"
# Cheapest first, with the libs that CANN ships for each, best first.
SHIPPED = {"DNN_VM_AICPU_ASCEND": (CUSTOM, AICPU), "DNN_VM_AICPU": (TF,), "DNN_VM_HOST_CPU": (HOST,)}
ENGINE_OF = {lib: engine for engine, libs in SHIPPED.items() for lib in libs}
_IN_TOOLKIT = "lib64/plugin/opskernel/config/init.conf"


class Engines(NamedTuple):
    libs: dict[str, tuple[str, ...]] = SHIPPED
    packs_cpu_kernels: bool = False  # LoadCpuKernelsInModel
    file: str | None = None


def find_init_conf(opp_path: str) -> str | None:
    """Look at the top of the tree, and then in the toolkit that holds it."""
    toolkit = escape(os.path.dirname(os.path.abspath(opp_path)))
    found = (
        path for folder in ("*-linux", "compiler", ".") for path in sorted(glob(f"{toolkit}/{folder}/{_IN_TOOLKIT}"))
    )
    return next(filter(os.path.lexists, (os.path.join(opp_path, "init.conf"), *found)), None)


def read_init_conf(path: str, problems: list[Notice]) -> Engines:
    """Where GE would fail to start, say so and go on with what CANN ships."""

    def fails(cause: str) -> None:
        problems.append(
            Notice(WarningCode.GE_FAILS, None, f"{cause}, so GE fails to start. Restore the file from CANN.")
        )

    try:
        text = read_bytes(path).decode("utf-8-sig", "replace")
    except AicpuError as error:
        fails(error.detail)
        return Engines()
    settings: dict[str, str] = {}
    for line in text.split("\n"):
        key, equals, value = line.partition("#")[0].partition("=")
        if equals:
            settings.setdefault(key.strip(), value.strip())
    libs = dict(SHIPPED)
    if not settings:
        fails(f"{path} holds no setting")
    for engine in SHIPPED:
        if (listed := settings.get(f"{engine}OpsKernel")) is None:
            continue
        names = tuple(dict.fromkeys(filter(None, listed.split(","))))
        if unknown := [name for name in names if name not in ENGINE_OF]:
            fails(f"{path}: {engine}OpsKernel names the unknown lib {quoted(unknown[0])} (blanks are not trimmed)")
        else:
            libs[engine] = names
    return Engines(libs, settings.get("LoadCpuKernelsInModel") == "1", path)
