"""Text files as raw lines, which can be matched and checked before anything is parsed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.arrays import cut, null_out
from arrowdiff_connectors.formats.text.marks import Marks
from arrowdiff_connectors.formats.text.scanned import Block, ScannedSource, SpooledColumn
from arrowdiff_connectors.formats.text.spool import ColumnId, ColumnTexts
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import Mask, Vector, bytes_and_edges, from_numpy, to_mask

Lines = Generator[pa.Array, None, None]

#: Beyond this, a pattern for a whole line outgrows the regex library's cache.
MOST_COLUMNS_IN_A_PATTERN = 200

_LF = ord("\n")
#: A line takes so little work that, in smaller blocks, threads mostly wait for the interpreter.
_BLOCKS_AT_ONCE = 2


class NotOneRowError(SourceError):
    """A line is not exactly one row, so it cannot be taken apart from its neighbours."""


class FieldPlace(NamedTuple):
    """Where a value lies: after so many commas or delimiters, and between two fixed margins."""

    separators_before: int
    bytes_before: int
    bytes_after: int


@dataclass(frozen=True)
class KnownLines:
    """The lines that are one sound row each, and that tell nothing new of any column's type.

    No value up to the last key holds the `separator`, so the keys are found by counting it.
    """

    pattern: str
    separator: int
    keys: Mapping[ColumnId, FieldPlace]
    #: The texts that stand for NULL.
    nulls: Collection[str]
    #: How many separators stand before the last field, which ends with the line.
    separators_before_last: int
    #: Marks lines that are one row each, with their keys in those places, and reads no other value.
    #: It is given the separators. None where the types may decide a verdict.
    one_row_each: Callable[[pa.Array, Marks], Mask] | None = None

    def among(self, lines: pa.Array) -> Mask:
        return starts_with(lines, f"{self.pattern}$")

    def keys_of(self, lines: pa.Array, separators: Marks, rows: Vector) -> ColumnTexts:
        """The text of each key in these rows, all of which have their keys in those places."""
        data, edges = bytes_and_edges(lines)
        texts, number, starts = {}, 0, edges.take(rows).astype(np.intp)

        def field_ends() -> Vector:
            if number == self.separators_before_last:
                return edges.take(rows + 1) - 1
            return separators.first_from(starts)

        for column_id, place in sorted(self.keys.items(), key=lambda key: key[1]):
            while number < place.separators_before:
                starts, number = field_ends() + 1, number + 1
            bounds = np.empty(2 * len(rows), np.int32)
            bounds[::2] = starts + place.bytes_before
            bounds[1::2] = field_ends() - place.bytes_after
            values = cut(data, bounds).take(from_numpy(np.arange(0, len(bounds), 2)))
            texts[column_id] = null_out(values, self._likely_nulls(data, bounds))
        return texts

    def _likely_nulls(self, data: Vector, bounds: Vector) -> list[str]:
        """The texts for NULL that some value starts like. Looking for the others takes long."""
        nulls = [""] if (bounds[::2] == bounds[1::2]).any() else []
        first_bytes = data.take(bounds[::2]) if self.nulls else data[:0]
        return nulls + [text for text in self.nulls if text and text.encode()[0] in first_bytes]


class FileInference(ABC):
    """What the rows so far show of a file's columns. A deep copy goes on by itself."""

    @abstractmethod
    def add(self, block: Block) -> None: ...

    @abstractmethod
    def add_keys(self, keys: ColumnTexts) -> None:
        """Add the keys of lines that `KnownLines.one_row_each` has marked."""

    @abstractmethod
    def names(self) -> Mapping[ColumnId, str]: ...

    @abstractmethod
    def known_lines(self, keys: Collection[ColumnId], example: str) -> KnownLines | None:
        """None where no pattern can tell. `example` is a line that was added."""

    @abstractmethod
    def settle(self) -> list[SpooledColumn]:
        """Decide the types. Nothing can be added afterwards."""


class LineReader(ABC):
    """An open file, past its header. Equal lines are equal rows where the `dialect` is equal."""

    dialect: Hashable

    @abstractmethod
    def lines(self) -> Lines:
        """Yield the rest of the file in lines, with their ends."""

    @abstractmethod
    def parse(self, lines: pa.Array) -> Sequence[Block]:
        """Parse any of its lines, in any thread. Raise unless each is one sound row."""

    @abstractmethod
    def inference(self) -> FileInference:
        """One that has seen no row."""

    @abstractmethod
    def finish(self, inference: FileInference) -> list[SpooledColumn]:
        """Settle the columns from all the file's rows, and give its source the warnings."""

    @abstractmethod
    def close(self) -> None: ...


class LineSource(ScannedSource):
    """A file whose rows may each be a line."""

    has_lines = True

    @abstractmethod
    def line_reader(self) -> LineReader | None:
        """None if its rows are not lines."""


def raw_lines(stream: TextStream) -> Lines:
    """Cut the rest of a stream at each line feed. A last line that lacks one gets it."""
    while True:
        if stream.ended and stream.pending[-1:] not in (b"", b"\n"):
            stream.pending += b"\n"
        text = stream.pending
        ends = Marks(np.frombuffer(text, np.uint8), _LF).positions()
        if len(ends):
            stream.advance(int(ends[-1]) + 1, stream.line + len(ends))
            yield cut(text, np.append(0, ends + 1))
        if stream.ended:
            return
        stream.fill(_BLOCKS_AT_ONCE)


def starts_with(lines: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(lines.view(pa.binary()), f"^{pattern}"))


def literal(text: str) -> str:
    """A pattern for just this text, in a regex that works on bytes."""
    return "".join(rf"\x{byte:02x}" for byte in text.encode())
