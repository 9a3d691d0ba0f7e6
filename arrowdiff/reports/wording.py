"""Numbers and lists as a person reads them."""

import math
from collections.abc import Sequence

from arrowdiff.reports.document import Text, joined


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def agreeing(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def percent(share: float) -> str:
    """A share between 0 and 100. Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01:
        return "<0.01%"
    if 99.99 < share < 100:
        return ">99.99%"
    return f"{share:.2f}".rstrip("0").rstrip(".") + "%"


def signed(amount: float, digits: int = 6) -> str:
    """A difference, with its sign. Whole numbers are exact, and nothing is rounded to 0."""
    if math.isfinite(amount) and 10**digits > abs(amount) != int(abs(amount)):
        return f"{amount:+,.{digits}g}"
    return f"{amount:+,.0f}" if abs(amount) < 2**53 else f"{amount:+.{digits}g}"


def duration(seconds: float) -> str:
    if seconds < 0.01:
        return "<0.01 s"
    if seconds < 60:
        return f"{round(seconds, 2):.3g} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes:,} min {seconds} s"


def listed(parts: Sequence[Text]) -> Text:
    return [*joined(parts[:-1]), " and ", parts[-1]] if len(parts) > 1 else parts
