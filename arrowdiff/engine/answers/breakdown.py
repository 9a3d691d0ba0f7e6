"""The rows of each value of one column, counted by status."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import take, to_numpy
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Breakdown, Group, Summary, Value
from arrowdiff_connectors.interface import Option

MOST_VALUES = 100_000
_SHOWN_VALUES = 50
_STATUSES = ("identical", "different", "left_only", "right_only")


def breakdown(all_rows: Iterable[Judged], plan: Plan, workspace: Workspace) -> Breakdown:
    name = plan.column(plan.options.by or "", "by").name
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    values: dict[str | None, Value] = {}
    for judged in all_rows:
        own = PairedRows(judged, plan, workspace).values(
            name, RIGHT if judged.left is None else LEFT
        )
        encoded = own.text.dictionary_encode(null_encoding="encode")
        _, firsts, sizes = np.unique(to_numpy(encoded.indices), True, return_counts=True)
        found = zip(
            encoded.dictionary.to_pylist(),
            as_values(take(own.array, firsts), own.kind),
            sizes.tolist(),
            strict=True,
        )
        for text, value, size in found:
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
        identical, different, left_only, right_only = (total[status] for status in _STATUSES)
        return Group(value, Summary(identical, different, left_only, right_only, False))

    order = sorted(
        counts, key=lambda text: (counts[text]["identical"] - counts[text].total(), text or "")
    )
    shown, rest = order[:_SHOWN_VALUES], order[_SHOWN_VALUES:]
    groups = tuple(group(values[text], [text]) for text in shown)
    return Breakdown(
        name, groups, group(None, rest) if rest else None, len(order), group(None, order)
    )
