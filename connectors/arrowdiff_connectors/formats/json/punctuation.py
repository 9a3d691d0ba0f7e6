"""The brackets, colons and commas of JSON text."""

import numpy as np

from arrowdiff_connectors.support.buffers import Vector

_QUOTE = ord('"')
_IS_PUNCTUATION = bytes(byte in b'"{}[]:,' for byte in range(256))
DEPTH_STEP = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int8)


def punctuation(text: bytes) -> tuple[Vector, Vector, Vector]:
    """The position, byte and depth of each mark outside strings. A bracket counts as inside."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    at = np.flatnonzero(np.frombuffer(text.translate(_IS_PUNCTUATION), bool))
    marks = np.frombuffer(text, np.uint8).take(at)
    is_quote = marks == _QUOTE
    outside = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
    at, marks = at.take(outside), marks.take(outside)
    steps = DEPTH_STEP.take(marks)
    return at, marks, np.cumsum(steps, dtype=np.int32) + (steps < 0)
