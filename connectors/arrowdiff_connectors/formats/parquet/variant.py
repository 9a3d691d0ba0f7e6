"""VARIANT values as JSON, spelt as DuckDB spells those of its own tables.

A writer may "shred" a value: store some of its members in typed columns, and encode only the rest.
DuckDB decodes each piece, and they are put together here.
"""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_ENCODED = "variant_bytes_to_variant(metadata || value)"


def variants_as_json(values: pa.StructArray) -> pa.Array:
    if not len(values):
        return pa.nulls(0, pa.json_())
    import duckdb

    with duckdb.connect(config={**_OFFLINE, "threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        metadata = values.flatten()[values.type.get_field_index("metadata")]
        texts = _json(connection, values, metadata)
    # Writers store NULL as a variant's own null, and DuckDB does not tell the two apart.
    texts = pc.if_else(pc.equal(texts, "null"), None, texts)
    return pa.ExtensionArray.from_storage(pa.json_(), texts)


def _json(connection: Any, node: pa.StructArray, metadata: pa.Array) -> pa.Array:
    """Spell a node as JSON. It is NULL where it has no value, as for a member that is absent."""
    pieces = dict(zip(node.type.names, node.flatten(), strict=True))
    encoded = pieces.get("value", pa.nulls(len(node), pa.binary()))
    rest = _spelt(connection, _ENCODED, metadata=metadata, value=encoded)
    if (typed := pieces.get("typed_value")) is None:
        return rest
    if pa.types.is_struct(typed.type):
        members = [
            _joined(f",{json.dumps(name)}:", _json(connection, member, metadata))
            for name, member in zip(typed.type.names, typed.flatten(), strict=True)
        ]
        members.append(pc.replace_substring_regex(rest, r"(?s)^\{(.+)\}$|^.*$", r",\1"))
        body = pc.utf8_trim(_joined(*(member.fill_null("") for member in members)), ",")
        whole = pc.if_else(typed.is_valid(), _joined("{", body, "}"), None)
    elif typed.type.num_fields:
        items = _json(connection, typed.flatten(), metadata.take(pc.list_parent_indices(typed)))
        offsets = pc.subtract(typed.offsets, typed.offsets[0]).cast(pa.int32())
        lists = pa.ListArray.from_arrays(offsets, items.fill_null("null"), mask=typed.is_null())
        whole = _joined("[", pc.binary_join(lists, ","), "]")
    else:
        whole = _spelt(connection, "value::VARIANT", value=typed)
    return pc.coalesce(whole, rest)


def _spelt(connection: Any, variant: str, **columns: pa.Array) -> pa.Array:
    if columns["value"].null_count == len(columns["value"]):
        return pa.nulls(len(columns["value"]), pa.string())
    text = f"CASE WHEN value IS NOT NULL THEN coalesce({variant}::JSON::VARCHAR, 'null') END"
    found = connection.from_arrow(pa.table(columns)).project(text).to_arrow_table()
    return found.column(0).combine_chunks().cast(pa.string())


def _joined(*pieces: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
