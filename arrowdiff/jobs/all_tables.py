"""Comparing every table of two databases, workbooks or folders."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.pair import Pair, Progress, Writer, compare_pair
from arrowdiff.jobs.settings import options_among
from arrowdiff.jobs.table_list import TableList
from arrowdiff.options import SIDES, Options
from arrowdiff.reports.text.wording import counted
from arrowdiff.result.tables import LeftOut, TableOutcome, TableResults
from arrowdiff.tables.catalogue import OF_THE_WHOLE, Catalogue
from arrowdiff.tables.constraints import (
    NOT_COMPARED,
    can_tell,
    have_constraints,
    require_constraints,
)
from arrowdiff.tables.fitting import Clause, Fit, clauses_of
from arrowdiff.tables.pairing import TablePair
from arrowdiff_connectors import ReadOptions, Source
from arrowdiff_connectors.interface import Message, Option

#: A table's own settings of these names add to the general ones. All others replace them.
_ADDED = ("ignore", "rules")
_READING = frozenset(option.name for option in fields(ReadOptions))
_QUOTING = ("rules", "where")
_MOST_NAMED = 8


class Stopped(KeyboardInterrupt):
    """Ctrl-C came among many tables. `results` has those that were done."""

    def __init__(self, results: TableResults) -> None:
        super().__init__()
        self.results = results


class AllTables:
    """A table that fails is listed with its error, and the others are still compared."""

    def __init__(self, job: Job, left: Source, right: Source, resources: ExitStack) -> None:
        self._job = job
        self._sides = Catalogue("left", left, resources), Catalogue("right", right, resources)
        if job.constraints:
            require_constraints(left, right)
        self._list = TableList(job, *self._sides)
        self._jobs = {pair: job.for_table(name) for pair, name in self._list.sections.items()}
        self._by_left_name = {pair.left: pair for pair in self._list.pairs}
        self._clauses = clauses_of(job.options)[1]
        self._fitted: dict[Clause, list[str]] = defaultdict(list)
        self._refusals: dict[Clause, Message] = {}
        self._opened: dict[TablePair, tuple[Pair | ArrowDiffError, ExitStack]] = {}
        self._warnings: list[str] = []
        resources.callback(self._close_opened)

    def compare(self, writers: Sequence[Writer], progress: Progress | None) -> TableResults:
        """`progress` is told the tables that are done, of how many."""
        pairs, done = self._list.pairs, list[TableOutcome]()

        def report(name: str, stage: str, rows: int = 0) -> None:
            if progress:
                progress(
                    f"{name}: {stage}" + f", {rows:,} rows" * bool(rows), len(done), len(pairs)
                )

        try:
            for pair in self._until_all_fit():
                report(pair.name, "Fitting the options")
                self._open(pair)
            for pair in pairs:
                report(pair.name, "Opening")
                told: Progress = lambda stage, rows, _: report(pair.name, stage, rows)  # noqa: B023, E731
                done.append(self._outcome(pair, writers, progress and told))
        except KeyboardInterrupt:
            raise Stopped(self._results(done)) from None
        return self._results(done)

    def _until_all_fit(self) -> Iterator[TablePair]:
        """The tables to open ahead, so that a misspelt name is refused before any row is read."""
        for pair in filter(lambda it: it.on_both_sides, self._list.pairs):
            if all(clause in self._fitted for clause in self._clauses):
                return
            yield pair
        is_certain = self._list.is_whole and all(it.on_both_sides for it in self._list.pairs)
        is_certain &= not any(isinstance(it, ArrowDiffError) for it, _ in self._opened.values())
        for clause, refusal in self._refusals.items():
            if clause not in self._fitted:
                if is_certain:
                    raise ArrowDiffError(Option(clause.option), " fits no table. In ", refusal)
                lead = Message(Option(clause.option), " fits none of the compared tables.")
                self._warnings.append(Message(lead, " In ", refusal))

    def _outcome(
        self, pair: TablePair, writers: Sequence[Writer], progress: Progress | None
    ) -> TableOutcome:
        job = self._jobs.get(pair, self._job)
        if not pair.on_both_sides:
            breaches = ("the table is on one side only",) * job.policy.enforced
            status: Any = "right_only" if pair.left is None else "left_only"
            return TableOutcome(pair.name, status, breaches=breaches)
        right_name = pair.right if pair.name == pair.left != pair.right else None
        try:
            self._open(pair)
            opened, stack = self._opened.pop(pair)
            with stack:
                if isinstance(opened, ArrowDiffError):
                    raise opened
                result = compare_pair(opened, writers, progress)
        except ArrowDiffError as error:
            message = error.message.spelt(job.spelling)
            return TableOutcome(pair.name, "error", None, message, right_name)
        status = "equal" if result.equal else "different"
        breaches = tuple(job.policy.breaches(result))
        return TableOutcome(pair.name, status, result, None, right_name, breaches)

    def _open(self, pair: TablePair) -> None:
        if pair not in self._opened:
            with ExitStack() as stack:
                try:
                    self._opened[pair] = self._fit(pair, stack), stack.pop_all()
                except ArrowDiffError as error:
                    self._opened[pair] = error, ExitStack()

    def _close_opened(self) -> None:
        for _, stack in self._opened.values():
            stack.close()

    def _fit(self, pair: TablePair, stack: ExitStack) -> Pair:
        job = self._jobs.get(pair, self._job)
        own = options_among(self._job.tables.get(self._list.sections.get(pair, ""), {}))
        own.pop("right_table", None)
        sources = []
        for catalogue, name in zip(self._sides, (pair.left, pair.right), strict=True):
            reading = Options.parse(**own).reading(catalogue.side).given()
            sources.append(catalogue.open(str(name), reading, stack))
            self._job.check_table(catalogue.side, sources[-1])
        general = [
            clause
            for clause in self._clauses
            if clause.option in _ADDED or (clause.option not in own and _keeps(job, clause))
        ]
        defaults = dict(pair.options)
        known_key = defaults.pop("key", ())
        common = _heeded(clauses_of(job.options)[0], own, sources)
        fit = Fit(sources[0], sources[1], defaults | common)
        fit.settle(general, clauses_of(own)[1], known_key)
        if job.constraints and not can_tell(*sources):
            job = replace(job, constraints=False)
            fit.warnings.append("Constraints were not compared, since a side is no stored table.")
        for clause in fit.taken:
            self._fitted[clause].append(pair.name)
        for clause, refusal in fit.refused.items():
            self._refusals.setdefault(clause, Message(f"{pair.name}: ", refusal))
        return Pair(
            *(job, fit.left, fit.right, fit.options, pair.name, pair.right),
            *(fit.key_is_guessed, fit.warnings, self._renames, len(self._list.pairs)),
        )

    def _renames(self, table: str) -> tuple[str, Mapping[str, str]]:
        if (pair := self._by_left_name.get(table)) is None:
            return table, {}
        return pair.right or table, self._jobs.get(pair, self._job).options.get("rename", {})

    def _results(self, done: list[TableOutcome]) -> TableResults:
        job, (left, right) = self._job, self._sides
        left_out = [*self._list.left_out, *left.left_out(), *right.left_out()]
        warnings = [*job.warnings, *self._list.warnings, *self._warnings, *self._partial_fits()]
        warnings += [*left.warnings(), *right.warnings()]
        if have_constraints(left.source, right.source) and "constraints" not in job.settings:
            warnings.append(NOT_COMPARED)
        options = Options.parse(**job.options).as_json()
        if options.get("hide_values"):
            options |= {name: "(hidden)" for name in _QUOTING if name in options}
        results = TableResults(
            left.source.name,
            right.source.name,
            tuple(done),
            tuple(LeftOut(it.name, *job.spelt(it.reason)) for it in left_out),
            job.spelt(*warnings),
            options,
            not_reached=tuple(pair.name for pair in self._list.pairs[len(done) :]),
        )
        return job.selection.annotate(results) if job.selection else results

    def _partial_fits(self) -> Iterator[str]:
        for clause, names in self._fitted.items():
            if clause.names_nothing and clause in self._refusals:
                shown = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
                tables = counted(len(names), "table")
                yield Message(Option(clause.option), f" fits only {tables}: {shown}.")


def _keeps(job: Job, clause: Clause) -> bool:
    """A table's `guess_key` replaces the general key."""
    return clause.option != "key" or "key" in job.settings


def _heeded(
    options: Mapping[str, Any], own: Mapping[str, Any], sources: Sequence[Source]
) -> dict[str, Any]:
    """Without the general reader options that these two tables have no use for."""
    heeded = {}
    for name, value in options.items():
        side, _, rest = name.partition("_")
        readers, option = ([sources[SIDES.index(side)]], rest) if side in SIDES else (sources, name)
        is_heeded = option == "format" or any(option in source.accepts for source in readers)
        is_of_tables = option in (*OF_THE_WHOLE, "table")
        if option not in _READING or (not is_of_tables and (is_heeded or name in own)):
            heeded[name] = value
    return heeded
