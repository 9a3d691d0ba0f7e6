"""A value's text where there is no other side to say how it is read. It is no verdict.

Receipts store digests of it, so it must not change.
"""

from collections.abc import Callable

import pyarrow as pa

from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.engine.equality import numbers, times
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.terms import Term, first_of, let
from arrowdiff.plan import kinds
from arrowdiff.plan.kinds import Kind


def spelt_alike(array: pa.Array, kind: Kind, add: Callable[[pa.Array], str]) -> str:
    """SQL for text that is the same whichever format held the value."""
    if kind.family == "mixed":
        members = zip(array.flatten(), kind.children, strict=True)
        return f"coalesce({', '.join(spelt_alike(*member, add) for member in members)})"
    if kind.family in kinds.NESTED | {"json"}:
        document = add(as_json(array, kind))
        return f"arrowdiff_json_canonical({document}, false, false, false)"
    if kind.family not in kinds.NUMBERS | {"instant", "text"}:
        return add(as_text(array, kind))
    term = Term(add(sql_form(array, kind)), kind)
    if kind.family == "instant":
        return f"chr(0) || {times.nanoseconds(term)}"
    if kind.family in kinds.NUMBERS:
        return let(numbers.spelt(term), plain_number)
    instant = f"coalesce(chr(0) || {times.parse_time(term, 'instant')}, {term})"
    branches = [(f"{term} LIKE '____-__-__%'", instant)]
    if kind.inferred == "text":
        branches += [(f"{term} IN ('true', 'True', 'TRUE')", "'1'")]
        branches += [(f"{term} IN ('false', 'False', 'FALSE')", "'0'")]
    return first_of(branches, term.sql)


def plain_number(text: str) -> str:
    """A number of ordinary size as people write it, which is much quicker than its normal form."""
    is_ordinary = f"abs(TRY_CAST({text} AS DOUBLE)) BETWEEN 0.0001 AND 999999999999999"
    trimmed = f"replace('^' || rtrim(rtrim({text}, '0'), '.'), '-.', '-0.')"
    return first_of(
        [
            (f"NOT ({is_ordinary}) OR {text} ILIKE '%e%'", numbers.normal_form(text)),
            (f"contains({text}, '.')", f"replace({trimmed}, '^.', '^0.')[2:]"),
        ],
        text,
    )
