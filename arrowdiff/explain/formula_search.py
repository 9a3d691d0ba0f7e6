"""Guessing formulas from a few rows, in a time that grows only with the number of columns.

Formulas of two other columns are sought among the nearest columns. A column at any distance is
found by looking up, in a sorted row, the value that it would have to hold.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Doubles, PairedRows, Values
from arrowdiff.engine.columns.buffers import Indexes, Mask, count_true, take, to_mask
from arrowdiff.explain.causes.formulas import ARITHMETIC, Derived, Formula, Operation
from arrowdiff.explain.causes.numbers.rounding import Mode, Rounding, likely_decimals
from arrowdiff.explain.change import Change
from arrowdiff.plan.kinds import NUMBERS
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff_connectors.interface import cached_property

NEAREST_COLUMNS = 24
#: About how many formulas are tried for one column.
FORMULAS_TRIED = 3 * NEAREST_COLUMNS**2
_PROBES, _LOOK_UPS = 12, 3
_LEAST_SHARE = 0.6
_MOST_GUESSES = 4
_CLOSE = 3e-7
_MODES: tuple[Mode, ...] = ("half_up", "half_even", "cut")


class FormulaSearch:
    """Guesses from a few of the pairs in `rows`, so each guess must still be checked."""

    def __init__(self, rows: PairedRows) -> None:
        self._rows = rows
        plan = rows.plan
        self._numeric: list[str] = []
        self._others: list[str] = []
        for column in (*plan.keys, *plan.values):
            is_numeric = column.kinds[LEFT].family in NUMBERS - {"bool"}
            (self._numeric if is_numeric else self._others).append(column.name)
        self._is_numeric = set(self._numeric)
        self._probed: dict[tuple[str, bytes], pa.Array] = {}
        self._orders: dict[int, Indexes] = {}

    def changes(self, column: str, among: Mask) -> Iterator[Change]:
        """Changes that may give these rows' right values from their left rows."""
        cells = self._rows[column]
        probes = _probes(among & cells.right.present)
        may_fall_back = not cells.left.present[probes].all()
        for formula, decimals in self._fitting(column, cells.right, probes, may_read_itself=True):
            if decimals is not None:
                yield from (Change(column, (formula, Rounding(decimals, mode))) for mode in _MODES)
                continue
            if formula.operation == "copy" and may_fall_back:
                yield Change(column, (Formula("fallback", formula.operands),))
            yield Change(column, (formula,))

    def roughly_holds(self, change: Change) -> Mask:
        """Where a guess may hold. Arithmetic in doubles is far quicker than the real check."""
        formula, right = change.formula, self._rows.values(change.column, RIGHT)
        if formula is None or formula.operands[0] not in self._is_numeric:
            return np.ones(len(right), bool)
        results = self._in_doubles(formula)
        for step in change.steps[1:]:
            results = step.predict(right.of_numbers(results), 0).numbers
        return _are_close(results, right.numbers) | ~right.present

    def _in_doubles(self, formula: Formula) -> Doubles:
        operands = [self._rows.values(name, LEFT).numbers for name in formula.operands]
        if formula.operation not in ARITHMETIC:
            return operands[0]
        return np.asarray(ARITHMETIC[formula.operation](*operands))

    def derivations(self, column: str, among: Mask) -> Iterator[Derived]:
        """Formulas that the column may obey within the left row."""
        left = self._rows.values(column, LEFT)
        for formula, _ in self._fitting(column, left, _probes(among & left.present), False):
            is_close = _are_close(self._in_doubles(formula), left.numbers)
            is_wrong = ~is_close & ~np.isnan(left.numbers)
            if is_wrong[among].mean() <= 0.1:
                yield Derived(column, formula.operation, formula.operands)  # type: ignore[arg-type]

    def _fitting(
        self, column: str, results: Values, probes: Indexes, may_read_itself: bool
    ) -> Iterator[tuple[Formula, int | None]]:
        """Formulas that give most of the probed results, each with the decimals that it needs."""
        if len(probes) < _LOOK_UPS:
            return
        wanted = results.numbers[probes]
        if np.isnan(wanted).all() or results.kind.family not in NUMBERS:
            yield from ((formula, None) for formula in self._copies(column, results, probes))
        if np.isnan(wanted).all() or not self._numeric:
            return
        own = self._rows.values(column, LEFT).numbers[probes]
        places = {*self._nearest(self._numeric, column), *self._look_up(own, wanted, probes)}
        pool = sorted(n for n in places if may_read_itself or self._numeric[n] != column)
        formulas = _Formulas(
            [self._numeric[n] for n in pool], self._matrix[np.ix_(probes, np.array(pool, np.intp))]
        )
        exact = list(formulas.near(wanted, _CLOSE * np.abs(wanted), column))
        yield from ((formula, None) for formula in exact)
        if may_read_itself:
            for decimals in likely_decimals(results.like(take(results.array, probes)))[-1:]:
                near = formulas.near(wanted, 10.0**-decimals * (1 - _CLOSE), column)
                yield from ((formula, decimals) for formula in near if formula not in exact[:1])

    def _copies(self, column: str, results: Values, probes: Indexes) -> Iterator[Formula]:
        wanted = results.like(take(results.array, probes), results.kind).text
        for name in (self._others[n] for n in self._nearest(self._others, column)):
            other = self._rows.values(name, LEFT)
            if name == column or not (other.is_text or other.kind.family == results.kind.family):
                continue
            same = to_mask(pc.equal(self._texts(name, probes), wanted))
            if count_true(same) >= _LEAST_SHARE * len(probes):
                yield Formula("copy", [name])

    def _texts(self, name: str, probes: Indexes) -> pa.Array:
        """A column's left texts in some rows. Columns that changed together probe the same ones."""
        if (key := (name, probes.tobytes())) not in self._probed:
            values = self._rows.values(name, LEFT)
            self._probed[key] = values.like(take(values.array, probes), values.kind).text
        return self._probed[key]

    def _nearest(self, names: Sequence[str], column: str) -> range:
        index_of = self._rows.plan.index_of
        middle = bisect_left(names, index_of[column], key=index_of.__getitem__)
        start = max(0, min(middle - NEAREST_COLUMNS // 2, len(names) - NEAREST_COLUMNS))
        return range(start, min(len(names), start + NEAREST_COLUMNS))

    def _look_up(self, own: Doubles, wanted: Doubles, probes: Indexes) -> list[int]:
        """The columns that hold the result, or what the left value lacks to give it."""
        if len(self._numeric) <= NEAREST_COLUMNS:
            return []
        votes: Counter[int] = Counter()
        for row, x, y in zip(probes[:_LOOK_UPS].tolist(), own, wanted, strict=False):
            if row not in self._orders:
                self._orders[row] = np.argsort(self._matrix[row])
            order, values = self._orders[row], self._matrix[row]
            needed = np.array([y, y - x, x - y, y + x, y / x, x / y, y * x])
            needed = needed[np.isfinite(needed)]
            room = _CLOSE * np.abs(needed)
            starts, ends = np.searchsorted(values, [needed - room, needed + room], sorter=order)
            spans = zip(starts, np.minimum(ends, starts + NEAREST_COLUMNS), strict=True)
            votes.update({n for start, end in spans for n in order[start:end].tolist()})
        return [n for n, count in votes.most_common(_MOST_GUESSES) if count > 1]

    @cached_property
    def _matrix(self) -> Doubles:
        """The left numbers, with a row for each pair."""
        return np.column_stack([self._rows.values(name, LEFT).numbers for name in self._numeric])


class _Formulas:
    """The result of every formula of some columns, in some rows."""

    def __init__(self, names: list[str], numbers: Doubles) -> None:
        self._names = names
        one, other = numbers[:, :, None], numbers[:, None, :]
        self._results: dict[Operation, Any] = {"copy": one}
        self._results |= {name: apply(one, other) for name, apply in ARITHMETIC.items()}

    def near(self, wanted: Doubles, room: Doubles | float, column: str) -> Iterator[Formula]:
        """Those that come near the most results: copies first, then those of `column` itself."""
        found: list[tuple[int, bool, bool, Formula]] = []
        room = np.broadcast_to(room, wanted.shape)[:, None, None]
        for operation, results in self._results.items():
            hits = (np.abs(results - wanted[:, None, None]) <= room).sum(axis=0)
            for n, m in np.argwhere(hits >= _LEAST_SHARE * len(wanted)).tolist():
                operands = (
                    [self._names[n]] if operation == "copy" else [self._names[n], self._names[m]]
                )
                is_mirror = n > m and operation in ("sum", "product")
                if is_mirror or operands == [column] or (n == m and operation != "copy"):
                    continue
                if operation in ("sum", "product") and operands[1] == column:
                    operands.reverse()
                formula = Formula(operation, operands)
                found.append((-hits[n, m], len(operands) > 1, column not in operands, formula))
        found.sort(key=lambda match: match[:3])
        return (match[3] for match in found[:_MOST_GUESSES])


def _are_close(one: Doubles, other: Doubles) -> Mask:
    return np.abs(one - other) <= _CLOSE * np.abs(other)


def _probes(among: Mask) -> Indexes:
    rows = np.flatnonzero(among)
    return rows[:: max(1, len(rows) // _PROBES)][:_PROBES]
