"""A column of cells, spooled as text that starts with a letter for the value's type."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.arrays import any_match, null_out, strings
from arrowdiff_connectors.formats.text.columns import TextInference
from arrowdiff_connectors.formats.text.scanned import SpooledColumn
from arrowdiff_connectors.formats.text.spellings import NumberSpelling
from arrowdiff_connectors.metadata import (
    NUMBER_PATTERN,
    SPELT_NUMBER_PATTERN,
    inferred_field,
    mixed_field,
    quoted_field,
    spelt_field,
)
from arrowdiff_connectors.options import ReadOptions

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_MOST_EXACT_INTEGER = 2**53
_TEXT, _NUMBER, _TIMESTAMP = "s", "n", "d"
_MEMBERS = {
    _TEXT: ("text", pa.string()),
    _NUMBER: ("number", pa.float64()),
    "i": ("integer", pa.int64()),
    "b": ("boolean", pa.bool_()),
    _TIMESTAMP: ("timestamp", pa.timestamp("us")),
    "t": ("time", pa.time64("us")),
    "u": ("duration", pa.duration("us")),
}


class CellInference:
    """Infers a column's type from the types of its cells, and encodes them for the spool."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.text = TextInference(name, options, plain_numbers=NumberSpelling(options).is_given)
        self.letters: set[str] = set()
        self._name = name
        self._null_values = options.null_values
        self._all_whole = True
        self._all_midnight = True
        self._has_digits_as_text = self._has_spelt_digits = False

    def add(self, values: Iterable[object]) -> pa.Array:
        spooled = null_out(strings(map(self._encode, values)), [""])
        if _TEXT in self.letters:
            texts = _payload(spooled.filter(pc.starts_with(spooled, _TEXT)))
            if self.text.is_undecided:
                self.text.add(texts)
            if not self._has_spelt_digits and any_match(texts, NUMBER_PATTERN):
                self._has_digits_as_text = True
                self._has_spelt_digits = any_match(texts, SPELT_NUMBER_PATTERN)
        return spooled

    def settle(self, position: int) -> SpooledColumn:
        column = self._typed(position)
        # A cell states its type, so digits in a text cell are text, as quoted ones are in CSV.
        if not (self.text.is_text and self._has_digits_as_text):
            return column
        field = quoted_field(column.field)
        return column._replace(field=spelt_field(field) if self._has_spelt_digits else field)

    def _typed(self, position: int) -> SpooledColumn:
        text = self.text.settle(position)
        if self.letters <= {_TEXT}:
            return SpooledColumn(
                text.field, position, lambda values: text.convert(_payload(values))
            )
        types = {letter: self._type(letter) for letter in _MEMBERS if letter in self.letters}
        if len(types) == 1:
            [(letter, kind)] = types.items()
            field = inferred_field(pa.field(self._name, kind))
            return SpooledColumn(field, position, lambda values: _decode(values, letter).cast(kind))
        if _TEXT in types:
            types[_TEXT] = text.field.type  # an option may read the text as numbers or dates
        field = mixed_field(
            self._name, {_MEMBERS[letter][0]: kind for letter, kind in types.items()}
        )

        def member(values: pa.Array, letter: str) -> pa.Array:
            decoded = _decode(values, letter)
            return text.convert(decoded) if letter == _TEXT else decoded.cast(types[letter])

        def convert(values: pa.Array) -> pa.Array:
            nulls = pa.nulls(len(values), pa.string())
            members = [
                member(pc.if_else(pc.starts_with(values, letter), values, nulls), letter)
                for letter in types
            ]
            return pa.StructArray.from_arrays(members, fields=field.type, mask=values.is_null())

        return SpooledColumn(inferred_field(field), position, convert)

    def _type(self, letter: str) -> pa.DataType:
        if letter == _NUMBER and self._all_whole:
            return pa.int64()
        return pa.date32() if letter == _TIMESTAMP and self._all_midnight else _MEMBERS[letter][1]

    def _encode(self, value: object) -> str:
        payload: object
        match value:
            case str() if value not in self._null_values:
                letter, payload = _TEXT, value
            case bool():
                letter, payload = "b", int(value)
            # Excel never writes an integer that is no double, but other programs do.
            case int() if abs(value) < 2**63 and float(value) != value:
                letter, payload = "i", value
            case int() | float():
                self._all_whole &= value % 1 == 0 and abs(value) <= _MOST_EXACT_INTEGER
                letter, payload = _NUMBER, value
            case datetime():
                self._all_midnight &= value.time() == time()
                letter, payload = _TIMESTAMP, (value - _EPOCH) // _MICROSECOND
            case time():
                letter, payload = "t", (datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND
            case timedelta():
                letter, payload = "u", value // _MICROSECOND
            case _:
                return ""
        self.letters.add(letter)
        return f"{letter}{payload}"


def _payload(values: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(values, 0, 1, "")


def _decode(values: pa.Array, letter: str) -> pa.Array:
    kind = _MEMBERS[letter][1]
    payload = _payload(values)
    return (payload.cast(pa.int64()) if pa.types.is_temporal(kind) else payload).cast(kind)
