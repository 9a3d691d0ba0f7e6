"""The objects around an array of rows, as in a saved reply of an API."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.json.rows import ROWS_AS_ARRAYS, punctuation
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.names import some_names

_KEY = re.compile(rb'\s*+("(?:[^"\\]++|\\.)*+")\s*+:')
_MARK = re.compile(rb"\s*+(\S)")
_LONGEST_KEY = 1 << 16


class Envelope:
    """Reads the objects around an array. `path` names the array, with dots between the keys."""

    def __init__(self, stream: TextStream, path: str) -> None:
        self._stream, self._path = stream, path
        self._keys: list[str] = []

    def enter(self) -> None:
        """Leave the stream at the array's bracket."""
        rest: str | None = self._path
        while rest is not None:
            self._expect(b"{")
            seen = []
            for key in self._members():
                if rest == key or rest.startswith(f"{key}."):
                    rest = None if rest == key else rest[len(key) + 1 :]
                    self._keys.append(key)
                    break
                seen.append(repr(key))
            else:
                there = f" Its keys there are {some_names(seen)}." if seen else ""
                raise SourceError(f"it has no #{self._path}.{there}")
        if self._next_mark() != b"[":
            raise SourceError(f"#{self._path} is no array of rows.")

    def leave(self) -> None:
        """Read on from the array's end, since more rows could hide there."""
        for key in reversed(self._keys):
            if self._expect(b",}") == b"," and key in self._members():
                raise SourceError(f"line {self._stream.line} repeats the key {key!r}.")
        if self._next_mark():
            raise SourceError(f"line {self._stream.line} follows the object with #{self._path}.")

    def _members(self) -> Iterator[str]:
        """Each key up to the object's end. A value is skipped when the next key is asked for."""
        stream = self._stream
        if self._next_mark() == b"}":
            stream.advance(1)
            return
        while True:
            while len(stream.pending) < _LONGEST_KEY and not stream.ended:
                stream.fill()
            if not (key := _KEY.match(stream.pending)):
                raise self._invalid()
            stream.advance(key.end())
            yield self._parsed(key[1])
            self._skip_value()
            if self._expect(b",}") == b"}":
                return

    def _skip_value(self) -> None:
        stream, size = self._stream, 1 << 12
        while True:
            at, _, depths = punctuation(stream.pending[:size])
            if len(ends := np.flatnonzero(depths == 0)):
                self._parsed(stream.pending[: at[ends[0]]])
                return stream.advance(at[ends[0]])
            if size >= len(stream.pending):
                if stream.ended:
                    raise self._invalid()
                stream.fill()
            size *= 4

    def _expect(self, marks: bytes) -> bytes:
        if not (mark := self._next_mark()) or mark not in marks:
            raise self._invalid()
        self._stream.advance(1)
        return mark

    def _next_mark(self) -> bytes:
        """The next byte that is not white space, at which the stream then stands."""
        stream = self._stream
        while not (mark := _MARK.match(stream.pending)) and not stream.ended:
            stream.advance(len(stream.pending))
            stream.fill()
        stream.advance(mark.start(1) if mark else len(stream.pending))
        return mark[1] if mark else b""

    def _parsed(self, text: bytes) -> Any:
        try:
            return json.loads(text, parse_int=len)
        except (ValueError, RecursionError):
            raise self._invalid() from None

    def _invalid(self) -> SourceError:
        return SourceError(
            f"line {self._stream.line} is cut off, or is no JSON object that holds #{self._path}."
        )


def rows_inside(members: Sequence[tuple[str, str]]) -> str:
    """Say where the rows may be in a file that is one object, with these keys and JSON values."""
    arrays = dict(_arrays("", {key: json.loads(text, parse_int=len) for key, text in members}))
    # Beside rows that are arrays, an array of objects most likely describes their columns.
    if paths := [path for path, kind in arrays.items() if kind is list]:
        return f"It holds an array of arrays at {some_names(paths)}. {ROWS_AS_ARRAYS}"
    if arrays:
        return f"If the rows are inside it, put {some_names(list(arrays))} after its name."
    return (
        "If the rows are inside it, write them out as an array of objects, as pandas does with "
        "orient='records'."
    )


def _arrays(path: str, value: Any) -> Iterator[tuple[str, type]]:
    """Yield the path of each array of objects or of arrays, with the type of its items."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _arrays(f"{path}.{key}" if path else f"#{key}", inner)
    elif isinstance(value, list) and set(map(type, value)) in ({dict}, {list}):
        yield path, type(value[0])
