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
from aicpu_engine.warning_codes import WarningCode

AI_CORE_FIRST = "GE asks AI Core first, so this is the kernel if the op runs on AICPU."
NO_TREE = Notice(WarningCode.NO_CATALOGUE, None, f"There is no OPP tree to search. Give --opp-path, or set {OPP_PATH}.")


class PortTypes(Record):
    """The dtypes that a catalogue entry takes at one port."""

    key: str
    """The port's key in the catalogue, such as input0."""
    name: str | None
    """The port's name, if the entry gives one."""
    dtypes: list[DataType]
    """The dtypes that the entry lists for it."""


class Searched(Record):
    """One place in the search for a kernel."""

    lib: str
    """The kernel library that the catalogue belongs to."""
    vendor: str | None
    """The vendor whose catalogue it is; null if it is no vendor's."""
    file: str
    """The catalogue's path."""
    outcome: Literal["winner", "fallback", "shadowed", "not_loaded", "miss"]
    """A `fallback` is used if every earlier engine refuses the op's dtypes; a `shadowed` entry never is."""
    reason: str
    """Why the search had this outcome here."""
    shape_type: int | None = None
    """The entry's `subTypeOfInferShape`, if the catalogue defines the op."""
    ports: list[PortTypes] | None = None
    """The entry's inputs and outputs, if the catalogue defines the op."""


class Trace(Record):
    """The search for one op type's kernel."""

    op_type: str
    """The type that was searched for."""
    kernel: Kernel | None
    """The kernel that wins; null if no catalogue that GE loads takes the op."""
    shadowed: list[Kernel]
    """The kernels that an earlier one on the same engine hides."""
    searched: list[Searched]
    """Every place, in the order in which GE searches."""
    note: str
    """How to read the answer, given that GE asks AI Core first."""
    warnings: list[Notice]
    """What is wrong with the OPP tree, or with the op's entries."""


class Listed(Record):
    """An op type in the catalogues."""

    op_type: str
    """The op's type."""
    kernels: list[Kernel]
    """Its kernel on each engine, in the order tried."""


class Listing(Record):
    """Every op type in the catalogues that GE loads."""

    ops: list[Listed]
    """The op types, sorted, each with its kernels."""
    note: str
    """How to read the answer, given that GE asks AI Core first."""
    warnings: list[Notice]
    """What is wrong with the OPP tree."""


class Catalogue(Record):
    """A file that lists kernels."""

    lib: str
    """The kernel library that it belongs to."""
    vendor: str | None
    """The vendor whose file it is; null if it is no vendor's."""
    file: str
    """The file's path."""
    status: Status
    """`loaded` if GE uses the file, and else the kind of cause for which it does not."""
    reason: str
    """The cause of that status in words, if there is one to give."""
    ops: int
    """How many op types the file defines."""


class Vendors(Record):
    """The vendors and the catalogues of an OPP tree."""

    opp_path: str | None
    """The tree's folder; null if there is none."""
    init_conf: str | None
    """The `init.conf` that gives each engine its libraries; null if CANN's defaults are assumed."""
    load_order: list[str]
    """The vendors that GE does load, highest priority first."""
    catalogues: list[Catalogue]
    """Every catalogue, loaded or not, in the order in which GE searches."""
    warnings: list[Notice]
    """What is wrong with the tree."""


def _problems(tree: OppTree) -> list[Notice]:
    return [*tree.problems, *([NO_TREE] if tree.is_empty else [])]


def _typos(place: CatalogueFile, entries: Iterable[tuple[str, Entry]]) -> list[Notice]:
    return [
        Notice(WarningCode.CATALOGUE_TYPO, None, f"{place.file}: {op}: {typo}") for op, e in entries for typo in e.typos
    ]


def _ports(ports: Iterable[Port]) -> list[PortTypes]:
    return [PortTypes(key, name, sorted(dtypes - {DataType.DT_UNDEFINED})) for key, name, dtypes in ports]


def _with_holders(problem: Notice, tree: OppTree, op_type: str) -> Notice:
    """A missing vendor's warning lists only the first ops of the folders beside it, which may leave this one out."""
    if problem.code != WarningCode.VENDOR_MISSING or op_type in re.findall(r"\w+", problem.message):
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
