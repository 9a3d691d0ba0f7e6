"""All the sample rows of a result as one list, the unexplained first.

A row can be among the samples, the unexplained rows and a cause's examples, each time with other
columns. It is listed once, with all that these say of it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from arrowdiff.reports import shared
from arrowdiff.reports.document import LONGEST_SPAN, Span
from arrowdiff.reports.sections import causes
from arrowdiff.reports.sections.rows import columns_of
from arrowdiff.reports.text import values
from arrowdiff.result import Cause, Result, Sample

#: A value's spelling, or both sides' runs and a note. None where no sample gave the cell.
Cell = str | tuple[list[str], list[str], str] | None

_ROOM = 120
_FEWEST_IDENTICAL = 100


@dataclass
class Row:
    """`unexplained` holds the changed cells that no cause covers, if the row is unexplained.

    Unless `is_whole`, cells that a cause explains are not among the `changed`, but `covered`.
    So are cells that an option forgave. `explained` has those in a column that a cause is about.
    """

    status: str
    key: list[str]
    raw_key: list[str] | None
    cells: list[Cell]
    changed: list[int] = field(default_factory=list)
    unexplained: list[int] | None = None
    is_whole: bool = False
    covered: list[int] = field(default_factory=list)
    explained: list[int] = field(default_factory=list)


class Rows:
    def __init__(self, result: Result) -> None:
        self._result = result
        self.listed: list[Row] = []
        self._columns = {column: at for at, column in enumerate(_numbered(result.sample_columns))}
        self.context = range(len(result.columns), len(self._columns))
        self._positions: dict[tuple[str, ...], list[int]] = {}
        self._alike: dict[str, list[int]] = {}
        self._number_of: dict[int, int] = {}

        explanation = result.explanation
        if explanation and causes.has_causes(result):
            for row in self._add(explanation.unexplained):
                row.unexplained = list(row.changed)
        for row in self._add(result.samples):
            row.is_whole = True
        if explanation:
            if not explanation.causes:
                self._add(explanation.unexplained)
            self._add(explanation.likely_edits, different="edit")
            for cause in explanation.causes:
                # Such a sample has few columns, so it does not say that the whole row is the same.
                self._add((*cause.examples, *cause.exceptions), identical="unchanged")
        if result.recheck:
            statuses = dict.fromkeys(("different", "left_only", "right_only"), "unverified")
            self._add(result.recheck.unverified, **statuses)
        # Identical rows take the room that the others leave.
        room = max(_FEWEST_IDENTICAL, len(result.identical_samples) - len(self.listed))
        for row in self._add(result.identical_samples[:room]):
            row.is_whole = True
        of_causes = {
            self._place(sample)[at]
            for cause in shared.true_causes(result)
            for sample in cause.examples
            for at in sample.changed
        }
        for row in self.listed:
            row.cells += [None] * (len(self._columns) - len(row.cells))
            if row.status == "different" and not row.is_whole:
                pairs = {at for at, cell in enumerate(row.cells) if isinstance(cell, tuple)}
                row.covered = sorted(pairs.difference(row.changed, self.context))
                row.explained = sorted(of_causes.intersection(row.covered))

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._columns]

    def numbers(self, samples: Iterable[Sample]) -> list[int]:
        return sorted({self._number_of[id(sample)] for sample in samples})

    def numbers_of_cause(self, cause: Cause) -> set[int]:
        """The listed rows that the counts prove to follow a cause, beyond its examples.

        If it and the listed unexplained rows add up to all changes of a column, or to all rows
        of a status, then it covers each of the others.
        """
        shapes: set[tuple[str, tuple[int, ...]]] = {
            (sample.status, tuple(self._place(sample)[at] for at in sample.changed))
            for sample in cause.examples
        }
        if len(shapes) != 1 or shared.says_where_to_look(cause):
            return set()
        status, changed = shapes.pop()
        of_status = {n: row for n, row in enumerate(self.listed) if row.status == status}
        if cause.unit == "rows" and status in ("left_only", "right_only"):
            total = getattr(self._result.summary, f"n_{status}")
            alike = set(of_status)
            left_over = {n for n in alike if of_status[n].unexplained is not None}
        elif cause.unit == "cells" and len(changed) == 1:
            counts = {column.column: column.n_different for column in self._result.columns}
            total = counts.get(self.columns[changed[0]])
            alike = {n for n, row in of_status.items() if changed[0] in row.changed}
            left_over = {n for n in alike if changed[0] in (of_status[n].unexplained or ())}
        else:
            return set()
        return alike - left_over if cause.n_explained + len(left_over) == total else set()

    def _add(self, samples: Sequence[Sample], **statuses: str) -> list[Row]:
        # Two samples of one list are two rows, however alike they are.
        taken: dict[int, None] = {}
        for sample in samples:
            status, positions = statuses.get(sample.status, sample.status), self._place(sample)
            cells = list(_cells(sample))
            identity = (status, sample.key or (sample.left, sample.right))
            alike = self._alike.setdefault(repr(identity), [])
            fitting = (n for n in alike if n not in taken and self._fits(n, positions, cells))
            if (number := next(fitting, None)) is None:
                alike.append(number := len(self.listed))
                key = [values.spelt(cell, _ROOM) for cell in sample.key]
                self.listed.append(Row(status, key, _raw_key(sample), []))
            taken[number] = None
            self._number_of[id(sample)] = number
            row, changed = self.listed[number], {positions[at] for at in sample.changed}
            row.cells += [None] * (len(self._columns) - len(row.cells))
            for at, cell in zip(positions, cells, strict=True):
                if row.cells[at] is None or at in changed:
                    row.cells[at] = cell
            row.changed = sorted(changed.union(row.changed))
        return [self.listed[number] for number in taken]

    def _place(self, sample: Sample) -> list[int]:
        names, known = columns_of(self._result, sample), self._columns
        if names not in self._positions:
            self._positions[names] = [
                known.setdefault(name, len(known)) for name in _numbered(names)
            ]
        return self._positions[names]

    def _fits(self, number: int, positions: Sequence[int], cells: Sequence[Cell]) -> bool:
        """Whether a listed row has these cells. Its key alone does not tell, since keys can repeat.

        Context cells may differ: such a column can turn out to be a renamed one.
        """
        known = self.listed[number].cells
        return all(
            at >= len(known) or known[at] in (None, cell) or at in self.context
            for at, cell in zip(positions, cells, strict=True)
        )


def _numbered(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Number each use of a name, since a header can repeat one."""
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield name, seen[name]


def _raw_key(sample: Sample) -> list[str] | None:
    raw = list(map(values.characters, sample.key))
    return raw if sum(map(len, raw)) <= LONGEST_SPAN else None


def _cells(sample: Sample) -> Iterator[Cell]:
    if sample.left is None or sample.right is None:
        yield from (values.spelt(cell, _ROOM) for cell in sample.left or sample.right or ())
        return
    changed = set(sample.changed)
    for at, (left, right) in enumerate(zip(sample.left, sample.right, strict=True)):
        # Within a tolerance or a rule, or as context, an unchanged cell has two values.
        if at in changed or not (left == right or values.read_alike(left, right)):
            change = values.change(left, right, _ROOM)
            yield _runs(change.left), _runs(change.right), change.note
        else:
            yield values.spelt(left, _ROOM)


def _runs(parts: Sequence[Span]) -> list[str]:
    """Text that is not marked and text that is, in turn."""
    runs = ["".join(span.text for span in run) for _, run in groupby(parts, lambda s: s.marked)]
    return ["", *runs] if parts and parts[0].marked else runs
