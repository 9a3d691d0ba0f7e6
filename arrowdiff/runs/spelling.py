"""A receipt's values as a person reads them."""

import re
from collections.abc import Iterable
from typing import Any

from arrowdiff.runs.layout import Kind, Shape
from arrowdiff.runs.privacy import key_of

_LONG_HASH = re.compile(r"(?:\w+:)*([0-9a-f]{12})[0-9a-f]+")
_SIZES = ("bytes", "kB", "MB", "GB", "TB")
_MOST_NAMED = 3


def spell(value: Any, shape: Shape) -> str:
    if value is None:
        return "(none)"
    match shape:
        case Kind.SWITCH:
            return "yes" if value else "no"
        case Kind.COUNT:
            return f"{value:,}"
        case Kind.NUMBER:
            return f"{value:,.10g}"
        case Kind.SECONDS:
            return _seconds(value)
        case Kind.BYTES:
            return f"{value:,} bytes"
        case Kind.MEMORY:
            power = min((len(str(value)) - 1) // 3, len(_SIZES) - 1)
            return f"{round(value / 1000**power, 1):g} {_SIZES[power]}"
        case Kind.COMMAND:
            return " ".join(spell(word, Kind.PRIVATE) for word in value)
        case Kind.PRIVATE if key_of(value):
            return f"(private {value[-6:]})"
        case Kind.HASH if match := _LONG_HASH.fullmatch(value):
            return match[1]
    return str(value)


def _seconds(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g} s" if seconds >= 1 else f"{round(seconds * 1000, 1):.4g} ms"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,} min {rest} s"


def few(names: Iterable[str]) -> str:
    """The first few names as a phrase, with the number of the rest."""
    listed = list(dict.fromkeys(names))
    if len(listed) > _MOST_NAMED + 1:
        listed[_MOST_NAMED:] = [f"{len(listed) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))
