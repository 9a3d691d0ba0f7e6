"""Which spelling of a column both sides can hash, and that spelling of local values.

Equal values may be spelt differently, which only costs a fetch. Different ones never agree.
"""

from collections.abc import Callable, Sequence

import pyarrow as pa

from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.terms import keep_apart, literal
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import Kind
from arrowdiff.quantities import NANOSECONDS
from arrowdiff_connectors.interface import Form

_FORMS: dict[str, Form] = {
    **dict.fromkeys(("bool", "integer", "decimal", "number"), "number"),
    **{"float": "float", "text": "text", "json": "text", "binary": "binary"},
    **{"uuid": "uuid", "time": "time", "instant": "timestamp"},
}
_DAY, _CLOCK = r"[1-9]\d{3}-\d\d-\d\d", r"\d\d:\d\d:\d\d(\.\d+)?"
#: Text that equals the typed value which is spelt so.
_AS_TYPED = {
    "number": r"-?\d+(\.\d+)?",
    "float": r"-?\d+(\.\d+)?",
    "uuid": r"[0-9a-f-]{36}",
    "date": _DAY,
    "timestamp": f"{_DAY} {_CLOCK}",
    "time": _CLOCK,
}


def common_form(column: Column, own_types: Sequence[str | None], is_key: bool) -> Form | None:
    """Choose a spelling of the column that both sides can hash, if there is one.

    `own_types` are the databases' names for the column's type, and None for a local side.
    A key must have one spelling, or its repeats would lie in different buckets.
    """
    kinds = column.kinds
    forms = [_form(kind) for kind in kinds]
    local = [kind for kind, own in zip(kinds, own_types, strict=True) if own is None]
    families = {kind.family for kind in kinds}
    if keep_apart(*kinds):
        return None
    if is_key and (column.loosening or families & {"float", "json", "number"}):
        return None
    if set(forms) == {"date", "timestamp"}:
        return "timestamp"
    # A float32 is spelt as its double, whose digits no other type need equal.
    if 32 in {kind.bits for kind in kinds} and kinds[0].bits != kinds[1].bits:
        return None
    if forms[0] and forms[0] == forms[1] and ("json" not in families or len(families) == 1):
        return forms[0]
    if is_key:
        return None
    if own_types[0] and own_types[0] == own_types[1] and kinds[0].name == kinds[1].name:
        return "own"
    # A text file's numbers and dates, or its column of NULLs, take the database's form.
    typed = next(form for form, own in zip(forms, own_types, strict=True) if own is not None)
    is_open = bool(local) and local[0].family == "text"
    is_digits = typed == "float" and bool(local) and _form(local[0]) == "number"
    is_void = bool(local) and local[0].family == "null"
    return typed if (is_open and typed in _AS_TYPED) or is_digits or is_void else None


def _form(kind: Kind) -> Form | None:
    if kind.family == "instant" and kind.tick == NANOSECONDS["day"]:
        return "date"
    return _FORMS.get(kind.family)


def spelt(array: pa.Array, kind: Kind, form: Form, add: Callable[[pa.Array], str]) -> str:
    """SQL for each cell as `arrowdiff_connectors.pushdown` has it; NULL where it has none."""
    if kind.family == "null":
        return "'N'"
    if form == "binary":
        cell = add(sql_form(array, kind))
        return f"CASE WHEN {cell} IS NULL THEN 'N' ELSE lower(hex({cell})) END"
    if kind.family in ("float", "bool"):
        array = array.cast(pa.float64() if kind.family == "float" else pa.int8())
    text = cell = add(as_text(array, kind))
    if form == "text":
        text = f"length({cell}) || ':' || {cell}"
    elif kind.scale:
        text = f"rtrim(rtrim({cell}, '0'), '.')"
    elif kind.family == "instant" and form == "timestamp":
        text = f"{cell} || ' 00:00:00'" if _form(kind) == "date" else f"rtrim({cell}, 'Z')"
    if form != "text" and kind.family in ("text", "instant"):
        text = f"nullif(regexp_extract({text}, {literal(f'^{_AS_TYPED[form]}$')}), '')"
    return f"CASE WHEN {cell} IS NULL THEN 'N' ELSE {text} END"
