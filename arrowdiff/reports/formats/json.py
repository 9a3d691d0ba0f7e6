"""The JSON report. docs/report.schema.json describes it."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from decimal import Decimal
from functools import cache
from typing import Any

from arrowdiff.reports import outline, overview, shared
from arrowdiff.reports.document import Text, plain
from arrowdiff.reports.sections.rows import columns_of
from arrowdiff.reports.text import values
from arrowdiff.reports.text.escaping import json_without_commands
from arrowdiff.result import (
    Breakdown,
    Cause,
    ColumnStats,
    ConstraintChange,
    Explanation,
    Group,
    Recheck,
    Result,
    Sample,
    SchemaEntry,
    Total,
)
from arrowdiff.result.rows import STATUSES
from arrowdiff.result.tables import TableResults
from arrowdiff.version import __version__

SCHEMA_VERSION = 1

_AMOUNTS = ("left", "changed", "left_only", "right_only", "right", "gap", "forgiven")
_DELTAS = ("nulls_delta", "distinct_delta", "min_delta", "max_delta", "mean_delta")
# Python's parser refuses a longer one.
_LONGEST_INTEGER = 4300


def dumps(data: Mapping[str, Any]) -> str:
    """Write JSON as ASCII, so it fits any encoding and no control character reaches a terminal."""
    return json_without_commands(json.dumps(data, indent=2, allow_nan=False)) + "\n"


def report_data(result: Result | TableResults) -> dict[str, Any]:
    """The JSON report as plain data."""
    if isinstance(result, Result):
        return _plain(_result(result))
    tables = [
        _fields(table, ("name", "status", "error", "right_name", "breaches", "note"))
        | _fields(table, ("is_empty", "is_accepted", "finished_at"))
        | {"report": table.result and _result(table.result)}
        for table in result.tables
    ]
    return _plain(
        _head("tables", result.equal, overview.verdict(result))
        | {"gate": result.gate and asdict(result.gate), "notes": result.notes}
        | _sources(result.left, result.right)
        | {
            "shared_causes": list(map(_shared_cause, shared.causes(result))),
            "not_compared": list(map(asdict, result.not_compared)),
            **_fields(result, ("not_reached", "warnings", "options")),
            "tables": tables,
        }
    )


def _shared_cause(places: Sequence[shared.Place[Cause]]) -> dict[str, Any]:
    return {
        "kind": places[0].item.kind,
        "text": shared.sentence([place.item for place in places]),
        "places": [{"table": place.table, "column": place.item.column} for place in places],
    }


def of_schemas(
    entries: Sequence[SchemaEntry],
    left: str,
    right: str,
    constraints: Sequence[ConstraintChange] | None = None,
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    document = outline.of_schemas(entries, left, right, constraints)
    return _plain(
        _head("schema", document.status == "pass", document.verdict)
        | _sources(left, right)
        | {
            "schema": list(map(asdict, entries)),
            "constraints": None if constraints is None else list(map(asdict, constraints)),
            "warnings": warnings,
        }
    )


def _head(kind: str, equal: bool, verdict: Text) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "arrowdiff_version": __version__,
        "kind": kind,
        "equal": equal,
        "verdict": plain(verdict),
    }


def _sources(left: str, right: str) -> dict[str, Any]:
    return {"left": {"source": left}, "right": {"source": right}}


def _result(result: Result) -> dict[str, Any]:
    derived = ("n_total", *(f"pct_{status}" for status in STATUSES))
    return _head("diff", result.equal, outline.verdict(result)) | {
        "gate": result.gate and asdict(result.gate),
        "left": asdict(result.left),
        "right": asdict(result.right),
        "key": result.key,
        "summary": asdict(result.summary) | _fields(result.summary, derived),
        "schema": list(map(asdict, result.schema)),
        "constraints": result.constraints and list(map(asdict, result.constraints)),
        "columns": list(map(asdict, result.columns)),
        "profiles": list(map(asdict, result.profiles)),
        "totals": [{"column": total.column} | _total(total) for total in result.totals],
        "by": result.by and _breakdown(result.by),
        "recheck": result.recheck and _recheck(result, result.recheck),
        "samples": _samples(result, result.samples),
        "not_compared": list(map(asdict, result.not_compared)),
        "warnings": result.warnings,
        "explanation": result.explanation and _explanation(result, result.explanation),
        "rules": [
            _fields(r, ("kind", "column", "text", "unit", "n_absorbed", "n_broken"))
            for r in result.rules
        ],
        "stats": result.stats and list(map(_stats, result.stats)),
        "values_hidden": result.values_hidden,
        "options": result.options,
        "seconds": result.seconds,
    }


def _fields(item: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _explanation(result: Result, explanation: Explanation) -> dict[str, Any]:
    counts = ("unit", "n_explained", "n_exceptions", "acceptable")
    return {
        "causes": [
            _fields(cause, ("kind", "column", "text", "parameters", *counts))
            | {name: _of_cause(result, cause, name) for name in ("examples", "exceptions")}
            for cause in explanation.causes
        ],
        "n_unexplained": explanation.n_unexplained,
        "unexplained": _samples(result, explanation.unexplained),
        "profiles": list(map(asdict, explanation.profiles)),
        "n_likely_edits": explanation.n_likely_edits,
        "likely_edits": _samples(result, explanation.likely_edits),
        "suggested_key": explanation.suggested_key,
    }


def _of_cause(result: Result, cause: Cause, name: str) -> list[dict[str, Any]]:
    """A cause's sample rows, with only its own cells and the changed ones.

    Whole rows for each column's cause would grow with the square of the columns.
    """

    def narrowed(row: Sample) -> Sample:
        names = columns_of(result, row)
        kept = [at for at, name in enumerate(names) if name == cause.column or at in row.changed]
        left, right = (side and tuple(side[at] for at in kept) for side in (row.left, row.right))
        changed = tuple(map(kept.index, row.changed))
        return Sample(row.status, row.key, left, right, changed, tuple(names[at] for at in kept))

    rows = getattr(cause, name)
    return _samples(result, list(map(narrowed, rows)) if cause.column else rows)


def _total(total: Total) -> dict[str, Any]:
    amounts = _fields(total, _AMOUNTS)
    if total.of_floats:
        amounts = {name: None if sum_ is None else float(sum_) for name, sum_ in amounts.items()}
    figures = amounts | {"pct_gap": total.pct_gap}
    if total.groups:
        figures["groups"] = [{"value": group.value} | _total(group) for group in total.groups]
        figures["others"] = total.others and _total(total.others)
    return figures


def _breakdown(by: Breakdown) -> dict[str, Any]:
    def rates(group: Group) -> dict[str, Any]:
        counts = _fields(group.summary, ("n_total", *(f"n_{status}" for status in STATUSES)))
        return counts | _fields(group, ("n_mismatches", "pct_mismatches"))

    return _fields(by, ("column", "n_values")) | {
        "groups": [{"value": group.value} | rates(group) for group in by.groups],
        "others": by.others and rates(by.others),
        "total": rates(by.total),
    }


def _recheck(result: Result, recheck: Recheck) -> dict[str, Any]:
    figures = _fields(recheck, ("n_keys", "n_settled", "slowest_seconds", "rounds", "seconds"))
    return figures | {"unverified": _samples(result, recheck.unverified)}


def _stats(column: ColumnStats) -> dict[str, Any]:
    return asdict(column) | _fields(column, (*_DELTAS, "mean_shift_pct"))


def _samples(result: Result, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    unique = cache(_unique)
    return [
        {
            "status": sample.status,
            "key": dict(zip(unique(result.key), sample.key, strict=True)),
            "changed": [names[at] for at in sample.changed],
            "left": None if sample.left is None else dict(zip(names, sample.left, strict=True)),
            "right": None if sample.right is None else dict(zip(names, sample.right, strict=True)),
        }
        for sample in samples
        for names in [unique(columns_of(result, sample))]
    ]


def _unique(names: Sequence[str]) -> list[str]:
    """Number the names that a header repeats, since a JSON object cannot repeat a key."""
    taken, unique = set(names), dict[str, None]()
    for name in names:
        key, repeat = name, 1
        while key in unique or (repeat > 1 and key in taken):
            repeat += 1
            key = f"{name} ({repeat})"
        unique[key] = None
    return list(unique)


def _plain(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {str(key): _plain(inner) for key, inner in item.items()}
    if isinstance(item, list | tuple):
        return list(map(_plain, item))
    if item is None or isinstance(item, int):
        return item
    if isinstance(item, float) and math.isfinite(item):
        return item
    if isinstance(item, Decimal) and item.is_finite():
        digits = values.digits(item)
        if (whole := digits.lstrip("-")).isdigit() and len(whole) <= _LONGEST_INTEGER:
            return int(digits)
        # Most parsers read a fraction as a double, so one that this would alter stays text.
        return float(item) if Decimal(repr(float(item))) == item else digits
    return values.characters(item)
