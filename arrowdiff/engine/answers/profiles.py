"""Describing each column's changed cells: which way they went, how far, and from what to what."""

from collections import Counter
from decimal import ROUND_CEILING, Context

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import sample_changes
from arrowdiff.engine.cells import Cells, Doubles, PairedRows
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import count_true, take, text_scalar, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_values, join
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import MOST_DECIMAL_DIGITS
from arrowdiff.plan.plan import Plan
from arrowdiff.result import ColumnProfile, Gaps, Transition

_SAMPLE_CELLS = 10_000
_SHOWN_TRANSITIONS = 5
_COUNTED_TRANSITIONS = 20
# Past this a double may not show a change in an exact number's last digit.
_LARGEST_STEPS = 1e14


def column_profiles(ledger: Ledger, plan: Plan, workspace: Workspace) -> tuple[ColumnProfile, ...]:
    """Profile each changed column. Medians come from a sample, and counts from all the cells."""
    if not ledger.changes:
        return ()
    sample = sample_changes(ledger, _SAMPLE_CELLS, workspace.budget.memory // 32)
    with np.errstate(all="ignore"):
        rows = PairedRows(sample, plan, workspace)
        tallies = {n: _Tally(rows.changed(plan.carried[n].name)) for n in sorted(ledger.changes)}
        if sample.count == ledger.counts["different"]:
            for tally in tallies.values():
                tally.add(tally.sample)
        else:
            for judged in ledger.replay("different"):
                rows = PairedRows(judged, plan, workspace)
                for n in judged.differs:
                    tallies[n].add(rows.changed(plan.carried[n].name))
    profiles = (
        tally.profile(plan.carried[n].name, ledger.changes[n]) for n, tally in tallies.items()
    )
    return tuple(sorted(profiles, key=lambda profile: -profile.n_different))


class _Tally:
    def __init__(self, sample: Cells) -> None:
        self.sample = sample
        gaps = _number_gaps(sample)
        self._of_times = bool(np.isnan(gaps).all())
        self._sample_gaps = _real_gaps(sample, _time_gaps(sample) if self._of_times else gaps)
        self._counts: Counter[str] = Counter()
        self._smallest, self._largest, self._largest_relative = np.inf, 0.0, 0.0
        families = {sample.left.kind.family, sample.right.kind.family}
        self._is_as_judged = families == {"float"} or families <= {"integer", "decimal"}
        #: How far the gaps, which are doubles, may lie from those that the judge works out.
        self._doubt = 0.0
        self._rows, self._labels = _repeated(sample)
        self._transitions = np.zeros(len(self._rows), np.int64)

    def add(self, cells: Cells) -> None:
        gaps, relative = self._sample_gaps if cells is self.sample else self._gaps(cells)
        self._counts.update(
            rose=count_true(gaps > 0),
            fell=count_true(gaps < 0),
            to_null=count_true(~cells.right.present),
            from_null=count_true(~cells.left.present),
        )
        self._smallest = min(self._smallest, np.abs(gaps).min(initial=np.inf))
        self._largest = max(self._largest, np.abs(gaps).max(initial=0))
        self._largest_relative = max(self._largest_relative, relative.max(initial=0))
        if not self._is_as_judged and not self._of_times:
            sizes = np.nan_to_num(np.abs(cells.left.numbers) + np.abs(cells.right.numbers))
            self._doubt = max(self._doubt, float(np.spacing(sizes.max())))
        if self._rows:
            found = pc.index_in(_labels(cells), self._labels).drop_null()
            self._transitions += np.bincount(to_numpy(found), minlength=len(self._rows))

    def profile(self, column: str, n_different: int) -> ColumnProfile:
        sides = self.sample.left, self.sample.right
        transitions = []
        for row, count in zip(self._rows, self._transitions.tolist(), strict=True):
            left, right = (as_values(side.array[row : row + 1], side.kind)[0] for side in sides)
            transitions.append(Transition(left, right, count))
        transitions.sort(
            key=lambda transition: (-transition.count, str(transition.left), str(transition.right))
        )
        rose, fell, *nulls = (self._counts[way] for way in ("rose", "fell", "to_null", "from_null"))
        gaps = self._summed_up(rose + fell) if rose + fell else None
        shown = tuple(transitions[:_SHOWN_TRANSITIONS])
        return ColumnProfile(column, n_different, rose, fell, nulls[0], nulls[1], gaps, shown)

    def _gaps(self, cells: Cells) -> tuple[Doubles, Doubles]:
        return _real_gaps(cells, _time_gaps(cells) if self._of_times else _number_gaps(cells))

    def _summed_up(self, count: int) -> Gaps:
        gaps, relative = self._sample_gaps
        smallest, largest = _tidy(self._smallest), _tidy(self._largest)
        are_numbers = not self._of_times
        relative_bound = self._largest_relative * (1 + 1e-12)
        if self._doubt:
            relative_bound += 1e-15
        return Gaps(
            "numbers" if are_numbers else "seconds",
            smallest,
            _tidy(_median(np.abs(gaps))) if len(gaps) else largest,
            largest,
            _tidy(_median(relative)) if are_numbers and len(gaps) else None,
            _tidy(self._largest_relative) if are_numbers else None,
            len(gaps) < count and smallest != largest,
            _rounded_up(self._largest + self._doubt),
            _rounded_up(relative_bound) if are_numbers else None,
        )


def _real_gaps(cells: Cells, gaps: Doubles) -> tuple[Doubles, Doubles]:
    """Keep the gaps that are finite and not 0, and give each as a share of the larger value too."""
    moved = np.isfinite(gaps) & (gaps != 0)
    sizes = np.maximum(np.abs(cells.left.numbers), np.abs(cells.right.numbers))
    return gaps[moved], np.nan_to_num(np.abs(gaps) / sizes)[moved]


def _median(values: Doubles) -> float:
    """Stand in for `np.median`, whose import of masked arrays slows a small diff by 2%."""
    return float(np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1].mean())


def _number_gaps(cells: Cells) -> Doubles:
    left, right = cells.left, cells.right
    gaps = right.numbers - left.numbers
    kinds = left.kind, right.kind
    if not all(kind.family in ("integer", "decimal") for kind in kinds):
        # Where a float meets an exact number, it counts as its shortest decimal.
        return gaps if all(kind.bits for kind in kinds) else right.readings[-1] - left.readings[-1]
    scale = max(kind.scale for kind in kinds)
    if not (np.abs(left.numbers) + np.abs(right.numbers) > _LARGEST_STEPS / 10**scale).any():
        return np.round(gaps, scale)
    exact = pa.decimal256(MOST_DECIMAL_DIGITS + min(scale, 37), min(scale, 37))
    sides = (side.array.cast(exact, safe=False) for side in (right, left))
    return left.like(pc.subtract(*sides).cast(pa.float64())).numbers


def _time_gaps(cells: Cells) -> Doubles:
    """Right less left, in seconds. Fractions are subtracted apart, to keep every nanosecond."""
    parts = []
    for side in (cells.left, cells.right):
        is_span = side.kind.family in ("time", "duration")
        ticks = arrays.decoded(side.array) if is_span else side.instants
        per_second = 10**9 // side.like(ticks).kind.tick
        whole, rest = np.divmod(to_numpy(ticks), per_second)
        parts.append((np.where(to_mask(ticks.is_valid()), whole, np.nan), rest / per_second))
    return np.round((parts[1][0] - parts[0][0]) + (parts[1][1] - parts[0][1]), 9)


def _repeated(sample: Cells) -> tuple[list[int], pa.Array]:
    """The commonest transitions: a row of each, and their labels."""
    if len(sample) < 2:
        return [], pa.nulls(0)
    labels = _labels(sample).dictionary_encode()
    _, firsts, counts = np.unique(to_numpy(labels.indices), True, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_COUNTED_TRANSITIONS]
    # In a column of distinct values, a few repeats say nothing.
    rows = firsts[order[counts[order] > max(1, len(sample) // 200)]]
    return rows.tolist(), take(labels, rows).dictionary_decode()


def _labels(cells: Cells) -> pa.Array:
    """One text for each transition. The left value's length keeps the two apart."""
    left, right = (
        pc.coalesce(join("=", side.text), text_scalar("")) for side in (cells.left, cells.right)
    )
    return join(pc.binary_length(left).cast(pa.large_string()), ":", left, right)


def _tidy(number: float) -> float:
    return float(f"{number:.9g}")


def _rounded_up(number: float) -> float:
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(float(number))))
