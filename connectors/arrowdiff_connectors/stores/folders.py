"""Folders and globs: many files, read one at a time as one table."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from arrowdiff_connectors import locations, registry
from arrowdiff_connectors.bounds import Bounds, Wanted, chosen_parts, order_of
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource, local_identity
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import SHORTEST, inferred_from
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.pushdown import Part, Pushdown, StoredColumn
from arrowdiff_connectors.source import CHANGED, Batches, Source
from arrowdiff_connectors.stores import hive
from arrowdiff_connectors.stores.delegate import DelegatingSource, refuse_unheeded_choice
from arrowdiff_connectors.stores.evolution import plain_type
from arrowdiff_connectors.stores.layout import FolderFile, Layout
from arrowdiff_connectors.stores.listing import Entry, Listing, data_files, may_be_data
from arrowdiff_connectors.stores.many_files import ManyFilesSource
from arrowdiff_connectors.stores.open_files import OpenFiles
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.names import some_names

_FORMAT = Option("format")
_MOST_FILE_WARNINGS = 10
_TEXT_FORMATS = ("csv", "json")
_COUNTED_FORMATS = ("parquet", "orc", *_TEXT_FORMATS)


class FolderSource(ManyFilesSource[FolderFile]):
    """A local folder or glob. To read from elsewhere, replace the first five methods."""

    accepts = DelegatingSource.accepts - {"query", "table_version", "schema", "views"}

    def __init__(
        self, location: str, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self._open = OpenFiles()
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

    def open_file(
        self, entry: Entry, connector: registry.Connector, options: ReadOptions
    ) -> Source:
        return connector.load()(entry.path, options, self.temp_dir)

    def identity(self, entry: Entry) -> Hashable:
        return local_identity(entry.path)

    def files(self) -> list[Path]:
        return [Path(file.path) for file in self._files]

    def schema(self) -> pa.Schema:
        return self._layout.schema

    def estimated_rows(self) -> int | None:
        counts = [file.rows for file in self.table_files()]
        return None if None in counts else sum(filter(None, counts))

    def table_files(self) -> list[FolderFile]:
        return self._layout.files

    def read_file(self, file: FolderFile, columns: Sequence[int], wanted: Wanted) -> Batches:
        read, arrange = self._layout.arranger(file, columns)
        with self._opened(file.entry) as source:
            if source.schema() != file.schema:
                raise SourceError(CHANGED)
            if isinstance(source, ColumnarSource):
                tested = self._layout.stored_positions(file, wanted.positions)
                batches = source.wanted_batches(read, wanted.in_file(tested, file.schema))
            else:
                # Unlike read(), this can be closed at once, which releases the file.
                batches = source._checked(pa.schema(map(file.schema.field, read)), read)
            with closing(batches):
                yield from map(arrange, batches)

    def notations(self, column: int) -> frozenset[str] | None:
        if any(connector.name not in _TEXT_FORMATS for connector in self._files.values()):
            return None
        found = []
        for file in self.table_files():
            (at,) = self._layout.stored_positions(file, [column])
            if at is not None and file.schema[at].type != pa.null():
                with self._opened(file.entry) as source:
                    if (notations := source.notations(at)) is None:
                        return None
                found.append(notations)
        return frozenset.intersection(*found) if found else None

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        files = self.table_files()
        for file in (files[n] for n in chosen_parts(pushdown, len(files))):
            read, arrange = self._layout.arranger(file, columns)
            stored = self._layout.stored_positions(file, spelt)
            own = [at for at in stored if at is not None]
            with (
                self._opened(file.entry) as source,
                closing(source.spelt_batches(read, own, Pushdown())) as batches,
            ):
                for batch in batches:
                    texts = dict(zip(own, batch.columns[len(read) :], strict=True))
                    nulls = pa.nulls(batch.num_rows, pa.string())
                    arrays = arrange(batch.select(range(len(read)))).columns
                    arrays += [nulls if at is None else texts[at] for at in stored]
                    yield pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))

    def rows_and_identity(self, file: FolderFile) -> tuple[int | None, Hashable]:
        connector = self._files[file.entry]
        reading = connector, self._options(file.entry), tuple(file.partitions.items())
        # What a plugin says of its rows may be an estimate.
        rows = file.rows if connector.name in _COUNTED_FORMATS else None
        return rows, (self.identity(file.entry), reading, self._layout.identity)

    def stored_columns(self, part: Part, columns: Sequence[int]) -> list[StoredColumn | None]:
        assert isinstance(part.name, int)
        file, schema = self.table_files()[part.name], self.schema()
        if self._files[file.entry].name != "parquet":
            return [None] * len(columns)
        positions = self._layout.stored_positions(file, columns)
        with self._opened(file.entry) as source:
            assert isinstance(source, ColumnarSource)
            in_file = iter(source.stored_in(None, [at for at in positions if at is not None]))
        found: list[StoredColumn | None] = []
        for column, at in zip(columns, positions, strict=True):
            # The table's type may be wider than the file's.
            field = schema.field(column)
            widened = str(plain_type(field.type)), repr(field.metadata)
            if at is None:
                constant = self._layout.filled(file, column, 1).to_pylist()
                found.append(StoredColumn((widened, repr(constant))))
            else:
                stored = next(in_file)
                found.append(stored and stored._replace(meaning=(widened, stored.meaning)))
        return found

    def known_bounds(self, file: FolderFile, column: int) -> Bounds:
        if self._layout.stored_positions(file, [column]) == [None]:
            return Bounds.of_constant(self._layout.filled(file, column, 1))
        return Bounds()

    def bounds(self, file: FolderFile, column: int) -> Bounds:
        (at,) = self._layout.stored_positions(file, [column])
        if at is None or order_of(file.schema[at]) != order_of(self.schema()[column]):
            return self.known_bounds(file, column)
        with self._opened(file.entry) as source:
            return source.bounds(at) if isinstance(source, ColumnarSource) else Bounds()

    def tables(self) -> dict[str, Source]:
        listing, pattern = self._start
        entries = listing.matches(pattern or ("*",))
        if listing.spark_logs or any(
            entry.is_folder and hive.is_partition(entry.name) for entry in entries
        ):
            raise SourceError("it holds the parts of one table, not several tables.")
        files = self._data_among([entry for entry in entries if not entry.is_folder])
        unread = {entry for entry in entries if not entry.is_folder and entry not in files}
        unknown = sorted(
            entry.name for entry in unread if not may_be_data(entry, self.options.format)
        )
        self.left_out[:] = (listing.left_out | dict.fromkeys(unknown, "not known as data")).items()
        entries = [entry for entry in entries if entry.name not in unknown]
        if not entries:
            raise SourceError("it holds no table.")
        stems = Counter(map(_stem, entries))
        options = replace(self.options, table=None)
        tables: dict[str, Source] = {}
        for entry in entries:
            name = _stem(entry) if stems[_stem(entry)] == 1 else entry.name
            if entry in unread and not registry.by_suffix(entry.name):
                tables[name] = _UnknownFormat(entry.name)
            else:
                tables[name] = self.open_entry(entry, options)
            if not pattern and locations.exists(self.location):
                tables[name].name = str(Path(self.location, entry.name))
        return tables

    def check_unchanged(self) -> None:
        files, now = self._files, self._list()
        if now == self._listed:
            return
        new = set(now).difference(self._listed)
        if list(files) != list(self._data_among(now)) or any(
            may_be_data(file, self.options.format) for file in new
        ):
            raise SourceError(CHANGED)

    def cancel(self) -> None:
        super().cancel()
        self._open.cancel()

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _start(self) -> tuple[Listing, tuple[str, ...]]:
        return self.start()

    @cached_property
    def _listed(self) -> list[Entry]:
        return self._list()

    @cached_property
    def _files(self) -> dict[Entry, registry.Connector]:
        return self._data_among(self._listed)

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
        unread = (file for file in self._listed if file not in self._files)
        doubtful = [file for file in unread if may_be_data(file, self.options.format)]
        if hidden := [file.name for file in doubtful if file.is_hidden]:
            raise SourceError(
                f"{some_names(hidden)} may hold rows, but some programs skip a name that starts "
                "with _ or a dot. Rename what is data, or leave it out with a glob such as "
                "'[!_.]*'."
            )
        if names := [file.name for file in doubtful]:
            raise SourceError(
                f"{some_names(names)} may hold rows too, but cannot be read with its other files. "
                "Unpack or rename what is data, or choose the table's files with a glob."
            )

    def _list(self) -> list[Entry]:
        listing, pattern = self._start
        files = listing.files(pattern)
        if pattern and not files:
            raise SourceError("no file matches it.")
        return files

    def _data_among(self, files: list[Entry]) -> dict[Entry, registry.Connector]:
        try:
            found = data_files(self._start[0].filesystem, files, self.options.format)
        except OSError as error:
            raise SourceError(f"one of its files cannot be read: {error}") from error
        self._warn_of_skipped("not known as data", [file for file in files if file not in found])
        return found

    @cached_property
    def _layout(self) -> Layout:
        self._check_formats()
        schemas: dict[bytes, pa.Schema] = {}
        # Spark writes a text file of no bytes for a task without rows.
        files = [
            self._describe(entry, schemas)
            for entry, connector in self._files.items()
            if entry.size
            or connector.name not in _TEXT_FORMATS
            or registry.without_compression(entry.name) != entry.name
        ]
        files = [file for file in files if len(file.schema) or file.rows]
        kept = {file.entry for file in files}
        self._warn_of_skipped("empty", [entry for entry in self._files if entry not in kept])
        if not files:
            raise SourceError("its files are all empty.")
        layout = Layout(files, self.options.text_columns)
        # One value such as 007 makes a column text in every file, as it would in one big file.
        for n, file in enumerate(files):
            if _is_untyped_text(file.schema) and (names := layout.numbers_among_text(file)):
                spelt = self._spelt_numbers(file, names)
                self._text_columns[file.entry] = names
                self._open.forget(file.entry)
                files[n] = self._describe(file.entry, schemas)._replace(spelt=spelt)
        if self._text_columns:
            layout = Layout(files, self.options.text_columns)
        self.warnings += layout.warnings
        passed_over = self._start[0].left_out
        for why in dict.fromkeys(passed_over.values()):
            skipped = [name for name in passed_over if passed_over[name] == why]
            self.left_out.append((None, f"{some_names(skipped)}: {why}"))
        return layout

    def _spelt_numbers(self, file: FolderFile, names: Sequence[str]) -> frozenset[int]:
        """The positions of those of these columns that hold a number such as 1.10."""
        positions = [at for at, name in enumerate(file.schema.names) if name in names]
        with self._opened(file.entry) as source:
            notations = {at: source.notations(at) for at in positions}
        return frozenset(
            at for at, found in notations.items() if found is not None and SHORTEST not in found
        )

    def _describe(self, entry: Entry, schemas: dict[bytes, pa.Schema]) -> FolderFile:
        """Read a file's schema and row count. Equal schemas share one object, to save memory."""
        self.check_cancelled()
        partitions = hive.partition_values(entry.name, self.options.null_values)
        with self._opened(entry) as source:
            schema, rows = source.schema().remove_metadata(), source.estimated_rows()
            contradicted = hive.contradicted_partitions(source, partitions)
        schema = schemas.setdefault(schema.serialize().to_pybytes(), schema)
        return FolderFile(entry, schema, rows, partitions, contradicted)

    def _options(self, entry: Entry) -> ReadOptions:
        partitions = hive.partition_values(entry.name, ()) if self.options.text_columns else {}
        as_text = [name for name in self.options.text_columns if name not in partitions]
        return _for_file(
            self.options, self._files[entry].name, (*as_text, *self._text_columns.get(entry, ()))
        )

    @contextmanager
    def _opened(self, entry: Entry) -> Iterator[Source]:
        connector = self._files[entry]

        def make() -> Source:
            source = self.open_file(entry, connector, self._options(entry))
            refuse_unheeded_choice(source)
            return source

        # A text file stays open: that holds no handle, and spares parsing it again.
        with self._open.using(entry, entry.name, make, connector.name in _TEXT_FORMATS) as source:
            self._adopt(source)
            yield source
        self.left_out += [item for item in source.left_out if item not in self.left_out]
        for warning in source.warnings:
            crowded = len(self.warnings) >= _MOST_FILE_WARNINGS
            if (warning := Message(entry.name, ": ", warning)) not in self.warnings:
                self._warn("More files have warnings." if crowded else warning)

    def _warn_of_skipped(self, why: str, files: list[Entry]) -> None:
        if files:
            self._warn(f"Files skipped as {why}: {some_names([file.name for file in files])}.")

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


class _UnknownFormat(Source):
    """A file among a folder's tables that may hold rows. It fails as a table, unless excluded."""

    def schema(self) -> pa.Schema:
        raise SourceError(
            "its format is unknown. Unpack or rename it, or leave it out with ",
            Option("exclude_tables"),
            ".",
        )

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        raise AssertionError("a read asks for the schema first")


@lru_cache(16)
def _for_file(options: ReadOptions, format_name: str, text_columns: tuple[str, ...]) -> ReadOptions:
    return replace(options, format=options.format or format_name, text_columns=text_columns)


def _is_untyped_text(schema: pa.Schema) -> bool:
    return all(inferred_from(field) == "text" for field in schema)


def _stem(entry: Entry) -> str:
    """orders.csv.gz, orders.snappy.parquet and a folder orders.parquet are all orders."""
    name = registry.without_compression(entry.name)
    if entry.is_folder and not registry.by_suffix(name):
        return entry.name
    return name.removesuffix(PurePosixPath(name).suffix).removesuffix(".snappy")
