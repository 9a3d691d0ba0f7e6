"""What a reader tells of a file: the lines that it skipped, and options that may read it better."""

import re
from collections.abc import Sequence

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Message, Option, Private
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import Vector
from arrowdiff_connectors.support.names import some_names

_MOST_LISTED = 8
_TOTAL = re.compile(r'[\s",;|]*(?:grand )?(?:totals?|sum):?"?[ ]*[\t,;|]', re.IGNORECASE)


#: When it applies, and the options to set.
Remedy = tuple[str, *tuple[Option, ...]]


class MisreadError(SourceError):
    """A fault that an option may mend. Each remedy says when it applies, and names its options."""

    def __init__(self, line: int, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause, *(advice(*remedy) for remedy in remedies))
        self.line, self.cause, self.remedies = line, cause, remedies


def advice(case: str, *options: Option) -> Message:
    listed = [part for option in options for part in (" and ", option)]
    return Message(f" If {case}, set ", *listed[1:], ".")


def footer_like_a_row(text: str) -> Message:
    """The warning for a skipped footer that may have been data."""
    shown = Private(f": {text[:60]!r}", "")
    return Message("A line of the skipped footer has as many fields as a row", shown, ".")


def total_like_a_footer(last_row: str, options: ReadOptions) -> list[str]:
    """Warn of a last row that is labelled as a total. It is still compared."""
    if options.skip_footer is not None or not _TOTAL.match(last_row):
        return []
    way = advice("it is no data", Option("skip_footer", 1))
    return [Message("Its last row looks like a total.", way)]


class SkippedLines:
    """Counts lines, or a sheet's rows, and remembers the first few."""

    def __init__(self, unit: str = "line") -> None:
        self._count = 0
        self._unit = unit
        self._first: list[str] = []

    def add(self, numbers: Sequence[int] | Vector) -> None:
        self._count += len(numbers)
        self._first += map(str, numbers[: _MOST_LISTED - len(self._first)])

    def skipped(self, what: str) -> list[str]:
        """A warning, if anything was counted."""
        if not self._count:
            return []
        unit = self._unit if self._count == 1 else f"{self._unit}s"
        return [f"Skipped {unit} {some_names(self._first, _MOST_LISTED, self._count)}: {what}."]
