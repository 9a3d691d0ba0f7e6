"""Numbers and lists as a person reads them."""

import math
from collections.abc import Sequence

from arrowdiff.reports.document import Block, Bullets, Item, Paragraph, Span, Text, joined, muted

#: How many lines a table or list of columns has, and how many names stand in one line.
MOST_LINES = 200
MOST_NAMES = 40

_UNITS = {"days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def agreeing(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def only_on(side: str) -> tuple[str, str]:
    return f"is only on the {side}", f"are only on the {side}"


def in_units(count: int, unit: str) -> str:
    return counted(count, unit.removesuffix("s"))


def percent(share: float) -> str:
    """A share between 0 and 100. Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01:
        return "<0.01%"
    if 99.99 < share < 100:
        return ">99.99%"
    return f"{share:.2f}".rstrip("0").rstrip(".") + "%"


def ratio(percentage: float) -> str:
    """A percentage of any size, to three digits. Only exactly 100 is 100%."""
    if percentage >= 1000:
        return f"{percentage:,.0f}%" if percentage < 1e15 else f"{percentage:.3g}%"
    for digits in range(3, 18):
        text = f"{percentage:.{digits}g}"
        if "e+" not in text and (text != "100" or percentage == 100):
            break
    return f"{text}%"


def with_bar(share: float) -> Span:
    return Span(percent(share), share=share)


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


def span_of_time(seconds: float) -> str:
    """Spell a length of time in the largest unit that it fills."""
    unit, length = next((entry for entry in _UNITS.items() if seconds >= entry[1]), ("ns", 1e-9))
    amount = f"{seconds / length:,.6g}"
    return f"{amount} {'day' if (amount, unit) == ('1', 'days') else unit}"


def left_out(total: int, noun: str, most: int = MOST_LINES) -> list[Paragraph]:
    """The note under a list that shows only its first `most` items."""
    text = f"{counted(total - most, f'more {noun}')} left out. The JSON has them all."
    return [Paragraph(muted(text))] if total > most else []


def first_of(parts: Sequence[Text], most: int = MOST_NAMES, separator: Text = ", ") -> list[Text]:
    """The first parts in one line, and the number of the rest."""
    if len(parts) > most:
        parts = [*parts[:most], muted(f"and {len(parts) - most:,} more")]
    return joined(parts, separator)


def listed(parts: Sequence[Text]) -> Text:
    return [*joined(parts[:-1]), " and ", parts[-1]] if len(parts) > 1 else parts


def bullets(items: "Sequence[Item | Text]", noun: str) -> list[Block]:
    return [Bullets(items[:MOST_LINES]), *left_out(len(items), noun)] if items else []
