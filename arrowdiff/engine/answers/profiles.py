"""Describing each column's changed cells: which way they went, how far, and from what to what."""

from collections.abc import Callable, Iterable
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import sample_changes
from arrowdiff.engine.cells import Cells, Doubles, PairedRows, Prediction
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import count_true, take, text_scalar, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_values, join
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import MOST_DECIMAL_DIGITS
from arrowdiff.plan.plan import Plan
from arrowdiff.result import ColumnProfile, Gaps, Moves, Transition

_SAMPLE_CELLS = 10_000
_SHOWN_TRANSITIONS = 5
_COUNTED_TRANSITIONS = 20
# Past this a double may not show a change in an exact number's last digit.
_LARGEST_STEPS = 1e14

#: What rules predict for some rows in a carried column.
Predict = Callable[[Judged, int], Iterable[Prediction]]


def column_profiles(
    ledger: Ledger,
    plan: Plan,
    workspace: Workspace,
    predict: Predict | None = None,
    on_rows: Callable[[Judged], None] | None = None,
) -> tuple[ColumnProfile, ...]:
    """Profile each changed column. Medians come from a sample, and counts from all the cells.

    `on_rows` sees each batch of changed pairs once.
    """
    if not ledger.changes:
        return ()
    # Only a rule's prediction looks at other columns than the changed ones.
    complete, most_bytes = predict is not None, workspace.budget.whole_memory // 32
    sample = sample_changes(ledger, plan, workspace, _SAMPLE_CELLS, most_bytes, on_rows, complete)
    with np.errstate(all="ignore"):
        rows = PairedRows(sample, plan, workspace)
        tallies = {n: _Tally(_changed(rows, n, predict)) for n in sorted(ledger.changes)}
        if sample.count == ledger.counts["different"]:
            for tally in tallies.values():
                tally.add(tally.sample)
        else:
            for judged in ledger.replay("different", complete=complete):
                rows = PairedRows(judged, plan, workspace)
                for n in judged.differs:
                    tallies[n].add(_changed(rows, n, predict))
    profiles = (
        tally.profile(plan.carried[n].name, ledger.changes[n]) for n, tally in tallies.items()
    )
    return tuple(sorted(profiles, key=lambda profile: -profile.n_different))


class _Changed(NamedTuple):
    """Some changed cells. `measured` holds them again, with any expected value as the left one."""

    cells: Cells
    measured: list[Cells]
    has_expected: bool


def _changed(rows: PairedRows, index: int, predict: Predict | None) -> _Changed:
    name = rows.plan.carried[index].name
    cells, differs = rows.changed(name), rows.differs(name)
    measured, rest = [], differs
    for prediction in predict(rows.judged, index) if predict else ():
        own = prediction.rows & differs
        if not prediction.is_expectation:
            own[prediction.rows] &= prediction.is_exact
        if own.any():
            expected = prediction.values.where(own[prediction.rows])
            measured.append(Cells(expected, rows[name].right.where(own)))
            rest = rest & ~own
    if not measured:
        return _Changed(cells, [cells], False)
    if rest.any():
        measured.append(rows[name].where(rest))
    return _Changed(cells, measured, True)


class _Gaps(NamedTuple):
    """The gaps that are finite and not 0, and each as a share of two bases."""

    amounts: Doubles
    of_larger: Doubles
    of_left: Doubles


class _Direction:
    """The gaps with one sign."""

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self.count = self._n_from_zero = 0
        self.smallest, self.largest = np.inf, 0.0
        self._smallest_share, self._largest_share = np.inf, 0.0

    def add(self, gaps: _Gaps) -> None:
        own = gaps.amounts > 0 if self._sign > 0 else gaps.amounts < 0
        if not (count := count_true(own)):
            return
        amounts, shares = gaps.amounts, gaps.of_left
        if count < len(own):
            amounts, shares = amounts[own], shares[own]
        low, high = sorted((abs(amounts.min()), abs(amounts.max())))
        self.count += count
        self.smallest, self.largest = min(self.smallest, low), max(self.largest, high)
        if not np.isfinite(shares.max()):
            self._n_from_zero += count_true(np.isinf(shares))
            shares = shares[np.isfinite(shares)]
        self._smallest_share = min(self._smallest_share, shares.min(initial=np.inf))
        self._largest_share = max(self._largest_share, shares.max(initial=0))

    def moves(self, sample: _Gaps) -> Moves | None:
        if not self.count:
            return None
        sampled = np.abs(sample.amounts[sample.amounts * self._sign > 0])
        has_shares = self._smallest_share < np.inf
        return Moves(
            _tidy(self.smallest),
            _tidy(_median(sampled)) if len(sampled) else None,
            _tidy(self.largest),
            _tidy(100 * self._smallest_share) if has_shares else None,
            _tidy(100 * self._largest_share) if has_shares else None,
            self._n_from_zero,
        )


class _Tally:
    def __init__(self, sample: _Changed) -> None:
        self.sample = sample
        number_gaps = list(map(_number_gaps, sample.measured))
        self._of_times = all(np.isnan(gaps).all() for gaps in number_gaps)
        self._sample_gaps = (
            self._gaps(sample) if self._of_times else _real_gaps(sample.measured, number_gaps)
        )
        self._rises, self._falls = _Direction(1), _Direction(-1)
        self._n_to_null = self._n_from_null = 0
        self._largest_relative = 0.0
        self._has_expected = False
        families = {sample.cells.left.kind.family, sample.cells.right.kind.family}
        self._is_as_judged = families == {"float"} or families <= {"integer", "decimal"}
        #: How far the gaps, which are doubles, may lie from those that the judge works out.
        self._doubt = 0.0
        self._rows, self._labels = _repeated(sample.cells)
        self._transitions = np.zeros(len(self._rows), np.int64)

    def add(self, changed: _Changed) -> None:
        cells = changed.cells
        gaps = self._sample_gaps if changed is self.sample else self._gaps(changed)
        self._rises.add(gaps)
        self._falls.add(gaps)
        self._has_expected |= changed.has_expected
        for measured in changed.measured:
            left, right = measured.left.present, measured.right.present
            self._n_to_null += count_true(left & ~right)
            self._n_from_null += count_true(~left & right)
        self._largest_relative = max(self._largest_relative, gaps.of_larger.max(initial=0))
        if not self._is_as_judged and not self._of_times:
            sizes = np.nan_to_num(np.abs(cells.left.numbers) + np.abs(cells.right.numbers))
            self._doubt = max(self._doubt, float(np.spacing(sizes.max())))
        if self._rows:
            found = pc.index_in(_labels(cells), self._labels).drop_null()
            self._transitions += np.bincount(to_numpy(found), minlength=len(self._rows))

    def profile(self, column: str, n_different: int) -> ColumnProfile:
        sides = self.sample.cells.left, self.sample.cells.right
        transitions = []
        for row, count in zip(self._rows, self._transitions.tolist(), strict=True):
            left, right = (as_values(side.array[row : row + 1], side.kind)[0] for side in sides)
            transitions.append(Transition(left, right, count))
        transitions.sort(
            key=lambda transition: (-transition.count, str(transition.left), str(transition.right))
        )
        return ColumnProfile(
            column,
            n_different,
            self._rises.count,
            self._falls.count,
            self._n_to_null,
            self._n_from_null,
            self._summed_up(),
            tuple(transitions[:_SHOWN_TRANSITIONS]),
            self._has_expected,
        )

    def _gaps(self, changed: _Changed) -> _Gaps:
        measure = _time_gaps if self._of_times else _number_gaps
        return _real_gaps(changed.measured, list(map(measure, changed.measured)))

    def _summed_up(self) -> Gaps | None:
        rises, falls, sample = self._rises, self._falls, self._sample_gaps
        if not (count := rises.count + falls.count):
            return None
        widest = max(rises.largest, falls.largest)
        smallest, largest = _tidy(min(rises.smallest, falls.smallest)), _tidy(widest)
        are_numbers, n_sampled = not self._of_times, len(sample.amounts)
        relative_bound = self._largest_relative * (1 + 1e-12)
        if self._doubt:
            relative_bound += 1e-15
        return Gaps(
            "numbers" if are_numbers else "seconds",
            smallest,
            _tidy(_median(np.abs(sample.amounts))) if n_sampled else largest,
            largest,
            _tidy(_median(sample.of_larger)) if are_numbers and n_sampled else None,
            _tidy(self._largest_relative) if are_numbers else None,
            n_sampled < count and smallest != largest,
            _rounded_up(widest + self._doubt),
            _rounded_up(relative_bound) if are_numbers else None,
            rises.moves(sample),
            falls.moves(sample),
        )


def _real_gaps(pieces: list[Cells], gaps_of_pieces: list[Doubles]) -> _Gaps:
    found = []
    for cells, gaps in zip(pieces, gaps_of_pieces, strict=True):
        left, right, sizes = np.abs(cells.left.numbers), np.abs(cells.right.numbers), np.abs(gaps)
        of_larger = sizes / np.maximum(left, right)
        of_larger[np.isnan(of_larger)] = 0
        own = _Gaps(gaps, of_larger, sizes / left)
        moved = np.isfinite(gaps) & (gaps != 0)
        found.append(own if moved.all() else _Gaps(*(view[moved] for view in own)))
    return found[0] if len(found) == 1 else _Gaps(*map(np.concatenate, zip(*found, strict=True)))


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
