"""A Parquet file's columns, and the leaves that store them."""

import json
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.formats.columnar import with_sound_names
from arrowdiff_connectors.formats.parquet.logical_types import decoded, encoded_leaves, leaves_of
from arrowdiff_connectors.metadata import inferred_field
from arrowdiff_connectors.support import geometry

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
    #: The type of each leaf that Parquet itself declares a geometry.
    geometries: dict[int, str]
    #: pyarrow cannot read these across row groups.
    has_nested_dictionary: bool

    @classmethod
    def of(cls, metadata: pq.FileMetaData, plain: pa.Schema) -> Self:
        stored = metadata.schema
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
            _geometries(metadata, physical.get("BYTE_ARRAY", [])),
            any(kind.num_fields and "dictionary<" in str(kind) for kind in kinds),
        )

    def schema(self, as_read: pa.Schema) -> pa.Schema:
        if self.geometries:
            marked = map(self._with_geometries, as_read, self.leaves)
            as_read = pa.schema(marked, as_read.metadata)
        as_read = geometry.with_geoparquet_types(as_read)
        if not self.encoded and "INT96" not in self.physical:
            return as_read.remove_metadata()
        fields = [
            field.with_type(decoded(pa.nulls(0, field.type), own, self.encoded).type)
            for field, own in zip(as_read, self.leaves, strict=True)
        ]
        # INT96 declares no unit, so the one that the values called for is no schema drift.
        paths = {self.stored.column(leaf).path for leaf in self.physical.get("INT96", ())}
        return pa.schema(
            [inferred_field(field) if field.name in paths else field for field in fields]
        )

    def _with_geometries(self, field: pa.Field, leaves: range) -> pa.Field:
        """Mark a column with the types of the geometries that it is, or that lie inside it."""
        types = [self.geometries[leaf] for leaf in leaves if leaf in self.geometries]
        return geometry.geometry_field(field, ", ".join(types)) if types else field


def _geometries(metadata: pq.FileMetaData, leaves: list[int]) -> dict[int, str]:
    found = {}
    for leaf in leaves:
        declared = json.loads(metadata.schema.column(leaf).logical_type.to_json())
        if declared["Type"] not in ("Geometry", "Geography"):
            continue
        crs = declared.get("crs") or geometry.DEFAULT_CRS
        if crs.startswith("projjson:"):
            key = crs.removeprefix("projjson:").encode()
            crs = (metadata.metadata or {}).get(key, key).decode()
        edges = declared.get("algorithm", "spherical") if declared["Type"] == "Geography" else None
        found[leaf] = geometry.type_name({"crs": crs, "edges": edges})
    return found
