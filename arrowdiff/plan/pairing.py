"""Which left column goes with which right column, and which of them a user's name means."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff_connectors.interface import Message, Option

Groups = dict[str, list[int]]


class Pairing(NamedTuple):
    """A column's position on each side. `name` is the left's, made unique."""

    name: str
    left: int | None
    right: int | None


def fold(name: str) -> str:
    return name.strip().casefold()


def loose_fold(name: str) -> str:
    """What is left of a name for `loose_names`: OrderID, order_id and "Order id" are one."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def unique_names(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Give a name that is taken the first free suffix of `_2`, `_3` and so on."""
    names = list(names)
    used, wanted = set(reserved), set(names)
    suffixes: dict[str, int] = defaultdict(lambda: 1)
    result = []
    for name in names:
        candidate = name
        while candidate in used or (candidate != name and candidate in wanted):
            suffixes[name] += 1
            candidate = f"{name}_{suffixes[name]}"
        used.add(candidate)
        result.append(candidate)
    return result


def pair_columns(
    left: pa.Schema, right: pa.Schema, rename: Mapping[str, str], loosely: bool = False
) -> list[Pairing]:
    """Pair columns by `rename`, then by exact name, then by folded name if unambiguous."""
    partners: dict[int, int] = {}
    for left_name, right_name in rename.items():
        position = _renamed(left_name, left.names, "left")
        partner = _renamed(right_name, right.names, "right")
        if position in partners or partner in partners.values():
            raise ArrowDiffError(f"rename pairs {left_name!r} or {right_name!r} twice.")
        partners[position] = partner

    def unpaired(names: list[str], paired: Iterable[int], spell: Callable[[str], str]) -> Groups:
        groups, taken = defaultdict(list), set(paired)
        for position, name in enumerate(names):
            if position not in taken:
                groups[spell(name)].append(position)
        return groups

    left_names, right_names = left.names, right.names
    for spell in (str, fold, loose_fold) if loosely else (str, fold):
        candidates = unpaired(right_names, partners.values(), spell)
        for name, positions in unpaired(left_names, partners, spell).items():
            spellings = (
                {left_names[n] for n in positions},
                {right_names[n] for n in candidates[name]},
            )
            if len(spellings[0]) == len(spellings[1]) == 1:
                partners.update(zip(positions, candidates[name], strict=False))
            elif spell is loose_fold and spellings[1]:
                lefts, rights = (" and ".join(map(repr, sorted(spelt))) for spelt in spellings)
                raise ArrowDiffError(
                    Option("loose_names"),
                    f" cannot tell how to pair {lefts} with {rights}. Say it with ",
                    Option("rename"),
                    ".",
                )

    right_only = sorted(set(range(len(right))) - set(partners.values()))
    names = unique_names([*left_names, *(right_names[n] for n in right_only)])
    sides: list[tuple[int | None, int | None]] = [(n, partners.get(n)) for n in range(len(left))]
    sides += [(None, n) for n in right_only]
    return [Pairing(name, *positions) for name, positions in zip(names, sides, strict=True)]


def _renamed(name: str, names: list[str], side: str) -> int:
    matches = [n for n, other in enumerate(names) if other == name] or [
        n for n, other in enumerate(names) if fold(other) == fold(name)
    ]
    if len(matches) != 1:
        problem = "several columns" if matches else "no column"
        raise ArrowDiffError(
            f"rename names {name!r}, which matches {problem} of the {side} side. "
            + near_misses(name, names)
        )
    return matches[0]


class NameIndex:
    """Finds the pairing that a user means, by either side's name for it."""

    def __init__(self, pairings: Sequence[Pairing], right: pa.Schema, loosely: bool) -> None:
        right_names = right.names
        self._fold = loose_fold if loosely else fold
        self._names = {pairing.name: pairing.name for pairing in pairings}
        self._folded: dict[str, set[str]] = defaultdict(set)
        for pairing in pairings:
            self._folded[self._fold(pairing.name)].add(pairing.name)
            if pairing.right is not None:
                self._names.setdefault(right_names[pairing.right], pairing.name)
                self._folded[self._fold(right_names[pairing.right])].add(pairing.name)

    def matches(self, name: str) -> list[str]:
        """The columns of that name or, where there is none, those that fit it as a pattern."""
        if name in self._names:
            return [self._names[name]]
        if found := self._folded.get(self._fold(name)):
            return sorted(found)
        spellings = self._names.items()
        return list(
            dict.fromkeys(column for own, column in spellings if fnmatchcase(fold(own), fold(name)))
        )

    def find_all(self, name: str, option: str) -> list[str]:
        is_pattern = name not in self._names and self._fold(name) not in self._folded
        return (is_pattern and self.matches(name)) or [self.find(name, option)]

    def find(self, name: str, option: str) -> str:
        if name in self._names:
            return self._names[name]
        if len(matches := self._folded.get(self._fold(name), set())) == 1:
            return next(iter(matches))
        naming = Message(Option(option) if option.isidentifier() else option, f" names {name!r}")
        if matches:
            choices = " or ".join(map(repr, sorted(matches)))
            raise ArrowDiffError(naming, f", which could be {choices}. Name one.")
        if "," in name and all(self._fold(part) in self._folded for part in name.split(",")):
            way = "It takes only one." if option == "by" else "Pass a list of names."
            raise ArrowDiffError(naming, f" as one column. {way}")
        raise ArrowDiffError(
            naming, ", but neither side has such a column. ", near_misses(name, self._names)
        )
