"""The whole result that reports are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from arrowdiff.display import Displayable
from arrowdiff.result.causes import AcceptedRule, Explanation
from arrowdiff.result.profiles import Breakdown, ColumnProfile
from arrowdiff.result.rows import Sample, Summary
from arrowdiff.result.statistics import ColumnStats
from arrowdiff.result.totals import Total
from arrowdiff_connectors.interface import Message


@dataclass(frozen=True)
class SchemaEntry:
    """One column. `right_name` is set where the right side calls it something else.

    `drift` is false for an identical or ignored column.
    """

    column_name: str
    left_type: str | None
    right_type: str | None
    status: Literal["identical", "type_differs", "left_only", "right_only"]
    drift: bool
    right_name: str | None = None


@dataclass(frozen=True)
class ColumnChanges:
    """How many matched pairs differ in one compared column, and their share of all such pairs."""

    column: str
    n_different: int
    pct_different: float


@dataclass(frozen=True)
class NotCompared:
    """A column that was left out, or with `column` None, rows that were."""

    column: str | None
    reason: str


@dataclass(frozen=True)
class DerivedRows:
    """How many rows one side had before and after an option such as `right_latest`."""

    option: str
    rows_before: int
    rows_after: int

    @property
    def text(self) -> str:
        side, _, step = self.option.partition("_")
        given = (
            f"the {side} side's {self.rows_before:,} {'row' if self.rows_before == 1 else 'rows'}"
        )
        if step == "query":
            return f"{given} as they are stored, of which its query made {self.rows_after:,}"
        reason = "as earlier versions of a key" if step == "latest" else "by its own condition"
        return f"{self.rows_before - self.rows_after:,} of {given}, set aside {reason}"


@dataclass(frozen=True)
class SideFacts:
    """A source's name, which holds no password, and how many of its rows were compared."""

    source: str
    rows: int
    #: What its own query, latest rows and condition made of the source's rows, in that order.
    derived: tuple[DerivedRows, ...] = ()


@dataclass(frozen=True)
class ConstraintChange:
    """A constraint, an index, a default or the like that only `side` has in this form.

    `references` is a foreign key's target, as "artist (id)". `traits` are words such as NOT VALID,
    and `definition` is the rest, in the database's own SQL. `detail` says how things stand today.
    """

    #: Such as `not_null`, `foreign_key`, `default` or `sequence`.
    kind: str
    columns: tuple[str, ...]
    side: Literal["left", "right"]
    references: str | None = None
    traits: tuple[str, ...] = ()
    definition: str | None = None
    detail: str | None = None

    @property
    def text(self) -> str:
        words = [self.kind.replace("_", " ").upper()]
        if self.columns:
            words.append(f"({', '.join(self.columns)})")
        if self.references:
            words.append(f"REFERENCES {self.references}")
        text = " ".join([*words, *self.traits])
        return f"{text}: {self.definition}" if self.definition else text

    def as_rule(self) -> dict[str, str]:
        """The item for the `rules` option that accepts this change."""
        return {"kind": "constraint_change", "side": self.side, "constraint": self.text}

    def without_values(self) -> "ConstraintChange":
        return replace(self, definition=None, detail=None)


@dataclass(frozen=True)
class Recheck:
    """Of the `n_keys` that mismatched at first, `n_settled` were equal on a later read.

    `unverified` shows some of those that kept changing, as they were first seen. The rest are
    lasting faults. Times count from the end of the first pass.
    """

    n_keys: int
    n_settled: int
    slowest_seconds: float
    rounds: int
    seconds: float
    unverified: tuple[Sample, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Gate:
    """`policy` says what was demanded, and `reasons` why the gate is not passed. No cell is quoted.

    `status` is "off" with no policy in force, and "error" when some table was not compared.
    `finished_at` is in ISO 8601 and UTC, and `version` is arrowdiff's.
    """

    status: Literal["pass", "fail", "error", "off"]
    policy: tuple[str, ...]
    reasons: tuple[str, ...]
    finished_at: str
    version: str


@dataclass(frozen=True)
class Result(Displayable):
    """Everything that a report shows. It holds no file or connection.

    `columns` lists every compared column but the key, the most changed first. `sample_columns`
    names the same columns in the left side's order, then the context columns. `options` holds the
    options that were set, as JSON values. `profiles` describes each column that changed.
    """

    left: SideFacts
    right: SideFacts
    key: tuple[str, ...]
    summary: Summary
    schema: tuple[SchemaEntry, ...] = field(repr=False)
    columns: tuple[ColumnChanges, ...] = field(repr=False)
    sample_columns: tuple[str, ...] = field(repr=False)
    samples: tuple[Sample, ...] = field(repr=False)
    not_compared: tuple[NotCompared, ...]
    warnings: tuple[str, ...]
    options: Mapping[str, Any]
    seconds: float
    rules: tuple[AcceptedRule, ...] = ()
    stats: tuple[ColumnStats, ...] | None = field(default=None, repr=False)
    explanation: Explanation | None = None
    identical_samples: tuple[Sample, ...] = field(default=(), repr=False)
    values_hidden: bool = False
    profiles: tuple[ColumnProfile, ...] = field(default=(), repr=False)
    by: Breakdown | None = field(default=None, repr=False)
    #: None where constraints were not compared.
    constraints: tuple[ConstraintChange, ...] | None = None
    #: Set where a policy could apply, as on the command line.
    gate: Gate | None = None
    recheck: Recheck | None = None
    #: How the sum of each numeric column with a mismatch moved, the largest move first.
    totals: tuple[Total, ...] = field(default=(), repr=False)

    @property
    def equal(self) -> bool:
        return self.summary.equal

    def without_values(self) -> "Result":
        """The same result with no cell value in it, be it a key, a statistic or in a cause."""
        return replace(
            self,
            samples=(),
            identical_samples=(),
            options=hidden_options(self.options),
            rules=tuple(rule.without_values() for rule in self.rules),
            stats=self.stats and tuple(column.without_values() for column in self.stats),
            explanation=self.explanation and self.explanation.without_values(),
            values_hidden=True,
            warnings=tuple(Message(warning).without_values() for warning in self.warnings),
            not_compared=tuple(
                replace(entry, reason=str(Message(entry.reason).without_values()))
                for entry in self.not_compared
            ),
            totals=(),
            constraints=self.constraints
            and tuple(change.without_values() for change in self.constraints),
            profiles=tuple(profile.without_values() for profile in self.profiles),
            by=self.by and self.by.without_values(),
            recheck=self.recheck and replace(self.recheck, unverified=()),
        )


def hidden_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, without the text of those that can quote a cell."""
    quoting = ("rules", "where", "query")
    return {
        name: "(hidden)" if name.endswith(quoting) else value for name, value in options.items()
    }
