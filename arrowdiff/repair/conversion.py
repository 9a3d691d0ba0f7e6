"""Converting values to another type without loss, and picking values of any type by a mask."""

from decimal import MAX_PREC, Context, Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, take, text_scalar, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.engine.equality import Term, equal, numbers, readings
from arrowdiff.engine.equality.casts import common_type
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.terms import JSON_PARTS, first_of
from arrowdiff.engine.queries import Operands, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan import kinds
from arrowdiff.plan.column import EXACT
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff_connectors import patching

_INTERVAL = np.dtype("<i4, <i4, <i8")
_EVERY_DIGIT = Context(prec=MAX_PREC)


def convert(array: pa.Array, kind: Kind, field: pa.Field, workspace: Workspace) -> pa.Array:
    """The values in the field's type, and NULL for each that it cannot hold exactly."""
    return _Converter(workspace).exact(array, kind, arrays.plain_type(field.type), kind_of(field))


def present(array: pa.Array, kind: Kind) -> Mask:
    """Mark where there is a value. A mixed column is also NULL where no member is set."""
    if kind.family != "mixed":
        return to_mask(array.is_valid())
    members = map(present, array.flatten(), kind.children)
    return np.logical_or.reduce([np.zeros(len(array), bool), *members])


def only(array: pa.Array, wanted: Mask) -> pa.Array:
    """The array, made NULL where it is not wanted."""
    return array if wanted.all() else take(array, from_numpy(np.arange(len(array)), wanted))


def spread(values: pa.Array, places: Mask) -> pa.Array:
    """The values in turn at the places that are true, and NULL at the others."""
    return values if places.all() else take(values, from_numpy(np.cumsum(places) - 1, places))


def either(choose_first: Mask, first: pa.Array, second: pa.Array) -> pa.Array:
    """Choose each value from one of two arrays. Arrow's `if_else` does not take every type."""
    rows = np.arange(len(first))
    return take(pa.concat_arrays([first, second]), np.where(choose_first, rows, rows + len(rows)))


class _Converter:
    """Casts only propose a value. The one definition of equality decides whether it will do."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def exact(self, array: pa.Array, kind: Kind, arrow: pa.DataType, model: Kind) -> pa.Array:
        array = arrays.decoded(array)
        if array.null_count == len(array) or model.family == "null":
            return pa.nulls(len(array), arrow)
        if kind.family == "json" and not isinstance(array, pa.ExtensionArray):
            array = array.view(pa.json_(array.type))  # a part of a document
        if array.type == arrow and kind.name == model.name:
            return array
        is_wider = kind.family == model.family != "number" and not kind.children
        if is_wider and (kind.family == "text" or common_type(array.type, arrow) == arrow):
            return array.cast(arrow)
        near = self._nearest(array, kind, arrow, model)

        def same(_: object, operands: Operands) -> str:
            return equal(operands.term(array, kind), operands.term(near, model), EXACT)

        return only(near, to_mask(project(self._workspace, [None], same)[0]))

    def _nearest(self, array: pa.Array, kind: Kind, arrow: pa.DataType, model: Kind) -> pa.Array:
        if kind.family == "mixed":
            result = pa.nulls(len(array), arrow)
            for member, child in zip(array.flatten(), kind.children, strict=True):
                result = either(
                    present(member, child), self.exact(member, child, arrow, model), result
                )
            return result
        if model.family == "mixed":
            return self._into_members(array, kind, arrow, model)
        if model.family == "json":
            return self._into_json(array, kind, arrow)
        if model.family == "text" and kind.family not in ("binary", "json"):
            return as_text(array, kind).cast(arrow)
        if kind.family == "json" or (kind.family == "text" and model.children):
            parts = self._select(array, kind, "arrowdiff_json_parts({})")
            if model.family == "text":
                return pc.coalesce(parts.flatten()[2], as_text(array, kind)).cast(arrow)
            return self._nearest(parts, JSON_PARTS, arrow, model)
        if kind.children and model.children:
            return self._nested(array, kind, arrow, model)
        if kind.children or model.children:
            return pa.nulls(len(array), arrow)
        return self._flat(array, kind, arrow, model)

    def _into_members(
        self, array: pa.Array, kind: Kind, arrow: pa.StructType, model: Kind
    ) -> pa.Array:
        """Each value goes to the first member that holds it, but those of its own family lead."""
        members = {}
        for n, child in sorted(
            enumerate(model.children), key=lambda member: member[1].family != kind.family
        ):
            members[n] = self.exact(array, kind, arrow[n].type, child)
            array = only(array, ~present(members[n], child))
        return pa.StructArray.from_arrays([members[n] for n in sorted(members)], fields=list(arrow))

    def _into_json(self, array: pa.Array, kind: Kind, arrow: pa.DataType) -> pa.Array:
        text = as_json(array, kind)
        if kind.family == "text" and not kind.tagged:
            is_document = self._select(array, kind, "coalesce(json_valid({}), false)")
            text = pc.if_else(is_document, as_text(array, kind), text)
        return pa.ExtensionArray.from_storage(arrow, text.cast(arrow.storage_type))

    def _flat(self, array: pa.Array, kind: Kind, arrow: pa.DataType, model: Kind) -> pa.Array:
        match kind.family, model.family:
            case "binary", "text":
                return self._select(array, kind, "TRY(decode({}))").cast(arrow)
            case "text", "uuid":
                digits = self._select(array, kind, "unhex(replace(TRY({}::UUID)::TEXT, '-', ''))")
                return _as_bytes(digits, arrow)
            case (("text" | "binary" | "uuid"), ("binary" | "uuid")):
                return _as_bytes(sql_form(array, kind).cast(pa.large_binary()), arrow)
            case "duration", "interval":
                ticks = self.exact(array, kind, pa.duration("ns"), _kind(pa.duration("ns")))
                parts = np.zeros(len(array), _INTERVAL)
                parts["f2"] = to_numpy(ticks)
                return pa.Array.from_buffers(arrow, len(array), [None, pa.py_buffer(parts)])
            case "interval", "duration":
                ticks = sql_form(array, kind).flatten()[2].view(pa.duration("ns"))
                return ticks.cast(arrow, safe=False)
            case _, "number":
                text = self._number(array, kind)
                return _as_decimals(text, arrow) if pa.types.is_decimal(arrow) else text.cast(arrow)
            case _, family if family in kinds.NUMBERS | kinds.TIMES:
                return self._cast(array, kind, arrow, model)
        return pa.nulls(len(array), arrow)

    def _number(self, array: pa.Array, kind: Kind) -> pa.Array:
        if kind.family == "bool":
            return array.cast(pa.int8()).cast(pa.large_string())
        parsed = numbers.parse_number(Term("{}", kinds.TEXT), kinds.NUMBER)
        return self._select(as_text(array, kind), kinds.TEXT, parsed.sql)

    def _cast(self, array: pa.Array, kind: Kind, arrow: pa.DataType, model: Kind) -> pa.Array:
        """Through a type that DuckDB has, and from there to the very type."""
        is_time = model.family in kinds.TIMES
        if pa.types.is_date64(arrow):
            return self._cast(array, kind, pa.date32(), _kind(pa.date32())).cast(arrow)
        sql_type = {"bool": "BOOLEAN", "float": "FLOAT" if model.bits == 32 else "DOUBLE"}.get(
            model.family, f"DECIMAL({model.whole_digits + model.scale}, {model.scale})"
        )
        whole = arrow if model.family == "integer" else None
        if is_time:
            whole = pa.int32() if arrow.bit_width == 32 else pa.int64()

        def select(_: object, operands: Operands) -> str:
            if (kind.family, model.family) == ("float", "float"):
                return f"TRY_CAST({operands.term(array, kind)} AS {sql_type})"
            value = readings.converted(array, kind, model, sql_type, operands.add)
            if whole is None:
                return value
            limits = np.iinfo(str(whole))
            return first_of([(f"{value} BETWEEN {limits.min} AND {limits.max}", value)], "NULL")

        [values] = project(self._workspace, [None], select)
        return values.cast(whole).view(arrow) if is_time else values.cast(arrow)

    def _nested(self, array: pa.Array, kind: Kind, arrow: pa.DataType, model: Kind) -> pa.Array:
        if model.family == "struct":
            fields = [
                self.exact(*self._field(array, kind, name), field.type, child)
                for name, field, child in zip(model.child_names, arrow, model.children, strict=True)
            ]
            return pa.StructArray.from_arrays(fields, fields=list(arrow), mask=array.is_null())
        if kind.family != model.family:
            return pa.nulls(len(array), arrow)
        if model.family == "map":
            return self._map(array, kind, arrow, model)
        item = kind.children[0], arrow.value_type, model.children[0]
        if pa.types.is_fixed_size_list(arrow):
            sizes = to_numpy(pc.list_value_length(array))
            array = only(array, present(array, kind) & (sizes == arrow.list_size))
        return arrays.map_items(array, lambda items: self.exact(items, *item)).cast(arrow)

    def _field(self, array: pa.Array, kind: Kind, name: str) -> tuple[pa.Array, Kind]:
        """A struct's field or a map's entry of this name."""
        if kind.family == "struct" and name in kind.child_names:
            n = kind.child_names.index(name)
            return array.flatten()[n], kind.children[n]
        if kind.family == "map" and kind.children[0].family == "text":
            entries = arrays.map_items(array, lambda entries: entries)
            keys, values = entries.flatten().flatten()
            named = np.flatnonzero(to_mask(pc.equal(keys, text_scalar(name))))
            places = np.full(len(array), -1)
            places[to_numpy(pc.list_parent_indices(entries))[named]] = named
            return take(values, from_numpy(places, places >= 0)), kind.children[1]
        return pa.nulls(len(array)), kinds.NULL

    def _map(self, array: pa.Array, kind: Kind, arrow: pa.MapType, model: Kind) -> pa.Array:
        """An entry whose key cannot be held is dropped, so that its map is no longer equal."""
        entries = arrays.map_items(array, lambda entries: entries)
        types = arrow.key_type, arrow.item_type
        keys, values = map(
            self.exact, entries.flatten().flatten(), kind.children, types, model.children
        )
        kept = keys.is_valid()
        offsets = np.concatenate([[0], np.cumsum(to_mask(kept))])[to_numpy(entries.offsets)]
        parts = from_numpy(offsets.astype(np.int32)), keys.filter(kept), values.filter(kept)
        return pa.MapArray.from_arrays(*parts, arrow, mask=array.is_null())

    def _select(self, array: pa.Array, kind: Kind, template: str) -> pa.Array:
        def select(_: object, operands: Operands) -> str:
            return template.replace("{}", operands.term(array, kind).sql)

        return project(self._workspace, [None], select)[0]


def _kind(arrow: pa.DataType) -> Kind:
    return kind_of(pa.field("", arrow))


def _as_bytes(values: pa.Array, arrow: pa.DataType) -> pa.Array:
    storage = getattr(arrow, "storage_type", arrow)
    if pa.types.is_fixed_size_binary(storage):
        values = only(values, to_numpy(pc.binary_length(values)) == storage.byte_width)
    return values.cast(storage).view(arrow)


def _as_decimals(texts: pa.Array, arrow: pa.DataType) -> pa.Array:
    """For a decimal that is too wide for DuckDB."""
    parsed = (Decimal(text or "nan") for text in texts.to_pylist())
    values = [
        number.normalize(_EVERY_DIGIT)
        if patching.texts.has_room(number, arrow.precision, arrow.scale)
        else None
        for number in parsed
    ]
    return pa.array(values, arrow)
