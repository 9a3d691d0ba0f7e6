"""Two text files, read together so that a line which both have need not be parsed.

Such a line still counts toward its columns' types, and its key must still be unique. So it is
checked against a pattern of the lines that tell nothing new, and only its key is cut out. A line
that does not fit the pattern is parsed, once, and the pattern then widens.

That check is the costliest part. Where no answer shows the types, it is enough that a line is one
row, provided that the other lines get the same verdict whatever the types turn out to be.
"""

import threading
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text import stream
from arrowdiff_connectors.formats.text.lines import KnownLines, LineReader, Lines, LineSource
from arrowdiff_connectors.formats.text.marks import Marks
from arrowdiff_connectors.formats.text.scanned import Block, SpooledColumn
from arrowdiff_connectors.formats.text.spellings import NumberSpelling
from arrowdiff_connectors.formats.text.spool import ColumnId, RowRange, SpoolWriter
from arrowdiff_connectors.metadata import holds, inferred_from
from arrowdiff_connectors.pushdown import Part
from arrowdiff_connectors.source import Source
from arrowdiff_connectors.support.buffers import Mask, bytes_and_edges, from_numpy
from arrowdiff_connectors.support.names import fold
from arrowdiff_connectors.support.scratch import ScratchFolder

#: Lines that are parsed beside one that tells something new, to show what is usual in its columns.
_USUAL_LINES = 16
#: The first pattern is learnt from this many.
_FIRST_LINES = 256


class TwinLines:
    """Until `finish` has succeeded, the two sources are as if nothing had been read."""

    def __init__(
        self,
        sources: Sequence[LineSource],
        readers: Sequence[LineReader],
        keys: Collection[str],
        needs_types: bool,
    ) -> None:
        options = sources[0].options
        #: Whether every value must be looked at. `finish` may find that it must, and then fails.
        self.needs_types = bool(
            needs_types or NumberSpelling(options).is_given or options.date_format
        )
        self._has_unread_values = False
        self._sources, self._readers = sources, readers
        self._key_names = set(map(fold, keys))
        self._inference = readers[0].inference()
        self._known: KnownLines | None = None
        self._example = ""
        self._learning = threading.Lock()
        self._folders = [ScratchFolder(source.temp_dir) for source in sources]
        self._keys = SpoolWriter(str(Path(self._folders[0].name, "keys.arrow")))
        self._twins: list[RowRange] = []
        self._rest: dict[int, tuple[list[SpooledColumn], list[RowRange]]] = {}
        self._warnings = [list(source.warnings) for source in sources]
        self._is_finished = False

    @classmethod
    def of(
        cls, left: Source, right: Source, keys: Collection[str], needs_types: bool
    ) -> Self | None:
        """None unless both are large files that are unread, and are read in the same way."""
        if not (isinstance(left, LineSource) and isinstance(right, LineSource)):
            return None
        if (type(left), left.options) != (type(right), right.options):
            return None
        with ExitStack() as stack:
            readers = []
            for source in (left, right):
                source.check_unchanged()
                if source.is_scanned or source.path.stat().st_size < stream.BLOCK_BYTES:
                    return None
                if (reader := source.line_reader()) is None:
                    return None
                readers.append(stack.enter_context(closing(reader)))
            if readers[0].dialect != readers[1].dialect:
                return None
            twins = cls((left, right), readers, keys, needs_types)
            stack.pop_all()
            return twins

    @property
    def size(self) -> int:
        """The bytes of both files as they are stored."""
        return sum(source.path.stat().st_size for source in self._sources)

    def lines(self, side: int) -> Lines:
        return self._readers[side].lines()

    def checked(self, lines: pa.Array, is_twin: Mask) -> list[Block]:
        """Take in the marked lines, in any thread. Their keys go on to `keep`."""
        blocks = []
        if not self._example:
            first = is_twin & (is_twin.cumsum() <= _FIRST_LINES)
            blocks += self._learnt_from(lines.filter(from_numpy(first))) if first.any() else []
            is_twin = is_twin & ~first
        if known := self._known:
            separators = Marks(bytes_and_edges(lines)[0], known.separator)
            is_known = self._unparsed(known, lines, separators, is_twin)
            if (is_known != is_twin).any():
                is_known[np.flatnonzero(is_known)[:_USUAL_LINES]] = False
            if len(rows := np.flatnonzero(is_known)):
                blocks.append(Block(len(rows), known.keys_of(lines, separators, rows)))
                if self._has_unread_values:
                    with self._learning:
                        self._inference.add_keys(blocks[-1].texts)
            is_twin = is_twin & ~is_known
        if is_twin.any():
            blocks += self._learnt_from(lines.filter(from_numpy(is_twin)))
        return blocks

    def _unparsed(
        self, known: KnownLines, lines: pa.Array, separators: Marks, is_twin: Mask
    ) -> Mask:
        """Mark the twins that need not be parsed."""
        if self.needs_types or not known.one_row_each:
            return known.among(lines) & is_twin
        self._has_unread_values = True
        is_row = known.one_row_each(lines, separators) & is_twin
        if len(others := np.flatnonzero(is_twin & ~is_row)):
            is_row[others] = known.among(lines.take(from_numpy(others)))
        return is_row

    def keep(self, keys: Iterable[Block]) -> None:
        self._twins += [self._keys.add(block.rows, block.texts) for block in keys]

    def parse_rest(self, side: int, rest: Iterable[pa.Array]) -> Generator[int, None, None]:
        """Parse all of a side's lines that are no twins, once every twin is checked."""
        reader, inference = self._readers[side], deepcopy(self._inference)
        row_ranges = []
        with closing(SpoolWriter(str(Path(self._folders[side].name, "rest.arrow")))) as spool:
            for lines in rest:
                for block in reader.parse(lines):
                    inference.add(block)
                    row_ranges.append(spool.add(block.rows, block.texts))
                yield len(lines)
        self._rest[side] = reader.finish(inference), row_ranges

    def finish(self) -> None:
        """Give each source its columns, and its rows as two parts."""
        self._keys.close()
        of_twins = {column.column_id: column.field.type for column in self._inference.settle()}
        key_ids, rows = self._key_ids(), sum(row_range.rows for row_range in self._twins)
        for side, source in enumerate(self._sources):
            source.check_unchanged()
            for column in self._rest[side][0]:
                _require_same_values(of_twins.get(column.column_id, pa.null()), column.field.type)
        if self._has_unread_values and not _are_judged_alike(self._rest[0][0], self._rest[1][0]):
            self.needs_types = True
            raise SourceError("the types of the shared lines' values may decide a verdict.")
        identity = object()
        for side, source in enumerate(self._sources):
            columns, rest = self._rest[side]
            readable = [at for at, column in enumerate(columns) if column.column_id in key_ids]
            parts = {Part("rest", sum(row_range.rows for row_range in rest)): rest}
            # The keys lie in the left file's folder, and only that side is asked for them.
            twins = Part("twins", rows, identity, columns=frozenset(() if side else readable))
            parts[twins] = [] if side else self._twins
            source.take_parts(columns, parts, self._folders[side])
        self._is_finished = True

    def close(self) -> None:
        self._keys.close()
        for reader in self._readers:
            reader.close()
        if not self._is_finished:
            for source, warnings in zip(self._sources, self._warnings, strict=True):
                source.warnings[:] = warnings
            for folder in self._folders:
                folder.cleanup()

    def _learnt_from(self, lines: pa.Array) -> list[Block]:
        blocks = self._readers[0].parse(lines)
        with self._learning:
            for block in blocks:
                self._inference.add(block)
            self._example = self._example or lines[0].as_py()
            key_ids = self._key_ids()
            self._known = self._inference.known_lines(key_ids, self._example)
        return [
            Block(block.rows, {key: block.texts[key] for key in key_ids if key in block.texts})
            for block in blocks
        ]

    def _key_ids(self) -> set[ColumnId]:
        names = self._inference.names()
        return {column_id for column_id in names if fold(names[column_id]) in self._key_names}


def _require_same_values(of_twins: pa.DataType, of_file: pa.DataType) -> None:
    """A wider number leaves the twins' values as they are. Any other change of type may not."""
    if of_twins != pa.null() and _kind(of_twins) != _kind(of_file):
        raise SourceError("a line of one file changes how the shared lines are read.")


def _are_judged_alike(lefts: Sequence[SpooledColumn], rights: Sequence[SpooledColumn]) -> bool:
    """Whether no value of a shared line can change a verdict on the other lines.

    It could bring a column that one side lacks so far, or turn numbers into text or mixed JSON.
    """
    if [column.column_id for column in lefts] != [column.column_id for column in rights]:
        return False
    for left, right in zip(lefts, rights, strict=True):
        if pa.null() in (left.field.type, right.field.type):
            continue
        kinds = {holds(column.field) or _kind(column.field.type) for column in (left, right)}
        are_spelt_alike = left.notations and left.notations.intersection(right.notations or ())
        may_be_text = "number" in kinds and inferred_from(left.field) == "text"
        if len(kinds) > 1 or (may_be_text and not are_spelt_alike):
            return False
    return True


def _kind(column_type: pa.DataType) -> object:
    is_number = pa.types.is_integer(column_type) or pa.types.is_decimal(column_type)
    return "number" if is_number else column_type
