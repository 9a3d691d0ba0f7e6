"""The one rule for whether a finished comparison passes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.settings import SETTINGS
from arrowdiff.reports.text.wording import counted
from arrowdiff.result import ConstraintChange, Result, SchemaEntry
from arrowdiff.result.totals import EXACTLY
from arrowdiff_connectors.interface import Option

_ROW_KINDS = ("different", "left_only", "right_only", "unverified")
_SCHEMA_CHANGES = {
    "type_differs": "changed types",
    "left_only": "left-only columns",
    "right_only": "right-only columns",
    "constraints": "changed constraints",
}
_LIMIT = r"([0-9]{1,20})|([0-9]{1,3}|[0-9]{0,3}\.[0-9]{1,20}) ?%"


class Limit(NamedTuple):
    """A number of rows, or a percentage of all rows."""

    text: str
    rows: int = 0
    percent: Decimal = Decimal(0)

    @classmethod
    def parse(cls, name: str, value: object) -> "Limit":
        match = re.fullmatch(_LIMIT, str(value).strip())
        if not match or Decimal(match[2] or 0) > 100:
            wanted = "a number of rows or a percentage such as 0.5%"
            raise ArrowDiffError(Option(name), f" must be {wanted}, but is {value!r}.")
        return cls(match[0], int(match[1] or 0), Decimal(match[2] or 0))

    def allows(self, count: int, total: int) -> bool:
        return 100 * (count - self.rows) <= EXACTLY.multiply(self.percent, total)


class Policy(NamedTuple):
    """What fails a job. When it is enforced, any drift beyond a limit does."""

    enforced: bool
    limits: Mapping[str, Limit]
    failing_changes: tuple[str, ...]
    min_rows: int

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Policy":
        """Make the policy. Any limit enforces it, unless `fail_on_drift` is false."""
        limits = {
            kind: Limit.parse(f"max_{kind}", settings[f"max_{kind}"])
            for kind in _ROW_KINDS
            if f"max_{kind}" in settings
        }
        if not re.fullmatch("[0-9]{1,20}", str(least := settings.get("min_rows", 0))):
            raise ArrowDiffError(Option("min_rows"), f" must be 0 or more rows, but is {least!r}.")
        return cls(
            settings.get("fail_on_drift", sets_policy(settings)),
            limits,
            _parse_changes(settings.get("fail_on_schema", list(_SCHEMA_CHANGES))),
            int(least),
        )

    def demands(self, constraints: bool, recheck: bool) -> list[str]:
        """Describe each demand that the job can fail. The arguments say what the job checks."""
        rows = [self._demand_on(kind) for kind in _ROW_KINDS if recheck or kind != "unverified"]
        demands = [*rows, *self._demands_on_columns(constraints)]
        if self.min_rows:
            demands.append(f"at least {counted(self.min_rows, 'row')} on each side")
        return demands if self.enforced else []

    def schema_demands(self, constraints: bool, counts: bool) -> list[str]:
        """Describe each demand that a job which compares no values can fail."""
        demands = [*self._demands_on_columns(constraints), "no table on one side only"]
        if counts:
            demands.append(
                "as many rows on each side, but for what a limit allows"
                if self.limits
                else "as many rows on each side"
            )
        return demands if self.enforced else []

    def _demands_on_columns(self, constraints: bool) -> list[str]:
        return [
            f"no {_SCHEMA_CHANGES[change]}"
            for change in self.failing_changes
            if constraints or change != "constraints"
        ]

    def _demand_on(self, kind: str) -> str:
        if (limit := self.limits.get(kind)) is None:
            return f"no {_rows(kind)}s"
        noun = _rows(kind) if limit.rows == 1 else f"{_rows(kind)}s"
        return f"at most {limit.text} {noun}"

    def breaches(self, result: Result) -> list[str]:
        """A phrase for each reason to fail. None of them quotes a cell."""
        if not self.enforced:
            return []
        breaches = []
        for kind in _ROW_KINDS:
            count, limit = getattr(result.summary, f"n_{kind}"), self.limits.get(kind, Limit("0"))
            if not limit.allows(count, result.summary.n_total):
                over = f", over the limit of {limit.text}" if kind in self.limits else ""
                breaches.append(counted(count, _rows(kind)) + over)
        breaches += self.schema_breaches(result.schema, result.constraints)
        breaches += self._too_few(min(result.left.rows, result.right.rows))
        return breaches

    def count_breaches(self, left: int, right: int) -> list[str]:
        """List the breaches that row counts prove: surplus rows must be on one side only."""
        breaches = []
        limit = self.limits.get("left_only" if left > right else "right_only", Limit("0"))
        if not limit.allows(abs(left - right), max(left, right)):
            breaches.append(f"{counted(left, 'row')} on the left and {right:,} on the right")
        breaches += self._too_few(min(left, right))
        return breaches if self.enforced else []

    def _too_few(self, rows: int) -> Iterator[str]:
        if rows < self.min_rows:
            yield f"{counted(rows, 'row')} on a side, under the minimum of {self.min_rows:,}"

    def schema_breaches(
        self, entries: Iterable[SchemaEntry], constraints: Sequence[ConstraintChange] | None
    ) -> list[str]:
        failing = self.failing_changes if self.enforced else ()
        counts = {
            "schema change": sum(entry.drift and entry.status in failing for entry in entries),
            "changed constraint": len(constraints or ()) if "constraints" in failing else 0,
        }
        return [counted(count, noun) for noun, count in counts.items() if count]


def sets_policy(settings: Mapping[str, Any]) -> bool:
    """Whether these settings ask for a policy."""
    return any(
        SETTINGS[name].section == "Policy" and settings[name] is not False for name in settings
    )


def _rows(kind: str) -> str:
    return f"{kind.replace('_', '-')} row"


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
