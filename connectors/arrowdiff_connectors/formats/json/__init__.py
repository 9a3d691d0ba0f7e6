"""JSON arrays of objects, and JSON Lines."""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.json.blocks import BlockReader
from arrowdiff_connectors.formats.json.envelope import Envelope, rows_inside
from arrowdiff_connectors.formats.json.inference import JsonInference
from arrowdiff_connectors.formats.text.arrays import all_match
from arrowdiff_connectors.formats.text.columns import lookalike_warnings
from arrowdiff_connectors.formats.text.lines import (
    FileInference,
    LineReader,
    Lines,
    LineSource,
    NotOneRowError,
    raw_lines,
)
from arrowdiff_connectors.formats.text.scanned import Block, Parsing, ScannedSource, SpooledColumn
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import bytes_and_edges

_ONE_OBJECT = "It holds one object, which is read as one row."
_ONE_LINE = r"(?s)\{.*\}\r?\n"


class JsonSource(LineSource):
    """A JSON file. Each key that any row has is a column."""

    accepts = ScannedSource.accepts | {"encoding", "table"}

    @property
    def path(self) -> Path:
        return Path(locations.file_part(str(self.location)))

    def scan(self) -> Parsing:
        inference = JsonInference(self.options)
        rows, first_row = 0, list[tuple[str, str]]()
        with closing(TextStream(self.path, self.options.encoding)) as stream:
            inner = self._inner
            if envelope := Envelope(stream, inner) if inner else None:
                envelope.enter()
                self.left_out[:] = [(None, f"all that lies outside #{inner}")]
            reader = BlockReader(stream, bool(inner), self.options.null_values)
            with closing(self.ahead(reader.rows())) as taken:
                for block in chain.from_iterable(map(reader.blocks, taken)):
                    inference.add(block)
                    yield block
                    if (rows := rows + block.rows) == 1:
                        first_row = [
                            (str(key), values[0].as_py() or "null")
                            for key, values in block.texts.items()
                        ]
            if envelope:
                envelope.leave()
        if not rows:
            self.other_reading = "It has no rows, and so no columns."
            self.note([self.other_reading])
            return []
        columns = self.settled(inference)
        if rows == 1 and not inner and any(column.field.type == pa.json_() for column in columns):
            self.other_reading = f"{_ONE_OBJECT} {rows_inside(first_row)}"
            self.note([self.other_reading])
        return columns

    def line_reader(self) -> LineReader | None:
        return None if self._inner else _JsonLines(self)

    def settled(self, inference: JsonInference) -> list[SpooledColumn]:
        if not inference.fields:
            raise SourceError("none of its rows has a key, so it has no column.")
        columns = inference.settle()
        strings = (field.text for field in inference.fields.values() if field.holds_strings)
        self.note(lookalike_warnings(strings))
        return columns

    @property
    def _inner(self) -> str:
        return self.options.table or locations.split_fragment(str(self.location))[1] or ""


class _JsonLines(LineReader):
    dialect = "json"

    def __init__(self, source: JsonSource) -> None:
        self._source = source
        self._stream = TextStream(source.path, source.options.encoding)

    def lines(self) -> Lines:
        for number, lines in enumerate(raw_lines(self._stream)):
            # An array, or objects that span lines, show at once.
            if not number and (len(lines) < 2 or not all_match(lines[:2], _ONE_LINE)):
                raise NotOneRowError
            yield lines

    def parse(self, lines: pa.Array) -> Sequence[Block]:
        data, edges = bytes_and_edges(lines)
        stream = TextStream.of_text(data.tobytes())
        reader = BlockReader(stream, False, self._source.options.null_values)
        if not all_match(lines, _ONE_LINE):
            raise NotOneRowError
        if len(taken := list(reader.rows())) != 1:
            raise NotOneRowError
        members = taken[0]
        # Each row must end at its line's last brace.
        row_ends = bytes_and_edges(members.lines)[1][1:]
        braces = edges[1:] - 1 - (data.take(edges[1:] - 2) == ord("\r"))
        if not np.array_equal(row_ends, braces):
            raise NotOneRowError
        return list(reader.blocks(members))

    def inference(self) -> FileInference:
        return JsonInference(self._source.options)

    def finish(self, inference: FileInference) -> list[SpooledColumn]:
        assert isinstance(inference, JsonInference)
        return self._source.settled(inference)

    def close(self) -> None:
        self._stream.close()
