"""Checks the JSON text of a field's values."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.json.rows import QUOTE, WHITE
from arrowdiff_connectors.formats.text.arrays import mismatches, null_out
from arrowdiff_connectors.formats.text.numbers import digits_without_exponents
from arrowdiff_connectors.support.buffers import bytes_and_edges, from_numpy, to_mask

_SIMPLE_VALUE = (
    r'"[^"\\\x00-\x1f]*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?'
    r"|true|false|NaN|-?Infinity"
)


class _RepeatedKeyError(ValueError):
    pass


def _check_keys(pairs: list[tuple[str, Any]]) -> list[Any]:
    if len(dict(pairs)) < len(pairs):
        raise _RepeatedKeyError
    return pairs


# Numbers are only checked here, and `int` refuses very long ones.
_DECODER = json.JSONDecoder(object_pairs_hook=_check_keys, parse_int=len, parse_float=len)


def checked(values: pa.Array) -> tuple[pa.Array, tuple[int, str] | None]:
    """Trim the values and make null NULL. Also return the first invalid one's row and fault."""
    if _are_plain(values.drop_null()):
        return values, None
    values = null_out(values, ["null"])
    if _are_plain(values.drop_null()):
        return values, None
    values = null_out(pc.ascii_trim(values, WHITE), ["null"])
    involved = mismatches(values, _SIMPLE_VALUE)
    involved = involved[to_mask(values.is_valid())[involved]]
    texts = values.take(from_numpy(involved)).to_pylist()
    if all(texts) and not _fault(f"[{','.join(texts)}]"):
        return values, None
    faults = zip(involved, map(_fault, texts), strict=True)
    return values, next((position, fault) for position, fault in faults if fault)


def _are_plain(values: pa.Array) -> bool:
    """Whether all are strings without escapes, or all numbers like -12.5. No regex is as quick."""
    data, edges = bytes_and_edges(values)
    if not len(values) or not (shortest := np.diff(edges).min()):
        return not len(values)
    firsts = data.take(edges[:-1])
    if firsts[0] == QUOTE:
        return bool(
            shortest > 1
            and (firsts == QUOTE).all()
            and (data.take(edges[1:] - 1) == QUOTE).all()
            and np.count_nonzero(data == QUOTE) == 2 * len(values)
            and data.min() >= ord(" ")
            and not (data == ord("\\")).any()
        )
    leading = data.take(edges[:-1] + (firsts == ord("-")), mode="clip")
    return bool((leading - ord("0") <= 9).all() and digits_without_exponents(values))


def _fault(text: str) -> str | None:
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except _RepeatedKeyError:
        return "has an object that repeats a key."
    except UnicodeEncodeError:
        return "has half of a surrogate pair, which is no character."
    except ValueError:
        return "is not valid JSON."
    return None
