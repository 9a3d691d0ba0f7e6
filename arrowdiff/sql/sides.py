"""The two queries, and their columns as the caller's own connection sees them.

A connection cannot be asked anything from inside its own query, and a second one sees neither
its TEMP tables, registered objects, search path, variables nor open transaction. So the macro
binds each query itself, and hands the row's type to `note_columns`.
"""

import threading
from dataclasses import dataclass
from functools import cache

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from arrowdiff.errors import ArrowDiffError

ROW = "arrowdiff_row"

# A statement is bound on the thread that runs it. Notes go by query, since a side may hold
# another call.
_notes = threading.local()
_MOST_NOTES = 100


@dataclass(frozen=True)
class Query:
    query: str
    #: The whole row's type, as `typeof` spells it.
    row_type: str
    names: tuple[str, ...]
    types: tuple[DuckDBPyType, ...]

    @property
    def schema(self) -> pa.Schema:
        """The names, which are all that a plan needs to pair and choose columns."""
        return pa.schema((name, pa.null()) for name in self.names)


def probe(side: str) -> str:
    """A subquery of one row that reads nothing, and calls `note_columns` when it is bound.

    `struct_extract` needs its field's name to know its type, so DuckDB evaluates that at once.
    """
    query = f'"{side}"::VARCHAR'
    note = f"struct_extract({{'{side}': 0}}, arrowdiff_note('{side}', {query}, typeof({ROW})))"
    rows = f"SELECT {note} FROM query(arrowdiff_side('{side}', {query})) {ROW} WHERE false"
    return f"(SELECT count(*) AS arrowdiff_{side}_probe FROM ({rows}))"


def checked_query(side: str, query: str | None) -> str:
    hint = "Give a query, such as 'FROM orders' or a full SELECT."
    if query is None:
        raise ArrowDiffError(f"the {side} side is NULL. {hint}")
    with _parser().cursor() as parser:
        try:
            statements = parser.extract_statements(query)
        except duckdb.ParserException as error:
            reason = str(error).splitlines()[0]
            raise ArrowDiffError(
                f"the {side} side is not a query ({reason}). A bare name is not enough. {hint}"
            ) from None
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            if "pivot" in query.lower():
                hint = (
                    "A PIVOT is one only if it lists its values, as in ON day IN ('Mon', 'Tue'). "
                    "List them, or store the PIVOT with CREATE TEMP TABLE first."
                )
            raise ArrowDiffError(f"the {side} side must be a single SELECT. {hint}")
    return query


def note_columns(side: str, query: str, row_type: str) -> str:
    with _parser().cursor() as parser:
        names, types = zip(*parser.sqltype(row_type).children, strict=True)
    notes = vars(_notes)
    notes.pop(query, None)
    notes[query] = Query(query, row_type, names, types)
    if len(notes) > _MOST_NOTES:
        del notes[next(iter(notes))]
    return side


def noted(side: str, query: str) -> Query:
    if query not in vars(_notes):
        raise ArrowDiffError(f"the {side} side must be the same text each time it is evaluated.")
    return vars(_notes)[query]


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "threads": 1,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
