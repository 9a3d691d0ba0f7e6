"""JSON arrays of objects, and JSON Lines."""

from contextlib import closing
from itertools import chain
from pathlib import Path

import pyarrow as pa

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.json.blocks import BlockReader
from arrowdiff_connectors.formats.json.envelope import Envelope, rows_inside
from arrowdiff_connectors.formats.json.inference import FieldInference
from arrowdiff_connectors.formats.text.columns import lookalike_warnings
from arrowdiff_connectors.formats.text.scanned import Parsing, ScannedSource
from arrowdiff_connectors.formats.text.stream import TextStream

_ONE_OBJECT = "It holds one object, which is read as one row."


class JsonSource(ScannedSource):
    """A JSON file. Each key that any row has is a column."""

    accepts = ScannedSource.accepts | {"encoding", "table"}

    @property
    def path(self) -> Path:
        return Path(locations.file_part(str(self.location)))

    def scan(self) -> Parsing:
        inferences: dict[str, FieldInference] = {}
        rows, first_row = 0, list[tuple[str, str]]()
        with closing(TextStream(self.path, self.options.encoding)) as stream:
            inner = self.options.table or locations.split_fragment(str(self.location))[1]
            if envelope := Envelope(stream, inner) if inner else None:
                envelope.enter()
                self.left_out[:] = [(None, f"all that lies outside #{inner}")]
            reader = BlockReader(stream, bool(inner), self.options.null_values)
            with closing(self.ahead(reader.rows(self.left_lines))) as taken:
                for block in chain.from_iterable(map(reader.blocks, taken)):
                    for name in map(str, block.texts):
                        if name not in inferences:
                            inferences[name] = FieldInference(name, self.options)
                    yield self.counted(block, inferences)
                    if (rows := rows + (len(block.lines.text) if block.lines else block.rows)) == 1:
                        first_row = [
                            (str(key), values[0].as_py() or "null")
                            for key, values in block.texts.items()
                        ]
            if envelope:
                envelope.leave()
        if rows and not inferences:
            raise SourceError("none of its rows has a key, so it has no column.")
        if not rows:
            self.other_reading = "It has no rows, and so no columns."
            self.note([self.other_reading])
        columns = [inference.settle() for inference in inferences.values()]
        if rows == 1 and not inner and any(column.field.type == pa.json_() for column in columns):
            self.other_reading = f"{_ONE_OBJECT} {rows_inside(first_row)}"
            self.note([self.other_reading])
        strings = (field.text for field in inferences.values() if field.holds_strings)
        self.note(lookalike_warnings(strings))
        return columns
