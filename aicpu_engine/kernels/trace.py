"""What a tree holds, and how the search for one op goes: the answers of `kernels` and `vendors`."""

import re
from collections.abc import Iterable
from typing import Literal

from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.catalogue import Entry, Port
from aicpu_engine.kernels.catalogue_files import CatalogueFile, Status
from aicpu_engine.kernels.engines import CUSTOM
from aicpu_engine.kernels.tree import OPP_PATH, OppTree
from aicpu_engine.results import Kernel, Notice, Record
from aicpu_engine.text import printable, suggestion

AI_CORE_FIRST = "GE asks AI Core first, so this is the kernel if the op runs on AICPU."
NO_TREE = Notice("NO_CATALOGUE", None, f"There is no OPP tree to search. Give --opp-path, or set {OPP_PATH}.")


class PortTypes(Record):
    key: str
    name: str | None
    dtypes: list[DataType]


class Searched(Record):
    """One place. A `fallback` is used if every earlier engine refuses the op's dtypes; a `shadowed` entry never is."""

    lib: str
    vendor: str | None
    file: str
    outcome: Literal["winner", "fallback", "shadowed", "not_loaded", "miss"]
    reason: str
    shape_type: int | None = None
    ports: list[PortTypes] | None = None


class Trace(Record):
    """The search for one op type. `kernel` is the winner, or null."""

    op_type: str
    kernel: Kernel | None
    shadowed: list[Kernel]
    searched: list[Searched]
    note: str
    warnings: list[Notice]


class Listed(Record):
    op_type: str
    kernels: list[Kernel]


class Listing(Record):
    """Every op type, with its kernel on each engine in the order tried."""

    ops: list[Listed]
    note: str
    warnings: list[Notice]


class Catalogue(Record):
    lib: str
    vendor: str | None
    file: str
    status: Status
    reason: str
    ops: int


class Vendors(Record):
    """`load_order` names the vendors that GE does load, highest priority first."""

    opp_path: str | None
    init_conf: str | None
    load_order: list[str]
    catalogues: list[Catalogue]
    warnings: list[Notice]


def _problems(tree: OppTree) -> list[Notice]:
    return [*tree.problems, *([NO_TREE] if tree.is_empty else [])]


def _typos(place: CatalogueFile, entries: Iterable[tuple[str, Entry]]) -> list[Notice]:
    return [Notice("CATALOGUE_TYPO", None, f"{place.file}: {op}: {typo}") for op, e in entries for typo in e.typos]


def _ports(ports: Iterable[Port]) -> list[PortTypes]:
    return [PortTypes(key, name, sorted(dtypes - {DataType.DT_UNDEFINED})) for key, name, dtypes in ports]


def _with_holders(problem: Notice, tree: OppTree, op_type: str) -> Notice:
    """A missing vendor's warning lists only the first ops of the folders beside it, which may leave this one out."""
    if problem.code != "VENDOR_MISSING" or op_type in re.findall(r"\w+", problem.message):
        return problem
    return Notice(problem.code, None, problem.message + tree.unloaded_holders(op_type))


def trace(tree: OppTree, op_type: str) -> Trace:
    candidates = tree.candidates.get(op_type, [])
    winner = next((candidate for candidate in candidates if not candidate.refuses_all), None)
    problems = [_with_holders(problem, tree, op_type) for problem in _problems(tree)]
    answer = Trace(printable(op_type), winner.kernel if winner else None, [], [], AI_CORE_FIRST, problems)
    for engine, place in tree.search_order():
        step = Searched(place.lib, place.vendor, place.file, "miss", place.cause or "it does not define the op")
        answer.searched.append(step)
        if (entry := place.entries.get(op_type)) is None:
            continue
        step.shape_type, step.ports = entry.shape_type, _ports(entry.inputs + entry.outputs)
        answer.warnings += _typos(place, [(op_type, entry)])
        if place.status != "loaded":
            step.outcome, step.reason = "not_loaded", f"it defines the op, but {place.cause}"
            continue
        holder = next(candidate for candidate in candidates if candidate.kernel.engine == engine)
        if holder.place is not place:
            step.outcome = "shadowed"
            step.reason = f"hidden by {holder.kernel.vendor or holder.kernel.lib}, even for dtypes that it refuses"
            answer.shadowed.append(Kernel(place.lib, engine, place.vendor, entry.shape_type))
        elif holder.refuses_all:
            step.outcome, step.reason = "miss", "its first input takes no dtype, so it refuses every op"
        elif holder is winner:
            step.outcome, step.reason = "winner", f"first on {engine}"
        else:
            step.outcome, step.reason = "fallback", f"on {engine}, tried if the earlier engines refuse the dtypes"
    if not winner:
        near = suggestion(op_type, tree.candidates.keys() - {op_type}) or "."
        answer.note = (
            f"No AICPU catalogue that GE loads takes this op. It may run on AI Core, which GE asks first{near}"
        )
    return answer


def listing(tree: OppTree) -> Listing:
    ops = [Listed(op_type, [found.kernel for found in tree.candidates[op_type]]) for op_type in sorted(tree.candidates)]
    return Listing(ops, "GE asks AI Core first, so these are the kernels if an op runs on AICPU.", _problems(tree))


def vendors(tree: OppTree) -> Vendors:
    places = [place for _, place in tree.search_order()]
    return Vendors(
        tree.opp_path and printable(tree.opp_path),
        tree.engines.file and printable(tree.engines.file),
        [place.vendor for place in places if place.lib == CUSTOM and place.vendor and place.status == "loaded"],
        [Catalogue(p.lib, p.vendor, p.file, p.status, p.cause, len(p.entries)) for p in places],
        _problems(tree) + [typo for place in places for typo in _typos(place, place.entries.items())],
    )
