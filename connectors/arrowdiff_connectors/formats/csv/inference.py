"""What a CSV file's rows show of its columns."""

from collections.abc import Collection, Mapping
from functools import partial

import pyarrow as pa

from arrowdiff_connectors.formats.csv.escapes import EscapeDoubts
from arrowdiff_connectors.formats.csv.style import CsvStyle
from arrowdiff_connectors.formats.text.arrays import all_match, any_match
from arrowdiff_connectors.formats.text.columns import TextInference
from arrowdiff_connectors.formats.text.lines import (
    MOST_COLUMNS_IN_A_PATTERN,
    FieldPlace,
    FileInference,
    KnownLines,
    literal,
)
from arrowdiff_connectors.formats.text.marks import Marks
from arrowdiff_connectors.formats.text.scanned import Block, SpooledColumn
from arrowdiff_connectors.formats.text.spellings import NumberSpelling
from arrowdiff_connectors.formats.text.spool import ColumnId, ColumnTexts
from arrowdiff_connectors.metadata import NUMBER_PATTERN, SPELT_NUMBER_PATTERN, spelt_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import Mask, bytes_and_edges

_QUOTE, _CR, _LF = b'"\r\n'
_QUOTED = r'"(?:[^"]|"")*"'
_NUMBER = NUMBER_PATTERN.strip("^$")


class CsvInference(FileInference):
    def __init__(self, style: CsvStyle, options: ReadOptions) -> None:
        self.columns = [TextInference(name, options) for name in style.names]
        self.doubts = EscapeDoubts(options, style.delimiter)
        self.all_quoted = style.quotes and not style.is_exact
        self._style, self._options = style, options
        self._has_bare_numbers = False
        self._quoted_digits: set[int] = set()
        #: Those of them with a number that is not in its shortest form.
        self._spelt_digits: set[int] = set()
        self._mark = mark = literal(style.delimiter)
        is_open = style.width > len(style.names) or not style.names[-1]
        row_end = rf"{mark}?[\r\n]+" if is_open else r"[\r\n]+"
        self._quoted_row = rf"{_QUOTED}(?:{mark}{_QUOTED})*{row_end}"
        field = rf'(?:{_QUOTED}|[^"{mark}][^{mark}]*|)'
        self._row_with_number = rf"(?s)(?:{field}{mark})*{_NUMBER}(?:{mark}.*|[\r\n]+)"

    def add(self, block: Block) -> None:
        self.doubts.add(block.lines)
        self._quoted_digits |= block.quoted_digits
        self.all_quoted = self.all_quoted and all_match(block.lines, self._quoted_row)
        for position, column in enumerate(self.columns):
            column.add(block.texts[position])
        for position in self._quoted_digits - self._spelt_digits:
            texts = block.texts.get(position)
            if texts is not None and any_match(texts, SPELT_NUMBER_PATTERN):
                self._spelt_digits.add(position)
        if not self.all_quoted and self._awaits_a_bare_number:
            self._has_bare_numbers = any_match(block.lines, self._row_with_number)

    def add_keys(self, keys: ColumnTexts) -> None:
        for position, values in keys.items():
            self.columns[int(position)].add(values)

    def names(self) -> Mapping[ColumnId, str]:
        return {position: column.name for position, column in enumerate(self.columns)}

    def settle(self) -> list[SpooledColumn]:
        # A writer that leaves numbers bare quotes digits because they are text.
        if self._has_bare_numbers and not NumberSpelling(self._options).is_given:
            for position in self._quoted_digits.intersection(range(len(self.columns))):
                # The blocks before the first quote were not searched.
                if self.columns[position].has_spelt_numbers:
                    self._spelt_digits.add(position)
                self.columns[position].rule_out_numbers()
        return [self._settled(position) for position in range(len(self.columns))]

    def _settled(self, position: int) -> SpooledColumn:
        inference = self.columns[position]
        column = inference.settle(position, empty_is_null=self.all_quoted)
        if position in self._spelt_digits and inference.is_quoted and inference.is_text:
            return column._replace(field=spelt_field(column.field))
        return column

    def known_lines(self, keys: Collection[ColumnId], example: str) -> KnownLines | None:
        style = self._style
        is_usual = not (style.is_exact or self._options.escape) and style.width == len(style.names)
        filled = [position for position, column in enumerate(self.columns) if column.has_values]
        is_usual &= style.delimiter not in "-.0123456789"
        if not is_usual or not filled or style.width > MOST_COLUMNS_IN_A_PATTERN:
            return None
        line_end = "\r\n" if example.endswith("\r\n") else "\n"
        fields: list[str] = []
        places: dict[ColumnId, FieldPlace] = {}
        for position, column in enumerate(self.columns):
            if column.has_values and column.is_undecided and not column.known_numbers():
                return None
            is_up_to_a_key = any(position <= int(key) for key in keys)
            bare, quoted = self._values(position, is_up_to_a_key, position == filled[0])
            if position in keys:
                # A key is cut out at fixed margins, so it must be quoted as the example's is.
                is_quoted = style.quotes and example.split(style.delimiter)[position].startswith(
                    '"'
                )
                if not (form := quoted if is_quoted else bare):
                    return None
                after = len(line_end) - 1 if position == style.width - 1 else 0
                places[position] = FieldPlace(position, int(is_quoted), int(is_quoted) + after)
                fields.append(f"(?:{form})")
                continue
            # A line of bare delimiters or spaces may be no row, so one field must have a value.
            forms = [form for form in (bare, quoted) if form]
            if position != filled[0]:
                forms += self._gaps(column)
            if not forms:
                return None
            fields.append(f"(?:{'|'.join(forms)})")
        pattern = self._mark.join(fields) + literal(line_end)
        # Numbers with several notations may be equal as numbers and not as text.
        is_quick = not self.all_quoted and all(column.has_one_notation for column in self.columns)
        is_quick &= not any(place.bytes_before for place in places.values())
        # An unnamed last column is dropped unless some line has a value in it.
        is_quick &= not self.columns[-1].is_void
        return KnownLines(
            pattern,
            ord(style.delimiter),
            places,
            self._options.null_values,
            style.width - 1,
            partial(self._one_row_each, line_end == "\r\n") if is_quick else None,
        )

    def _one_row_each(self, ends_in_crlf: bool, lines: pa.Array, delimiters: Marks) -> Mask:
        """Mark the lines that have no quote and no stray CR, and as many fields as the header."""
        style, (data, edges) = self._style, bytes_and_edges(lines)
        first_bytes = data.take(edges[:-1])
        # A line of spaces or bare delimiters may be no row.
        is_row = (first_bytes > ord(" ")) & (first_bytes != ord(style.delimiter))
        is_row &= delimiters.counts(edges) == style.width - 1
        is_row &= Marks(data, _CR).counts(edges) == int(ends_in_crlf)
        is_row &= data.take(edges[1:] - 1) == _LF
        if ends_in_crlf:
            is_row &= data.take(edges[1:] - 2) == _CR
        if style.quotes:
            is_row &= Marks(data, _QUOTE).counts(edges) == 0
        return is_row

    @property
    def _awaits_a_bare_number(self) -> bool:
        return not self._has_bare_numbers and any(column.may_be_numbers for column in self.columns)

    def _values(
        self, position: int, is_up_to_a_key: bool, must_show: bool
    ) -> tuple[str | None, str | None]:
        """Patterns for the column's known values, bare and quoted. None where there is none."""
        column, quotes = self.columns[position], self._style.quotes
        if not column.has_values:
            return None, None
        if numbers := column.known_numbers():
            return (
                numbers if self._has_bare_numbers else None,
                f'"{numbers}"' if position in self._quoted_digits else None,
            )
        # A backslash may be an escape that calls for a warning.
        special = rf'"\\\r\n{self._mark}'
        first = r"\x00-\x20" if must_show else ""
        if self._awaits_a_bare_number:
            first += r"\-.0-9"
        bare = None if self.all_quoted else f"[^{special}{first}][^{special}]*"
        inside = f"[^{special}]" if is_up_to_a_key else r'(?:[^"\\]|"")'
        return bare, f'"{inside}+"' if quotes else None

    def _gaps(self, column: TextInference) -> list[str]:
        """Patterns for the ways to leave the value out that have been seen, or tell nothing."""
        gaps = ['""'] if column.has_empty_text and self._style.quotes else []
        if not self.all_quoted:
            gaps.append("")
        if self._has_bare_numbers:
            gaps += [literal(text) for text in self._options.null_values if text.isalpha()]
        return gaps
