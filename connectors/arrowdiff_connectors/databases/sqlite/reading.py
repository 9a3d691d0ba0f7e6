"""SQLite, where any column can hold values of any storage class.

The driver takes its types from the first batch and silently coerces what follows. So the type
check finds the classes of each column, a column of several is fetched as one column for each, and a
seed row fixes the driver's types.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path

import adbc_driver_sqlite
import numpy as np
import pyarrow as pa

from arrowdiff_connectors.databases.addresses import DatabaseFileSource
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, Target, is_stored
from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    flag,
    mixed_column,
    null_column,
    refuse_misfits,
    select_list,
)
from arrowdiff_connectors.databases.dialect import Dialect, Fetch
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.sqlite import DATABASE
from arrowdiff_connectors.databases.sqlite.catalogue import SqliteCatalogue
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import holds
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.buffers import Vector

STORAGE_CLASSES = {
    "integer": pa.int64(),
    "real": pa.float64(),
    "text": pa.string(),
    "blob": pa.binary(),
}
_SEEDS = {"integer": "0", "real": "0.0", "text": "''", "blob": "x''"}
# SQLite's rules for a declared type's affinity, in their order.
_AFFINITIES = {
    "integer": ("INT",),
    "text": ("CHAR", "CLOB", "TEXT"),
    "blob": ("BLOB",),
    "real": ("REAL", "FLOA", "DOUB"),
}
_BATCH_ROWS = "adbc.sqlite.query.batch_rows"
_BATCH_BYTES = 4 << 20
_MOST_BATCH_ROWS = 1 << 15
_SAMPLE_ROWS = 256
# How a query plan shows a UNION, INTERSECT or EXCEPT, or several rows of VALUES.
_COMPOUND = re.compile(r"COMPOUND|MERGE|RECURSIVE|CONSTANT ROWS|VALUES CLAUSE")
_ROUNDED = (
    "column {!r} holds a double from 2^53 to 2^63, which may be an integer that SQLite rounded: a "
    "UNION makes doubles of the integers after a REAL column. Write a + before that column to keep "
    "them. If the values are meant as doubles, store the rows in a table and compare that."
)


class SqliteSource(DatabaseFileSource):
    def connect(self) -> "Sqlite":
        path = self.existing_path()
        # In a read-only folder SQLite cannot make the files that it reads a WAL database with.
        at_rest = not any(self._sidecar(kind).exists() for kind in ("wal", "journal"))
        mode = "immutable=1" if at_rest and not os.access(path.parent, os.W_OK) else "mode=ro"
        database = adbc_driver_sqlite.connect(f"{path.as_uri()}?{mode}")
        session = AdbcSession.on(database, self.resources)
        session.rows("PRAGMA busy_timeout = 2000")
        # SQLite reads the missing part of a last page as zeros.
        [(_, page_bytes)] = session.rows("SELECT * FROM pragma_page_count, pragma_page_size")
        if path.stat().st_size % page_bytes:
            raise SourceError("the file is cut short or damaged: it ends in the middle of a page.")
        return Sqlite(session, DATABASE)

    def live_log(self) -> int | None:
        log = self._sidecar("wal")
        return log.stat().st_ino if log.exists() else None

    def _sidecar(self, kind: str) -> Path:
        return Path(f"{self.path.resolve()}-{kind}")


class Sqlite(Dialect[AdbcSession]):
    def begin(self) -> None:
        self.session.execute("PRAGMA query_only = true")
        self.session.execute("BEGIN")
        self.session.rows("PRAGMA schema_version")  # the snapshot begins with the first read

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        """A declared type counts only for a column that holds no value."""
        names = self.session.describe(f"SELECT * FROM {self.relation(target)} LIMIT 0").names
        types = SqliteCatalogue(self).types(target) if isinstance(target, CatalogueEntry) else {}
        return [self._column(target, name, _affinity(types.get(name, ""))) for name in names]

    def checked_columns(
        self, target: Target, declared: Sequence[SelectedColumn], where: str
    ) -> list[SelectedColumn]:
        classes: dict[str, set[str]] = {column.field.name: set() for column in declared}
        first = self._find_classes(target, classes, f"LIMIT {_SAMPLE_ROWS}")
        # The driver cannot be interrupted, so random rows come too, to end a batch now and then.
        rest = self._find_classes(
            target, classes, f"WHERE {self._misfit(classes)} OR random() & 255 = 0"
        )
        return [
            replace(self._column(target, name, found) if found else column, width=width)
            for column, (name, found), width in zip(
                declared, classes.items(), np.maximum(first, rest), strict=True
            )
        ]

    def fetch(self, request: Fetch) -> Batches:
        target, columns = request.target, request.columns
        classes = {column.field.name: _classes_of(column.field) for column in columns}
        seeds = [_SEEDS[kind] for kinds in classes.values() for kind in kinds or ["integer"]]
        misfit = "0" if request.steady else self._misfit(classes)
        rows = (
            f"SELECT {select_list(columns)}, {misfit} FROM {self.rows_where(target, request.where)}"
        )
        if request.order:
            rows = f"SELECT * FROM ({rows}{self.order_by(request)})"
        # Inside a subquery, the seed would lend its affinity to the rows.
        sql = f"SELECT {', '.join(seeds)}, 0 UNION ALL {rows}"
        row_bytes = sum(column.width for column in columns)
        size = max(1, min(_MOST_BATCH_ROWS, int(_BATCH_BYTES / row_bytes)))
        names = [column.field.name for column in columns for _ in column.expressions]
        may_round = self._is_compound(target)
        with closing(self.session.stream(sql, {_BATCH_ROWS: str(size)})) as batches:
            for number, batch in enumerate(batches):
                refuse_misfits(batch.columns[-1])
                if may_round:
                    for name in compress(names, map(_may_be_rounded, batch.columns)):
                        raise SourceError(_ROUNDED.format(name))
                yield batch if number else batch.slice(1)

    def _is_compound(self, target: Target) -> bool:
        if is_stored(target):
            return False
        plan = self.session.rows(f"EXPLAIN QUERY PLAN SELECT * FROM {self.relation(target)}")
        return any(_COMPOUND.search(step[-1]) for step in plan)

    def _find_classes(self, target: Target, classes: dict[str, set[str]], clause: str) -> Vector:
        """Note the storage classes of the rows that the clause picks, and give their widths."""
        widths = np.full(len(classes), 8.0)
        # A cell comes as one number: its length, and the first letter of its class.
        cells = ", ".join(
            f"ifnull(length({cell}), 0) << 8 | unicode(typeof({cell}))"
            for cell in map(self.reference, classes)
        )
        sql = f"SELECT {cells} FROM {self.rows_of(target)} {clause}"
        with closing(self.session.stream(sql, {_BATCH_ROWS: str(_SAMPLE_ROWS)})) as batches:
            for batch in filter(len, batches):
                codes = np.stack([np.from_dlpack(column) for column in batch.columns])
                widths = np.maximum(widths, (codes >> 8).mean(axis=1) + 8)
                for kind in STORAGE_CLASSES:
                    present = (codes & 255 == ord(kind[0])).any(axis=1)
                    for kinds, is_present in zip(classes.values(), present, strict=True):
                        if is_present:
                            kinds.add(kind)
        return widths

    def _column(self, target: Target, name: str, classes: set[str]) -> SelectedColumn:
        cell = self.reference(name)
        # In a view or a query, a value need not be of the class that its affinity would give it.
        raw = cell if is_stored(target) else f"+{cell}"
        members = {kind: STORAGE_CLASSES[kind] for kind in STORAGE_CLASSES if kind in classes}
        if not members:
            return replace(null_column(name), cell=raw)
        if len(members) == 1:
            return SelectedColumn(pa.field(name, *members.values()), [cell], cell=raw)
        parts = [f"CASE typeof({cell}) WHEN '{kind}' THEN {cell} END" for kind in members]
        return replace(mixed_column(name, members, parts), cell=raw)

    def _misfit(self, classes: Mapping[str, Iterable[str]]) -> str:
        """SQL that is 1 for a row with a value outside the classes of its column."""
        return flag(
            _none_of(self.reference(name), [*sorted(kinds), "null"])
            for name, kinds in classes.items()
        )

    def rows_of(self, target: Target) -> str:
        if is_stored(target):
            return f"{self.relation(target)} AS t"
        # The OFFSET makes SQLite compute each value once, however often it is mentioned.
        return f"(SELECT * FROM {self.relation(target)} LIMIT -1 OFFSET 0) AS t"


def _may_be_rounded(values: pa.Array) -> bool:
    """Whether there is a double that more than one integer rounds to."""
    if values.type != pa.float64():
        return False
    sizes = np.abs(np.from_dlpack(values.drop_null()))
    return bool(((sizes >= 2.0**53) & (sizes <= 2.0**63)).any())


def _none_of(cell: str, classes: Iterable[str]) -> str:
    return " AND ".join(f"typeof({cell}) <> '{kind}'" for kind in classes)


def _affinity(declared: str) -> set[str]:
    """The class that a column with no values would hold; none where its type leaves that open."""
    for kind, words in _AFFINITIES.items():
        if any(word in declared.upper() for word in words):
            return {kind}
    return set()


def _classes_of(field: pa.Field) -> list[str]:
    types = [member.type for member in field.type] if holds(field) else [field.type]
    return [kind for kind in STORAGE_CLASSES if STORAGE_CLASSES[kind] in types]
