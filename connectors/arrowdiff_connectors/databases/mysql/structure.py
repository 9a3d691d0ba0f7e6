"""The structure of MySQL's and MariaDB's tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.databases.structure import Declared, Structures
from arrowdiff_connectors.quoting import identifier, literal, texts_in
from arrowdiff_connectors.structure import ConstraintKind, SequenceState

Row = tuple[Any, ...]

_NEXTVAL = re.compile(r"nextval\((.*)\)", re.DOTALL)
_ACTION = re.compile(r"ON (DELETE|UPDATE) (CASCADE|SET \w+)")
_JSON_CHECK = re.compile(r'json_valid\([`"][^()]*[`"]\)')
_SIZED_BY_NAME = re.compile(r"(?:tiny|medium|long)?(?:text|blob)|mediumint")


class MysqlStructures(Structures):
    unknown_kinds = frozenset()
    indexes_foreign_keys = True
    not_read = ("character sets", "how a table is partitioned")

    def __init__(self, dialect: Any) -> None:
        super().__init__(dialect)
        self._is_mariadb = self.session.is_mariadb
        self.engine = "mariadb" if self._is_mariadb else "mysql"
        # The views and columns of the information schema differ by version.
        self._available = {
            (view.lower(), column.lower())
            for view, column in self.session.rows("""
                SELECT table_name, column_name FROM information_schema.columns
                WHERE table_schema = 'information_schema'
                      AND lower(table_name) IN ('statistics', 'check_constraints')""")
        }

    def read(self, table: CatalogueEntry, whole_schema: bool) -> dict[str, Declared]:
        def where(schema: str = "table_schema", name: str = "table_name") -> str:
            test = f"WHERE {schema} = {text_literal(table.schema)}"
            return test if whole_schema else f"{test} AND {name} = {text_literal(table.name)}"

        tables: dict[str, Declared] = defaultdict(Declared)
        for name, *column in self.session.rows(f"""
                SELECT table_name, column_name, data_type, column_type, is_nullable,
                       column_default, extra, generation_expression
                FROM information_schema.columns {where()} ORDER BY ordinal_position"""):
            self._add_column(tables[name], *column)
        automatic: dict[tuple[str, str], Row] = {}
        actions = {
            (name, key): rules
            for name, key, *rules in self.session.rows(f"""
                SELECT table_name, constraint_name, delete_rule, update_rule
                FROM information_schema.referential_constraints {where("constraint_schema")}""")
        }
        for (name, key), parts in _grouped(
            self.session.rows(f"""
                SELECT table_name, constraint_name, column_name, referenced_column_name,
                       referenced_table_schema, referenced_table_name
                FROM information_schema.key_column_usage {where()}
                AND referenced_table_name IS NOT NULL ORDER BY ordinal_position""")
        ):
            own, theirs, *_ = zip(*parts, strict=True)
            known = actions.get((name, key)) or self._shown_actions(table.schema, name, key)
            tables[name].add_foreign_key(own, parts[0][2:], theirs, known)
            # The server makes an index for the key, and names it after the key or its column.
            automatic.update({(name, key): own, (name, own[0]): own})
        for (name, index), parts in _grouped(self._index_parts(where())):
            self._add_index(tables[name], index, parts, automatic.get((name, index)))
        for name, sql, enforced in self._checks(where("constraint_schema")):
            traits = () if enforced == "YES" else ("NOT ENFORCED",)
            # MariaDB's JSON is text with this check.
            is_json = self._is_mariadb and bool(_JSON_CHECK.fullmatch(sql))
            tables[name].add_check(self._plain(sql), traits=traits, implicit=is_json)
        for name, body in self.session.rows(f"""
                SELECT event_object_table, action_statement FROM information_schema.triggers
                {where("event_object_schema", "event_object_table")}
                AND event_manipulation = 'UPDATE' AND action_timing = 'BEFORE'"""):
            tables[name].add_update_trigger(body or "")
        return dict(tables)

    def sequence_state(self, table: CatalogueEntry, column: str, sequence: Any) -> SequenceState:
        if sequence:
            state = self._sequence_position(column, sequence)
        else:
            if not self._is_mariadb:
                # Otherwise MySQL 8 gives the value that it noted up to a day ago.
                self.session.rows("/*!80003 SET SESSION information_schema_stats_expiry = 0 */")
            [(next_value,), *_] = self.session.rows(f"""
                SELECT auto_increment FROM information_schema.tables WHERE table_schema =
                {text_literal(table.schema)} AND table_name = {text_literal(table.name)}""")
            state = SequenceState(column, int(next_value or 1), None)
        last = f"{'max' if state.rises else 'min'}({self.dialect.reference(column)})"
        [(last_used,)] = self.session.rows(
            f"SELECT CAST({last} AS DECIMAL(65)) FROM {self.dialect.rows_of(table)}"
        )
        return replace(state, last_used=last_used and int(last_used))

    def _sequence_position(self, column: str, sequence: str) -> SequenceState:
        """MariaDB shows only where a sequence's cache ends. To learn more would use a value up."""
        [row] = self.session.rows(f"""
            SELECT next_not_cached_value, start_value, minimum_value, maximum_value, cache_size,
                   if(increment = 0, @@global.auto_increment_increment, increment)
            FROM {sequence}""")
        uncached, start, least, most, cache_size, step = map(int, row)
        state = SequenceState(column, uncached, None, step > 0, most if step > 0 else least)
        # A cache is filled when its first value is taken, and is cut short at the sequence's end.
        filled_at = uncached - cache_size * step
        if cache_size <= 1 or uncached == start:
            return state
        if state.is_used_up:
            return replace(state, first_cached=min(max(filled_at, least), most))
        return (
            replace(state, first_cached=filled_at + step) if least <= filled_at <= most else state
        )

    def _add_column(
        self,
        declared: Declared,
        name: str,
        base_type: str,
        sql_type: str,
        nullable: str,
        default: str | None,
        extra: str,
        expression: str | None,
    ) -> None:
        declared.add_column(name, nullable == "NO")
        if expression:
            storage = "VIRTUAL" if "VIRTUAL" in extra else "STORED"
            declared.add("generated", [name], definition=f"{self._plain(expression)} {storage}")
        elif "auto_increment" in extra:
            declared.add("auto_increment", [name])
            declared.sequences[name] = None
        elif self._is_mariadb and (sequence := _NEXTVAL.fullmatch(default or "")):
            declared.add("auto_increment", [name], definition="nextval")
            declared.sequences[name] = sequence[1]
        elif default is not None:
            # MySQL shows a constant without its quotes.
            is_sql = self._is_mariadb or "DEFAULT_GENERATED" in extra
            declared.add_default(
                name, base_type, self._plain(default) if is_sql else literal(default)
            )
        if on_update := re.search(r"on update (\S+)", extra, re.IGNORECASE):
            declared.add("on_update", [name], definition=on_update[1])
        _add_type(declared, name, base_type, sql_type)

    def _index_parts(self, where: str) -> list[Row]:
        def optional(column: str) -> str:
            return column if ("statistics", column) in self._available else "NULL"

        return self.session.rows(f"""
            SELECT table_name, index_name, column_name, {optional("expression")}, sub_part,
                   collation, non_unique, index_type,
                   {optional("is_visible")} = 'NO' OR {optional("ignored")} = 'YES'
            FROM information_schema.statistics {where} ORDER BY seq_in_index""")

    def _add_index(
        self, declared: Declared, index: str, parts: list[Row], automatic_columns: Row | None
    ) -> None:
        *_, non_unique, method, is_hidden = parts[0]
        kind: ConstraintKind = "index" if non_unique == "1" else "unique"
        keys, spelt, has_prefix = [], [], False
        for column, expression, prefix, order, *_ in parts:
            keys.append(identifier(column, mark="`") if column else self._plain(expression or ""))
            length = f"({prefix})" if prefix and method != "SPATIAL" else ""
            has_prefix |= bool(length)
            spelt.append(keys[-1] + length + (" DESC" if order == "D" else ""))
        columns = [part[0] for part in parts]
        # Other engines index words by an expression.
        is_on_expression = method == "FULLTEXT" or not all(columns)
        is_plain = spelt == keys and method == "BTREE" and not is_on_expression
        definition = "" if is_plain else f"{method} ({', '.join(spelt)})"
        declared.add_index(
            "primary_key" if index == "PRIMARY" else kind,
            keys if is_on_expression else columns,
            f"{definition} INVISIBLE".strip() if is_hidden == "1" else definition,
            ["ON A PREFIX"] if has_prefix and kind == "unique" else [],
            is_on_expression=is_on_expression,
            implicit=kind == "index" and is_plain and tuple(columns) == automatic_columns,
        )

    def _shown_actions(self, schema: str, table: str, key: str) -> list[str]:
        """MariaDB's information schema hides a key's actions from a user who may only read."""
        [(_, sql)] = self.session.rows(f"SHOW CREATE TABLE {identifier(schema, table, mark='`')}")
        names = "|".join(map(re.escape, (identifier(key, mark="`"), identifier(key), key)))
        line = re.search(rf"^ *CONSTRAINT (?:{names}) FOREIGN KEY .*\)(.*)", sql, re.MULTILINE)
        shown = dict(_ACTION.findall(line[1] if line else ""))
        return [shown.get(event, "RESTRICT") for event in ("DELETE", "UPDATE")]

    def _checks(self, where: str) -> list[Row]:
        if ("check_constraints", "check_clause") not in self._available:
            return []
        if self._is_mariadb:
            return self.session.rows(f"""
                SELECT table_name, check_clause, 'YES'
                FROM information_schema.check_constraints {where}""")
        return self.session.rows(f"""
            SELECT table_name, check_clause, enforced FROM information_schema.check_constraints
            JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)
            {where} AND constraint_type = 'CHECK'""")

    def _plain(self, sql: str) -> str:
        """Respell strings as standard SQL. MySQL escapes them twice, and adds a character set."""
        if not self._is_mariadb:
            sql = re.sub(r"\\(.)", r"\1", sql)
        return re.sub(
            r"(?:\b_[a-z0-9]+)?('(?:''|\\.|[^'\\])*+')",
            lambda found: re.sub(r"\\.", _doubled_quote, found[1]),
            sql,
        )


def _doubled_quote(escape: re.Match[str]) -> str:
    return "''" if escape[0] == "\\'" else escape[0]


def _add_type(declared: Declared, name: str, base_type: str, sql_type: str) -> None:
    if base_type in ("enum", "set"):
        declared.add_enum(name, [label.replace("\\\\", "\\") for label in texts_in(sql_type)])
    elif base_type in ("datetime", "timestamp", "time"):
        declared.add_time_precision(name, sql_type, usual_digits=0)
    elif base_type in ("decimal", "float", "double"):
        declared.add_size("precision", name, sql_type, implicit=base_type != "decimal")
    elif base_type in ("char", "varchar", "binary", "varbinary", "bit"):
        declared.add_size("length", name, sql_type, implicit="char" not in base_type)
    elif _SIZED_BY_NAME.fullmatch(base_type):
        declared.add("length", [name], definition=base_type, implicit=True)
    if sql_type.endswith(("unsigned", "zerofill", "tinyint(1)")) or base_type in ("json", "year"):
        declared.add("check", [name], implicit=True)


def _grouped(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    """Group rows by their first two values. Python sorts them, since the server ignores case."""
    for head, group in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[:2]):
        yield head, [row[2:] for row in group]
