"""The custom catalogues, in the order in which GE loads them, and what goes wrong on the way."""

import os
from glob import escape, glob

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import read_bytes
from aicpu_engine.kernels.catalogue_files import CatalogueFile, read_place
from aicpu_engine.kernels.engines import CUSTOM
from aicpu_engine.kernels.load_priority import UNDECODABLE, as_ge_reads, as_meant, misreading
from aicpu_engine.results import Notice
from aicpu_engine.text import quoted, suggestion
from aicpu_engine.warning_codes import WarningCode

CUSTOM_PATH = "ASCEND_CUSTOM_OPP_PATH"
_IN_VENDOR = "op_impl/cpu/config/cust_aicpu_kernel.json"
_OLD_LAYOUT = "op_impl/custom/cpu/config/cust_aicpu_kernel.json"
_BUILT_IN_CUSTOM = "built-in/op_impl/aicpu/config"
_MAX_NAMED = 5


def custom_places(opp_path: str | None, custom_path: str | None, problems: list[Notice]) -> list[CatalogueFile]:
    """Return every custom catalogue. The first that is loaded and defines an op wins."""
    folders = [folder for folder in (custom_path or "").split(":") if folder]
    if custom_path is not None and not folders:
        problems.append(
            Notice(WarningCode.GE_FAILS, None, f"{CUSTOM_PATH} names no folder, so GE fails to start. Unset it.")
        )
    places = [
        _vendor(os.path.basename(os.path.abspath(path)), path, CUSTOM_PATH, folders, problems) for path in folders
    ]
    unloaded: list[CatalogueFile] = []
    if opp_path:
        vendors = os.path.join(opp_path, "vendors")
        listed, meant = _load_priority(vendors, problems)
        known = [*folders, *(f"{vendors}/{name}" for name in listed)]
        for name in listed:
            # A name that GE misreads is explained once, with the line that holds it.
            found = problems if name in (meant or ()) else []
            places.append(_vendor(name, f"{vendors}/{name}", "load_priority", known, found))
        unloaded = _not_read(vendors, known) if meant is None else _unlisted(vendors, known, meant, problems)
        for place in _fallbacks(opp_path, bool(listed), bool(folders)):
            (unloaded if place.status == "ignored" else places).append(place)
    _drop_after_invalid_json(places, problems)
    return places + unloaded


def vendor_folders(places: list[CatalogueFile]) -> list[tuple[str, str]]:
    """Return the name and the folder of each vendor that GE is told of, in its order."""
    listed = (place for place in places if place.status not in ("unlisted", "not_read"))
    return [(place.vendor, place.file.removesuffix(_IN_VENDOR)) for place in listed if place.vendor]


def _load_priority(vendors: str, problems: list[Notice]) -> tuple[list[str], list[str] | None]:
    """Return the vendors that GE reads from config.ini, and those that were meant: None if it is unreadable."""
    path = os.path.join(vendors, "config.ini")
    try:
        data = read_bytes(path)
    except AicpuError as error:
        if error.code == ErrorCode.FILE_UNREADABLE:
            message = (
                f"{error.detail}. GE takes it for missing and loads no vendor from it. Make it a file that the "
                "compiling user can read, as with chmod a+r."
            )
            problems.append(Notice(WarningCode.CONFIG_UNREADABLE, None, message))
            return [], None
        return [], []
    listed, meant = as_ge_reads(data), as_meant(data)
    difference = misreading(data)
    if difference is None and listed.vendors is None:
        difference = f'line {listed.line}: with no "=" GE loads no vendor. Write load_priority=vendor_a,vendor_b.'
    if difference:
        problems.append(Notice(WarningCode.PRIORITY_MISREAD, None, f"{path}: {difference}"))
    return list(dict.fromkeys(listed.vendors or [])), meant.vendors or []


def _vendor(name: str, folder: str, source: str, known: list[str], problems: list[Notice]) -> CatalogueFile:
    place = read_place(CUSTOM, name, folder, _IN_VENDOR)
    if not os.path.isdir(folder):
        near = suggestion(name, _folders(os.path.dirname(folder))) or "."
        message = f"{source} lists {quoted(name)}, but there is no folder {folder}. Install it or remove the name{near}"
        problems.append(Notice(WarningCode.VENDOR_MISSING, None, message + _siblings_with_ops(folder, known)))
        place.cause = f"there is no folder {quoted(name)}"
    elif place.status == "missing":
        place.cause = "the vendor has no AICPU catalogue"
        if any(os.path.exists(os.path.join(folder, name)) for name in ("vendors", "config.ini")):
            fix = f"{source} must name the vendor's own folder, inside vendors/."
            problems.append(Notice(WarningCode.VENDOR_MISSING, None, f"{folder} holds no {_IN_VENDOR}. {fix}"))
        elif glob(f"{escape(folder)}/op_impl/cpu/**/*.ini", recursive=True):
            fix = "Build the package to make the JSON; --catalogue FILE previews an .ini."
            problems.append(
                Notice(WarningCode.VENDOR_MISSING, None, f"{place.file} is missing, and GE reads no .ini. {fix}")
            )
    elif place.status in ("unreadable", "invalid_field"):
        message = f"{place.file}: {place.cause}. GE skips the whole file, so {quoted(name)} has no ops. Correct it."
        problems.append(Notice(WarningCode.CATALOGUE_SKIPPED, None, message))
    return place


def _folders(parent: str) -> list[str]:
    return sorted(os.path.basename(path[:-1]) for path in glob(f"{escape(parent)}/*/"))


def _other_folders(parent: str, known: list[str]) -> list[str]:
    seen = {os.path.realpath(path) for path in known if "\0" not in path}
    names = [name for name in _folders(parent) if name != "config.ini"]
    return [name for name in names if os.path.realpath(os.path.join(parent, name)) not in seen]


def _siblings_with_ops(missing: str, known: list[str]) -> str:
    """A package is often installed under another name than the one listed."""
    parent = os.path.dirname(os.path.abspath(missing))
    siblings = (read_place(CUSTOM, name, parent, name, _IN_VENDOR) for name in _other_folders(parent, known))
    holders = [f"{quoted(place.vendor)} has {_some(list(place.entries))}" for place in siblings if place.entries]
    return f" Beside it, {_some(holders, '; ')}." if holders else ""


def _some(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _MAX_NAMED:,} more" if len(items) > _MAX_NAMED else ""
    return separator.join(items[:_MAX_NAMED]) + more


def _not_read(vendors: str, known: list[str]) -> list[CatalogueFile]:
    places = (read_place(CUSTOM, name, vendors, name, _IN_VENDOR) for name in _other_folders(vendors, known))
    return [place.withhold("not_read", "config.ini cannot be read") for place in places]


def _unlisted(vendors: str, known: list[str], meant: list[str], problems: list[Notice]) -> list[CatalogueFile]:
    places = []
    names = _other_folders(vendors, known)
    wanted = dict.fromkeys(name for name in meant + names if UNDECODABLE not in name)
    for name in names:
        cause = "GE does not read its name from load_priority" if name in meant else "load_priority does not list it"
        places.append(read_place(CUSTOM, name, vendors, name, _IN_VENDOR).withhold("unlisted", cause))
        if name not in meant:
            fix = f"Write load_priority={','.join(wanted)} in {vendors}/config.ini."
            message = f"The vendor {quoted(name)} is installed but not listed, so GE never reads it. {fix}"
            problems.append(Notice(WarningCode.VENDOR_UNLISTED, None, message))
    return places


def _fallbacks(opp_path: str, has_vendors: bool, has_custom_path: bool) -> list[CatalogueFile]:
    """Without listed vendors GE takes CANN's own custom ops, the last file winning, or else the old layout's file."""
    files = sorted(glob(f"{escape(opp_path)}/{_BUILT_IN_CUSTOM}/aicpu_*.json"), reverse=True)
    shipped = [read_place(CUSTOM, None, file) for file in files if os.path.isfile(file)]
    for place in shipped:
        if has_vendors:
            place.withhold("ignored", "GE reads it only if load_priority lists no vendor")
        elif place.status != "loaded":
            place.status = "ignored"
    old = read_place(CUSTOM, None, opp_path, _OLD_LAYOUT)
    if not (has_vendors or has_custom_path or shipped):
        return [old]
    rival = "load_priority" if has_vendors else CUSTOM_PATH if has_custom_path else _BUILT_IN_CUSTOM
    return shipped if old.status == "missing" else [*shipped, old.withhold("ignored", f"{rival} takes its place")]


def _drop_after_invalid_json(places: list[CatalogueFile], problems: list[Notice]) -> None:
    broken = next((at for at, place in enumerate(places) if place.status == "invalid_json"), None)
    if broken is None:
        return
    culprit = places[broken]
    lost = [place for place in places[broken + 1 :] if place.status == "loaded"]
    for place in lost:
        place.withhold("dropped", f"GE stops at the broken catalogue of {quoted(culprit.vendor)}")
    later = (
        f" and every later vendor: {', '.join(quoted(place.vendor or place.file) for place in lost)}" if lost else ""
    )
    message = f"{culprit.file}: {culprit.cause}. GE silently drops this catalogue{later}. Correct the file."
    problems.append(Notice(WarningCode.VENDORS_DROPPED, None, message))
