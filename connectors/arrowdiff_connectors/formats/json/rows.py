"""Cuts JSON text into rows, and rows into the exact text of their keys and values.

Arrow's and DuckDB's JSON readers pass numbers through doubles. This finds the punctuation with
numpy and leaves each value as it is written, for `values.py` to check.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.arrays import cut, mismatches
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import Vector, bytes_and_edges, from_numpy

ROWS_AS_ARRAYS = (
    "Rows that are arrays name no columns, and are not read. Write each row as an object, as "
    "pandas does with orient='records'."
)
QUOTE, COLON, COMMA, OPEN, CLOSE = b'":,{}'
# With this bit set, square brackets become curly ones.
_CURLY = 0x20
# This much text stays in the processor's cache while it is gone over several times.
_CACHED_BYTES = 1 << 19
MOST_DEPTH = 64
# Each column of a block has its cost, and keys make JSON far longer than CSV of the same cells.
_BLOCKS_AT_ONCE = 2
WHITE = " \t\r\n"
_GAP = f"[{WHITE}]*"
_SCALAR = re.compile(rb'["\d-]|true|false|null')
_NOT_ROWS = "It must be an array of objects, or one object after another."


@dataclass(frozen=True)
class Members:
    """The members of some rows, in the order of the file."""

    #: The text of each row, with what lies before it.
    lines: pa.Array
    #: The text, cut at the rows' own punctuation. A key has that on both sides, and a value none.
    pieces: pa.Array
    #: For each member, the piece that is its value. Its key is the piece before.
    places: Vector
    #: For each row, how many members there are up to its end.
    ends: Vector
    #: The error for a fault in the piece of this number.
    refuse: Callable[[int, str], SourceError]


class RowReader:
    def __init__(self, stream: TextStream, is_nested: bool = False) -> None:
        """With `is_nested`, what follows the array's closing bracket stays in the stream."""
        self._stream, self._is_nested = stream, is_nested
        self.in_array = False
        self._has_rows = False

    def turns(self) -> Iterator[None]:
        """Fill the stream, and yield each time that there is new text for `take`."""
        stream = self._stream
        while not stream.ended and not stream.pending.strip(WHITE.encode()):
            stream.fill()
        if opening := re.match(rf"{_GAP}\[".encode(), stream.pending):
            self.in_array = True
            stream.advance(opening.end())
        while True:
            yield
            if self._is_nested and (end := re.match(rf"{_GAP}\]".encode(), stream.pending)):
                return stream.advance(end.end())
            if stream.ended:
                return self._check_end()
            stream.fill(_BLOCKS_AT_ONCE)

    def take(self) -> Iterator[Members]:
        """Take the whole rows off the stream's pending text."""
        if members := self.members(self._stream.pending):
            yield members
            self._has_rows = True
            self._stream.advance(len(bytes_and_edges(members.lines)[0]))

    def members(self, text: bytes) -> Members | None:
        at, marks, depths = punctuation(text)
        if self._is_nested and len(ends := np.flatnonzero((depths == 0) & (marks != COMMA))):
            at, marks, depths = at[: ends[0]], marks[: ends[0]], depths[: ends[0]]
        if len(too_deep := np.flatnonzero(depths > MOST_DEPTH + 1)):
            fault = (
                f"nests deeper than the limit of {MOST_DEPTH} levels, or follows an open bracket"
            )
            raise self._refuse(at[too_deep[0]], f"{fault}.")
        # A row's own punctuation: its brackets, and the colons and commas directly inside them.
        if not (own := depths == 1).all():
            at, marks = at[own], marks[own]
        closes = np.flatnonzero((marks == CLOSE) | (marks == ord("]")))
        comma = "," if self.in_array and self._has_rows else ""
        if len(at) and not re.fullmatch(rf"{_GAP}{comma}{_GAP}\{{".encode(), text[: at[0] + 1]):
            raise self._refuse_rest()
        if not len(closes):
            return None
        at, marks = at[: closes[-1] + 1], marks[: closes[-1] + 1]
        is_colon = marks == COLON
        is_spaced = np.frombuffer(text, np.uint8)[1:].take(at, mode="clip") == ord(" ")
        pieces = cut(text, at.astype(np.int32) + is_colon + (is_colon & is_spaced))
        colons = np.flatnonzero(is_colon).astype(np.int32)
        self._check_order(pieces, at, marks)
        line = self._stream.line  # which may have moved on when a fault is found
        return Members(
            lines=cut(text, np.append(0, at.take(closes) + 1)),
            pieces=pieces,
            places=colons,
            ends=np.searchsorted(colons, closes.astype(np.int32)),
            refuse=lambda piece, fault: _refusal(text, line, at[piece], fault),
        )

    def _check_order(self, pieces: pa.Array, at: Vector, marks: Vector) -> None:
        """Refuse punctuation in the wrong order. Keys and values are checked later."""
        this, following = marks[:-1], marks[1:]
        is_key = ((this == OPEN) | (this == COMMA)) & (following == COLON)
        is_value = (this == COLON) & ((following == COMMA) | (following == CLOSE))
        is_empty_row = (this == OPEN) & (following == CLOSE)
        is_gap = (this == CLOSE) & (following == OPEN)
        wrong = ~(is_key | is_value | is_empty_row | is_gap)
        others = np.flatnonzero(is_empty_row | is_gap)
        comma = "," if self.in_array else ""
        allowed = rf"\{{{_GAP}|\}}{_GAP}{comma}{_GAP}"
        wrong[others[mismatches(pieces.take(from_numpy(others)), allowed)]] = True
        if wrong.any():
            piece = int(wrong.argmax())
            if (this[piece], following[piece]) == (COMMA, CLOSE) and not pieces[piece].as_py()[
                1:
            ].strip():
                raise self._refuse(
                    at[piece], "has a comma after a row's last value, which JSON does not allow."
                )
            advice = _NOT_ROWS if this[piece] == CLOSE else ""
            raise self._refuse(at[piece + 1], f"is not valid JSON. {advice}".strip())

    def _check_end(self) -> None:
        rest = self._stream.pending.strip(WHITE.encode())
        if rest == (b"]" if self.in_array else b""):
            return
        if self.in_array and rest.translate(None, WHITE.encode()) == b",]":
            raise self._refuse(0, "has a comma after the last row, which JSON does not allow.")
        if not rest or rest == b",":
            raise self._refuse(0, "is the last whole row, and the file is cut off after it.")
        if rest.lstrip(f",{WHITE}".encode()).startswith(b"{"):
            start = self._stream.pending.index(b"{")
            raise self._refuse(start, "starts a row that never closes. The file may be cut off.")
        raise self._refuse_rest()

    def _refuse_rest(self) -> SourceError:
        text = self._stream.pending
        start = len(text) - len(text.lstrip(f",{WHITE}".encode()))
        if text.startswith((b"```", b"~~~"), start):
            return self._refuse(start, "is a Markdown code fence. Remove the fence's lines.")
        if text.startswith((b"//", b"/*", b"#"), start):
            return self._refuse(start, "is a comment, which JSON does not allow.")
        if text.startswith(b"[", start):
            return self._refuse(start, f"has an array where a row should be. {ROWS_AS_ARRAYS}")
        if self.in_array and not self._has_rows and _SCALAR.match(text, start):
            return self._refuse(start, f"has an array of values, not of objects. {ROWS_AS_ARRAYS}")
        return self._refuse(start, f"is not where a JSON row starts. {_NOT_ROWS}")

    def _refuse(self, position: int, fault: str) -> SourceError:
        return _refusal(self._stream.pending, self._stream.line, position, fault)


def punctuation(text: bytes) -> tuple[Vector, Vector, Vector]:
    """The position, byte and depth of each mark outside strings. A bracket counts as inside."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    data = np.frombuffer(text, np.uint8)
    found, quotes = np.zeros((2, -(-len(data) // 64)), "<u8")
    for start in range(0, len(data), _CACHED_BYTES):
        some = data[start : start + _CACHED_BYTES]
        curled = some | _CURLY
        is_mark = curled == OPEN
        is_mark |= curled == CLOSE
        is_mark |= some == COLON
        is_mark |= some == COMMA
        for words, mask in ((found, is_mark), (quotes, some == QUOTE)):
            bits = np.packbits(mask, bitorder="little")
            words.view(np.uint8)[start // 8 :][: len(bits)] = bits
    found &= ~_running_parity(quotes)
    at = np.flatnonzero(np.unpackbits(found.view(np.uint8), bitorder="little").view(bool))
    marks = data.take(at)
    opens, closes = (marks | _CURLY == bracket for bracket in (OPEN, CLOSE))
    depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
    return at, marks, depths + closes


def _running_parity(words: Vector) -> Vector:
    """Set each bit to the parity of the bits up to it, which marks the text inside quotes."""
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return words


def _refusal(text: bytes, first_line: int, position: int, fault: str) -> SourceError:
    line = first_line + text.count(b"\n", 0, position)
    return SourceError(f"line {line} {fault}")
