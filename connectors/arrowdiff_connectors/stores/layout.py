"""How the columns of a folder's files and partitions make up one table."""

from collections import Counter
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.metadata import holds, inferred_from, is_quoted, spelt_field
from arrowdiff_connectors.stores import hive
from arrowdiff_connectors.stores.evolution import common_field, conform, is_text, plain_type
from arrowdiff_connectors.stores.listing import Entry
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.names import fold, some_names

#: A column's name, and how many columns of that name come before it in a file.
_Column = tuple[str, int]
_Arranger = Callable[[pa.RecordBatch], pa.RecordBatch]


class FolderFile(NamedTuple):
    """One file of the table."""

    entry: Entry
    schema: pa.Schema
    rows: int | None
    partitions: dict[str, str | None]
    #: The partitions that it also stores, with other values.
    contradicted: frozenset[str]
    #: The positions of its numbers that are read as text, and are not all in their shortest form.
    spelt: frozenset[int] = frozenset()


class Layout:
    """Pairs the files' columns by name, ignoring case unless a file tells two apart by it."""

    def __init__(self, files: list[FolderFile], text_columns: Sequence[str]) -> None:
        self.warnings: list[str] = []
        self.files = files
        self._schemas = list({id(file.schema): file.schema for file in files}.values())
        self._spellings = _spellings(
            [schema.names for schema in self._schemas] + [list(file.partitions) for file in files]
        )
        self._positions_in = {id(schema): self._positions(schema) for schema in self._schemas}
        self._fields: dict[_Column, list[pa.Field]] = {}
        for schema in self._schemas:
            for column, position in self._positions(schema).items():
                self._fields.setdefault(column, []).append(schema.field(position))
        self._check_overlap()
        self._contradicted = sorted(
            {self._spellings[name] for file in files for name in file.contradicted}
        )
        self._partition_fields: dict[_Column, pa.Field] = {}
        self._add_partitions(text_columns)
        self._columns = list(self._fields)
        spelt = {
            column
            for file in files
            if file.spelt
            for column, position in self._positions_in[id(file.schema)].items()
            if position in file.spelt
        }
        self.schema = pa.schema([self._field(column, column in spelt) for column in self._columns])
        self._warn_of_evolution()

    def _field(self, column: _Column, has_spelt_numbers: bool) -> pa.Field:
        field = common_field(column[0], self._fields[column])
        return spelt_field(field) if has_spelt_numbers and is_quoted(field) else field

    def numbers_among_text(self, file: FolderFile) -> tuple[str, ...]:
        """The file's columns that are not text, though they are elsewhere in the table."""
        return tuple(
            stored.name
            for column, position in self._positions(file.schema).items()
            if not is_text(stored := file.schema.field(position))
            and any(map(is_text, self._fields[column]))
        )

    def stored_positions(self, file: FolderFile, columns: Sequence[int]) -> list[int | None]:
        """Where the file has each of the table's columns."""
        positions = self._positions_in[id(file.schema)]
        return [positions.get(self._columns[column]) for column in columns]

    def arranger(self, file: FolderFile, columns: Sequence[int]) -> tuple[list[int], _Arranger]:
        """Which of the file's columns to read, and how to make the table's columns of them."""
        positions = self.stored_positions(file, columns)
        # A file with none of the columns still has rows to count.
        read = sorted(position for position in positions if position is not None) or [0]
        place_of = {position: place for place, position in enumerate(read)}

        def arrange(batch: pa.RecordBatch) -> pa.RecordBatch:
            arrays = [
                self.filled(file, column, batch.num_rows)
                if at is None
                else self._widened(batch.column(place_of[at]), file.schema[at], column)
                for column, at in zip(columns, positions, strict=True)
            ]
            return pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))

        return read, (lambda batch: batch) if self._is_alike else arrange

    @cached_property
    def identity(self) -> bytes:
        """A hash of the table's schema, in which other files may add or widen a column."""
        plain = pa.schema([field.with_type(plain_type(field.type)) for field in self.schema])
        return sha256(plain.serialize()).digest()

    @cached_property
    def _is_alike(self) -> bool:
        """Whether each file has just the table's columns."""
        return len(self._schemas) == 1 and self._schemas[0].types == self.schema.types

    def _widened(self, values: pa.Array, stored: pa.Field, column: int) -> pa.Array:
        common = self.schema.field(column)
        try:
            return conform(values, stored, common)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise SourceError(
                f"column {common.name!r} is {stored.type} here, and does not fit the "
                f"{common.type} that other files call for. Compare the files apart."
            ) from error

    def filled(self, file: FolderFile, column: int, rows: int) -> pa.Array:
        """A column that the file lacks: its partition's value, or NULL."""
        key = self._columns[column]
        if key not in self._partition_fields:
            return pa.nulls(rows, self.schema.field(column).type)
        given = self._partition_fields[key]
        values = hive.partition_array(self._partitions(file).get(key), given, rows)
        return self._widened(values, given, column)

    def _positions(self, schema: pa.Schema) -> dict[_Column, int]:
        seen: Counter[str] = Counter()
        positions = {}
        for position, name in enumerate(map(self._spellings.__getitem__, schema.names)):
            positions[name, seen[name]] = position
            seen[name] += 1
        return positions

    def _partitions(self, file: FolderFile) -> dict[_Column, str | None]:
        """What a file's folders give. A value that files contradict is a column of its own too."""
        values = {(self._spellings[name], 0): value for name, value in file.partitions.items()}
        for name in self._contradicted:
            values[f"{name} (folder)", 0] = values.get((name, 0))
        return values

    def _add_partitions(self, text_columns: Sequence[str]) -> None:
        values: dict[_Column, set[str | None]] = {}
        for file in self.files:
            for column, value in self._partitions(file).items():
                if column not in self._positions_in[id(file.schema)]:
                    values.setdefault(column, set()).add(value)
        for column, texts in values.items():
            fields = self._fields.setdefault(column, [])
            as_text = column[0] in text_columns or any(map(is_text, fields))
            self._partition_fields[column] = hive.partition_field(column[0], texts, as_text)
            fields.append(self._partition_fields[column])
        self._warn(
            "Files contradict their folders' names, so those are compared as",
            [f"{name} (folder)" for name in self._contradicted],
        )

    def _check_overlap(self) -> None:
        """Refuse files that share no column: they are unrelated tables, not an evolved schema."""
        unrelated = [set(self._positions(schema)) for schema in self._schemas]
        related = set(unrelated[0])
        if not all(unrelated):
            empty = next(file for file in self.files if not file.schema.names)
            raise SourceError(f"{empty.entry.name} has rows, but no columns.")
        while joining := [columns for columns in unrelated if columns & related]:
            related = related.union(*joining)
            unrelated = [columns for columns in unrelated if columns not in joining]
        if unrelated:
            odd = next(p for p in self.files if set(self._positions(p.schema)) == unrelated[0])
            raise SourceError(
                f"{odd.entry.name} shares no column with {self.files[0].entry.name}. Choose one "
                "table's files with a glob, or compare table by table with ",
                Option("all_tables"),
                ".",
            )

    def _warn_of_evolution(self) -> None:
        missing, retyped = [], []
        for column, fields in self._fields.items():
            if len(fields) < len(self._schemas) and column not in self._partition_fields:
                missing.append(column[0])
            declared = [f for f in fields if not inferred_from(f) and not pa.types.is_null(f.type)]
            if len({(plain_type(f.type), holds(f)) for f in declared}) > 1:
                retyped.append(column[0])
        respelt = [name for name, spelling in self._spellings.items() if name != spelling]
        self._warn("Some files lack these columns, which are NULL there:", missing)
        self._warn("The files differ in the type of", retyped)
        self._warn("The files differ in how they spell", respelt)

    def _warn(self, text: str, names: Sequence[str]) -> None:
        if names:
            self.warnings.append(f"{text} {some_names([repr(name) for name in names])}.")


def _spellings(headers: Sequence[Sequence[str]]) -> dict[str, str]:
    """The table's name for each name in a file."""
    ambiguous = {
        folded
        for names in headers
        for folded, count in Counter(fold(name) for name in set(names)).items()
        if count > 1
    }
    first: dict[str, str] = {}
    return {
        name: name if fold(name) in ambiguous else first.setdefault(fold(name), name)
        for names in headers
        for name in names
    }
