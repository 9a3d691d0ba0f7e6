"""A geometry's coordinate system, which is part of its type: metres are not degrees."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError

#: What Parquet and Iceberg mean where they name no system: longitude and latitude.
DEFAULT_CRS = "OGC:CRS84"
_GEOMETRY = b"arrowdiff:geometry"
_AUTHORITY_CODE = re.compile(r"[\w.-]{1,30}:[\w.+-]{1,30}")
_WKT_CODE = re.compile(r'(?:ID|AUTHORITY)\["(\w+)", ?"?(\w+)"?\]\]\s*\Z')


def geometry_type(field: pa.Field) -> str:
    """Such as `geometry(EPSG:25830)`, or the empty string for a field that is no geometry."""
    marks = field.metadata or {}
    if _GEOMETRY in marks:
        return marks[_GEOMETRY].decode()
    extension = getattr(field.type, "extension_name", "").encode()
    if not (extension or marks.get(b"ARROW:extension:name", b"")).startswith(b"geoarrow."):
        return ""
    if isinstance(field.type, pa.ExtensionType):
        declared = field.type.__arrow_ext_serialize__()
    else:
        declared = marks.get(b"ARROW:extension:metadata")
    return type_name(json.loads(declared or "{}"))


def geometry_field(field: pa.Field, geometry: str) -> pa.Field:
    """Mark a field with what `type_name` gave."""
    return field.with_metadata({**(field.metadata or {}), _GEOMETRY: geometry.encode()})


def type_name(declared: Mapping[str, Any]) -> str:
    """Name a type from the `crs`, `epoch` and `edges` that GeoArrow and GeoParquet declare."""
    details = [_crs_name(declared.get("crs"))]
    if declared.get("epoch") is not None:
        details.append(f"epoch {declared['epoch']}")
    if (edges := str(declared.get("edges") or "planar").lower()) != "planar":
        details.append(f"{edges} edges")
    return f"geometry({', '.join(details)})"


def with_geoparquet_types(schema: pa.Schema) -> pa.Schema:
    """Mark the fields that the schema's `geo` metadata lists."""
    if not (geo := (schema.metadata or {}).get(b"geo")):
        return schema
    try:
        columns = json.loads(geo)["columns"]
        types = {name: type_name({"crs": DEFAULT_CRS} | columns[name]) for name in columns}
    except (ValueError, LookupError, TypeError):
        raise SourceError("it is damaged: its geo metadata is not that of GeoParquet.") from None
    fields = [
        geometry_field(field, types[field.name]) if field.name in types else field
        for field in schema
    ]
    return pa.schema(fields, schema.metadata)


def _crs_name(crs: Any) -> str:
    """Name a system by its authority's code, or failing that by a hash of its definition."""
    if not crs:
        return "unknown"
    if isinstance(crs, str) and crs.lstrip().startswith("{"):
        crs = json.loads(crs)
    if isinstance(crs, dict) and isinstance(code := crs.get("id"), dict):
        crs = f"{code.get('authority')}:{code.get('code')}"
    elif isinstance(crs, str) and (code := _WKT_CODE.search(crs)):
        crs = f"{code[1]}:{code[2]}"
    if isinstance(crs, str) and _AUTHORITY_CODE.fullmatch(crs):
        # These formats store the longitude first whatever the system says, so the two are one.
        return DEFAULT_CRS if crs.upper() == "EPSG:4326" else crs.upper()
    return f"custom {sha256(json.dumps(crs, sort_keys=True).encode()).hexdigest()[:16]}"
