"""What MySQL and MariaDB do when a table's rows change: triggers, foreign keys and sequences."""

import re
from collections.abc import Iterator
from itertools import groupby

from arrowdiff_connectors.databases.catalogue import parts_of
from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.databases.mysql.reading import Mysql
from arrowdiff_connectors.patching import Effects, Name, Reference, Stage, Trigger
from arrowdiff_connectors.patching.effects import equal_columns, none_but
from arrowdiff_connectors.quoting import identifier

# MariaDB hides a key's actions from a user who may only read. It must then be taken to have some.
_REFERENCES = """
    SELECT k.constraint_name, k.table_schema, k.table_name, k.referenced_table_schema,
           k.referenced_table_name, coalesce(delete_rule, '{unknown}'),
           coalesce(update_rule, '{unknown}'), column_name, referenced_column_name
    FROM information_schema.key_column_usage k
    LEFT JOIN information_schema.referential_constraints r
    ON (r.constraint_schema, r.table_name, r.constraint_name)
       = (k.constraint_schema, k.table_name, k.constraint_name)
    WHERE k.referenced_table_name IS NOT NULL
    AND {schema} IN (k.table_schema, k.referenced_table_schema)
    ORDER BY 2, 3, 1, ordinal_position"""
# A server names some keys after their table's, so a copy's have the same columns only.
_REFERRING = """(SELECT IF(table_schema = referenced_table_schema, '', table_schema) AS other,
  table_name AS child, GROUP_CONCAT(column_name ORDER BY ordinal_position) AS own,
  GROUP_CONCAT(referenced_column_name ORDER BY ordinal_position) AS theirs
  FROM information_schema.key_column_usage
  WHERE referenced_table_schema = {schema} AND referenced_table_name = {table}
  GROUP BY table_schema, referenced_table_schema, table_name, constraint_name) k WHERE TRUE"""
_CAN_ROLL_BACK = """EXISTS (SELECT 1 FROM information_schema.tables
  JOIN information_schema.engines USING (engine)
  WHERE table_schema = {schema} AND table_name = {table} AND transactions = 'YES')"""
_UNKNOWN = "an action that your user may not see"
_HAS_PRIVILEGE = """EXISTS (SELECT 1 FROM (
  SELECT grantee, privilege_type FROM information_schema.user_privileges
  UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges
    WHERE {schema} LIKE table_schema ESCAPE X'5C' OR {schema} = table_schema
  UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges
    WHERE table_schema = {schema} AND table_name = {table}) p
  WHERE privilege_type = '{privilege}' AND REPLACE(grantee, '''', '') = CURRENT_USER())"""
_GRANT = re.compile(r"GRANT ([A-Z_ ,]+) ON (.*) TO ")
# SETVAL takes only a constant, and never moves a sequence back.
_ADVANCE = """SET @arrowdiff_end = (SELECT IF(@arrowdiff_stage = {passed} AND count({column}),
  CONCAT({start}, IF((SELECT increment FROM {sequence}) < 0,
    FLOOR(min({column})), FLOOR(max({column}))), ')'), 'DO 0') FROM {table});
PREPARE arrowdiff_end FROM @arrowdiff_end;
EXECUTE arrowdiff_end;
"""


def read_keys(dialect: Mysql, schema: str) -> list[tuple[str, ...]]:
    """A row for each column of each foreign key from a database or to it."""
    return dialect.session.rows(_REFERENCES.format(schema=text_literal(schema), unknown=_UNKNOWN))


def read_effects(dialect: Mysql, name: Name, keys: list[tuple[str, ...]]) -> Effects:
    return _Reader(dialect, name).effects([row for row in keys if name in (row[1:3], row[3:5])])


def _row(*texts: str) -> str:
    return f"({', '.join(map(text_literal, texts))})"


class _Reader:
    """Tables of the default database go by their bare names, and so mean the client's database."""

    def __init__(self, dialect: Mysql, name: Name) -> None:
        self._dialect, self._session, self._name = dialect, dialect.session, name
        [(self._default,)] = self._session.rows("SELECT DATABASE()")
        self._schema, self._table = map(text_literal, name)
        self._schema_in_patch = "DATABASE()" if name[0] == self._default else self._schema

    def effects(self, keys: list[tuple[str, ...]]) -> Effects:
        triggers = self._session.rows(
            "SELECT trigger_name, event_manipulation"
            f" FROM {self._triggers(self._schema)} ORDER BY 1"
        )
        references = list(self._references(keys))
        names = {"schema": self._schema_in_patch, "table": self._table}
        known = (
            _row(
                "" if key.child[0] == key.parent[0] else key.child[0],
                key.child[1],
                ",".join(key.columns),
                ",".join(key.parent_columns),
            )
            for key in references
            if key.parent == self._name
        )
        return Effects(
            insert_sql=self._sql(self._name),
            sql=self._sql(self._name),
            tables=frozenset({self._name}),
            triggers=tuple(
                Trigger(f"trigger {name} on {self._name[-1]}", frozenset({event.lower()}))
                for name, event in triggers
            ),
            references=tuple(references),
            sequences=dict(self._sequences()),
            database_guards=(*self._database_guards(), _CAN_ROLL_BACK.format(**names)),
            trigger_guards=self._trigger_guards(triggers),
            # A table that a user has no right to is hidden, and so are its keys.
            reference_guards=(
                none_but(_REFERRING.format(**names), "(other, child, own, theirs)", known),
                *self._seeing("SELECT"),
            ),
        )

    def _sql(self, name: Name) -> str:
        return identifier(*(name[1:] if name[0] == self._default else name), mark="`")

    def _triggers(self, schema: str) -> str:
        return (
            f"information_schema.triggers WHERE event_object_schema = {schema}"
            f" AND event_object_table = {self._table}"
        )

    def _database_guards(self) -> tuple[str, ...]:
        """A name with its database would be written from any other, such as one for rehearsal."""
        if self._name[0] == self._default:
            return ()
        allowed = ", ".join(map(text_literal, filter(None, (self._name[0], self._default))))
        return (f"DATABASE() IS NULL OR CAST(DATABASE() AS BINARY) IN ({allowed})",)

    def _trigger_guards(self, triggers: list[tuple[str, ...]]) -> tuple[str, ...]:
        rows = self._triggers(self._schema_in_patch)
        known = (_row(*trigger) for trigger in triggers)
        guard = none_but(rows, "(trigger_name, event_manipulation)", known)
        # MariaDB shows them to whoever may write, as the user who runs the patch does.
        if self._session.is_mariadb:
            return (guard,)
        return guard, *self._seeing("TRIGGER", self._name[1])

    def _seeing(self, privilege: str, table: str = "") -> tuple[str, ...]:
        """If this user lacks a privilege that shows something, guard that the next one has it."""
        schema = self._name[0]
        for (text,) in self._session.rows("SHOW GRANTS"):
            grant = _GRANT.match(text)
            if grant and {privilege, "ALL PRIVILEGES"} & {*grant[1].split(", ")}:
                scope = parts_of(grant[2].replace("\\_", "_"))
                if scope in (["*", "*"], [schema, "*"], [schema, table]):
                    return ()
        names = {"schema": self._schema_in_patch, "table": text_literal(table)}
        return (_HAS_PRIVILEGE.format(privilege=privilege, **names),)

    def _references(self, keys: list[tuple[str, ...]]) -> Iterator[Reference]:
        for key, rows in groupby(keys, key=lambda row: row[:-2]):
            *_, own, theirs = zip(*rows, strict=True)
            child, parent, actions = key[1:3], key[3:5], key[5:]
            match = equal_columns(self._dialect.quote, own, theirs)
            yield Reference(
                child, own, parent, theirs, self._sql(child), self._sql(parent), match, *actions
            )

    def _sequences(self) -> Iterator[tuple[str, str]]:
        """AUTO_INCREMENT follows by itself. MariaDB also has sequences."""
        defaults = self._session.rows(f"""
            SELECT column_name, column_default FROM information_schema.columns
            WHERE table_schema = {self._schema} AND table_name = {self._table}
            AND (data_type LIKE '%int' OR data_type = 'decimal')""")
        for column, default in defaults:
            if named := re.fullmatch(r"nextval\((.*)\)", default or ""):
                sequence = self._sql((self._name[0], *parts_of(named[1]))[-2:])
                advance = _ADVANCE.format(
                    passed=len(Stage),
                    column=self._dialect.quote(column),
                    start=text_literal(f"DO SETVAL({sequence}, "),
                    sequence=sequence,
                    table=self._sql(self._name),
                )
                yield column, advance
