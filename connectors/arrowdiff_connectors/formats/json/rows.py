"""Cuts JSON text into rows, and rows into the exact text of their keys and values.

Arrow's and DuckDB's JSON readers pass numbers through doubles. This finds the punctuation with
numpy and leaves each value as it is written, for `values` to check.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.json.punctuation import DEPTH_STEP, punctuation
from arrowdiff_connectors.formats.text.arrays import cut, mismatches
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import Vector, from_numpy

MOST_DEPTH = 64
_WHITE = " \t\r\n"
_GAP = f"[{_WHITE}]*"
_COLON, _COMMA, _OPEN, _CLOSE = b":,{}"
_NOT_ROWS = "It must be an array of objects, or one object after another."


@dataclass(frozen=True)
class Members:
    """The members of some rows, in the order of the file."""

    n_rows: int
    #: For each member: its row, its key with the punctuation before it, and its value.
    rows: Vector
    keys: pa.Array
    values: pa.Array
    #: The error for a fault in the member of this number.
    refuse: Callable[[int, str], SourceError]


class RowReader:
    def __init__(self, stream: TextStream, is_nested: bool = False) -> None:
        """Of a nested array, what follows the closing bracket stays in the stream."""
        self._stream, self._is_nested = stream, is_nested
        self._in_array = False
        self._has_rows = False

    def __iter__(self) -> Iterator[Members]:
        stream = self._stream
        while not stream.ended and not stream.pending.strip(_WHITE.encode()):
            stream.fill()
        if opening := re.match(rf"{_GAP}\[".encode(), stream.pending):
            self._in_array = True
            stream.advance(opening.end())
        while True:
            yield from self._take()
            if self._is_nested and (end := re.match(rf"{_GAP}\]".encode(), stream.pending)):
                return stream.advance(end.end())
            if stream.ended:
                return self._check_end()
            stream.fill()

    def _take(self) -> Iterator[Members]:
        """Take the whole rows off the stream's pending text."""
        text = self._stream.pending
        at, marks, depths = punctuation(text)
        if self._is_nested and len(ends := np.flatnonzero((depths == 0) & (marks != _COMMA))):
            at, marks, depths = at[: ends[0]], marks[: ends[0]], depths[: ends[0]]
        if len(too_deep := np.flatnonzero(depths > MOST_DEPTH + 1)):
            fault = (
                f"nests deeper than the limit of {MOST_DEPTH} levels, or follows an open bracket"
            )
            raise self._refuse(at[too_deep[0]], f"{fault}.")
        # A row's own punctuation: its brackets, and the colons and commas directly inside them.
        own = np.flatnonzero(depths == 1)
        at, marks = at[own], marks[own]
        closes = np.flatnonzero(DEPTH_STEP.take(marks) < 0)
        comma = "," * (self._in_array and self._has_rows)
        if len(at) and not re.fullmatch(rf"{_GAP}{comma}{_GAP}\{{".encode(), text[: at[0] + 1]):
            raise self._refuse_rest()
        if not len(closes):
            return
        at, marks = at[: closes[-1] + 1], marks[: closes[-1] + 1]
        pieces = cut(text, at)
        self._check_order(pieces, at, marks)

        colons = np.flatnonzero(marks == _COLON)
        # Cut once more after each colon, so that a value comes without it.
        edges = np.column_stack([at[colons] + 1, at[colons + 1]]).ravel()
        spans = cut(text, np.append(edges, at[-1]))
        values = spans.take(from_numpy(np.arange(0, len(edges), 2)))
        yield Members(
            n_rows=len(closes),
            rows=np.cumsum(marks == _OPEN, dtype=np.int32)[colons] - 1,
            keys=pieces.take(from_numpy(colons - 1)),
            values=pc.ascii_trim(values, _WHITE),
            refuse=lambda member, fault: self._refuse(at[colons[member]], fault),
        )
        self._has_rows = True
        self._stream.advance(at[-1] + 1)

    def _check_order(self, pieces: pa.Array, at: Vector, marks: Vector) -> None:
        """Each piece runs from one mark to the next. Keys and values are checked later."""
        this, following = marks[:-1], marks[1:]
        is_key = ((this == _OPEN) | (this == _COMMA)) & (following == _COLON)
        is_value = (this == _COLON) & ((following == _COMMA) | (following == _CLOSE))
        is_empty_row = (this == _OPEN) & (following == _CLOSE)
        is_gap = (this == _CLOSE) & (following == _OPEN)
        wrong = ~(is_key | is_value | is_empty_row | is_gap)
        others = np.flatnonzero(is_empty_row | is_gap)
        allowed = rf"\{{{_GAP}|\}}{_GAP}{',' * self._in_array}{_GAP}"
        wrong[others[mismatches(pieces.take(from_numpy(others)), allowed)]] = True
        if wrong.any():
            piece = int(wrong.argmax())
            advice = _NOT_ROWS if this[piece] == _CLOSE else ""
            raise self._refuse(at[piece + 1], f"is not valid JSON. {advice}".strip())

    def _check_end(self) -> None:
        rest = self._stream.pending.strip(_WHITE.encode())
        if rest == (b"]" if self._in_array else b""):
            return
        if self._in_array and rest.translate(None, _WHITE.encode()) == b",]":
            raise self._refuse(0, "has a comma after the last row, which JSON does not allow.")
        if not rest or rest == b",":
            raise self._refuse(0, "is the last whole row, and the file is cut off after it.")
        if rest.lstrip(f",{_WHITE}".encode()).startswith(b"{"):
            start = self._stream.pending.index(b"{")
            raise self._refuse(start, "starts a row that never closes. The file may be cut off.")
        raise self._refuse_rest()

    def _refuse_rest(self) -> SourceError:
        text = self._stream.pending
        start = len(text) - len(text.lstrip(f",{_WHITE}".encode()))
        return self._refuse(start, f"is not where a JSON row starts. {_NOT_ROWS}")

    def _refuse(self, position: int, fault: str) -> SourceError:
        return SourceError(f"line {self._stream.line_at(position)} {fault}")
