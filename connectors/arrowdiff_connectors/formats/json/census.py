"""Checks the JSON text of a field's values, and settles the field's type."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.arrays import mismatches, null_out, strings
from arrowdiff_connectors.formats.text.columns import TextCensus
from arrowdiff_connectors.formats.text.numbers import NumberCensus
from arrowdiff_connectors.formats.text.scanned import SpooledColumn
from arrowdiff_connectors.metadata import inferred_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import bytes_and_edges, from_numpy

# JSON has no such numbers, but Python and Spark write them.
_NON_FINITE = {"NaN": "nan", "Infinity": "inf"}
_SIMPLE_VALUE = (
    r'"[^"\\\x00-\x1f]*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?'
    r"|null|true|false|NaN|-?Infinity"
)
_KINDS = {'"': "string", "t": "boolean", "f": "boolean", "{": "other", "[": "other"}


class _RepeatedKeyError(ValueError):
    pass


def _check_keys(pairs: list[tuple[str, Any]]) -> list[Any]:
    if len(dict(pairs)) < len(pairs):
        raise _RepeatedKeyError
    return pairs


# Numbers are only checked here, and `int` refuses very long ones.
_DECODER = json.JSONDecoder(object_pairs_hook=_check_keys, parse_int=len, parse_float=len)


def first_fault(values: pa.Array) -> tuple[int, str] | None:
    """The position of the first value that is not valid JSON, and what is wrong with it."""
    involved = mismatches(values, _SIMPLE_VALUE)
    texts = values.take(from_numpy(involved)).to_pylist()
    if all(texts) and not _fault(f"[{','.join(texts)}]"):
        return None
    faults = zip(involved, map(_fault, texts), strict=True)
    return next((position, fault) for position, fault in faults if fault)


def _fault(text: str) -> str | None:
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except _RepeatedKeyError:
        return "has an object that repeats a key."
    except UnicodeEncodeError:
        return "has half of a surrogate pair, which is no character."
    except ValueError:
        return "is not valid JSON."
    return None


class FieldCensus:
    """Which kinds of value a field has held."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.text = TextCensus(name, options, plain_numbers=False)
        self._name = name
        self._null_values = options.null_values
        self._kinds: set[str] = set()
        self._numbers = NumberCensus()

    def add(self, values: pa.Array) -> pa.Array:
        """Count in checked values, and return them with NULL for each that stands for it."""
        values = null_out(values, ["null", *_spellings(self._null_values)])
        present = values.drop_null()
        if not len(present):
            return values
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
        return values

    @property
    def holds_strings(self) -> bool:
        return self._kinds == {"string"}

    def settle(self, slot: int) -> SpooledColumn:
        text = self.text.settle(slot)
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

        return SpooledColumn(inferred_field(field, "json"), slot, convert)


def _spellings(texts: Iterable[str]) -> set[str]:
    """These strings as JSON writers escape them."""
    written = {json.dumps(text, ensure_ascii=escape) for text in texts for escape in (True, False)}
    return written | {text.replace("/", "\\/") for text in written}


def _decode_strings(values: pa.Array) -> pa.Array:
    decoded = pc.binary_replace_slice(pc.binary_replace_slice(values, 0, 1, ""), -1, 1 << 30, "")
    if not (bytes_and_edges(values)[0] == ord("\\")).any():
        return decoded
    escaped = pc.match_substring(values, "\\")
    texts = json.loads(f"[{','.join(values.filter(escaped).to_pylist())}]")
    return pc.replace_with_mask(decoded, escaped, strings(texts))
