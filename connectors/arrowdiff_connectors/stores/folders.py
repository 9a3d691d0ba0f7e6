"""Folders and globs: many files, read one at a time as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from arrowdiff_connectors import locations, registry
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import inferred_from
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import CHANGED, Batches, Source
from arrowdiff_connectors.stores import hive
from arrowdiff_connectors.stores.delegate import DelegatingSource, refuse_unheeded_choice
from arrowdiff_connectors.stores.layout import Layout, Part
from arrowdiff_connectors.stores.listing import Entry, Listing, data_files
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.names import some_names

_FORMAT = Option("format")
_MOST_FILE_WARNINGS = 10
_TEXT_FORMATS = ("csv", "json")


class FolderSource(Source):
    """A subclass reads from elsewhere by replacing `start`, `open_entry` and `files`."""

    accepts = DelegatingSource.accepts - {"query", "table_version", "schema", "views"}

    def __init__(
        self, location: str, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self._open: dict[Entry, Source] = {}
        self._reading: Source | None = None
        #: Columns that look like numbers in a file, but are text in the table as a whole.
        self._text_columns: dict[Entry, tuple[str, ...]] = {}

    def start(self) -> tuple[Listing, tuple[str, ...]]:
        """Where the listing starts, and the glob to match below it, if any."""
        root, pattern = Path(self.location), tuple[str, ...]()
        if not locations.exists(self.location):
            root, pattern = locations.split_glob(self.location)
            if not root.is_dir():
                raise SourceError("no file matches it.")
        return Listing(fs.LocalFileSystem(), root.resolve().as_posix()), pattern

    def open_entry(self, entry: Entry, options: ReadOptions) -> Source:
        return registry.open_source(entry.path, options, self.temp_dir)

    def files(self) -> list[Path]:
        return [Path(file.path) for file in self._files]

    def schema(self) -> pa.Schema:
        return self._table[1].schema

    def estimated_rows(self) -> int | None:
        counts = [part.rows for part in self._table[0]]
        return None if None in counts else sum(filter(None, counts))

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        parts, layout = self._table
        for part in parts:
            positions = layout.stored_positions(part, columns)
            # A file with none of the columns still has rows to count.
            wanted = sorted(position for position in positions if position is not None) or [0]
            slots = {position: slot for slot, position in enumerate(wanted)}
            with self._opened(part.file) as source:
                if source.schema() != part.schema:
                    raise SourceError(CHANGED)
                # Unlike read(), this can be closed at once, which releases the file.
                schema = pa.schema([part.schema[position] for position in wanted])
                with closing(source._checked(schema, wanted, ())) as batches:
                    for batch in batches:
                        arrays = [
                            layout.filled(part, column, batch.num_rows)
                            if at is None
                            else layout.widened(batch.column(slots[at]), part.schema[at], column)
                            for column, at in zip(columns, positions, strict=True)
                        ]
                        yield pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))

    def tables(self) -> dict[str, Source]:
        listing, pattern = self._start
        entries = listing.matches(pattern or ("*",))
        if listing.spark_logs or any(it.is_folder and hive.is_partition(it.name) for it in entries):
            raise SourceError("it holds the parts of one table, not several tables.")
        files = self._data_among([entry for entry in entries if not entry.is_folder])
        unknown = [entry.name for entry in entries if not entry.is_folder and entry not in files]
        self.left_out[:] = (listing.left_out | dict.fromkeys(unknown, "not known as data")).items()
        entries = [entry for entry in entries if entry.name not in unknown]
        if not entries:
            raise SourceError("it holds no table.")
        stems = Counter(map(_stem, entries))
        options = replace(self.options, table=None)
        tables = {}
        for entry in entries:
            name = _stem(entry) if stems[_stem(entry)] == 1 else entry.name
            tables[name] = self.open_entry(entry, options)
            if not pattern and locations.exists(self.location):
                tables[name].name = str(Path(self.location, entry.name))
        return tables

    def check_unchanged(self) -> None:
        if list(self._files) != list(self._find_files()):
            raise SourceError(CHANGED)

    def cancel(self) -> None:
        super().cancel()
        if source := self._reading:
            source.cancel()

    def close(self) -> None:
        for file in list(self._open):
            self._release(file)

    @cached_property
    def _start(self) -> tuple[Listing, tuple[str, ...]]:
        return self.start()

    @cached_property
    def _files(self) -> dict[Entry, registry.Connector]:
        return self._find_files()

    def _check_formats(self) -> None:
        examples = {connector.name: file.name for file, connector in self._files.items()}
        if not examples:
            raise SourceError(
                "it holds no data file. If names do not tell the format, set ", _FORMAT, "."
            )
        if len(examples) > 1:
            raise SourceError(
                f"its files are of several formats ({some_names(list(examples.values()))}). "
                "Choose one with a glob or ",
                _FORMAT,
                ".",
            )

    def _find_files(self) -> dict[Entry, registry.Connector]:
        listing, pattern = self._start
        files = listing.files(pattern)
        if pattern and not files:
            raise SourceError("no file matches it.")
        return self._data_among(files)

    def _data_among(self, files: list[Entry]) -> dict[Entry, registry.Connector]:
        try:
            found = data_files(self._start[0].filesystem, files, self.options.format)
        except OSError as error:
            raise SourceError(f"one of its files cannot be read: {error}") from error
        self._warn_of_skipped("not known as data", [file for file in files if file not in found])
        return found

    @cached_property
    def _table(self) -> tuple[list[Part], Layout]:
        self._check_formats()
        schemas: dict[bytes, pa.Schema] = {}
        # Spark writes a text file of no bytes for a task without rows.
        parts = [
            self._describe(file, schemas)
            for file, connector in self._files.items()
            if file.size
            or connector.name not in _TEXT_FORMATS
            or registry.without_compression(file.name) != file.name
        ]
        parts = [part for part in parts if part.schema.names or part.rows]
        kept = {part.file for part in parts}
        self._warn_of_skipped("empty", [file for file in self._files if file not in kept])
        if not parts:
            raise SourceError("its files are all empty.")
        layout = Layout(parts, self.options.text_columns)
        # One value such as 007 makes a column text in every file, as it would in one big file.
        for n, part in enumerate(parts):
            if _is_untyped_text(part.schema) and (names := layout.numbers_among_text(part)):
                self._text_columns[part.file] = names
                self._release(part.file)
                parts[n] = self._describe(part.file, schemas)
        if self._text_columns:
            layout = Layout(parts, self.options.text_columns)
        self.warnings += layout.warnings
        passed_over = self._start[0].left_out
        for why in dict.fromkeys(passed_over.values()):
            files = [name for name in passed_over if passed_over[name] == why]
            self.left_out.append((None, f"{some_names(files)}: {why}"))
        return parts, layout

    def _describe(self, file: Entry, schemas: dict[bytes, pa.Schema]) -> Part:
        """Files share their schema objects, so that memory does not grow with their number."""
        with self._opened(file) as source:
            schema, rows = source.schema().remove_metadata(), source.estimated_rows()
        schema = schemas.setdefault(schema.serialize().to_pybytes(), schema)
        return Part(file, schema, rows, hive.partition_values(file.name, self.options.null_values))

    @contextmanager
    def _opened(self, file: Entry) -> Iterator[Source]:
        """A text file stays open: that holds no handle, and spares parsing it again."""
        self.check_cancelled()
        connector = self._files[file]
        try:
            if file not in self._open:
                partitions = hive.partition_values(file.name, ())
                as_text = [name for name in self.options.text_columns if name not in partitions]
                options = replace(
                    self.options,
                    format=self.options.format or connector.name,
                    text_columns=(*as_text, *self._text_columns.get(file, ())),
                )
                self._open[file] = self.open_entry(file, options)
                refuse_unheeded_choice(self._open[file])
            source = self._reading = self._open[file]
            self._adopt(source)
            yield source
        except (SourceError, OSError) as error:
            raise SourceError(file.name, ": ", error) from error
        finally:
            self._reading = None
            if connector.name not in _TEXT_FORMATS:
                self._release(file)
        self.left_out += [item for item in source.left_out if item not in self.left_out]
        for warning in source.warnings:
            crowded = len(self.warnings) >= _MOST_FILE_WARNINGS
            if (warning := Message(file.name, ": ", warning)) not in self.warnings:
                self._warn("More files have warnings." if crowded else warning)

    def _release(self, file: Entry) -> None:
        if source := self._open.pop(file, None):
            source.close()

    def _warn_of_skipped(self, why: str, files: list[Entry]) -> None:
        if files:
            self._warn(f"Files skipped as {why}: {some_names([file.name for file in files])}.")

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _is_untyped_text(schema: pa.Schema) -> bool:
    return all(inferred_from(field) == "text" for field in schema)


def _stem(entry: Entry) -> str:
    """orders.csv.gz, orders.snappy.parquet and a folder orders.parquet are all orders."""
    name = registry.without_compression(entry.name)
    if entry.is_folder and not registry.by_suffix(name):
        return entry.name
    return name.removesuffix(PurePosixPath(name).suffix).removesuffix(".snappy")
