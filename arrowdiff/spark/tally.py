"""The counts of one bucket, and the result that all of them add up to."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from arrowdiff.plan.plan import Plan
from arrowdiff.result import ColumnChanges, Result, Total
from arrowdiff.result.totals import EXACTLY, most_moved_first

_STATUSES = ("n_identical", "n_different", "n_left_only", "n_right_only")
_PARTS = ("changed", "left_only", "right_only")


def tally_of(result: Result) -> bytes:
    counts = {name: getattr(result.summary, name) for name in _STATUSES}
    counts |= {"left": result.left.rows, "right": result.right.rows}
    counts |= {f"column {c.column}": c.n_different for c in result.columns}
    counts |= {f"rule {n}": rule.n_absorbed for n, rule in enumerate(result.rules)}
    counts |= {f"broken {n}": rule.n_broken for n, rule in enumerate(result.rules)}
    counts |= {f"warning {text}": 1 for text in result.warnings}
    totals = [
        [total.column, total.of_floats, *(str(getattr(total, part)) for part in _PARTS)]
        for total in result.totals
    ]
    return json.dumps([{name: count for name, count in counts.items() if count}, totals]).encode()


def added_up(tallies: Iterable[bytes], of_no_rows: Result, plan: Plan) -> Result:
    """Add the buckets' counts to `of_no_rows`, the result of comparing two empty sides."""
    counts: Counter[str] = Counter()
    totals: dict[str, Total] = {}
    for tally in tallies:
        own_counts, own_totals = json.loads(tally)
        counts.update(own_counts)
        for column, of_floats, *parts in own_totals:
            amounts = list(map(Decimal, parts))
            if before := totals.get(column):
                amounts = list(
                    map(EXACTLY.add, amounts, (getattr(before, part) for part in _PARTS))
                )
            changed, left_only, right_only = amounts
            totals[column] = Total(column, changed, left_only, right_only, of_floats=of_floats)
    pairs = counts["n_identical"] + counts["n_different"]
    changes = [
        ColumnChanges(column.name, count, 100 * count / pairs if count else 0.0)
        for column in plan.values
        for count in [counts[f"column {column.name}"]]
    ]
    statuses: dict[str, Any] = {name: counts[name] for name in _STATUSES}
    # A warning that no bucket repeats is about the lack of rows.
    warnings = (text for text in of_no_rows.warnings if not counts or counts[f"warning {text}"])
    return replace(
        of_no_rows,
        warnings=tuple(warnings),
        totals=most_moved_first(totals[c.name] for c in plan.values if c.name in totals),
        left=replace(of_no_rows.left, rows=counts["left"]),
        right=replace(of_no_rows.right, rows=counts["right"]),
        summary=replace(of_no_rows.summary, **statuses),
        columns=tuple(sorted(changes, key=lambda column: -column.n_different)),
        rules=tuple(
            replace(rule, n_absorbed=counts[f"rule {n}"], n_broken=counts[f"broken {n}"])
            for n, rule in enumerate(of_no_rows.rules)
        ),
    )
