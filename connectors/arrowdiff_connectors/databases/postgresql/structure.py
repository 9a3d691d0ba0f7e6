"""The structure of PostgreSQL's tables."""

import re
from collections import defaultdict
from typing import Any

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.postgresql.catalogue import column_names
from arrowdiff_connectors.databases.structure import Declared, Structures
from arrowdiff_connectors.quoting import identifier, literal
from arrowdiff_connectors.structure import ConstraintKind, SequenceState

# Each query begins with the chosen tables. A column that only newer servers have is read
# through to_jsonb, which gives NULL where it is missing.
_CHOSEN = """
    WITH RECURSIVE chosen AS (
        SELECT c.oid AS id, relname::text AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'f') AND nspname = {schema} AND {test})"""
_COLUMNS = """,
    counters AS (
        SELECT refobjid AS id, refobjsubid AS number, objid AS counter FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
              AND refobjsubid > 0
        UNION
        SELECT adrelid, adnum, refobjid FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
        JOIN pg_sequence ON seqrelid = refobjid
        WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass),
    typed AS (
        SELECT id, name, attnum, attname, attgenerated, attidentity, atttypid AS type,
               atttypmod AS size, attnotnull AS required,
               pg_get_expr(adbin, adrelid, true) AS filled, '{}'::text[] AS checks
        FROM chosen JOIN pg_attribute ON attrelid = id
        LEFT JOIN pg_attrdef ON adrelid = id AND adnum = attnum
        WHERE attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT id, name, attnum, attname, attgenerated, attidentity, typbasetype, typtypmod,
               required OR typnotnull, coalesce(filled, pg_get_expr(typdefaultbin, 0, true)),
               checks || ARRAY(SELECT pg_get_constraintdef(k.oid, true) FROM pg_constraint k
                               WHERE contypid = type AND contype = 'c')
        FROM typed JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
    SELECT DISTINCT ON (typed.id, attnum)
           name, attname::text, format_type(type, size), required, filled, attgenerated::text,
           attidentity::text, checks,
           ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid IN (type, typelem)
                 ORDER BY enumsortorder),
           seqrelid::regclass::text, seqincrement,
           CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,
           has_sequence_privilege(seqrelid, 'SELECT')
    FROM typed JOIN pg_type t ON t.oid = type
    LEFT JOIN counters ON counters.id = typed.id AND number = attnum
    LEFT JOIN pg_sequence ON seqrelid = counter
    WHERE typtype <> 'd' ORDER BY typed.id, attnum"""
# What a partition declares for itself counts as its root's. Its bounds stand in for its name.
_MEMBERS = """,
    members AS (
        SELECT id, name, '' AS bounds FROM chosen
        UNION ALL
        SELECT c.oid, name, pg_get_expr(relpartbound, c.oid)
        FROM pg_class c JOIN chosen ON id = pg_partition_root(c.oid) AND id <> c.oid
        WHERE relispartition)"""
_INDEXES = f"""{_MEMBERS}
    SELECT name, bounds,
           CASE WHEN indisprimary AND bounds = '' THEN 'primary_key' WHEN indisunique THEN 'unique'
                WHEN indisexclusion THEN 'exclusion' ELSE 'index' END,
           {column_names("indrelid", "(indkey::int2[])[:indnkeyatts - 1]")},
           ARRAY(SELECT pg_get_indexdef(indexrelid, n, true)
                 FROM generate_series(1, indnkeyatts) n ORDER BY n),
           CASE contype WHEN 'x' THEN pg_get_constraintdef(k.oid, true)
                        ELSE pg_get_indexdef(indexrelid, 0, true) END,
           indpred IS NOT NULL, indexprs IS NOT NULL,
           array_remove(ARRAY[
               CASE WHEN NOT indisvalid THEN 'INVALID' END,
               CASE WHEN indisunique AND indisexclusion THEN 'WITHOUT OVERLAPS' END,
               CASE WHEN to_jsonb(i) ->> 'indnullsnotdistinct' = 'true'
                    THEN 'NULLS NOT DISTINCT' END], NULL),
           CASE WHEN condeferred THEN 'INITIALLY DEFERRED' WHEN condeferrable THEN 'DEFERRABLE' END
    FROM members JOIN pg_index i ON indrelid = id
    LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u', 'x')
    WHERE bounds = '' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid)
    ORDER BY 1, 2, 3, 4, 6"""
# Triggers enforce a foreign key, and each partition has its own copy of the key and of them.
_CONSTRAINTS = f"""{_MEMBERS},
    disabled AS (
        SELECT tgconstraint AS key FROM pg_trigger WHERE tgenabled IN ('D', 'R')
        UNION SELECT conparentid FROM disabled JOIN pg_constraint k ON k.oid = key)
    SELECT name, bounds, contype::text, {column_names("conrelid", "conkey")},
           pg_get_constraintdef(k.oid, true),
           array_remove(ARRAY[
               CASE WHEN to_jsonb(k) ->> 'conenforced' = 'false' THEN 'NOT ENFORCED'
                    WHEN NOT convalidated THEN 'NOT VALID' END,
               CASE WHEN to_jsonb(k) ->> 'conperiod' = 'true' THEN 'PERIOD' END,
               CASE WHEN k.oid IN (SELECT key FROM disabled) THEN 'DISABLED' END], NULL),
           ARRAY[nspname::text, relname::text], {column_names("confrelid", "confkey")},
           ARRAY[confdeltype::text, confupdtype::text]
    FROM members JOIN pg_constraint k ON conrelid = id
    LEFT JOIN pg_class c ON c.oid = confrelid LEFT JOIN pg_namespace n ON n.oid = relnamespace
    WHERE (contype IN ('c', 'f') OR contype = 'n' AND NOT convalidated) AND NOT EXISTS (
        SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid)
          AND (bounds = '' OR coninhcount = 0)
    ORDER BY 1, 2, 3, 4, 5"""
# The bits of 19 stand for BEFORE UPDATE FOR EACH ROW. A partition's trigger counts as its root's.
_TRIGGERS = """
    SELECT name, tgenabled IN ('D', 'R'), tgtype & 19 = 19, pg_get_triggerdef(t.oid, true), prosrc
    FROM pg_trigger t, LATERAL (SELECT tgrelid UNION SELECT pg_partition_root(tgrelid)) owner(id)
    JOIN chosen USING (id), pg_proc p
    WHERE p.oid = tgfoid AND NOT tgisinternal ORDER BY 1, 4"""

KEY_ACTIONS = {
    "a": "NO ACTION",
    "r": "RESTRICT",
    "c": "CASCADE",
    "n": "SET NULL",
    "d": "SET DEFAULT",
}
_ON_A_PARTITION = "ON A PARTITION"
_STRING = r"'(?:''|[^'])*+'"
_NAME = r'(?:"(?:""|[^"])*+"|[^\s"(),])++'
_INDEX_HEAD = re.compile(rf"CREATE (?:UNIQUE )?INDEX {_NAME} ON (?:ONLY )?{_NAME} USING ")
_TRIGGER_NAMES = re.compile(rf"^CREATE (?:CONSTRAINT )?TRIGGER {_NAME} | ON {_NAME}")
_CHECK = re.compile(r"CHECK \((.*)\)( NO INHERIT)?(?: NOT VALID| NOT ENFORCED)*", re.DOTALL)
# What only PostgreSQL tells apart in a foreign key, once the names are taken out.
_KEY_OPTIONS = re.compile(
    r"MATCH FULL|ON \w+ RESTRICT|SET \w+ \([^)]*\)|DEFERRABLE|INITIALLY DEFERRED"
    r'|"(?:""|[^"])*+"'
)
_NEXTVAL = re.compile(rf"nextval\({_STRING}::regclass\)(?:::(?:smallint|integer|bigint|numeric))?")
COUNTING_TYPES = ("smallint", "integer", "bigint", "numeric")
_IDENTITIES = {"a": "GENERATED ALWAYS AS IDENTITY", "d": "GENERATED BY DEFAULT AS IDENTITY"}


class PostgresStructures(Structures):
    unknown_kinds = frozenset()
    not_read = (
        "row security",
        "how a table is partitioned",
        "a partition's own defaults and NOT NULLs",
    )

    def read(self, table: CatalogueEntry, whole_schema: bool) -> dict[str, Declared]:
        test = "NOT relispartition" if whole_schema else f"relname = {literal(table.name)}"
        chosen = _CHOSEN.format(schema=literal(table.schema), test=test)
        tables: dict[str, Declared] = defaultdict(Declared)
        for sql, add in (
            (_COLUMNS, _Reading.column),
            (_INDEXES, _Reading.index),
            (_CONSTRAINTS, _Reading.constraint),
            (_TRIGGERS, _Reading.trigger),
        ):
            for name, *row in self.session.rows(chosen + sql):
                add(_Reading(tables[name], table.schema), *row)
        return dict(tables)

    def sequence_state(self, table: CatalogueEntry, column: str, sequence: Any) -> SequenceState:
        name, step, end, is_readable = sequence
        if not is_readable or column in table.forbidden:
            return SequenceState(column, None, None)
        last = f"{'max' if step > 0 else 'min'}({identifier(column)})"
        [(position, is_called, last_used)] = self.session.rows(f"""
            SELECT last_value, is_called,
                   (SELECT trunc({last}::numeric)::text FROM {self.dialect.relation(table)})
            FROM {name}""")
        next_value = position + step if is_called else position
        return SequenceState(column, next_value, last_used and int(last_used), step > 0, end)


class _Reading:
    """Adds a row of each query to a table's structure."""

    def __init__(self, declared: Declared, schema: str) -> None:
        self._declared, self._schema = declared, schema

    def column(
        self,
        name: str,
        sql_type: str,
        is_required: bool,
        filled: str | None,
        generated: str,
        identity: str,
        domain_checks: list[str],
        labels: list[str],
        *sequence: Any,
    ) -> None:
        declared = self._declared
        declared.add_column(name, is_required)
        if generated:
            storage = "STORED" if generated == "s" else "VIRTUAL"
            declared.add("generated", [name], definition=f"{self._plain(filled)} {storage}")
        elif sequence[0] and (identity or _NEXTVAL.fullmatch(filled or "")):
            definition = f"{_IDENTITIES.get(identity, 'nextval')} BY {sequence[1]} TO {sequence[2]}"
            declared.add("auto_increment", [name], definition=definition)
            if sql_type.partition("(")[0] in COUNTING_TYPES:
                declared.sequences[name] = sequence
        else:
            is_enum = labels and not sql_type.endswith("]")
            declared.add_default(name, "enum" if is_enum else sql_type, self._plain(filled))
        if sql_type.startswith("numeric"):
            declared.add_size("precision", name, sql_type, implicit=False)
        elif sql_type.startswith(("time", "interval")):
            declared.add_time_precision(name, sql_type, usual_digits=6)
        else:
            declared.add_size("length", name, sql_type, not sql_type.startswith("character"))
        if labels:
            declared.add_enum(name, labels)
        elif sql_type in ("boolean", "json", "jsonb", "uuid"):
            declared.add("check", [name], implicit=True)
        for check in domain_checks:
            own = re.sub(
                rf"({_STRING})|\bVALUE\b", lambda found: found[1] or identifier(name), check
            )
            self.constraint("", "c", [name], own, ["NOT VALID"] if check.endswith("VALID") else [])

    def index(
        self,
        bounds: str,
        kind: ConstraintKind,
        columns: list[str],
        keys: list[str],
        sql: str | None,
        is_partial: bool,
        is_on_expression: bool,
        traits: list[str],
        timing: str | None,
    ) -> None:
        definition = _INDEX_HEAD.sub("", sql or "").replace(" NULLS NOT DISTINCT", "")
        if definition == f"btree ({', '.join(filter(None, keys))})" and not is_on_expression:
            definition = ""
        self._declared.add_index(
            kind,
            list(filter(None, keys)) if is_on_expression else columns,
            " ".join(filter(None, (self._plain(definition), timing, bounds))),
            [*traits, _ON_A_PARTITION] if bounds else traits,
            is_partial=is_partial,
            is_on_expression=is_on_expression,
        )

    def constraint(
        self,
        bounds: str,
        kind: str,
        columns: list[str],
        sql: str | None,
        traits: list[str],
        *key: Any,
    ) -> None:
        declared = self._declared
        if bounds:
            traits = [*traits, _ON_A_PARTITION]
        if kind == "n":
            declared.add("not_null", columns, traits=tuple(traits))
        elif kind == "f":
            parent, parent_columns, actions = key
            options = [text for text in _KEY_OPTIONS.findall(sql or "") if text[0] != '"']
            actions = [KEY_ACTIONS[action] for action in actions]
            declared.add_foreign_key(
                columns,
                parent,
                parent_columns,
                actions,
                traits,
                " ".join([*options, bounds]).strip(),
            )
        else:
            found = _CHECK.fullmatch(sql or "")
            definition = self._plain(found[1] + (found[2] or "") if found else sql)
            definition = f"{definition} {bounds}".strip()
            declared.add("check", columns, definition=definition, traits=tuple(traits))

    def trigger(
        self, is_disabled: bool, is_before_update: bool, sql: str | None, body: str
    ) -> None:
        if is_disabled:
            definition = self._plain(_TRIGGER_NAMES.sub("", sql or "", count=2))
            self._declared.add("trigger", (), traits=("DISABLED",), definition=definition)
        elif is_before_update:
            self._declared.add_update_trigger(body)

    def _plain(self, sql: str | None) -> str:
        """Strip the names of the schema and of sequences, and the casts that a restore moves.

        `x IN ('a')` on a varchar is dumped with a cast of the array, and restored with one of
        each element.
        """
        schema = "|".join(map(re.escape, (self._schema, identifier(self._schema), "public")))
        idle = rf"(?<![\w.\"])(?:{schema})\.|(?<=\])::text\[\]"
        text = rf"({_STRING})(?:::character varying(?![(\[])|::text\b(?!\[))*"
        sql = _NEXTVAL.sub("nextval(a sequence)", sql or "")
        return re.sub(f"{text}|{idle}", lambda found: found[1] or "", sql)
