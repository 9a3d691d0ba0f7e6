"""The type of a column of text, settled from all of its values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pyarrow as pa

from arrowdiff_connectors.formats.text.arrays import null_out
from arrowdiff_connectors.formats.text.lookalikes import Lookalikes
from arrowdiff_connectors.formats.text.numbers import NumberInference
from arrowdiff_connectors.formats.text.scanned import SpooledColumn
from arrowdiff_connectors.formats.text.spellings import DateSpelling, NumberSpelling
from arrowdiff_connectors.formats.text.spool import ColumnId
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import SHORTEST, inferred_field, quoted_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import bytes_and_edges
from arrowdiff_connectors.support.names import fold, name_all


class TextInference:
    """Infers a column's type from all its values. Once it can only be text, this costs nothing."""

    def __init__(self, name: str, options: ReadOptions, *, plain_numbers: bool = True) -> None:
        self.name = name
        self.has_empty_text = False
        self.has_values = False
        self._spelling = NumberSpelling(options)
        free = fold(name) not in _folded(options.text_columns)
        counted = free and (plain_numbers or not self._spelling.is_plain)
        self._numbers = NumberInference() if counted else None
        self._dates = DateSpelling(options.date_format) if free and options.date_format else None
        self._lookalikes = Lookalikes() if free else None
        self.is_text = not free
        #: Whether the file marks its digits as text.
        self.is_quoted = False

    def add(self, values: pa.Array) -> None:
        if values.null_count == len(values):
            return
        values = values.drop_null() if values.null_count else values
        edges = bytes_and_edges(values)[1]
        if (edges[1:] == edges[:-1]).any():
            self.has_empty_text = True
            values = null_out(values, [""]).drop_null()
            if not len(values):
                return
        self.has_values = True
        if self._dates and not self._dates.add(values):
            self._dates = None
        if self._numbers and not (
            self._spelling.fits(values) and self._numbers.add(self._spelling.to_plain(values))
        ):
            self._numbers = None
        if self._lookalikes and not (self._numbers or self._dates):
            self._lookalikes.add(self._spelling.with_plain_signs(values))

    def settle(self, column_id: ColumnId, *, empty_is_null: bool = False) -> SpooledColumn:
        """Decide the column's type.

        `empty_is_null` is for a file that has no other way to leave out a number or a date.
        """
        field = pa.field(self.name, pa.string())
        if not self.has_values or (self.has_empty_text and not empty_is_null):
            self._numbers = self._dates = None
        if self._dates:
            field = field.with_type(self._dates.type)
        elif self._numbers:
            field = self._numbers.field(self.name)
        elif not (self.has_values or self.has_empty_text or self.is_text):
            field = field.with_type(pa.null())
        self.is_text = not (self._numbers or self._dates)
        if self.is_text and self.is_quoted:
            field = quoted_field(field)

        def convert(values: pa.Array) -> pa.Array:
            if self.is_text:
                return values
            values = null_out(values, [""]) if self.has_empty_text else values
            if self._dates:
                return self._dates.convert(values)
            return self._spelling.to_plain(values).cast(field.type)

        column = SpooledColumn(inferred_field(field), column_id, convert)
        if self._numbers and not self._dates:
            return column._replace(notations=self._numbers.notations, spell=self._spelling.to_plain)
        return column._replace(notations=frozenset()) if field.type == pa.string() else column

    def known_numbers(self) -> str | None:
        """If it holds plain numbers so far: a pattern for those that would change nothing."""
        is_plain = not self._dates and self._spelling.is_plain
        return self._numbers.known_pattern() if self._numbers and is_plain else None

    def rule_out_numbers(self) -> None:
        self._numbers, self.is_quoted = None, True

    @property
    def may_be_numbers(self) -> bool:
        return self._numbers is not None

    @property
    def has_one_notation(self) -> bool:
        """Whether equal numbers in it are spelt alike so far."""
        return self._numbers is None or self._numbers.notations != frozenset()

    @property
    def has_spelt_numbers(self) -> bool:
        """Whether it holds numbers so far, and one of them is not in its shortest form."""
        notations = self._numbers.notations if self._numbers else None
        return notations is not None and SHORTEST not in notations

    @property
    def is_undecided(self) -> bool:
        """Whether more values could change the type or the warnings."""
        return bool(self._numbers or self._dates or self._lookalikes)

    @property
    def is_void(self) -> bool:
        """Whether the column has neither a name nor a value."""
        return not (self.name or self.has_values)

    def doubt(self) -> Message | None:
        """Say what a column that stayed text looks like, and which option would read it so."""
        looked_at = self._lookalikes if self.is_text and self.has_values else None
        return looked_at.doubt() if looked_at else None


def lookalike_warnings(inferences: Iterable[TextInference]) -> list[str]:
    names = defaultdict(list)
    for inference in inferences:
        if doubt := inference.doubt():
            names[doubt].append(inference.name)
    return [
        Message(f"The values of {name_all('column', columns)} look like ", doubt)
        for doubt, columns in names.items()
    ]


def unknown_text_columns(names: Sequence[str], options: ReadOptions) -> list[str]:
    """Warn of `text_columns` that the file lacks.

    It is no refusal, since the option also reaches the other side and a folder's other files.
    """
    known = set(map(fold, names))
    unknown = [name for name in options.text_columns if fold(name) not in known]
    lacked = Message(
        Option("text_columns"), f" names {name_all('column', unknown)}, which it lacks."
    )
    return [lacked] if unknown else []


@lru_cache(maxsize=2)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, names))
