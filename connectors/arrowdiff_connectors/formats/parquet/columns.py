"""A Parquet file's columns, and the leaves that store them."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.formats.columnar import with_sound_names
from arrowdiff_connectors.formats.parquet.logical_types import decoded, encoded_leaves, leaves_of
from arrowdiff_connectors.metadata import inferred_field, unstored_index

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


@dataclass(frozen=True)
class Columns:
    """All that follows from the schema, which the files of one table mostly share."""

    stored: pq.ParquetSchema
    #: As pyarrow reads the file when it is given no option.
    plain: pa.Schema
    #: Of each column. Names may repeat, or hold the dots of a path, so leaves are what is chosen.
    leaves: list[range]
    #: The leaves of each physical type.
    physical: dict[str, list[int]]
    #: The leaves that are a whole column of text.
    texts: list[int]
    encoded: dict[int, str]
    left_out: list[tuple[str | None, str]]
    #: pyarrow cannot read these across row groups.
    has_nested_dictionary: bool

    @classmethod
    def of(cls, stored: pq.ParquetSchema, plain: pa.Schema) -> Self:
        kinds = with_sound_names(plain).types
        leaves = leaves_of(kinds)
        physical: dict[str, list[int]] = {}
        for leaf in range(len(stored)):
            physical.setdefault(stored.column(leaf).physical_type, []).append(leaf)
        return cls(
            stored,
            plain,
            leaves,
            physical,
            [own[0] for kind, own in zip(kinds, leaves, strict=True) if kind in _TEXT_TYPES],
            encoded_leaves(stored, plain),
            unstored_index(plain),
            any(kind.num_fields and "dictionary<" in str(kind) for kind in kinds),
        )

    def schema(self, as_read: pa.Schema) -> pa.Schema:
        if not self.encoded and "INT96" not in self.physical:
            return as_read.remove_metadata()
        fields = [
            field.with_type(decoded(pa.nulls(0, field.type), own, self.encoded).type)
            for field, own in zip(as_read, self.leaves, strict=True)
        ]
        # INT96 declares no unit, so the one that the values called for is no schema drift.
        paths = {self.stored.column(leaf).path for leaf in self.physical.get("INT96", ())}
        return pa.schema([inferred_field(it) if it.name in paths else it for it in fields])
