"""Cutting an answer down to what fits an agent's context, and saying what was cut."""

import json
from collections.abc import Iterator
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.layout import printable

MOST_BYTES = 60_000
_TEXT_LENGTHS = (1_000, 100)
_MOST_FIXED_FIELDS = 20
_Collection = list[Any] | dict[str, Any]


def bounded(data: dict[str, Any]) -> dict[str, Any]:
    """The data, with `truncated` naming each part that is not whole. Counts are never cut."""
    for characters in _TEXT_LENGTHS:
        cuts: dict[str, str] = {}
        lengths: dict[str, int] = {}
        answer = _clipped(data, characters, "", cuts)
        while _size(answer := answer | _noted(cuts)) > MOST_BYTES:
            parts = [
                part
                for name, value in answer.items()
                if name != "truncated"
                for part in _collections(name, value)
            ]
            if not parts:
                break
            path, largest = max(parts, key=lambda part: _size(part[1]))
            length = lengths.setdefault(path, len(largest))
            for _ in range(len(largest) // 2):
                largest.pop() if isinstance(largest, list) else largest.popitem()
            cuts[path] = f"only the first {len(largest):,} of {length:,} entries are here"
        else:
            return answer
    raise ArrowDiffError(f"the answer does not fit in {MOST_BYTES:,} bytes. Ask for less.")


def fits(data: dict[str, Any]) -> bool:
    """Whether `bounded` would leave every collection whole."""
    cuts: dict[str, str] = {}
    answer = _clipped(data, _TEXT_LENGTHS[0], "", cuts)
    return _size(answer | _noted(cuts)) <= MOST_BYTES


def _noted(cuts: dict[str, str]) -> dict[str, list[str]]:
    return {"truncated": [f"{path}: {how}" for path, how in cuts.items()]}


def as_text(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _size(data: object) -> int:
    return len(as_text(data).encode())


def _clipped(item: Any, characters: int, path: str, cuts: dict[str, str]) -> Any:
    if isinstance(item, dict):
        return {
            _clipped(name, characters, path, cuts): _clipped(value, characters, path or name, cuts)
            for name, value in item.items()
        }
    if isinstance(item, list | tuple):
        return [_clipped(value, characters, path, cuts) for value in item]
    if not isinstance(item, str):
        return item
    if len(item) > characters:
        cuts[f"text in {path}"] = f"cut after {characters:,} characters"
        item = f"{item[:characters]}… ({len(item):,} characters)"
    return printable(item)


def _collections(path: str, item: Any) -> Iterator[tuple[str, _Collection]]:
    """Find what can be shortened: lists, and objects too wide to be a fixed set of fields."""
    if isinstance(item, list):
        if len(item) > 1:
            yield path, item
        else:
            yield from (part for inner in item for part in _collections(f"{path}[0]", inner))
    elif isinstance(item, dict):
        if len(item) > _MOST_FIXED_FIELDS:
            yield path, item
        for name, inner in item.items():
            yield from _collections(f"{path}.{name}", inner)
