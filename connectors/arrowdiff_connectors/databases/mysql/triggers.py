"""What the triggers of MySQL and MariaDB draw from sequences, and write beyond a rollback."""

import re
from collections.abc import Collection, Iterator

from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.patching import Name
from arrowdiff_connectors.patching.routines import NAME, Routines, folded, statements_of

_ROUTINES = """
    SELECT routine_name, routine_definition FROM information_schema.routines
    WHERE LOWER(routine_name) IN ({}) AND routine_definition IS NOT NULL"""
_IS_TABLE = "LOWER({0}_schema) = {{schema}} AND LOWER({0}_{1}) = {{table}}"
# A write to a view is taken to reach each table in it.
_BEHIND = f"""
    SELECT 'engine', CONCAT(table_name, ' (', engine, ')')
    FROM information_schema.tables JOIN information_schema.engines USING (engine)
    WHERE {_IS_TABLE.format("table", "name")} AND transactions <> 'YES'
    UNION ALL SELECT 'view', view_definition FROM information_schema.views
    WHERE {_IS_TABLE.format("table", "name")}
    UNION ALL SELECT 'trigger', action_statement FROM information_schema.triggers
    WHERE {_IS_TABLE.format("event_object", "table")}"""
_TABLE = rf"(?:({NAME})\s*\.\s*)?({NAME})"
_MODIFIERS = r"(?:\s+(?:low_priority|high_priority|delayed|quick|ignore|into)\b)*"
# An UPDATE or a DELETE may write to any of the tables that it joins.
_WRITTEN = re.compile(
    rf"\b(?:insert|replace)\b{_MODIFIERS}\s*({NAME}(?:\s*\.\s*{NAME})?)"
    r"|(?<!key )\bupdate\b(.*?)\bset\b|\bdelete\b(.*?)(?:\bwhere\b|$)",
    re.IGNORECASE | re.DOTALL,
)


def stored_routines(session: Session) -> Routines:
    def look_up(names: Collection[str]) -> list[tuple[str, str]]:
        return session.rows(_ROUTINES.format(", ".join(map(text_literal, names))))

    return Routines(look_up)


def lasting_writes(session: Session, routines: Routines, schema: str, body: str) -> tuple[str, ...]:
    """The tables that cannot roll back, among those that a trigger writes to by any detour."""
    found, seen = set(), set[Name]()
    waiting = set(_written_by(routines, schema.lower(), body))
    while waiting:
        seen.add(name := waiting.pop())
        query = _BEHIND.format(schema=text_literal(name[0]), table=text_literal(name[1]))
        for kind, text in session.rows(query):
            if kind == "engine":
                found.add(text)
            elif kind == "view":
                waiting.update(_tables_in(name[0], text or ""))
            else:
                waiting.update(_written_by(routines, name[0], text or ""))
        waiting -= seen
    return tuple(sorted(found))


def _written_by(routines: Routines, schema: str, body: str) -> Iterator[Name]:
    for text in (body, *routines.reached_from(body)):
        for statement in statements_of(text):
            for tables in _WRITTEN.findall(statement):
                yield from _tables_in(schema, "".join(tables))


def _tables_in(schema: str, sql: str) -> Iterator[Name]:
    """Any word may be one. The catalogue tells which are."""
    for qualifier, name in re.findall(_TABLE, sql):
        yield folded(qualifier) if qualifier else schema, folded(name)
