"""Comparing one pair of tables for a job, alone or as one of many."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import arrowdiff
from arrowdiff.jobs.job import Job
from arrowdiff.options import Options
from arrowdiff.result import ConstraintChange, Result, SchemaEntry
from arrowdiff.result.tables import TableResults
from arrowdiff.tables.constraints import Renames, constraint_changes
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import cached_property

Progress = Callable[[str, int, int | None], None]

# A page can be searched, so it carries more rows than a terminal shows.
_HTML_ROWS_IN_ALL = 10_000
_FEW_TABLES = 10


@dataclass
class Pair:
    """Two open tables, with the arguments of `diff()` for them. Only one of many has a `name`."""

    job: Job
    left: Source
    right: Source
    arguments: Mapping[str, Any]
    name: str | None = None
    right_name: str | None = None
    key_is_guessed: bool = False
    warnings: Sequence[str] = ()
    renames: Renames = field(default=lambda table: (table, {}))
    #: How many tables the job compares.
    one_of: int = 1

    @cached_property
    def options(self) -> Options:
        return Options.parse(**self.arguments)

    def constraints(self, columns: Iterable[SchemaEntry]) -> tuple[ConstraintChange, ...] | None:
        """The changes among those on these columns, if the job compares constraints."""
        if not self.job.constraints:
            return None
        paired = [it for it in columns if it.status in ("identical", "type_differs")]
        sources = self.left, self.right
        return constraint_changes(sources, paired, self.options.loose_names, self.renames)


class Compared:
    """A pair whose comparison is open."""

    def __init__(self, pair: Pair, comparison: "arrowdiff.Comparison") -> None:
        self.name, self.left, self.right = pair.name, pair.left, pair.right
        self.pair, self.options, self.comparison = pair, pair.options, comparison

    @cached_property
    def result(self) -> Result:
        job = self.pair.job
        is_html = job.format == "html"
        limit: int | None = self.options.limit
        if is_html and "limit" not in job.options:
            share = max(self.options.limit, _HTML_ROWS_IN_ALL // self.pair.one_of)
            limit = None if self.pair.one_of <= _FEW_TABLES else share
        result = self.comparison._result(limit, job.stats, job.explain, identical=is_html)
        left_out = {it.column for it in result.not_compared}
        changes = self.pair.constraints(
            it for it in result.schema if it.column_name not in left_out
        )
        summary = replace(result.summary, schema_drift=result.summary.schema_drift or bool(changes))
        warnings = job.spelt(*self.pair.warnings, *result.warnings)
        return replace(result, summary=summary, constraints=changes, warnings=warnings)


class Writer(Protocol):
    """Something that a job writes beside its report."""

    def add(self, compared: Compared) -> None:
        """Called for each pair of tables, while its comparison is open."""

    def finish(self, report: Result | TableResults) -> None:
        """Called once, before the files take their names. Not after an error or Ctrl-C."""


def compare_pair(pair: Pair, writers: Sequence[Writer], progress: Progress | None) -> Result:
    with arrowdiff.diff(pair.left, pair.right, progress=progress, **pair.arguments) as comparison:
        compared = Compared(pair, comparison)
        for writer in writers:
            writer.add(compared)
        return compared.result
