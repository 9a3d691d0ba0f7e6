"""Pairing the equal rows of a repeated key, where their canonical values do not show it.

Equality is not transitive: a float32 equals two doubles that differ from each other. So such rows
cannot be matched by one value. Each is tried against the few that come near it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, from_numpy
from arrowdiff.engine.equality import Term, canonical, equal, numbers, sort_key
from arrowdiff.engine.equality.terms import all_of
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.queries import Operands, one_sort_key
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.column import BANDS, Column, Loosening
from arrowdiff.plan.kinds import NUMBERS, TEXT
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

# The work grows with the product of both sides' distinct rows that come near each other.
_MOST_TRIALS = 100_000


class EqualRepeats:
    def __init__(self, plan: Plan, keys: Keys, workspace: Workspace) -> None:
        self._plan, self._keys, self._workspace = plan, keys, workspace
        self._tried = [n for n in plan.value_indexes if _needs_trials(plan.carried[n])]

    @property
    def are_possible(self) -> bool:
        """Whether equal rows can be left once those with the same exact values have paired."""
        return bool(self._tried) or any(map(_without_bands, self._plan.values))

    def find(self, sides: Sequence[pa.RecordBatch]) -> tuple[Indexes, Indexes]:
        """Give the numbers of the left and the right rows that pair, as many as can."""
        (lefts, left_table), (rights, right_table) = map(self._distinct, (LEFT, RIGHT), sides)
        tests = [f"l.candidates * r.candidates <= {_MOST_TRIALS}", "l.copies + r.copies > 2"]
        for n in self._tried:
            column = self._plan.carried[n]
            left, right = map(Term, (f"l.v{n}", f"r.v{n}"), column.kinds)
            tests.append(equal(left, right, _without_bands(column)))
        matches = self._workspace.query(
            f"SELECT l.numbers, r.numbers FROM ({lefts}) l JOIN ({rights}) r USING (key, near) "
            f"WHERE {all_of(tests)} ORDER BY l.exact, r.exact",
            side0=left_table,
            side1=right_table,
        )
        unpaired: dict[tuple[int, int], list[int]] = {}
        pairs = []
        for ours, theirs in zip(*(column.to_pylist() for column in matches.columns), strict=True):
            ours = unpaired.setdefault((LEFT, ours[0]), ours)
            theirs = unpaired.setdefault((RIGHT, theirs[0]), theirs)
            while ours and theirs:
                pairs.append((ours.pop(), theirs.pop()))
        paired = np.array(sorted(pairs), np.intp).reshape(-1, 2)
        return paired[:, LEFT].copy(), paired[:, RIGHT].copy()

    def _distinct(self, side: int, rows: pa.RecordBatch) -> tuple[str, pa.RecordBatch]:
        """Make a query for each distinct row, with the numbers of its copies."""
        carried, operands = self._plan.carried, Operands()

        def near_value(n: int, operands: Operands) -> list[str]:
            return [_near_value(operands.term(rows[n], carried[n].kinds[side]), carried[n], side)]

        number = operands.add(from_numpy(np.arange(rows.num_rows)))
        key = sort_key(map(operands.add, self._keys.of(rows)))
        near = one_sort_key(self._workspace, self._plan.value_indexes, near_value, operands)
        tried = {n: operands.term(rows[n], carried[n].kinds[side]).sql for n in self._tried}
        exact = sort_key(["''", *tried.values()])
        values = "".join(f", first({value}) AS v{n}" for n, value in tried.items())
        distinct = (
            f"SELECT {key} AS key, {near} AS near, {exact} AS exact, "
            f"list({number} ORDER BY {number}) AS numbers{values} FROM side{side} GROUP BY 1, 2, 3"
        )
        return (
            "SELECT *, count(*) OVER (PARTITION BY key, near) AS candidates, "
            f"sum(len(numbers)) OVER (PARTITION BY key) AS copies FROM ({distinct})",
            operands.batch(),
        )


def _needs_trials(column: Column) -> bool:
    """Whether two equal values of the column can have different canonical values."""
    left, right = column.kinds
    families = {part.family for kind in column.kinds for part in kind.walk()}
    return left.name != right.name and bool(families & {"float", "json", "mixed"})


def _without_bands(column: Column) -> Loosening:
    """Drop the tolerances. Rows that are only within one pair in the order of their values."""
    return replace(column.loosening, **{band: getattr(Loosening, band) for band in BANDS})


def _near_value(term: Term, column: Column, side: int) -> str:
    """SQL for a value that is the same wherever the two sides are equal."""
    if not _needs_trials(column):
        return canonical(term, column.kinds[1 - side], _without_bands(column))
    if column.loosening.trim or not all(kind.family in {*NUMBERS, "text"} for kind in column.kinds):
        return "''"
    number = numbers.parse_number(term, TEXT) if term.family == "text" else term
    return f"TRY_CAST({numbers.as_double(number)} AS FLOAT)"
