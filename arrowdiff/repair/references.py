"""Which rows refer to those that a patch takes away, and which references it takes away itself.

The database is asked, since only it knows which values its collations take for the same. A table
counts the references to each parent's key that it deletes or changes. A referring table counts
those that it drops. A patch is safe where the second cover the first.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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
from arrowdiff_connectors import SourceError
from arrowdiff_connectors.interface import Message, patching

# SQLite limits how deep an expression is, and each OR is one level.
_ROWS_IN_A_QUERY = 200
_COUNT = np.dtype([("key", np.uint64), ("rows", np.int64)])

#: A foreign key, and `delete` or `update`.
Event = tuple[patching.Reference, str]


@dataclass(frozen=True)
class ReferenceCounts:
    """Each file holds hashes of parents' keys, with how many rows refer to each."""

    #: The references to rows that this table deletes, or whose referenced columns it updates.
    broken: dict[Event, Path]
    #: The references that this table drops, by deleting or updating the row that holds them.
    dropped: dict[Event, Path]
    #: The keys under which a written row refers to one that the right side lacks.
    dangling: frozenset[patching.Reference]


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
        #: The keys that refer to this table.
        self.referring = [
            key for key in self._effects.references if key.parent in self._effects.tables
        ]
        self._files: dict[str, dict[Event, Path]] = defaultdict(dict)
        self._dangling: set[patching.Reference] = set()
        self._unreadable: set[patching.Reference] = set()

    def add(self, operation: str, rows: RowStatements) -> list[Mask]:
        """Look into the table's own keys. For each of `referring`, mark the rows that break it."""
        for reference in self._effects.references:
            if reference.child in self._effects.tables and reference not in self._unreadable:
                with self._reading(reference):
                    if operation != "insert":
                        self._count_dropped(reference, operation, rows)
                    if operation != "delete":
                        self._look_for_parents(reference, operation, rows)
        return [self._breaking(reference, operation, rows) for reference in self.referring]

    def guards(self, operation: str, identities: pa.Array, marks: Sequence[Mask]) -> list[str]:
        """Count what refers to the marked rows. Return conditions that hold while no more does."""
        conditions = []
        for reference, marked in zip(self.referring, marks, strict=True):
            if reference in self._unreadable:
                continue
            names = ", ".join(map(self._table.patching.name, reference.parent_columns))
            with self._reading(reference):
                for wanted in _any_of(identities, marked):
                    parents = f"(SELECT {names} FROM {reference.parent_sql} WHERE {wanted})"
                    joined = f"{parents} p JOIN {reference.child_sql} c ON {reference.match}"
                    total = self._count("broken", (reference, operation), joined)
                    conditions.append(f"(SELECT count(*) FROM {joined}) = {total}")
        return conditions

    def counts(self) -> ReferenceCounts:
        files = self._files
        return ReferenceCounts(files["broken"], files["dropped"], frozenset(self._dangling))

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
            self._count("dropped", (reference, operation), joined)

    def _look_for_parents(
        self, reference: patching.Reference, operation: str, rows: RowStatements
    ) -> None:
        """A key that one partition alone has may not apply to the row, and is left out."""
        is_own = reference.child == self._table.definition.name
        if reference in self._dangling or not is_own or {*reference.columns} - {*rows.literals}:
            return
        tests = [
            patching.texts.join(f"{self._table.patching.name(theirs)} = ", rows.literals[own])
            for own, theirs in zip(reference.columns, reference.parent_columns, strict=True)
        ]
        wanted = from_numpy(_touching(operation, rows, {*reference.columns}))
        keys = patching.texts.join(*tests, separator=" AND ").filter(wanted)
        for block in _blocks(pc.unique(keys.drop_null())):
            found = (f"EXISTS (SELECT 1 FROM {reference.parent_sql} WHERE {key})" for key in block)
            [(all_found,)] = self._table.rows(
                f"SELECT CASE WHEN {' AND '.join(found)} THEN 1 ELSE 0 END"
            )
            if not int(all_found):
                self._dangling.add(reference)
                return

    def _count(self, kind: str, event: Event, joined: str) -> int:
        dialect = self._table.patching
        key = ", ".join(
            dialect.as_text(f"p.{dialect.name(name)}") for name in event[0].parent_columns
        )
        found = self._table.rows(f"SELECT count(*), {key} FROM {joined} GROUP BY {key}")
        if not found:
            return 0
        files = self._files[kind]
        path = files.setdefault(event, self._folder / f"{kind}-{len(files)}")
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
            self._unreadable.add(reference)
            acts = reference.action("delete") or reference.action("update")
            if acts and reference in self.referring:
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
