"""Writing names that differ only by a number as one, in the shell's form: `past.{0..29}.{key,value}`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

_PART = re.compile(r"([0-9]{1,18}|[A-Za-z]+)")
_MOST_PARTS, _MOST_RUNS = 64, 4
_LEAST = 3  # two names read faster as they are


class Family(NamedTuple):
    parts: tuple[str, ...]
    members: list[int]  # the places of its names in the list
    kind: Hashable

    @property
    def name(self) -> str:
        return "".join(self.parts)


def families(names: Sequence[str], kinds: Sequence[Hashable]) -> list[Family]:
    """Join names of the same kind that differ in one number, and then such families that differ in one more part."""
    pairs = enumerate(zip(names, kinds, strict=True))
    found = _joined(
        [Family(tuple(_PART.split(name, _MOST_PARTS)), [at], kind) for at, (name, kind) in pairs], by_number=True
    )
    found = [f for f in found if len(f.members) == 1] + _joined([f for f in found if len(f.members) > 1], False)
    return sorted(found, key=lambda family: family.members[0])


def _joined(found: list[Family], by_number: bool) -> list[Family]:
    """The part that joins the most names is taken first."""
    alike: dict[Hashable, list[Family]] = defaultdict(list)
    places: dict[Hashable, int] = {}
    for family in found:
        for at, part in enumerate(family.parts):
            if at % 2 and (part.isdigit() or (not by_number and part.isalpha())):
                key = family.parts[:at], family.parts[at + 1 :], family.kind
                alike[key].append(family)
                places[key] = at
    joined, taken = [], set[int]()
    for shared, group in sorted(alike.items(), key=lambda item: -len(item[1])):
        at, free = places[shared], [family for family in group if family.members[0] not in taken]
        words = [family.parts[at] for family in free]
        if len(set(words)) == len(free) >= (_LEAST if by_number else 2):
            taken.update(family.members[0] for family in free)
            members = sorted(member for family in free for member in family.members)
            joined.append(
                Family((*free[0].parts[:at], _braces(words), *free[0].parts[at + 1 :]), members, free[0].kind)
            )
    return joined + [family for family in found if family.members[0] not in taken]


def _braces(words: list[str]) -> str:
    if all(map(str.isdigit, words)):
        return f"{{{number_list(sorted(words, key=int), '..')}}}"
    return f"{{{','.join(words)}}}"


def number_list(numbers: Sequence[str], dash: str) -> str:
    """Write rising numbers briefly. A long list keeps its first two and its last."""
    parts = list(_runs(numbers, dash))
    return ",".join(parts if len(parts) <= _MOST_RUNS else [*parts[:2], "...", parts[-1]])


def _runs(numbers: Sequence[str], dash: str) -> Iterator[str]:
    """Yield each run of rising numbers by its ends."""
    start = 0
    for at, number in enumerate(numbers):
        if at + 1 == len(numbers) or int(numbers[at + 1]) != int(number) + 1:
            yield from [f"{numbers[start]}{dash}{number}"] if at - start > 1 else numbers[start : at + 1]
            start = at + 1
