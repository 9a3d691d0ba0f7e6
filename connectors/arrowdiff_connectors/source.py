"""What a connector implements, and the checks that every read goes through."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pyarrow as pa

from arrowdiff_connectors.definitions import Outline, TableDefinition
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.pushdown import BucketSum, Condition, Digest, Part, Pushdown, StoredColumn
from arrowdiff_connectors.structure import SequenceState, Structure
from arrowdiff_connectors.support.redact import redact

if TYPE_CHECKING:
    from arrowdiff_connectors.patching import PatchedTable
    from arrowdiff_connectors.replicas import Replica

Batches = Generator[pa.RecordBatch, None, None]

CHANGED = "it changed while it was being compared. Compare a copy at rest."
CANCELLED = "the read was cancelled."


class Source(ABC):
    """One table. A connector implements `schema` and `batches`; the rest has defaults.

    Making a source reads nothing. Its methods may be called from any thread, one call at a time,
    except for `cancel`.
    """

    #: The fields of `ReadOptions` that this connector heeds.
    accepts: ClassVar[frozenset[str]] = frozenset()
    #: How many threads the whole comparison may use. A read may take its share.
    most_threads = 1
    #: False where two reads may give the rows in different orders, as a database's table does.
    has_order = True
    #: How else it could be read, for an error about a column that it lacks.
    other_reading = ""
    #: Whether `table_structure` can tell them for a table, as a database can.
    has_constraints: ClassVar[bool] = False
    #: Whether it is a text file whose rows may each be a line.
    has_lines: ClassVar[bool] = False
    #: Whether its tables can change, and are read in a snapshot, as a database's are.
    has_snapshots: ClassVar[bool] = False

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        self.location = location
        self.options = options or ReadOptions()
        #: Where to make a private folder for scratch files; None means the system's.
        self.temp_dir = temp_dir
        #: What reports and errors call this source. It holds no password.
        self.name = redact(self._default_name())
        #: What a reader of the report should know. Warnings quote no cell value.
        self.warnings: list[str] = []
        #: What it holds but does not give, and why: a column by its name, or with None, some rows.
        #: After `tables`, the names are those of views and the like.
        self.left_out: list[tuple[str | None, str]] = []
        #: False for a stream that can be read only once.
        self.rereadable = True
        #: Sources that hold the same object here cannot be read at the same time.
        self.shared_connection: object | None = None
        self._was_read = False
        self.__cancelled = Event()  # mangled, since a plugin may have a flag of its own
        self._stamps: list[tuple[int, int, int]] | None = None

    @abstractmethod
    def schema(self) -> pa.Schema:
        """The columns. A typed source reads no rows for this. It is called often, so cache it."""

    @abstractmethod
    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        """Yield every row, with the columns at these positions, which rise and are not empty.

        `order_by` is a wish: sort by those columns only where that is cheap. Release what the
        read holds in a `finally`, since the caller may stop early.
        """

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """`batches`, for a source that can leave out rows which are not wanted."""
        return self.batches(columns, order_by)

    def row_parts(self, column: int | None) -> list[Part]:
        """All the rows in parts that can be read alone, with this column's bounds; or none."""
        return []

    def stored_columns(self, part: Part, columns: Sequence[int]) -> list[StoredColumn | None]:
        """Where the bytes of these columns of one of its parts lie. None where it cannot tell."""
        return [None] * len(columns)

    def notations(self, column: int) -> frozenset[str] | None:
        """For a text file's column of numbers or text: the notations that all its values follow.

        Where two columns share one, their equal numbers are also spelt alike.
        """
        return None

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """Yield `columns`, and then the `spelt` ones, which have `notations`, as their text."""
        raise NotImplementedError

    def checksum_types(self) -> list[str] | None:
        """If it can sum its rows, each column's type in its own words, where it has a name."""
        return None

    def bucket_sums(self, digest: Digest, count_keys: bool) -> dict[int, BucketSum | None]:
        """None for a bucket with a row that it cannot spell, or if asked, with a repeated key."""
        raise NotImplementedError

    def primary_key(self) -> list[str]:
        """The declared primary key, if there is one."""
        return []

    def estimated_rows(self) -> int | None:
        """The number of rows, where it is known without reading them."""
        return None

    def count_rows(self) -> int | None:
        """The exact number of rows, where it can count them without sending them."""
        return None

    def outline(self, counted: bool) -> Outline:
        """Its columns and, if asked, its number of rows."""
        schema, rows = self.schema(), self.count_rows() if counted else None
        if counted and rows is None:
            rows = sum(batch.num_rows for batch in self.read([0])) if len(schema) else 0
        return Outline(schema, rows)

    def outlines(self, tables: Sequence["Source"], counted: bool) -> dict["Source", Outline]:
        """The `outline` of those of its own tables of which it can tell more cheaply at once."""
        return {}

    def runs_query(self) -> bool:
        """Whether it runs the `query` option itself. If not, the caller runs it on the rows."""
        return "query" in self.accepts and self.options.query is not None

    def tables(self) -> dict[str, "Source"]:
        """The tables of a database, workbook or folder, by name. The caller closes each."""
        raise SourceError("it holds one table, not several.")

    def open_table(self, name: str) -> "Source":
        """One of its tables. A database finds it without listing the others."""
        tables = self.tables()
        found = tables.pop(name, None)
        for other in tables.values():
            other.close()
        if found is None:
            raise SourceError(f"it has no table {name!r}.")
        return found

    def table_structure(self) -> Structure | None:
        """Its constraints, indexes, defaults and the like. None where the source cannot tell."""
        return None

    def sequence_states(self, columns: Collection[str]) -> list[SequenceState]:
        """How far each counter that fills one of these columns has come."""
        return []

    def table_definition(self) -> TableDefinition | None:
        """How a database declares the table. None for a query, a file and the like."""
        return None

    def patched_table(self) -> "PatchedTable | None":
        """What it takes to write a patch in SQL for the table. None where there can be none."""
        return None

    def replica_of(self, other: "Source") -> "Replica | None":
        """If replication feeds the table: how, and whether from the other source's database."""
        return None

    def inheritors(self) -> list[str]:
        """The tables whose rows this one shows as its own too, by their names in `tables`."""
        return []

    def leave_out_inheritors(self) -> None:  # noqa: B027
        """Before `schema`: read only the rows that are in none of the `inheritors`."""

    def renew_snapshot(self) -> bool:
        """Give up the snapshot, so that the next read takes a new one. False for data at rest."""
        return False

    def share_snapshot(self) -> str | None:
        """A name by which another connection can join its snapshot, where there is such a thing."""
        return None

    def join_snapshot(self, name: str) -> None:
        """Read in the snapshot that another source of the same location has shared."""
        raise NotImplementedError

    def is_connected(self) -> bool:
        """False if its server does not answer. After `renew_snapshot` it connects again."""
        return True

    def declared_schema(self) -> pa.Schema | None:
        """For a source whose `schema` checks the rows: the schema if they hold no misfit."""
        return None

    def limit_type_check(self, conditions: Sequence[Condition]) -> None:  # noqa: B027
        """Before `schema`: check only the rows that meet these tests of `declared_schema`."""

    def files(self) -> list[Path]:
        """The regular local files that hold the data. They must not change while it is read."""
        return []

    def cancel(self) -> None:
        """Make a read in another thread end soon. Extend it to interrupt a call that waits."""
        self.__cancelled.set()

    def check_cancelled(self) -> None:
        """Raise once after `cancel`. A read calls it between batches; so should any long loop."""
        if self.__cancelled.is_set():
            self.__cancelled.clear()
            raise SourceError(CANCELLED)

    def close(self) -> None:  # noqa: B027
        """Release connections and scratch files. Closing twice is harmless."""

    def read(
        self, columns: Sequence[int] | None = None, order_by: Sequence[int] = ()
    ) -> pa.RecordBatchReader:
        """Stream the rows. The stream raises rather than end early or change its types."""
        return self._read_checked(columns, order_by, None)

    def read_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown | None
    ) -> pa.RecordBatchReader:
        """`read`, perhaps without some of the rows that are not wanted."""
        if pushdown is None or type(self).batches_with_pushdown is Source.batches_with_pushdown:
            return self.read(columns, order_by)
        return self._read_checked(columns, order_by, pushdown)

    def _read_checked(
        self, columns: Sequence[int] | None, order_by: Sequence[int], pushdown: Pushdown | None
    ) -> pa.RecordBatchReader:
        if self._was_read and not self.rereadable:
            raise SourceError("this stream was read already, and can be read only once.")
        self.check_unchanged()
        whole = self.schema()
        columns = range(len(whole)) if columns is None else columns
        schema = pa.schema([whole.field(position) for position in columns])
        self._was_read = True
        self.__cancelled.clear()
        batches = self._checked(schema, columns, order_by, pushdown)
        return pa.RecordBatchReader.from_batches(schema, batches)

    def check_unchanged(self) -> None:
        """Raise if a file is no longer what it was at the first call."""
        try:
            stats = [file.stat() for file in self.files()]
        except OSError as error:
            raise SourceError(f"{error.filename} cannot be read: {error.strerror}.") from error
        stamps = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
        if self._stamps not in (None, stamps):
            raise SourceError(CHANGED)
        self._stamps = stamps

    def _default_name(self) -> str:
        return str(self.location) if isinstance(self.location, str | Path) else "in-memory data"

    def _adopt(self, inner: "Source") -> None:
        """Let a source that reads for this one use its threads, and be cancelled with it."""
        inner.most_threads, inner.__cancelled = self.most_threads, self.__cancelled

    def _checked(
        self,
        schema: pa.Schema,
        columns: Sequence[int],
        order_by: Sequence[int] = (),
        pushdown: Pushdown | None = None,
    ) -> Batches:
        wanted = columns, order_by
        batches = (
            self.batches_with_pushdown(*wanted, pushdown) if pushdown else self.batches(*wanted)
        )
        # Whoever reads a batch under another schema reinterprets its bytes without a word.
        types = schema.types
        with closing(batches):
            for batch in batches:
                self.check_cancelled()
                if batch.schema.equals(schema, check_metadata=True):
                    yield batch
                    continue
                if batch.schema.types != types:
                    raise SourceError(
                        f"a batch has the types {', '.join(map(str, batch.schema.types))}, "
                        f"but the schema says {', '.join(map(str, types))}."
                    )
                yield pa.RecordBatch.from_arrays(batch.columns, schema=schema)
        self.check_unchanged()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class FileSource(Source):
    """A table in one local file."""

    @property
    def path(self) -> Path:
        return Path(self.location)

    def files(self) -> list[Path]:
        return [self.path]

    @contextmanager
    def _at_rest(self) -> Iterator[None]:
        """A file that is being rewritten looks damaged, so a change is reported first."""
        self.check_unchanged()
        try:
            yield
        except SourceError:
            self.check_unchanged()
            raise
