"""Which tables a job compares, and with which settings: the list of table tasks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.job import Job, TableSettings
from arrowdiff.options import SIDES
from arrowdiff.result.tables import LeftOut
from arrowdiff.tables.catalogue import Catalogue
from arrowdiff.tables.pairing import (
    TablePair,
    lone_names,
    matching,
    named,
    pair_tables,
    pairing_advice,
    refuse_ambiguity,
)
from arrowdiff_connectors.interface import Message, Option

#: The tables of a job on one pair are the sources themselves, which need no name.
THE_SOURCES = TablePair("", "", "")

#: For each table that has settings of its own, the NAME of its `[tables.NAME]`.
Sections = Mapping[TablePair, str]

# A page can be searched, so it carries more rows than a terminal shows.
_HTML_ROWS_IN_ALL = 10_000
_FEW_TABLES = 10


@dataclass(frozen=True, eq=False)
class TableTask:
    """All that it takes to compare one pair of tables. It depends on no other task."""

    pair: TablePair
    settings: TableSettings
    #: The job's warnings for its report, which the comparison cannot know of.
    warnings: tuple[str, ...] = ()
    #: The most sample rows, or None for as many as an HTML page can carry.
    samples: int | None = None
    #: Whether to read each side's totals even without statistics, as a pull request's report does.
    both_totals: bool = False
    #: For each side, the names of the job's tables that have a partner.
    compared: tuple[frozenset[str | None], ...] = (frozenset(), frozenset())

    @property
    def name(self) -> str:
        return self.pair.name

    @property
    def other_name(self) -> str | None:
        """The right side's name for the table, where it has another."""
        return self.pair.right if self.name == self.pair.left != self.pair.right else None

    @property
    def lone_status(self) -> Literal["left_only", "right_only"]:
        """The status of a table that has no partner."""
        return "right_only" if self.pair.left is None else "left_only"

    @property
    def is_one_of_many(self) -> bool:
        return self.pair is not THE_SOURCES


@dataclass(frozen=True, eq=False, repr=False)
class TaskList:
    """The tasks in the report's order, with the notes on how they were chosen."""

    tasks: tuple[TableTask, ...]
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()


def only_task(job: Job) -> TableTask:
    return TableTask(THE_SOURCES, job.general, job.warnings, _samples(job, job.general, tables=1))


def list_tasks(job: Job, left: Catalogue, right: Catalogue) -> TaskList:
    """List the job's table tasks. One pair of tables gives a list of one."""
    if not job.all_tables:
        return TaskList((only_task(job),))

    found = job.selection.pairs if job.selection else _paired(job, left.names, right.names)
    pairs, sections = _with_sections(job, found)
    left_out = list(job.selection.left_out) if job.selection else []
    warnings: list[str] = list(job.warnings)
    chosen = _chosen(job, pairs, left_out, warnings)
    if not job.selection:
        _refuse_an_empty_list(pairs, chosen, left, right)
        if job.options.loose_names:
            refuse_ambiguity(chosen)
        if advice := pairing_advice(chosen):
            warnings.append(advice)

    partners = {
        pair.left: (pair.right or pair.left, _renames(job, sections.get(pair)))
        for pair in chosen
        if pair.left
    }
    paired = [pair for pair in chosen if pair.on_both_sides]
    compared = frozenset(pair.left for pair in paired), frozenset(pair.right for pair in paired)
    at_once = max(1, min(job.jobs, len(paired)))
    tasks = []
    for pair in chosen:
        settings = job.tables[sections[pair]] if pair in sections else job.general
        known = {name: value for name, value in pair.options.items() if name not in settings.given}
        known.pop("key", None)  # it is only one more declared key
        options = replace(settings.options, partners=partners, shared_among=at_once, **known)
        samples = _samples(job, settings, len(chosen))
        settings = replace(settings, options=options)
        tasks.append(TableTask(pair, settings, (), samples, bool(job.selection), compared))
    return TaskList(tuple(tasks), tuple(left_out), tuple(warnings))


def _renames(job: Job, section: str | None) -> Mapping[str, str]:
    own = job.tables[section].own.rename if section else {}
    return own or job.options.rename


def _samples(job: Job, settings: TableSettings, tables: int) -> int | None:
    limit = settings.options.limit
    if job.format != "html" or "limit" in settings.given:
        return limit
    return None if tables <= _FEW_TABLES else max(limit, _HTML_ROWS_IN_ALL // tables)


def _paired(job: Job, lefts: Collection[str], rights: Collection[str]) -> list[TablePair]:
    renames = {
        _as_listed(name, lefts): _as_listed(right_table, rights)
        for name, settings in job.tables.items()
        if (right_table := settings.own.read_right.table)
    }
    renames = {left: right for left, right in renames.items() if left in lefts}
    loose = job.options.loose_names
    pairs = pair_tables(lefts, rights, loose, renames)
    # A table that is excluded by name is no rival, so the others may pair without it.
    lone = [pair for pair in pairs if not pair.on_both_sides]
    excluded = [pair for name in job.exclude_tables or () for pair in matching(name, lone)]
    rest = [pair for pair in lone if pair not in excluded]
    again = pair_tables(*lone_names(rest), loose, renames={})
    renames |= {pair.name: pair.right for pair in again if pair.left and pair.right}
    return pair_tables(lefts, rights, loose, renames)


def _as_listed(name: str, names: Collection[str]) -> str:
    """The listing's spelling of the name, if it has one."""
    found = [other for other in names if other.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else name


def _with_sections(job: Job, found: Sequence[TablePair]) -> tuple[list[TablePair], Sections]:
    """Apply each `[tables.NAME]`'s partner and queries to the pairs."""
    pairs = list(found)
    sections: dict[TablePair, str] = {}
    for name, settings in job.tables.items():
        left_query, right_query = (settings.own.reading(side).query for side in SIDES)
        meant = named(name, pairs)
        if not meant and left_query and right_query:
            pairs.append(TablePair(name, None, None))
            meant = pairs[-1:]
        if not meant and job.selection:
            continue
        # A right-only table may bear the name of a left one that has another partner.
        meant = [pair for pair in meant if pair.left is not None] or meant
        if len(meant) != 1:
            problem = "several tables" if meant else "no table of either side"
            misses = near_misses(name, [pair.name for pair in pairs]) if pairs else ""
            raise ArrowDiffError(f"[tables.{name}] names {problem}. {misses}".strip())
        pair = meant[0]
        if other := sections.get(pair):
            raise ArrowDiffError(f"[tables.{other}] and [tables.{name}] name the same table.")
        if job.selection and settings.own.read_right.table:
            pair = replace(pair, right=settings.own.read_right.table)
        if left_query and pair.left is None:
            pair = replace(pair, left=name)
        if right_query and pair.right is None:
            pair = replace(pair, right=name)
        pairs[pairs.index(meant[0])] = pair
        sections[pair] = name
    return pairs, sections


def _chosen(
    job: Job, pairs: Sequence[TablePair], left_out: list[LeftOut], warnings: list[str]
) -> list[TablePair]:
    """The pairs that the patterns keep. The others are added to `left_out`."""
    # A model that a pull request leaves alone is no misspelling.
    known = [*pairs, *(TablePair(table.name, None, None) for table in left_out if table.name)]
    for pattern in job.include_tables or ():
        if not matching(pattern, known):
            raise ArrowDiffError(_names_no_table("include_tables", pattern, known))
    for pattern in job.exclude_tables or ():
        if not matching(pattern, known):
            warnings.append(_names_no_table("exclude_tables", pattern, known))

    included = {pair for pattern in job.include_tables or () for pair in matching(pattern, pairs)}
    excluded = {pair for pattern in job.exclude_tables or () for pair in matching(pattern, pairs)}
    chosen = []
    for pair in pairs:
        if pair in excluded:
            left_out.append(LeftOut(pair.name, "excluded"))
        elif job.include_tables is not None and pair not in included:
            left_out.append(LeftOut(pair.name, "not among the included tables"))
        else:
            chosen.append(pair)
    return chosen


def _names_no_table(setting: str, pattern: str, known: Sequence[TablePair]) -> Message:
    misses = near_misses(pattern, [pair.name for pair in known])
    return Message(Option(setting), f" names {pattern!r}, which is no table. ", misses)


def _refuse_an_empty_list(
    pairs: Sequence[TablePair], chosen: Sequence[TablePair], left: Catalogue, right: Catalogue
) -> None:
    if not pairs:
        held = [table.reason for side in (left, right) for table in side.left_out()[:1]]
        raise ArrowDiffError(
            f"neither {left.source.name} nor {right.source.name} holds a table.",
            *(Message(" Left out: ", reason, ".") for reason in held),
        )
    if not chosen:
        raise ArrowDiffError("every table is left out, so none would be compared.")
