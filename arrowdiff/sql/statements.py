"""The SQL that each function runs on the caller's connection."""

from collections.abc import Callable, Sequence

from duckdb.sqltypes import DuckDBPyType

from arrowdiff.engine.answers.output import row_names
from arrowdiff.engine.columns.formatting import json_string
from arrowdiff.engine.equality import Term, canonical, equal, literal, numbers, sort_key
from arrowdiff.engine.equality.native_form import AS_TEXT, children_of, term_of
from arrowdiff.engine.equality.terms import first_of, function
from arrowdiff.options import SIDES
from arrowdiff.plan.column import Column
from arrowdiff.plan.pairing import pair_columns
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff.result.rows import STATUSES
from arrowdiff.sql.request import Request, status_of, terms_of, types_of
from arrowdiff.sql.sides import ROW, Query
from arrowdiff_connectors.interface import quoting


def rows(request: Request) -> str:
    plan = request.plan
    selected = [*(_key(key, request.sides) for key in plan.keys), "status", _diff_data(request)]
    for n, column in enumerate(plan.values):
        unchanged = first_of([("status = 'different'", "'identical'")], "status")
        selected += [*_raw(column), first_of([(f"differs{n}", "'different'")], unchanged)]
    for column in plan.context:
        selected += _raw(column)
    names = map(quoting.identifier, row_names(plan, plan.options.prefix))
    columns = ", ".join(
        f"{expression} AS {name}" for expression, name in zip(selected, names, strict=True)
    )
    # DuckDB drops a branch, its check and all, when a filter can match none of its rows. It cannot
    # know that of the second branch, which has a row only if a key repeats.
    refusals = ", ".join("error(refusal)" for _ in selected)
    return (
        f"{_tables(request)} SELECT {columns} FROM ({_judged(request)}) "
        f"UNION ALL SELECT {refusals} FROM arrowdiff_refusal"
    )


def summary(request: Request) -> str:
    counts = [f"count(*) FILTER (status = '{status}') AS n_{status}" for status in STATUSES]
    shares = [
        f"round(100 * n_{status}::DOUBLE / nullif(n_total, 0), 2) AS pct_{status}"
        for status in STATUSES
    ]
    counted = f"SELECT {', '.join(counts)}, count(*) AS n_total FROM ({_judged(request)})"
    return f"{_tables(request)} SELECT *, {', '.join(shares)} FROM ({counted})"


def schema_rows(sides: Sequence[Query]) -> str:
    entries = []
    for pairing in pair_columns(sides[LEFT].schema, sides[RIGHT].schema, rename={}):
        column = Column(pairing.name, (pairing.left, pairing.right), fields=())
        cells = [column.name, *types_of(column, sides), status_of(column, sides)]
        texts = ("NULL::VARCHAR" if cell is None else literal(str(cell)) for cell in cells)
        entries.append(f"({', '.join(texts)})")
    return f"FROM (VALUES {', '.join(entries)}) entries(column_name, left_type, right_type, status)"


def _judged(request: Request) -> str:
    """A row for each key, with both sides' raw values, each column's verdict and the status."""
    verdicts = []
    for n, column in enumerate(request.plan.values):
        terms = terms_of(column, request.sides)
        left, right = (
            Term(f"{side}_form{n}", t.kind) for side, t in zip(SIDES, terms, strict=True)
        )
        same = equal(left, right, column.loosening)
        differs = first_of([("left_key IS NULL OR right_key IS NULL", "false")], f"NOT {same}")
        verdicts.append(f"{differs} AS differs{n}")
    status = first_of(
        [
            ("right_key IS NULL", "'left_only'"),
            ("left_key IS NULL", "'right_only'"),
            *((f"differs{n}", "'different'") for n in range(len(verdicts))),
        ],
        "'identical'",
    )
    return (
        f"SELECT *, {status} AS status FROM (SELECT {', '.join(['*', *verdicts])} "
        "FROM arrowdiff_left FULL JOIN arrowdiff_right ON left_key = right_key "
        "WHERE (SELECT count(error(refusal)) = 0 FROM arrowdiff_refusal))"
    )


def _tables(request: Request) -> str:
    """Materialise both sides, so that the key check and the join see the same rows."""
    queries = {side: _side(request, n) for n, side in enumerate(SIDES)}
    queries["refusal"] = _refusal(request)
    return "WITH " + ", ".join(
        f"arrowdiff_{name} AS MATERIALIZED ({query})" for name, query in queries.items()
    )


def _side(request: Request, side: int) -> str:
    """Select one side. Its key is never NULL, so it tells whether the side has the row."""
    name, source, plan = SIDES[side], request.sides[side], request.plan
    parts = []
    for key in plan.keys:
        terms = terms_of(key, request.sides)
        parts.append(canonical(terms[side], terms[1 - side].kind, key.loosening))
    selected = [f"{sort_key(parts)} AS {name}_key"]
    positions = (column.positions[side] for column in plan.carried)
    selected += [f"c{n} AS {name}{n}" for n in positions if n is not None]
    selected += [
        f"{terms_of(column, request.sides)[side]} AS {name}_form{n}"
        for n, column in enumerate(plan.values)
    ]
    # A file can be replaced between the probe and this second binding.
    unchanged = first_of(
        [(f"encode(typeof({ROW})) = encode({literal(source.row_type)})", "true")],
        f"error('the columns of the {name} side changed while it was being read. Try again.')",
    )
    checked = f"SELECT * FROM query({literal(source.query)}) {ROW} WHERE {unchanged}"
    aliases = ", ".join(f"c{n}" for n in range(len(source.names)))
    return f"SELECT {', '.join(selected)} FROM ({checked}) source({aliases})"


def _refusal(request: Request) -> str:
    """A query that gives a message if a key repeats, and else no row."""
    keys = request.plan.keys
    complaints = []
    for n, side in enumerate(SIDES):
        cells = ", ".join(f"coalesce({AS_TEXT.format(_raw(key)[n])}, 'NULL')" for key in keys)
        repeats = f"SELECT {side}_key FROM arrowdiff_{side} GROUP BY ALL HAVING count(*) > 1"
        complaints.append(
            f"(SELECT 'the {side} side (such as ' || min(concat_ws(', ', {cells})) || ')' "
            f"FROM arrowdiff_{side} WHERE {side}_key IN ({repeats}))"
        )
    start = literal(f"duplicate keys: ({', '.join(key.name for key in keys)}) is not unique in ")
    refusal = f"{start} || sides || '. Add a column to pk.'"
    found = f"SELECT concat_ws(' and in ', {', '.join(complaints)}) AS sides"
    return f"SELECT {refusal} AS refusal FROM ({found}) WHERE strlen(sides) > 0"


def _raw(column: Column) -> list[str]:
    return [
        "NULL" if position is None else f"{side}{position}"
        for side, position in zip(SIDES, column.positions, strict=True)
    ]


def _key(key: Column, sides: Sequence[Query]) -> str:
    """The key in a type that holds both sides' values, which may have to be text."""
    values = _raw(key)
    left, right = (term.kind for term in terms_of(key, sides))
    if status_of(key, sides) != "identical" and not numbers.common_type(left, right):
        values = list(map(AS_TEXT.format, values))
    return first_of([("left_key IS NULL", values[RIGHT])], values[LEFT])


def _diff_data(request: Request) -> str:
    entries = ["NULL"]
    for n, column in enumerate(request.plan.values):
        left, right = (
            _as_json(value, sql_type)
            for value, sql_type in zip(_raw(column), types_of(column, request.sides), strict=True)
            if sql_type is not None
        )
        name = literal(json_string(column.name))
        entry = f"""concat({name}, ':{{"left":', {left}, ',"right":', {right}, '}}')"""
        entries.append(first_of([(f"differs{n}", entry)], "NULL"))
    document = f"('{{' || concat_ws(',', {', '.join(entries)}) || '}}')::JSON"
    return first_of([("status = 'different'", document)], "NULL")


def _as_json(value: str, sql_type: DuckDBPyType) -> str:
    """JSON text. `to_json` alone respells decimals and FLOATs, and leaves NaN bare."""

    def joined(items: str, spell: Callable[[str], str]) -> str:
        return f"array_to_string(list_transform({items}, {function(spell)}), ',')"

    def item(element: str) -> str:
        return _as_json(element, children_of(sql_type)[1 if sql_type.id == "map" else 0][1])

    def entry(pair: str) -> str:
        return f"to_json({pair}.key::VARCHAR) || ':' || {item(f'{pair}.value')}"

    match sql_type.id:
        case "float" | "double":
            spelt = numbers.spelt(term_of(value, sql_type))
            text = first_of([(f"isfinite({value})", spelt)], f"""'"' || {spelt} || '"'""")
        case "decimal":
            text = rf"regexp_replace({value}::VARCHAR, '^(-?)\.', '\10.')"
        case "list" | "array":
            text = f"'[' || {joined(value, item)} || ']'"
        case "map":
            text = f"'{{' || {joined(f'map_entries({value})', entry)} || '}}'"
        case "struct" if children_of(sql_type):
            fields = ", ".join(
                f"{literal(json_string(name) + ':')} || "
                + _as_json(f"struct_extract_at({value}, {n})", field_type)
                for n, (name, field_type) in enumerate(children_of(sql_type), 1)
            )
            text = f"'{{' || concat_ws(',', {fields}) || '}}'"
        case _:
            text = f"to_json({value})::VARCHAR"
    return f"({first_of([(f'{value} IS NULL', literal('null'))], text)})"
