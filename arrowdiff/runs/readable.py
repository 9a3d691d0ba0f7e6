"""A receipt's values as a person reads them."""

import re
from collections.abc import Iterable
from typing import Any

from arrowdiff.reports.text.wording import duration
from arrowdiff.runs.layout import FactType, Shape
from arrowdiff.runs.privacy import key_of

_LONG_HASH = re.compile(r"(?:\w+:)*([0-9a-f]{12})[0-9a-f]+")
_SIZES = ("bytes", "kB", "MB", "GB", "TB")
_MOST_NAMED = 3


def spell(value: Any, shape: Shape) -> str:
    if value is None:
        return "(none)"
    match shape:
        case FactType.SWITCH:
            return "yes" if value else "no"
        case FactType.COUNT:
            return f"{value:,}"
        case FactType.NUMBER:
            return f"{value:,.10g}"
        case FactType.SECONDS if value < 1:
            return f"{round(value * 1000, 1):.4g} ms"
        case FactType.SECONDS:
            return duration(value)
        case FactType.BYTES:
            return f"{value:,} bytes"
        case FactType.MEMORY:
            power = min((len(str(value)) - 1) // 3, len(_SIZES) - 1)
            return f"{round(value / 1000**power, 1):g} {_SIZES[power]}"
        case FactType.COMMAND:
            return " ".join(spell(word, FactType.PRIVATE) for word in value)
        case FactType.PRIVATE if key_of(value):
            return f"(private {value[-6:]})"
        case FactType.HASH if match := _LONG_HASH.fullmatch(value):
            return match[1]
    return str(value)


def few(names: Iterable[str]) -> str:
    """The first few names as a phrase, with the number of the rest."""
    listed = list(dict.fromkeys(names))
    if len(listed) > _MOST_NAMED + 1:
        listed[_MOST_NAMED:] = [f"{len(listed) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def as_sentence(clause: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, this leaves names as they are."""
    return clause[0].upper() + clause[1:]
