"""The brackets, colons and commas of JSON text."""

import numpy as np

from arrowdiff_connectors.support.buffers import Vector

QUOTE, COLON, COMMA, OPEN, CLOSE = b'":,{}'
# With this bit set, square brackets become curly ones.
_CURLY = 0x20
# This much text stays in the processor's cache while it is gone over several times.
_CACHED_BYTES = 1 << 19


def punctuation(text: bytes) -> tuple[Vector, Vector, Vector]:
    """The position, byte and depth of each mark outside strings. A bracket counts as inside."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    data = np.frombuffer(text, np.uint8)
    found, quotes = np.zeros((2, -(-len(data) // 64)), "<u8")
    for start in range(0, len(data), _CACHED_BYTES):
        some = data[start : start + _CACHED_BYTES]
        curled = some | _CURLY
        is_mark = curled == OPEN
        is_mark |= curled == CLOSE
        is_mark |= some == COLON
        is_mark |= some == COMMA
        for words, mask in ((found, is_mark), (quotes, some == QUOTE)):
            bits = np.packbits(mask, bitorder="little")
            words.view(np.uint8)[start // 8 :][: len(bits)] = bits
    found &= ~_running_parity(quotes)
    at = np.flatnonzero(np.unpackbits(found.view(np.uint8), bitorder="little").view(bool))
    marks = data.take(at)
    opens, closes = (marks | _CURLY == bracket for bracket in (OPEN, CLOSE))
    depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
    return at, marks, depths + closes


def _running_parity(words: Vector) -> Vector:
    """Each bit becomes whether an odd number are set up to it, for 64 bytes of text at a time."""
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return words
