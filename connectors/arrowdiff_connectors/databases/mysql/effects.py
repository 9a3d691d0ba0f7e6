"""What MySQL and MariaDB do when a table's rows change: triggers, foreign keys and sequences."""

from collections.abc import Iterator
from itertools import groupby

from arrowdiff_connectors.databases.catalogue import parts_of
from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.databases.mysql.reading import Mysql
from arrowdiff_connectors.databases.mysql.triggers import lasting_writes, stored_routines
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import Effects, HiddenKeys, Name, Reference, Stage, Trigger
from arrowdiff_connectors.patching.effects import equal_columns, none_but
from arrowdiff_connectors.patching.sequences import Default, Numbering, plan_moves
from arrowdiff_connectors.quoting import identifier, literal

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
_FIRST_GROUP = r"\1"
_UNKNOWN = "an action that your user may not see"
# By setting this variable, whoever runs a patch vouches for what the script cannot prove.
_NOTHING_HIDDEN = "@arrowdiff_nothing_hidden"
_SEES_TRIGGERS = f"""{_NOTHING_HIDDEN} OR EXISTS (SELECT 1 FROM (
  SELECT grantee, privilege_type FROM information_schema.user_privileges
  UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges
    WHERE {{schema}} LIKE table_schema ESCAPE X'5C' OR {{schema}} = table_schema
  UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges
    WHERE table_schema = {{schema}} AND table_name = {{table}}) p
  WHERE privilege_type = 'TRIGGER' AND (REPLACE(grantee, '''', '') = CURRENT_USER()
    /*!80000 OR LOCATE(REPLACE(grantee, '''', '`'), CURRENT_ROLE()) */))"""
_ALL_ROLL_BACK = """NOT EXISTS (SELECT 1 FROM information_schema.tables
  JOIN information_schema.engines USING (engine)
  WHERE table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
  AND (transactions <> 'YES' OR table_type = 'SEQUENCE'))"""
# InnoDB lists the keys of every database, or denies the list. It never shows only a part.
_SEES_ALL_KEYS = """(SELECT count(*) FROM information_schema.{keys} WHERE ref_name = {name})
  = (SELECT count(*) FROM information_schema.key_column_usage WHERE ordinal_position = 1
     AND referenced_table_schema = {schema} AND referenced_table_name = {table})"""
_HIDDEN_KEYS_ADVICE = (
    "It stops unless it can rule out hidden foreign keys, for which its user may need the PROCESS "
    f"privilege. If you know that there are none, first SET {_NOTHING_HIDDEN} = 1."
)
# A step that fails leaves the stage too low for a commit, also if the client goes on.
_STEP = """SET @arrowdiff_stage = @arrowdiff_stage - 1, @arrowdiff_step = NULL;
SET @arrowdiff_step = CONCAT('SET @arrowdiff_stage = @arrowdiff_stage + ', {});
PREPARE arrowdiff_step FROM @arrowdiff_step;
EXECUTE arrowdiff_step;
"""
# SETVAL takes only a constant, and never moves a sequence back.
_ADVANCE = """(SELECT IF(@arrowdiff_stage = {stage} AND count(n), CONCAT({start},
    IF(min(increment) < 0, FLOOR(min(n)), FLOOR(max(n))), ')'), '1')
  FROM (SELECT {number} AS n FROM {table}) numbers, {sequence}
  WHERE n > minimum_value - (increment > 0) AND n < maximum_value + (increment < 0))"""


def read_keys(dialect: Mysql, schema: str) -> list[tuple[str, ...]]:
    """A row for each column of each foreign key from a database or to it."""
    return dialect.session.rows(_REFERENCES.format(schema=text_literal(schema), unknown=_UNKNOWN))


def read_effects(dialect: Mysql, table: TableDefinition, keys: list[tuple[str, ...]]) -> Effects:
    own_keys = [row for row in keys if table.name in (row[1:3], row[3:5])]
    return _Reader(dialect, table.name).effects(table, own_keys)


def _row(*texts: str) -> str:
    return f"({', '.join(map(text_literal, texts))})"


class _Reader:
    """Tables of the default database go by their bare names, and so mean the client's database."""

    def __init__(self, dialect: Mysql, name: Name) -> None:
        self._dialect, self._session, self._name = dialect, dialect.session, name
        [(self._default, self._version)] = self._session.rows("SELECT DATABASE(), VERSION()")
        self._schema, self._table = map(text_literal, name)
        self._schema_in_patch = "DATABASE()" if name[0] == self._default else self._schema
        self._names = {"schema": self._schema_in_patch, "table": self._table}
        self._routines = stored_routines(self._session)

    def effects(self, definition: TableDefinition, keys: list[tuple[str, ...]]) -> Effects:
        triggers = self._session.rows(
            "SELECT trigger_name, event_manipulation, coalesce(action_statement, '')"
            f" FROM {self._triggers(self._schema)} ORDER BY 1"
        )
        references = list(self._references(keys))
        sequences, unmovable = plan_moves(self._defaults(triggers), self._advance)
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
            triggers=tuple(self._trigger(*row) for row in triggers),
            references=tuple(references),
            sequences=sequences,
            unmovable_sequences=unmovable,
            database_guards=(*self._database_guards(), _CAN_ROLL_BACK.format(**self._names)),
            trigger_guards=self._trigger_guards(triggers),
            running_trigger_guards=(self._running_trigger_guard(triggers),),
            reference_guards=(
                none_but(_REFERRING.format(**self._names), "(other, child, own, theirs)", known),
            ),
            hidden_keys=self._hidden_keys(definition),
        )

    def _sql(self, name: Name) -> str:
        return identifier(*(name[1:] if name[0] == self._default else name), mark="`")

    def _trigger(self, name: str, event: str, body: str) -> Trigger:
        return Trigger(
            f"trigger {name} on {self._name[-1]}",
            frozenset({event.lower()}),
            lasting_writes=lasting_writes(self._session, self._routines, self._name[0], body),
        )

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
        known = (_row(name, event) for name, event, _ in triggers)
        guard = none_but(rows, "(trigger_name, event_manipulation)", known)
        # MariaDB shows them to whoever may write, as the user who runs the patch does.
        if self._session.is_mariadb:
            return (guard,)
        return guard, _SEES_TRIGGERS.format(**self._names)

    def _running_trigger_guard(self, triggers: list[tuple[str, ...]]) -> str:
        """A trigger whose text was not read could use any sequence, or write to any table."""
        guards = self._trigger_guards([trigger for trigger in triggers if trigger[-1]])
        all_were_read = " AND ".join(f"({guard})" for guard in guards)
        return f"{_NOTHING_HIDDEN} OR {all_were_read} OR {_ALL_ROLL_BACK}"

    def _hidden_keys(self, definition: TableDefinition) -> HiddenKeys:
        """A table that a user has no right to is hidden, and so are its keys.

        A key can refer only to the columns of an index.
        """
        indexes = (
            "information_schema.statistics WHERE table_schema = {schema} AND table_name = {table}"
            " AND index_type <> 'FULLTEXT' AND column_name IS NOT NULL"
        )
        own_indexes = indexes.format(schema=self._schema, table=self._table)
        indexed = {name for (name,) in self._session.rows(f"SELECT column_name FROM {own_indexes}")}
        guard = none_but(indexes.format(**self._names), "column_name", map(text_literal, indexed))
        if any(column.generated and column.name in indexed for column in definition.columns):
            indexed = {column.name for column in definition.columns}
        keys, parts = "innodb_foreign", list(self._names.values())
        if self._session.is_mariadb or self._version.startswith("5."):
            keys = "innodb_sys_foreign"
            parts = [f"CAST(CONVERT({part} USING filename) AS BINARY)" for part in parts]
        name = f"CONVERT(CONCAT({parts[0]}, '/', {parts[1]}) USING utf8)"
        test = " ".join(_SEES_ALL_KEYS.format(keys=keys, name=name, **self._names).split())
        # The list is named only in a prepared statement, since a user may be denied it.
        step = f"IF({_NOTHING_HIDDEN}, '1', {literal(f'({test})')})"
        return HiddenKeys(frozenset(indexed), guard, _STEP.format(step), _HIDDEN_KEYS_ADVICE)

    def _references(self, keys: list[tuple[str, ...]]) -> Iterator[Reference]:
        for key, rows in groupby(keys, key=lambda row: row[:-2]):
            *_, own, theirs = zip(*rows, strict=True)
            child, parent, actions = key[1:3], key[3:5], key[5:]
            match = equal_columns(self._dialect.quote, own, theirs)
            yield Reference(
                child, own, parent, theirs, self._sql(child), self._sql(parent), match, *actions
            )

    def _defaults(self, triggers: list[tuple[str, ...]]) -> Iterator[Default]:
        """AUTO_INCREMENT follows by itself. MariaDB also has sequences."""
        if not self._session.is_mariadb:
            return
        found = self._session.rows(f"""
            SELECT column_name, column_default, numeric_precision FROM information_schema.columns
            WHERE table_schema = {self._schema} AND table_name = {self._table}""")
        is_number = {column: digits is not None for column, _, digits in found}
        yield from (Default(column, sql, is_number[column]) for column, sql, _ in found if sql)
        for name, _, body in triggers:
            yield from self._routines.filled_by(f"trigger {name}", body, is_number)

    def _advance(self, default: Default, numbering: Numbering) -> str:
        sequence = self._sql((self._name[0], *parts_of(numbering.sequence))[-2:])
        value = self._dialect.quote(default.column)
        if not default.is_number:
            text, pattern = f"CONVERT({value} USING utf8mb4)", text_literal(numbering.pattern)
            digits = f"REGEXP_REPLACE({text}, {pattern}, {text_literal(_FIRST_GROUP)})"
            value = f"IF({text} REGEXP {pattern}, {digits}, NULL)"
        advance = _ADVANCE.format(
            stage=Stage.AFTER.value,
            number=numbering.undone(f"CAST({value} AS DECIMAL(65, 9))", "/"),
            start=text_literal(f"1, @arrowdiff_step = SETVAL({sequence}, "),
            sequence=sequence,
            table=self._sql(self._name),
        )
        return _STEP.format(advance)
