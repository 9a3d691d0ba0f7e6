"""How `where` reads a column, so that two equal values look the same to any condition.

Where the types differ, one side is the model. A value of the other is given in the model's type if
it equals a value of that type. If not, it has no partner to agree with, and is read as it is.
"""

from collections.abc import Callable, Sequence

import pyarrow as pa

from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality import numbers, times
from arrowdiff.engine.equality.spelling import plain_number
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.terms import Term, let
from arrowdiff.plan.kinds import NUMBERS, TEXT, TIMES, Kind

#: These have no SQL type of their own, and come to a condition as text.
UNTYPED = ("text", "mixed", "number", "null", "json")


def model_side(kinds: Sequence[Kind]) -> int | None:
    """The coarser side, since several values of a finer type can equal one of its own."""

    def fineness(side: int) -> tuple[object, ...]:
        kind = kinds[side]
        return kind.family == "bool", not kind.bits, kind.bits, -kind.tick, kind.scale, kind.name

    typed = [side for side, kind in enumerate(kinds) if kind.family not in UNTYPED]
    return min(typed, key=fineness, default=None)


def converted(
    array: pa.Array, kind: Kind, model: Kind, sql_type: str, add: Callable[[pa.Array], str]
) -> str:
    """SQL for the value of the model's type that may equal each one. A time is given in ticks."""
    if kind.family == model.family in TIMES:
        return _ticks(Term(add(sql_form(array, kind)), kind), model)
    if (kind.family, model.family) == ("uuid", "binary"):
        return add(sql_form(array, kind))
    text = add(as_text(array, kind))
    if kind.family == "json" and not model.children:
        text = f"TRY({text} ->> '$')"
    if model.family in TIMES:
        return _ticks(times.parse_time(Term(text, TEXT), model.family), model)
    if model.family == "binary":
        return f"encode({text})"
    if model.family in NUMBERS:
        text = numbers.parse_number(Term(text, TEXT), Kind("bool", "bool")).sql
        text = f"TRY_CAST({text} AS DOUBLE)" if model.family == "bool" else text
    return f"TRY_CAST({f'TRY_CAST({text} AS JSON)' if model.children else text} AS {sql_type})"


def _ticks(time: Term, model: Kind) -> str:
    return f"TRY_CAST({times.nanoseconds(time)} // {model.tick} AS BIGINT)"


def from_text(text: str, kinds: Sequence[Kind], sql_type: str | None, as_time: bool) -> str:
    """SQL that reads text in a type so wide that nothing is rounded or dropped."""
    families = {kind.family for kind in kinds}
    if "instant" in families or (as_time and not sql_type):
        return f"{text}::TIMESTAMPTZ"
    if sql_type:
        return f"{text}::{'DECIMAL(38, 18)' if families & {'integer', 'decimal'} else sql_type}"
    if "json" in families:
        return f"arrowdiff_json_plain({text}, false, false, false)[2:]::JSON"
    if "mixed" in families and "number" not in families:
        number = numbers.parse_number(Term(text, TEXT), TEXT)
        return f"coalesce({let(number, plain_number)}, {text})"
    return f"{text}::DOUBLE" if "number" in families else text
