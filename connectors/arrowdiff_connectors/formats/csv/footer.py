"""Lines below the last row, such as the (3 rows) of psql."""

import re

from arrowdiff_connectors.formats.text.stream import MOST_ROW_BYTES

_WHITE = b" \t\r\n"
_ROW_COUNT = re.compile(rb"\s*\(\d+ rows?( affected)?\)\s*")
_LAST_LINE_IS_BLANK = re.compile(rb"(?:\n|\r(?!\n))(\r\n?|\n)\Z")


class LastLines:
    """A stage that holds the last lines back. Blank ones among them do not count.

    Blank lines above them are passed on, since in a file of one column they are rows.
    """

    def __init__(self, lines: int) -> None:
        self._lines, self._held = lines, b""

    def __call__(self, text: bytes, is_last: bool) -> bytes:
        text = self._held + text
        end = len(text)
        for _ in range(min(self._lines, len(text))):
            end = _start_of_last_line(text, end)
        # sqlcmd leaves a blank line above its count, and psql does not.
        count = _ROW_COUNT.match(text, end)
        blank = _LAST_LINE_IS_BLANK.search(text, max(end - 3, 0), end)
        if blank and (not is_last or (count and count[1])):
            end = blank.start(1)
        # No footer is that long, so what is passed on of it only meets the limit of a row.
        end = max(end, len(text) - MOST_ROW_BYTES)
        self._held = text[end:]
        return text[:end]

    def like_rows(self, delimiter: str, columns: int) -> list[str]:
        """The skipped lines that could be rows, once the text has ended."""
        return [
            line.decode()
            for line in self._held.splitlines()
            if line.strip()
            and line.count(delimiter.encode()) >= columns - 1
            and not _ROW_COUNT.fullmatch(line)
        ]


def _start_of_last_line(text: bytes, end: int) -> int:
    """Where the last line before `end` starts that is not blank."""
    while end and text[end - 1] in _WHITE:
        end -= 1
    return max(text.rfind(b"\n", 0, end), text.rfind(b"\r", 0, end)) + 1
