"""Which left table goes with which right table, and which tables a user's pattern means."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.pairing import loose_fold
from arrowdiff.result.tables import LeftOut, TableResults
from arrowdiff_connectors.interface import Message, Option

NO_PARTNER = "No table has a partner. "


@dataclass(frozen=True, eq=False)
class TablePair:
    """A table's name in the report and on each side. A side that lacks it has None.

    `options` are known from elsewhere than the settings, as a key is from a dbt project's tests.
    Any setting overrides them, and their key is passed over if a side lacks one of its columns.
    """

    name: str
    left: str | None
    right: str | None
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Whether to count the keys that repeat, where the options pair them and raise no error.
    tells_repeated_keys: bool = False

    @property
    def names(self) -> set[str]:
        return {name for name in (self.name, self.left, self.right) if name is not None}

    @property
    def on_both_sides(self) -> bool:
        return None not in (self.left, self.right)


@dataclass(frozen=True)
class ChosenTables:
    """The tables to compare, in their order, in place of those that the sources list.

    `annotate` adds what the selection knows to the results, before they are reported.
    """

    pairs: tuple[TablePair, ...]
    left_out: tuple[LeftOut, ...] = ()
    annotate: Callable[[TableResults], TableResults] = lambda results: results


def pair_tables(
    left: Collection[str], right: Collection[str], loose: bool, renames: Mapping[str, str]
) -> list[TablePair]:
    """Pair by `renames`, by exact name, then by folded name where only one candidate is left."""
    partners = dict(renames)
    folds: list[Callable[[str], str]] = [str, str.casefold]
    if loose:
        folds.append(loose_fold)
    for fold in folds:
        groups = _grouped(fold, set(left) - set(partners), set(right) - set(partners.values()))
        partners |= {one[0]: other[0] for one, other in groups if len(one) == len(other) == 1}
    pairs = [TablePair(name, name, partners.get(name)) for name in left]
    pairs += [TablePair(name, None, name) for name in set(right) - set(partners.values())]
    return sorted(pairs, key=lambda pair: (pair.name.casefold(), pair.left is None, pair.name))


def refuse_ambiguity(pairs: Sequence[TablePair]) -> None:
    """Raise if an unpaired table has several possible partners under loose names."""
    for lefts, rights in _grouped(loose_fold, *lone_names(pairs)):
        if lefts and rights:
            left, right = (" and ".join(map(repr, names)) for names in (lefts, rights))
            raise ArrowDiffError(
                f"the tables cannot be paired: {left} on the left could go with {right} on the "
                "right. Set right_table under [tables.NAME] in a config file, or leave one out "
                "with ",
                Option("exclude_tables"),
                ".",
            )


def named(name: str, pairs: Sequence[TablePair]) -> list[TablePair]:
    """The tables that a name means: by the report's name, by either side's, or else folded."""
    return (
        [pair for pair in pairs if name == pair.name]
        or [pair for pair in pairs if name in pair.names]
        or [pair for pair in pairs if name.casefold() in map(str.casefold, pair.names)]
    )


def matching(pattern: str, pairs: Sequence[TablePair]) -> list[TablePair]:
    """Find the tables of that name, or else those that match it as a pattern like `tmp_*`."""
    return named(pattern, pairs) or [
        pair
        for pair in pairs
        if any(fnmatchcase(name.casefold(), pattern.casefold()) for name in pair.names)
    ]


def pairing_advice(pairs: Sequence[TablePair]) -> Message | None:
    """Advise the options that would pair more tables, or general ones if nothing pairs."""
    paired = sum(pair.on_both_sides for pair in pairs)
    gain, options = max(_trials(*lone_names(pairs)), key=lambda trial: trial[0])
    # Reading another schema would lose the tables that pair now.
    if gain and not (paired and any(option.name == "schema" for option in options)):
        lead = "Some tables have no partner. " if paired else NO_PARTNER
        ways = [part for option in options for part in (" and ", option)][1:]
        more = "more " if paired else ""
        return Message(lead, "With ", *ways, f", {gain:,} {more}would pair.")
    if paired or not pairs:
        return None
    return Message(
        f"{NO_PARTNER}If they lie in another schema, name it with ",
        *(Option("schema", side="left"), " or ", Option("schema", side="right")),
        *(". If they are spelt otherwise, try ", Option("loose_names", True), "."),
    )


def _trials(lefts: set[str], rights: set[str]) -> Iterator[tuple[int, list[Option]]]:
    """How many of these tables each choice of options would pair, the fewest options first."""
    for loose in (False, True):
        for left_schema, left in _by_schema(lefts).items():
            for right_schema, right in _by_schema(rights).items():
                schemas = zip(SIDES, (left_schema, right_schema), strict=True)
                options = [Option("schema", schema, side) for side, schema in schemas if schema]
                count = sum(pair.on_both_sides for pair in pair_tables(left, right, loose, {}))
                if loose:
                    options.append(Option("loose_names", True))
                yield count, options


def _by_schema(names: Collection[str]) -> dict[str, list[str]]:
    """Group the names by schema. A table outside the default one is listed as `schema.table`."""
    schemas: dict[str, list[str]] = {"": []}
    for name in sorted(names):
        schema, _, table = name.rpartition(".")
        schemas.setdefault(schema, []).append(table)
    return schemas


def lone_names(pairs: Sequence[TablePair]) -> tuple[set[str], set[str]]:
    left_only = {pair.name for pair in pairs if pair.right is None}
    right_only = {pair.name for pair in pairs if pair.left is None}
    return left_only, right_only


def _grouped(
    fold: Callable[[str], str], left: Collection[str], right: Collection[str]
) -> Collection[tuple[list[str], list[str]]]:
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((left, right)):
        for name in sorted(names):
            groups[fold(name)][side].append(name)
    return groups.values()
