"""An OPP tree, loaded as GE loads it."""

import os
from collections.abc import Iterator, Sequence

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath
from aicpu_engine.kernels.catalogue import read_catalogue
from aicpu_engine.kernels.catalogue_files import CatalogueFile, read_place
from aicpu_engine.kernels.engines import AICPU, CUSTOM, ENGINE_OF, HOST, TF, Engines, find_init_conf, read_init_conf
from aicpu_engine.kernels.selection import Candidate
from aicpu_engine.kernels.vendors import CUSTOM_PATH, custom_places
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

OPP_PATH = "ASCEND_OPP_PATH"
CATALOGUES = {
    AICPU: "aicpu/aicpu_kernel/config/aicpu_kernel.json",
    TF: "aicpu/tf_kernel/config/tf_kernel.json",
    HOST: "aicpu/aicpu_kernel/config/host_cpu_kernel.json",
}


class OppTree:
    """All that GE would search. `candidates` holds, for each op type, one entry for each engine that lists it."""

    def __init__(self, opp_path: str | None, custom_path: str | None, files: Sequence[str]) -> None:
        self.opp_path = opp_path
        self.is_empty = not (opp_path or custom_path or files)
        problems: list[Notice] = []
        init_conf = find_init_conf(opp_path) if opp_path else None
        self.engines = read_init_conf(init_conf, problems) if init_conf else Engines()
        self.places = [place for file in files for place in _given(file, problems)]
        if opp_path or custom_path is not None:
            self.places += custom_places(opp_path, custom_path, problems)
        if opp_path:
            self.places += _built_in(opp_path, problems)
        self.problems = [Notice(problem.code, None, printable(problem.message)) for problem in problems]

        used = {lib for libs in self.engines.libs.values() for lib in libs}
        for place in self.places:
            if place.status == "loaded" and place.lib not in used:
                place.withhold("ignored", f"init.conf gives {place.lib} to no engine")
        self.candidates: dict[str, list[Candidate]] = {}
        for engine, place in self.search_order():
            for op_type, entry in place.entries.items() if engine and place.status == "loaded" else ():
                found = self.candidates.setdefault(op_type, [])
                if not found or found[-1].kernel.engine != engine:
                    found.append(Candidate(engine, place, entry, self.engines.packs_cpu_kernels))

    @property
    def libs_found(self) -> set[str]:
        """The libs for which the tree has a catalogue of CANN's, be it broken."""
        files = tuple(CATALOGUES.values())
        return {place.lib for place in self.places if place.status != "missing" and place.file.endswith(files)}

    def unloaded_holders(self, op_type: str) -> str:
        """Return a sentence on each vendor that defines the op but is not loaded, with a space before it."""
        return "".join(
            f" The vendor {quoted(place.vendor)} has {printable(op_type)}, but {place.cause}."
            for place in self.places
            if place.vendor and place.status != "loaded" and op_type in place.entries
        )

    def search_order(self) -> Iterator[tuple[str, CatalogueFile]]:
        """Yield each place with its engine, cheapest engine first; last, with no engine, those that none uses."""
        unused = set(ENGINE_OF)
        for engine, libs in self.engines.libs.items():
            for lib in libs:
                unused.discard(lib)
                yield from ((engine, place) for place in self.places if place.lib == lib)
        yield from (("", place) for place in self.places if place.lib in unused)


def _given(file: str, problems: list[Notice]) -> list[CatalogueFile]:
    """A file named by the user stands ahead of the tree's files for the lib that each entry names."""
    places: dict[str, CatalogueFile] = {}
    for op_type, entry in read_catalogue(file).items():
        lib = entry.lib if entry.lib in ENGINE_OF else CUSTOM
        if entry.lib not in ("", lib):
            message = f"{file}: {op_type} names the unknown lib {quoted(entry.lib)}, and is taken for {CUSTOM}."
            problems.append(Notice(WarningCode.CATALOGUE_TYPO, None, message))
        places.setdefault(lib, CatalogueFile(lib, None, printable(file), "loaded")).entries[op_type] = entry
    return list(places.values())


def _built_in(opp_path: str, problems: list[Notice]) -> list[CatalogueFile]:
    places = []
    for lib, file in CATALOGUES.items():
        new, old = (os.path.join(opp_path, stem, file) for stem in ("built-in/op_impl", "op_impl/built-in"))
        place = read_place(lib, None, old if os.path.exists(old) and not os.path.exists(new) else new)
        places.append(place)
        if place.status == "invalid_field":
            message = f"{place.file}: {place.cause}, so GE fails to start. Restore the file from CANN."
            problems.append(Notice(WarningCode.GE_FAILS, None, message))
        elif place.status not in ("loaded", "missing"):
            message = f"{place.file}: {place.cause}. GE goes on with no op in {lib}. Restore the file from CANN."
            problems.append(Notice(WarningCode.CATALOGUE_SKIPPED, None, message))
    if all(place.status == "missing" for place in places):
        message = f"{opp_path} holds no built-in AICPU catalogue. CANN's are in the toolkit's opp folder."
        problems.append(Notice(WarningCode.NO_CATALOGUE, None, message))
    return places


_loaded: dict[tuple[object, ...], tuple[OppTree, list[object]]] = {}


def load_tree(opp_path: FilePath | None = None, files: Sequence[FilePath] = ()) -> OppTree:
    """Return the tree at `opp_path`, or that of GE's variables. It is read again only if one of its files changed."""
    if opp_path and not os.path.isdir(opp_path):
        raise AicpuError(ErrorCode.FILE_NOT_FOUND, "--opp-path is no folder", source=os.fspath(opp_path))
    root = os.fspath(opp_path) if opp_path else os.environ.get(OPP_PATH) or None
    key = (root, os.environ.get(CUSTOM_PATH), tuple(os.fspath(file) for file in files))
    tree, stamps = _loaded.get(key, (None, None))
    if tree is None or stamps != _stamps(tree):
        tree = OppTree(*key)
        _loaded[key] = tree, _stamps(tree)
    return tree


def _stamps(tree: OppTree) -> list[object]:
    others = [f"{tree.opp_path}/{name}" for name in (".", "vendors", "vendors/config.ini")] if tree.opp_path else []
    stamps: list[object] = []
    for path in (*(place.file for place in tree.places), tree.engines.file or "", *others):
        try:
            status = os.stat(path)
            stamps.append((status.st_ino, status.st_ctime_ns, status.st_size))
        except OSError:
            stamps.append(None)
    return stamps
