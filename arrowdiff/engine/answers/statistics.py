"""Statistics of every column, in one pass over each side."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.answers.sketches import DistinctCount, Histogram, shared_bins
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import from_numpy, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_text, as_values
from arrowdiff.engine.equality import canonical_text, sort_key
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.queries import Operands, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.scan import Scan, read_through
from arrowdiff.plan.column import EXACT
from arrowdiff.plan.kinds import MANY_SPELLINGS, MEASURES, TIMES, Kind
from arrowdiff.result import Bin, ColumnStats, SideStats, Value

_MOST_HASHES = 1 << 16
_MOST_HASHES_IN_ALL = 1 << 21
_MOST_CATEGORIES = 200
_SHOWN_CATEGORIES = 12
_LONGEST_LABEL = 60
_HAVE_EXTREMES = {"bool", "integer", "decimal", "float", "text", *TIMES}


class RunningStats:
    """What is known of one column of one side."""

    def __init__(self, kind: Kind, columns: int) -> None:
        self.kind = kind
        self.rows = self.nulls = self.finite = 0
        self.distinct = DistinctCount(max(1024, min(_MOST_HASHES, _MOST_HASHES_IN_ALL // columns)))
        self.histogram = Histogram()
        self.categories: Counter[str] | None = Counter()
        self._extremes: list[Value] = []
        self._extremes_array: pa.Array | None = None
        self._mean = 0.0

    def add(self, array: pa.Array, hashes: pa.Array) -> None:
        self.rows += len(array)
        self.nulls += hashes.null_count
        self.distinct.add(to_numpy(hashes.drop_null()))
        present = arrays.decoded(array).drop_null()
        if not len(present):
            return
        if self.kind.family in _HAVE_EXTREMES:
            self._add_extremes(present)
        if self.kind.family in MEASURES or self.kind.family == "instant":
            self._add_measures(present)
        elif self.kind.family in ("text", "bool") and self.categories is not None:
            self._add_categories(present, self.categories)

    def stats(self) -> SideStats:
        extremes = self._extremes
        if self._extremes_array is not None:
            extremes = as_values(self._extremes_array, self.kind)
        low, high = extremes or (None, None)
        distinct = min(self.distinct.count(), self.rows - self.nulls)
        mean = self._mean if self.finite and self.kind.family in MEASURES else None
        return SideStats(
            self.rows, self.nulls, distinct, self.distinct.is_estimate, low, high, mean
        )

    def _add_extremes(self, present: pa.Array) -> None:
        if self._extremes_array is not None:
            present = pa.concat_arrays([self._extremes_array, self._min_max(present)])
        self._extremes_array = self._min_max(present)

    def _min_max(self, present: pa.Array) -> pa.Array:
        comparable = sql_form(present, self.kind)
        if self.kind.family == "decimal":
            comparable = comparable.cast(pa.decimal128(38, self.kind.scale))
        ends = pc.min_max(comparable)
        both = pa.concat_arrays([pa.repeat(ends["min"], 1), pa.repeat(ends["max"], 1)])
        return both.view(present.type) if self.kind.family in TIMES else both.cast(present.type)

    def _add_measures(self, present: pa.Array) -> None:
        """Update the mean and the histogram, leaving out NaN and the infinities."""
        doubles = sql_form(present, self.kind).cast(pa.float64(), safe=False)
        values = to_numpy(doubles)
        if self.kind.family == "number" and not np.isnan(values).all():
            # Only the values that tie as doubles need an exact comparison.
            at_ends = np.isin(values, [np.nanmin(values), np.nanmax(values)])
            tied = pc.unique(present.filter(from_numpy(at_ends)))
            exact = [*self._extremes, *as_values(tied, self.kind)]
            self._extremes = [min(exact), max(exact)]  # type: ignore[type-var]
        values = values[to_mask(pc.is_finite(doubles))]
        if self.kind.family == "instant":
            values = values * (self.kind.tick / 1e9)
        self.histogram.add(values)
        if len(values):
            self.finite += len(values)
            share = len(values) / self.finite
            with np.errstate(over="ignore", invalid="ignore"):
                mean = float(values.mean())
            mean = mean if math.isfinite(mean) else float((values / len(values)).sum())
            self._mean = self._mean * (1 - share) + mean * share

    def _add_categories(self, present: pa.Array, categories: Counter[str]) -> None:
        if self.distinct.count() > _MOST_CATEGORIES:
            self.categories = None
            return
        values, counts = pc.value_counts(present).flatten()
        for text, count in zip(
            as_text(values, self.kind).to_pylist(), counts.to_pylist(), strict=True
        ):
            categories[text[:_LONGEST_LABEL]] += count


def add_chunk(running: Sequence[RunningStats], chunk: pa.RecordBatch, workspace: Workspace) -> None:
    hashes = column_hashes(chunk.columns, [stats.kind for stats in running], workspace)
    for stats, array, hashed in zip(running, chunk.columns, hashes, strict=True):
        stats.add(array, hashed)


def column_hashes(
    columns: Sequence[pa.Array], kinds: Sequence[Kind], workspace: Workspace
) -> list[pa.Array]:
    """A hash of each value, or NULL. DuckDB's plain hash confuses some decimals and lists."""

    def select(n: int, operands: Operands) -> str:
        kind = kinds[n]
        term = operands.term(columns[n], kind)
        value = term.sql
        if any(part.family in MANY_SPELLINGS for part in kind.walk()):
            value = canonical_text(term, kind, EXACT)
        elif kind.family not in ("text", "integer", *TIMES):
            value = sort_key([value])
        return f"CASE WHEN {term} IS NOT NULL THEN hash({value}) END"

    return project(workspace, range(len(columns)), select)


def column_statistics(
    scans: Sequence[Scan],
    on_progress: Callable[[], None],
    on_chunk: Callable[[Scan, pa.RecordBatch], None],
) -> tuple[ColumnStats, ...]:
    columns = scans[0].columns
    running = [
        [RunningStats(column.kinds[scan.side.index], len(columns)) for column in columns]
        for scan in scans
    ]

    def add(scan: Scan, chunk: pa.RecordBatch) -> None:
        add_chunk(running[scan.side.index], chunk, scan.side.workspace)
        on_chunk(scan, chunk)

    read_through(scans, add, on_progress)
    return tuple(
        ColumnStats(
            column.name,
            None if column.positions[0] is None else left.stats(),
            None if column.positions[1] is None else right.stats(),
            _distribution(left, right),
        )
        for column, left, right in zip(columns, *running, strict=True)
    )


def _distribution(left: RunningStats, right: RunningStats) -> tuple[Bin, ...]:
    families = {side.kind.family for side in (left, right)} - {"null"}
    histograms = left.histogram, right.histogram
    if families <= MEASURES:
        return shared_bins(histograms, "{:.6g}".format)
    if families == {"instant"}:
        return shared_bins(histograms, _spell_seconds)
    if len(families) > 1 or left.categories is None or right.categories is None:
        return ()
    total = left.categories + right.categories
    labels = sorted(total, key=lambda label: (-total[label], label))
    bins = [Bin(label, left.categories[label], right.categories[label]) for label in labels]
    if others := bins[_SHOWN_CATEGORIES:]:
        on_left, on_right = sum(bin_.left for bin_ in others), sum(bin_.right for bin_ in others)
        bins[_SHOWN_CATEGORIES:] = [Bin(f"{len(others)} others", on_left, on_right)]
    return tuple(bins)


def _spell_seconds(seconds: float) -> str:
    return str(np.datetime64(int(max(min(seconds, 2.0**62), -(2.0**62))), "s")).replace("T", " ")
