"""The rows of each value of one column, counted by status."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from arrowdiff.engine.cells import PairedRows, Values
from arrowdiff.engine.columns.buffers import Indexes, take, to_numpy
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Breakdown, Group, Summary, Value
from arrowdiff.result.rows import STATUSES
from arrowdiff_connectors.interface import Option

MOST_VALUES = 100_000
_SHOWN_VALUES = 50


def grouping_values(judged: Judged, plan: Plan, workspace: Workspace) -> Values:
    """Each row's value in the column `by`. A pair has its left one."""
    name = plan.column(plan.options.by or "", "by").name
    return PairedRows(judged, plan, workspace).values(name, RIGHT if judged.left is None else LEFT)


def distinct_values(values: Values) -> tuple[Indexes, dict[str | None, Value]]:
    """Each row's place among the distinct values, and those values by their text."""
    encoded = values.text.dictionary_encode(null_encoding="encode")
    places = to_numpy(encoded.indices).astype(np.intp)
    _, firsts = np.unique(places, return_index=True)
    found = as_values(take(values.array, firsts), values.kind)
    return places, dict(zip(encoded.dictionary.to_pylist(), found, strict=True))


def breakdown(all_rows: Iterable[Judged], plan: Plan, workspace: Workspace) -> Breakdown:
    name = plan.column(plan.options.by or "", "by").name
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    values: dict[str | None, Value] = {}
    for judged in all_rows:
        places, found = distinct_values(grouping_values(judged, plan, workspace))
        for (text, value), size in zip(found.items(), np.bincount(places).tolist(), strict=True):
            values.setdefault(text, value)
            counts[text][judged.status] += size
        if len(counts) > MOST_VALUES:
            raise ArrowDiffError(
                Option("by"),
                f" names {name!r}, which has more than {MOST_VALUES:,} values. "
                "Name a column with fewer, such as a day or a region.",
            )

    def group(value: Value, texts: Iterable[str | None]) -> Group:
        total: Counter[str] = Counter()
        for text in texts:
            total.update(counts[text])
        identical, different, left_only, right_only = (total[status] for status in STATUSES)
        return Group(value, Summary(identical, different, left_only, right_only, False))

    order = sorted(
        counts, key=lambda text: (counts[text]["identical"] - counts[text].total(), text or "")
    )
    shown, rest = order[:_SHOWN_VALUES], order[_SHOWN_VALUES:]
    groups = tuple(group(values[text], [text]) for text in shown)
    return Breakdown(
        name, groups, group(None, rest) if rest else None, len(order), group(None, order)
    )
