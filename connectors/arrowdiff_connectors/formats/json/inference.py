"""Settles a field's type from the JSON text of its values."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.arrays import null_out, strings
from arrowdiff_connectors.formats.text.columns import TextInference
from arrowdiff_connectors.formats.text.numbers import NumberInference
from arrowdiff_connectors.formats.text.scanned import SpooledColumn
from arrowdiff_connectors.metadata import inferred_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import bytes_and_edges

# JSON has no such numbers, but Python and Spark write them.
_NON_FINITE = {"NaN": "nan", "Infinity": "inf"}
_KINDS = {'"': "string", "t": "boolean", "f": "boolean", "{": "other", "[": "other"}


class FieldInference:
    """Infers a field's type from the kinds of JSON value that it holds."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.text = TextInference(name, options, plain_numbers=False)
        self._name = name
        self._kinds: set[str] = set()
        self._numbers = NumberInference()

    def add(self, values: pa.Array) -> None:
        """Add values that have been checked."""
        present = values.drop_null()
        if not len(present):
            return
        data, edges = bytes_and_edges(present)
        first_bytes = np.flatnonzero(np.bincount(data.take(edges[:-1])))
        self._kinds.update(_KINDS.get(chr(byte), "number") for byte in first_bytes)
        if self._kinds == {"string"} and self.text.is_undecided:
            self.text.add(_decode_strings(present))
        elif self._kinds == {"number"} and not self._numbers.add(present):
            self._numbers.add_non_finite()
            finite = null_out(present, ["NaN", "Infinity", "-Infinity"]).drop_null()
            if not self._numbers.add(finite):
                self._kinds.add("other")

    @property
    def holds_strings(self) -> bool:
        return self._kinds == {"string"}

    def settle(self) -> SpooledColumn:
        text = self.text.settle(self._name)
        if self.holds_strings:
            field = text.field
        elif self._kinds == {"number"}:
            field = self._numbers.field(self._name)
        elif self._kinds == {"boolean"}:
            field = pa.field(self._name, pa.bool_())
        else:
            field = pa.field(self._name, pa.json_() if self._kinds else pa.null())

        def convert(values: pa.Array) -> pa.Array:
            if self.holds_strings:
                return text.convert(_decode_strings(values))
            if not self._numbers.all_finite and self._kinds == {"number"}:
                for written, plain in _NON_FINITE.items():
                    values = pc.replace_substring(values, written, plain)
            return values.cast(field.type)

        column = SpooledColumn(inferred_field(field, "json"), self._name, convert)
        if self._kinds == {"number"}:
            return column._replace(notations=self._numbers.notations or frozenset())
        if self.holds_strings:
            return column._replace(
                notations=text.notations, spell=lambda values: text.spell(_decode_strings(values))
            )
        return column


def _decode_strings(values: pa.Array) -> pa.Array:
    decoded = pc.binary_replace_slice(pc.binary_replace_slice(values, 0, 1, ""), -1, 1 << 30, "")
    if not (bytes_and_edges(values)[0] == ord("\\")).any():
        return decoded
    escaped = pc.match_substring(values, "\\")
    texts = json.loads(f"[{','.join(values.filter(escaped).to_pylist())}]")
    return pc.replace_with_mask(decoded, escaped, strings(texts))
