"""Settles each field's type from the JSON text of its values."""

import json
import re
from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.json.blocks import spellings
from arrowdiff_connectors.formats.text.arrays import any_match, null_out, strings
from arrowdiff_connectors.formats.text.columns import TextInference
from arrowdiff_connectors.formats.text.lines import (
    MOST_COLUMNS_IN_A_PATTERN,
    FieldPlace,
    FileInference,
    KnownLines,
    literal,
    starts_with,
)
from arrowdiff_connectors.formats.text.marks import Marks
from arrowdiff_connectors.formats.text.numbers import NumberInference
from arrowdiff_connectors.formats.text.scanned import Block, SpooledColumn, check_width
from arrowdiff_connectors.formats.text.spool import ColumnId, ColumnTexts
from arrowdiff_connectors.metadata import SPELT_NUMBER_PATTERN, inferred_field, spelt_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import Mask, bytes_and_edges

# JSON has no such numbers, but Python and Spark write them.
_NON_FINITE = {"NaN": "nan", "Infinity": "inf"}
_KINDS = {'"': "string", "t": "boolean", "f": "boolean", "{": "other", "[": "other"}
# A line with half of a surrogate pair, or a whole one, is left to the parser.
_STRING = r'"(?:[^"\\\x00-\x1f{comma}]|\\["\\/bfnrt]|\\u[0-9a-cefA-CEF][0-9a-fA-F]{{3}})*"'
_TEXT = r'"(?:[^"\\]|\\.)*"'
_MEMBER = re.compile(rf"(?P<lead>[{{,] *(?P<name>{_TEXT}) *: *)(?:{_TEXT}|[-+.\w]+)")
_LINE_END = re.compile(r" *\}\r?\n")


class JsonInference(FileInference):
    def __init__(self, options: ReadOptions) -> None:
        self.fields: dict[str, FieldInference] = {}
        self._options = options

    def add(self, block: Block) -> None:
        for key, values in block.texts.items():
            if (name := str(key)) not in self.fields:
                self.fields[name] = FieldInference(name, self._options)
                check_width(len(self.fields))
            self.fields[name].add(values)

    def add_keys(self, keys: ColumnTexts) -> None:
        """They tell nothing new, since the start of such a line has been checked."""

    def names(self) -> Mapping[ColumnId, str]:
        return {name: name for name in self.fields}

    def settle(self) -> list[SpooledColumn]:
        return [field.settle() for field in self.fields.values()]

    def known_lines(self, keys: Collection[ColumnId], example: str) -> KnownLines | None:
        """The lines that have the example's keys, in its order and with its spacing."""
        members = list(_MEMBER.finditer(example))
        names = [json.loads(member["name"]) for member in members]
        line_end = example[members[-1].end() :] if members else ""
        is_flat = "".join(member[0] for member in members) + line_end == example
        if not (is_flat and _LINE_END.fullmatch(line_end) and set(keys) <= set(names)):
            return None
        if len(names) > MOST_COLUMNS_IN_A_PATTERN or any("," in name for name in names):
            return None
        last_key = max((names.index(key) for key in keys), default=-1)
        pattern, up_to_the_keys, places = "", "", {}
        for number, (name, member) in enumerate(zip(names, members, strict=True)):
            if name not in self.fields:
                return None
            if (values := self.fields[name].known_values(number <= last_key)) is None:
                return None
            pattern += f"{literal(member['lead'])}(?:{'|'.join([*values, 'null'])})"
            if name in keys:
                before = len(member["lead"].removeprefix(",").encode())
                after = len(line_end) - 1 if number == len(names) - 1 else 0
                places[name] = FieldPlace(number, before, after)
                up_to_the_keys = pattern + ("," if number < len(names) - 1 else literal(line_end))
        nulls = {"null", *spellings(self._options.null_values)}
        return KnownLines(
            pattern + literal(line_end),
            ord(","),
            places,
            nulls,
            len(names) - 1,
            partial(_one_row_each, up_to_the_keys, line_end.lstrip()) if places else None,
        )


def _one_row_each(start: str, line_end: str, lines: pa.Array, _commas: Marks) -> Mask:
    """Mark the lines that start with this pattern, and that open one object and close it."""
    data, edges = bytes_and_edges(lines)
    is_row = starts_with(lines, start) & (Marks(data, ord("{")).counts(edges) == 1)
    for back, byte in enumerate(reversed(line_end.encode()), 1):
        is_row &= data.take(edges[1:] - back, mode="clip") == byte
    return is_row


class FieldInference:
    """Infers a field's type from the kinds of JSON value that it holds."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.text = TextInference(name, options, plain_numbers=False)
        self._name = name
        self._kinds: set[str] = set()
        self._numbers = NumberInference()
        #: Whether a string among values of other kinds may be a number such as "1.10".
        self._has_spelt_digits = False

    def add(self, values: pa.Array) -> None:
        """Add values that have been checked."""
        present = values.drop_null()
        if not len(present):
            return
        data, edges = bytes_and_edges(present)
        first_bytes = np.flatnonzero(np.bincount(data.take(edges[:-1])))
        held_only_strings = self.holds_strings
        self._kinds.update(_KINDS.get(chr(byte), "number") for byte in first_bytes)
        if self._kinds > {"string"} and not self._has_spelt_digits:
            # A column of strings alone is spared the search, so its earlier ones are in doubt.
            spelt = f'"(?:{SPELT_NUMBER_PATTERN})"'
            self._has_spelt_digits = held_only_strings or any_match(present, spelt)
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

    def known_values(self, is_up_to_a_key: bool) -> list[str] | None:
        """Patterns for the values, other than null, that would change nothing. None if unknown."""
        if self._kinds == {"number"}:
            numbers = self._numbers.known_pattern()
            return [numbers] if numbers else None
        if self.holds_strings and not self.text.is_undecided:
            return [_STRING.format(comma="," if is_up_to_a_key else "")]
        if self._kinds == {"boolean"}:
            return ["true", "false"]
        return None if self._kinds else []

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
            field = spelt_field(field) if self._has_spelt_digits else field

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
