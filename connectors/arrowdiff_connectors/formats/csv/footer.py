"""Lines below the last row, such as the (3 rows) of psql."""

import re

from arrowdiff_connectors.formats.text.stream import MOST_ROW_BYTES

_WHITE = b" \t\r\n"
_LINE_END = re.compile(rb"[ \t]*(?:\r\n?|\n|\Z)")


class LastLines:
    """A stage that holds the last lines back. Blank ones among them do not count."""

    def __init__(self, lines: int) -> None:
        self._lines, self._held = lines, b""

    def __call__(self, text: bytes, is_last: bool) -> bytes:
        text = self._held + text
        end = self._above_blanks(text, len(text))
        for _ in range(self._lines):
            if not end:
                break
            end = self._above_blanks(text, max(text.rfind(it, 0, end) for it in b"\r\n") + 1)
        line_end = _LINE_END.match(text, end)
        end = line_end.end() if line_end and end else end
        # No footer is that long, so what is passed on of it only meets the limit of a row.
        end = max(end, len(text) - MOST_ROW_BYTES)
        self._held = text[end:]
        return text[:end]

    @property
    def skipped(self) -> list[bytes]:
        """The footer, once the text has ended."""
        return self._held.splitlines()

    @staticmethod
    def _above_blanks(text: bytes, end: int) -> int:
        while end and text[end - 1] in _WHITE:
            end -= 1
        return end
