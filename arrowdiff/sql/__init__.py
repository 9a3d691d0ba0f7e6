"""`table_diff`, `table_diff_summary` and `schema_diff`, as table functions of a DuckDB connection.

DuckDB's Python client cannot register a table function. Each of these is a macro that runs the
SQL which a Python scalar function writes while the caller's query is being bound.
"""

import duckdb

from arrowdiff.engine.equality.functions import FUNCTIONS
from arrowdiff.engine.resources.workspace import register_functions
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.sql import sides, statements
from arrowdiff.sql.request import OPTIONS, PARAMETERS, make_request, parse_arguments
from arrowdiff_connectors.interface import quoting

__all__ = ["register"]

_NAMES = {option: parameter for parameter, option in OPTIONS.items()} | {"rename": "AS in a query"}


def register(connection: duckdb.DuckDBPyConnection) -> None:
    """Give a DuckDB connection `table_diff`, `table_diff_summary` and `schema_diff`.

    They last as long as the connection, and nothing is written to its database.
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise ArrowDiffError(
            f"register takes a DuckDB connection, but got {type(connection).__name__}. "
            "Open one with duckdb.connect()."
        )
    try:
        _add_functions(connection)
        for name in ("table_diff", "table_diff_summary", "schema_diff"):
            connection.execute(_macro(name)).fetchall()
    except duckdb.Error as error:
        raise ArrowDiffError(f"cannot register the SQL functions: {error}") from error


def _add_functions(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the scalar functions, unless another connection to the database has done so."""
    listed = "SELECT function_name FROM duckdb_functions() WHERE function_name LIKE 'arrowdiff%'"
    present = {name for (name,) in connection.execute(listed).fetchall()}
    register_functions(connection, " ".join(FUNCTIONS), present)
    for name, call, n_parameters in (
        ("arrowdiff_side", sides.checked_query, 2),
        ("arrowdiff_note", sides.note_columns, 3),
        ("arrowdiff_statement", _statement, 3),
    ):
        if name not in present:
            text = duckdb.sqltype("VARCHAR")
            connection.create_function(
                name, call, [text] * n_parameters, text, null_handling="special"
            )  # type: ignore[call-overload]


def _macro(name: str) -> str:
    optional = () if name == "schema_diff" else PARAMETERS
    parameters = [quoting.identifier(side) for side in SIDES]
    parameters += [f"{quoting.identifier(parameter)} := NULL" for parameter in optional]
    arguments = ", ".join(
        f"{quoting.literal(parameter)}: {quoting.identifier(parameter)}"
        for parameter in (*SIDES, *optional)
    )
    statement = (
        f"arrowdiff_statement('{name}', to_json({{{arguments}}})::VARCHAR, "
        "current_setting('default_collation'))"
    )
    # DuckDB binds a FROM clause in order, so the probes run before the statement is written.
    return (
        f"CREATE OR REPLACE TEMP MACRO {name}({', '.join(parameters)}) AS TABLE "
        f"SELECT answer.* FROM {', '.join(map(sides.probe, SIDES))}, query({statement}) answer"
    )


def _statement(function: str, arguments_json: str, default_collation: str) -> str:
    arguments = parse_arguments(arguments_json)
    both = [sides.noted(side, arguments[side]) for side in SIDES]
    if function == "schema_diff":
        return statements.schema_rows(both)
    try:
        request = make_request(both, arguments, default_collation)
    except ArrowDiffError as error:
        raise ArrowDiffError(
            error.message.spelt(lambda option: _NAMES.get(option.name, option.name))
        ) from None
    return statements.rows(request) if function == "table_diff" else statements.summary(request)
