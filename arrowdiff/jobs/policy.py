"""The one rule for whether a finished comparison passes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.settings import SETTINGS
from arrowdiff.reports.wording import counted
from arrowdiff.result import Result, SchemaEntry
from arrowdiff.result.tables import TableResults
from arrowdiff_connectors.interface import Option

_ROW_KINDS = ("different", "left_only", "right_only")
_SCHEMA_CHANGES = ("type_differs", "left_only", "right_only")
_LIMIT = re.compile(r"([0-9]{1,20})|([0-9]{1,3}|[0-9]{0,3}\.[0-9]{1,20}) ?%")


@dataclass(frozen=True)
class Limit:
    """A number of rows, or a percentage of all rows."""

    text: str
    rows: int = 0
    percent: Fraction = Fraction(0)

    @classmethod
    def parse(cls, name: str, value: object) -> "Limit":
        match = _LIMIT.fullmatch(str(value).strip())
        if not match or Fraction(match[2] or 0) > 100:
            wanted = "a number of rows or a percentage such as 0.5%"
            raise ArrowDiffError(Option(name), f" must be {wanted}, but is {value!r}.")
        return cls(match[0], int(match[1] or 0), Fraction(match[2] or 0))

    def allows(self, count: int, total: int) -> bool:
        return count <= self.rows + self.percent * total / 100


@dataclass(frozen=True)
class Policy:
    """When it is enforced, all drift fails but what a limit allows."""

    enforced: bool
    limits: Mapping[str, Limit]
    failing_changes: tuple[str, ...]
    min_rows: int

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Policy":
        """Setting any limit enforces the policy, unless `fail_on_drift` is false."""
        limits = {
            kind: Limit.parse(f"max_{kind}", settings[f"max_{kind}"])
            for kind in _ROW_KINDS
            if f"max_{kind}" in settings
        }
        if not re.fullmatch("[0-9]{1,20}", str(least := settings.get("min_rows", 0))):
            raise ArrowDiffError(Option("min_rows"), f" must be 0 or more rows, but is {least!r}.")
        is_set = any(SETTINGS[name].section == "Policy" for name in settings)
        return cls(
            settings.get("fail_on_drift", is_set),
            limits,
            _parse_changes(settings.get("fail_on_schema", _SCHEMA_CHANGES)),
            int(least),
        )

    def breaches(self, report: Result | TableResults) -> list[str]:
        """A phrase for each reason to fail. None of them quotes a cell."""
        if not self.enforced:
            return []
        if isinstance(report, Result):
            return list(self._breaches(report))
        found = []
        for table in report.tables:
            if table.result:
                found += [f"{table.name}: {breach}" for breach in self._breaches(table.result)]
            elif not table.error:
                found.append(f"{table.name}: the table is on one side only")
        return found

    def _breaches(self, result: Result) -> Iterator[str]:
        for kind in _ROW_KINDS:
            count, limit = getattr(result.summary, f"n_{kind}"), self.limits.get(kind, Limit("0"))
            if not limit.allows(count, result.summary.n_total):
                rows = counted(count, f"{kind.replace('_', '-')} row")
                yield f"{rows}, over the limit of {limit.text}" if kind in self.limits else rows
        yield from self.schema_breaches(result.schema)
        if (rows_seen := min(result.left.rows, result.right.rows)) < self.min_rows:
            yield f"{counted(rows_seen, 'row')} on a side, under the minimum of {self.min_rows:,}"

    def schema_breaches(self, entries: Iterable[SchemaEntry]) -> list[str]:
        count = sum(entry.drift and entry.status in self.failing_changes for entry in entries)
        return [counted(count, "schema change")] if count and self.enforced else []


def _parse_changes(value: object) -> tuple[str, ...]:
    names = list(value) if isinstance(value, list | tuple) else [value]
    changes = tuple(str(name).replace("-", "_") for name in names)
    if changes == ("none",):
        return ()
    for change in changes:
        if change not in _SCHEMA_CHANGES:
            raise ArrowDiffError(
                Option("fail_on_schema"),
                f" takes none alone or kinds of change, and {change!r} is no such kind. ",
                near_misses(change, _SCHEMA_CHANGES),
            )
    return changes
