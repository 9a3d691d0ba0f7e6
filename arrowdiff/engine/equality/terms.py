"""SQL expressions that know their kind, and strict conversions between kinds.

A term's value is in the form that `sql_form` gives: times are counts of ticks,
fields are called f0, f1 and so on, and a map is a list of entries.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from arrowdiff.plan import kinds
from arrowdiff.plan.column import Loosening
from arrowdiff.plan.kinds import Kind
from arrowdiff_connectors.interface import quoting

#: Every character for which `str.isspace` holds.
WHITE_SPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)

_JSON_MEMBERS = (
    kinds.BOOL,
    kinds.NUMBER,
    kinds.TEXT,
    kinds.list_of(kinds.JSON),
    kinds.map_of(kinds.TEXT, kinds.JSON),
)
#: A JSON value, split by `arrowdiff_json_parts`.
JSON_PARTS = Kind("mixed", "json", children=tuple(replace(m, tagged=True) for m in _JSON_MEMBERS))

_variables = itertools.count()


@dataclass(frozen=True)
class Term:
    sql: str
    kind: Kind

    def __str__(self) -> str:
        return self.sql

    @property
    def family(self) -> str:
        return self.kind.family

    def child(self, position: int) -> "Term":
        """A struct's field, a mixed value's member, or the key or value of a map's entry."""
        return Term(f"({self}).f{position}", self.kind.children[position])

    def members(self) -> list["Term"]:
        return [self.child(position) for position in range(len(self.kind.children))]


def literal(text: str) -> str:
    return "(" + quoting.literal(text).replace("\0", "' || chr(0) || '") + ")"


def sort_key(expressions: Iterable[str]) -> str:
    """Bytes that are equal exactly when all the values are, NULLs included, and sort like them."""
    return (
        "create_sort_key("
        + ", ".join(f"{expression}, 'asc nulls last'" for expression in expressions)
        + ")"
    )


def function(body: Callable[[str], str]) -> str:
    """A SQL lambda. Its variable is new, so that nested lambdas hide nothing."""
    variable = f"v{next(_variables)}"
    return f"lambda {variable}: {body(variable)}"


def let(value: object, body: Callable[[str], str]) -> str:
    """Evaluate `value` once. DuckDB shares no subexpression between the branches of a CASE."""
    return f"invoke({function(body)}, {value})"


def first_of(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    """A CASE, which unlike AND and OR evaluates its branches in order and only where needed."""
    whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if whens else otherwise


def any_of(conditions: Iterable[str]) -> str:
    return first_of(((condition, "true") for condition in conditions), "false")


def all_of(conditions: Iterable[str]) -> str:
    return first_of(((f"({condition}) IS NOT TRUE", "false") for condition in conditions), "true")


def with_json_parts(json: Term, body: Callable[[Term], str]) -> str:
    return let(f"arrowdiff_json_parts({json})", lambda parts: body(Term(parts, JSON_PARTS)))


def trimmed(text: Term, loosening: Loosening) -> Term:
    return replace(text, sql=f"trim({text}, {literal(WHITE_SPACE)})") if loosening.trim else text


def folded(text: object) -> str:
    """Fold the case. `lower` is enough for ASCII, but not for ß or a final sigma."""
    is_ascii = f"strlen({text}) = length({text})"
    return first_of([(is_ascii, f"lower({text})")], f"arrowdiff_casefold({text})")


def loosened_text(text: Term, loosening: Loosening) -> str:
    sql = trimmed(text, loosening).sql
    return let(sql, folded) if loosening.ignore_case else sql


def is_missing(term: Term, loosening: Loosening) -> str:
    """Whether a value counts as NULL."""
    if loosening.null_equals_empty:
        if term.family == "text":
            return f"coalesce({trimmed(term, loosening)} = '', true)"
        if term.family == "json":
            return f"""coalesce({term} = '""', true)"""
        if term.family == "mixed":
            return all_of(is_missing(member, loosening) for member in term.members())
    return f"({term} IS NULL)"


def keep_apart(left: Kind, right: Kind) -> bool:
    """Whether both kinds state types that cannot be equal, as `1`, `"1"` and `true` in JSON."""
    classes = {
        "number" if kind.family in kinds.NUMBERS - {"bool"} else kind.family
        for kind in (left, right)
    }
    stated = {"number", "bool", "text", "binary", "list", "map"}
    return left.tagged and right.tagged and len(classes) == 2 and classes <= stated
