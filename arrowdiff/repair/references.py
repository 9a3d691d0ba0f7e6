"""Which rows refer to those that a patch takes away, and which references it takes away itself.

The database is asked, since only it knows which values its collations take for the same. A table
counts the references to each parent's key that it deletes or changes. A referring table counts
those that it drops. A patch is safe where the second cover the first.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.repair.statements import RowStatements, Statements
from arrowdiff.repair.target import Target
from arrowdiff_connectors import SourceError, patching
from arrowdiff_connectors.interface import Message

# SQLite limits how deep an expression is, and each OR is one level.
_ROWS_IN_A_QUERY = 200
_COUNT = np.dtype([("key", np.uint64), ("rows", np.int64)])

#: A foreign key, and `delete` or `update`.
Event = tuple[patching.Reference, str]


@dataclass(frozen=True)
class ReferenceCounts:
    """Each file holds hashes of parents' keys, with how many rows refer to each."""

    #: The references to rows that this table deletes, or whose referenced columns it updates.
    broken: dict[Event, Path] = field(default_factory=dict)
    #: The references that this table drops, by deleting or updating the row that holds them.
    dropped: dict[Event, Path] = field(default_factory=dict)
    #: The keys under which a written row refers to one that the right side lacks.
    dangling: set[patching.Reference] = field(default_factory=set)
    #: The keys whose other table could not be read.
    unread: set[patching.Reference] = field(default_factory=set)
    #: The unique keys in which a new row has the values of a row that is there now.
    taken: set[tuple[str, ...]] = field(default_factory=set)


def n_left_over(broken: Path, dropped: Sequence[Path]) -> int:
    """Count the broken references that are not among the dropped ones."""
    files = [np.fromfile(path, _COUNT) for path in (broken, *dropped)]
    keys = np.concatenate([counts["key"] for counts in files])
    rows = np.concatenate([files[0]["rows"], *(-counts["rows"] for counts in files[1:])])
    sums = np.bincount(np.unique(keys, return_inverse=True)[1], rows)
    return int(sums[sums > 0].sum())


class ReferenceCounter:
    def __init__(self, target: Target, statements: Statements, folder: Path) -> None:
        assert target.table
        self._target, self._table, self._effects = target, target.table, target.effects
        self._statements, self._folder = statements, folder
        self.referring = self._effects.referring_keys
        self.counts = ReferenceCounts()

    def add(self, operation: str, rows: RowStatements) -> list[Mask]:
        """Look into the table's own keys. For each of `referring`, mark the rows that break it."""
        for reference in self._effects.own_keys:
            if reference not in self.counts.unread:
                with self._reading(reference):
                    if operation != "insert":
                        self._count_dropped(reference, operation, rows)
                    if operation != "delete":
                        self._look_for_parents(reference, operation, rows)
        if operation == "insert":
            self._look_for_taken_values(rows)
        return [self._breaking(reference, operation, rows) for reference in self.referring]

    def guards(self, operation: str, identities: pa.Array, marks: Sequence[Mask]) -> list[str]:
        """Count what refers to the marked rows. Return conditions that hold while no more does."""
        conditions = []
        for reference, marked in zip(self.referring, marks, strict=True):
            if reference in self.counts.unread:
                continue
            names = ", ".join(map(self._table.patching.name, reference.parent_columns))
            with self._reading(reference):
                for wanted in _any_of(identities, marked):
                    parents = f"(SELECT {names} FROM {reference.parent_sql} WHERE {wanted})"
                    joined = f"{parents} p JOIN {reference.child_sql} c ON {reference.match}"
                    total = self._count(self.counts.broken, (reference, operation), joined)
                    conditions.append(f"(SELECT count(*) FROM {joined}) = {total}")
        return conditions

    def _breaking(self, reference: patching.Reference, operation: str, rows: RowStatements) -> Mask:
        if operation == "insert":
            return np.zeros(len(rows.identity), bool)
        watched = {*reference.parent_columns, *self._effects.rewriting_columns}
        columns = self._table.definition.columns
        if any(column.generated and column.name in reference.parent_columns for column in columns):
            watched.update(rows.assigned)
        return _touching(operation, rows, watched)

    def _count_dropped(
        self, reference: patching.Reference, operation: str, rows: RowStatements
    ) -> None:
        if not self._table.patching.sees_own_deletes:
            return
        if operation == "update" and not self._statements.controls(reference.columns):
            return
        names = ", ".join(map(self._table.patching.name, reference.columns))
        for identities in _any_of(rows.identity, _touching(operation, rows, {*reference.columns})):
            children = f"(SELECT {names} FROM {reference.child_sql} WHERE {identities})"
            joined = f"{children} c JOIN {reference.parent_sql} p ON {reference.match}"
            self._count(self.counts.dropped, (reference, operation), joined)

    def _look_for_parents(
        self, reference: patching.Reference, operation: str, rows: RowStatements
    ) -> None:
        """A key that one partition alone has may not apply to the row, and is left out."""
        is_own = reference.child == self._table.definition.name
        if (
            reference in self.counts.dangling
            or not is_own
            or {*reference.columns} - {*rows.literals}
        ):
            return
        wanted = from_numpy(_touching(operation, rows, {*reference.columns}))
        keys = self._equal_to(reference.parent_columns, reference.columns, rows).filter(wanted)
        for block in _blocks(pc.unique(keys.drop_null())):
            found = (f"EXISTS (SELECT 1 FROM {reference.parent_sql} WHERE {key})" for key in block)
            if not self._holds(" AND ".join(found)):
                self.counts.dangling.add(reference)
                return

    def _look_for_taken_values(self, rows: RowStatements) -> None:
        """The compared key itself is free, unless a collation takes two texts for the same."""
        keys = range(len(self._target.plan.keys))
        stored = (self._target.stored[n] for n in keys)
        exact = {key.definition.name for key in stored if key.family not in ("text", "mixed")}
        for key in self._target.immediate_keys:
            is_free = len(exact) == len(keys) and exact == {*key}
            if is_free or key in self.counts.taken or {*key} - {*rows.literals}:
                continue
            for block in _blocks(self._equal_to(key, key, rows).drop_null()):
                found = f"EXISTS (SELECT 1 FROM {self._effects.sql} WHERE {' OR '.join(block)})"
                # If the question cannot be put, the database will answer it when the patch runs.
                with suppress(SourceError):
                    if self._holds(found):
                        self.counts.taken.add(key)
                        break

    def _equal_to(self, names: Sequence[str], own: Sequence[str], rows: RowStatements) -> pa.Array:
        """Conditions that some columns equal the rows' own, in the database's collation."""
        tests = [
            patching.texts.join(f"{self._table.patching.name(name)} = ", rows.literals[column])
            for name, column in zip(names, own, strict=True)
        ]
        return patching.texts.join(*tests, separator=" AND ")

    def _holds(self, condition: str) -> bool:
        [(answer,)] = self._table.rows(f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END")
        return bool(int(answer))

    def _count(self, files: dict[Event, Path], event: Event, joined: str) -> int:
        dialect = self._table.patching
        key = ", ".join(
            dialect.as_text(f"p.{dialect.name(name)}") for name in event[0].parent_columns
        )
        found = self._table.rows(f"SELECT count(*), {key} FROM {joined} GROUP BY {key}")
        if not found:
            return 0
        number = len(self.counts.broken) + len(self.counts.dropped)
        path = files.setdefault(event, self._folder / f"references-{number}")
        counts: NDArray[Any] = np.array([(_hash(key), int(rows)) for rows, *key in found], _COUNT)
        with path.open("ab") as file:
            file.write(counts.tobytes())
        return int(counts["rows"].sum())

    @contextmanager
    def _reading(self, reference: patching.Reference) -> Iterator[None]:
        """A key without an action may go unread, since the database itself would refuse."""
        try:
            yield
        except SourceError as error:
            self.counts.unread.add(reference)
            if reference.has_action and reference in self.referring:
                self._target.refuse(
                    reference,
                    f"cannot tell whether a foreign key would change {reference.child[-1]}: ",
                    Message(error),
                )


def _touching(operation: str, rows: RowStatements, columns: set[str]) -> Mask:
    """Mark the rows in which the operation changes any of these columns."""
    touched = np.full(len(rows.identity), operation != "update")
    for name in columns & rows.assigned.keys():
        touched |= rows.assigned[name]
    return touched


def _any_of(conditions: pa.Array, wanted: Mask) -> Iterator[str]:
    return map(" OR ".join, _blocks(conditions.filter(from_numpy(wanted))))


def _blocks(texts: pa.Array) -> Iterator[list[str]]:
    for start in range(0, len(texts), _ROWS_IN_A_QUERY):
        yield texts[start : start + _ROWS_IN_A_QUERY].to_pylist()


def _hash(key: list[Any]) -> int:
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=8).digest())
