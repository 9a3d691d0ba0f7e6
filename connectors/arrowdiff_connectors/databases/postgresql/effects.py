"""What PostgreSQL does when a table's rows change: triggers, rules, foreign keys and sequences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of
from arrowdiff_connectors.databases.postgresql.catalogue import column_names
from arrowdiff_connectors.databases.postgresql.reading import Postgres
from arrowdiff_connectors.databases.postgresql.structure import COUNTING_TYPES, KEY_ACTIONS
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import Effects, Reference, Trigger
from arrowdiff_connectors.patching.effects import none_but
from arrowdiff_connectors.patching.routines import Routines
from arrowdiff_connectors.patching.sequences import Default, Numbering, plan_moves
from arrowdiff_connectors.quoting import identifier, literal, literals

_RELATIONS = """
    (SELECT c.oid, relkind::text, ARRAY[nspname::text, relname::text] AS name
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace)"""
_FAMILY = f"""
    WITH RECURSIVE family AS (
        SELECT {{table}}::regclass::oid AS oid
        UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid WHERE {{descends}})
    SELECT oid::int8, name, relkind, {column_names("oid", "partattrs::int2[]")}
    FROM family JOIN {_RELATIONS} r USING (oid) LEFT JOIN pg_partitioned_table ON partrelid = oid
    ORDER BY oid <> {{table}}::regclass, name"""
# A partition has a copy of each key of its table, which counts where that table is not written.
_REFERENCES = f"""
    SELECT child.oid::int8, child.name, child.relkind,
           {column_names("conrelid", "conkey")}, parent.name, parent.relkind,
           {column_names("confrelid", "confkey")},
           ARRAY(SELECT format('%s.%s', oprnamespace::regnamespace, oprname)
                 FROM unnest(conpfeqop) WITH ORDINALITY o(number, place)
                 JOIN pg_operator ON oid = number ORDER BY place),
           confdeltype::text, confupdtype::text, condeferrable
    FROM pg_constraint k JOIN {_RELATIONS} child ON child.oid = conrelid
    JOIN {_RELATIONS} parent ON parent.oid = confrelid
    WHERE contype = 'f' AND (conrelid IN ({{family}}) OR confrelid IN ({{family}}))
    AND NOT EXISTS (
        SELECT FROM pg_constraint whole WHERE whole.oid = k.conparentid
        AND (whole.conrelid IN ({{family}}) OR k.conrelid NOT IN ({{family}}))
        AND (whole.confrelid IN ({{family}}) OR k.confrelid NOT IN ({{family}})))
    ORDER BY child.name, conname"""
# A rule is given the bits that a trigger for each statement would have. A trigger that watches a
# generated column is fired by updates of other columns too, so it is taken to watch them all.
_TRIGGERS = f"""
    SELECT r.oid::int8, r.name, kind, t.name, bits, enabled, columns FROM (
        SELECT tgrelid AS oid, 'TRIGGER' AS kind, tgname::text AS name, tgtype::int AS bits,
               tgenabled::text AS enabled,
               CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = tgrelid
                                 AND attnum = ANY (tgattr) AND attgenerated <> '')
               THEN ARRAY[]::text[] ELSE {column_names("tgrelid", "tgattr::int2[]")} END AS columns
        FROM pg_trigger WHERE NOT tgisinternal OR tgconstraint = 0
        UNION ALL
        SELECT ev_class, 'RULE', rulename::text,
               CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 WHEN '4' THEN 8 ELSE 0 END,
               ev_enabled::text, ARRAY[]::text[]
        FROM pg_rewrite) t
    JOIN {_RELATIONS} r USING (oid)
    WHERE r.oid IN ({{tables}}) AND enabled IN ('O', 'A') ORDER BY r.name, t.name"""
_DEFERRED_KEYS = f"""
    SELECT {column_names("conrelid", "conkey")} FROM pg_constraint
    WHERE conrelid = {{table}} AND contype IN ('p', 'u') AND condeferrable"""
# A column has a default, or its domain has, or else it may own a sequence. A partition's rows are
# also those of the tables above it, which may each have a sequence for the column.
_DEFAULTS = """
    WITH RECURSIVE above AS (
        SELECT {table}::oid AS oid
        UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = oid)
    SELECT DISTINCT attname::text,
           coalesce('nextval(''' || replace(owned::text, '''', '''''') || ''')', given)
    FROM above JOIN pg_attribute ON attrelid = above.oid JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    CROSS JOIN pg_get_expr(coalesce(adbin, typdefaultbin), attrelid) AS given
    LEFT JOIN LATERAL (
        SELECT objid::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass
        AND (refclassid, refobjid, refobjsubid) = (classid, attrelid, attnum)
        AND (deptype = 'i' OR deptype = 'a' AND given IS NULL)) o (owned) ON true
    WHERE given IS NOT NULL OR owned IS NOT NULL ORDER BY 1, 2"""
# A function in standard SQL has no source of its own.
_ROUTINES = r"""
    SELECT proname::text, CASE WHEN prosrc <> '' THEN prosrc
           ELSE substring(pg_get_functiondef(oid) FROM '\n((?:RETURN|BEGIN ATOMIC).*)') END
    FROM pg_proc WHERE lower(proname) IN ({}) AND pronamespace <> 'pg_catalog'::regnamespace"""
# Only a trigger that runs before each row can fill its columns.
_FILLING_TRIGGERS = """
    SELECT DISTINCT tgname::text, prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid IN ({}) AND tgtype & 3 = 3 AND tgenabled IN ('O', 'A') ORDER BY 1, 2"""
_SEQUENCE = f"""
    SELECT name, seqincrement, seqmin, seqmax FROM pg_sequence
    JOIN {_RELATIONS} r ON r.oid = seqrelid WHERE {{}}"""
# What tells one trigger or foreign key from another, here and in a copy of the database.
_TABLE_NAME = "(SELECT relname FROM pg_class WHERE oid = {})"
_TRIGGER_SIGNATURE = f"""concat_ws(' ', {_TABLE_NAME.format("tgrelid")}, tgname, tgtype,
  {column_names("tgrelid", "tgattr::int2[]")})"""
_RULE_SIGNATURE = f"concat_ws(' ', {_TABLE_NAME.format('ev_class')}, rulename, ev_type)"
_KEY_SIGNATURE = f"""concat_ws(' ', connamespace::regnamespace, confdeltype, confupdtype,
  {_TABLE_NAME.format("conrelid")}, {column_names("conrelid", "conkey")},
  {_TABLE_NAME.format("confrelid")}, {column_names("confrelid", "confkey")})"""
# Only ALTER SEQUENCE makes every session forget the numbers that it has cached.
# Over a short way setval could undo another session's nextval, so those numbers are drawn.
_ADVANCE = """IF (SELECT seqcache > 1 FROM pg_sequence WHERE seqrelid = {name}::regclass) THEN
  EXECUTE (SELECT format('ALTER SEQUENCE %s CACHE %s', seqrelid::regclass, seqcache)
           FROM pg_sequence WHERE seqrelid = {name}::regclass);
END IF;
PERFORM CASE WHEN steps <= 10000
  THEN (SELECT max(nextval({name})) FROM generate_series(1, steps))
  ELSE setval({name}, (upcoming + (steps - 1) * {increment})::bigint) END
FROM (SELECT last_value::numeric + is_called::int * {increment} AS upcoming FROM {sequence}) s,
  floor(((SELECT {furthest}({column}) FROM {table}
          WHERE {column} > {least} AND {column} < {most}) - upcoming) / {increment} + 1) steps;
"""
_OPERATION_BITS = {"insert": 4, "delete": 8, "update": 16}
_FOR_EACH_ROW = 1
_PARTITIONED, _FOREIGN = "p", "f"
_FIRES = "IN ('A', CASE WHEN current_setting('session_replication_role') = 'replica'"
_FIRES += " THEN 'R' ELSE 'O' END)"


def block(statements: str, declarations: str = "") -> str:
    """Put statements of PL/pgSQL in a DO, between tags that they do not hold."""
    tag = "$patch$"
    while tag in statements:
        tag = f"{tag[:-1]}_$"
    return f"DO {tag}\n#variable_conflict use_column\n{declarations}BEGIN\n{statements}END {tag};\n"


def read_effects(dialect: Postgres, table: CatalogueEntry, definition: TableDefinition) -> Effects:
    name = identifier(*definition.name)
    family = _Family(dialect.session, name, table.without_inheritors)
    sql = f"ONLY {name}" if table.without_inheritors else name
    references = family.references()
    triggers = family.triggers()
    deferred = dialect.session.rows(_DEFERRED_KEYS.format(table=family.oids[0]))
    relations = ", ".join(f"{literal(identifier(*name))}::regclass" for name in family.names)
    defaults = _defaults(dialect.session, family.oids, definition)
    sequences, unmovable = plan_moves(defaults, partial(_advance, dialect.session, name))
    return Effects(
        insert_sql=name,
        sql=sql,
        tables=frozenset(family.names),
        triggers=triggers,
        references=references,
        sequences=sequences,
        unmovable_sequences=unmovable,
        # A policy could hide a row that refers to one of the patch's, and a cascade ignores it.
        settings=""
        if dialect.settings["row_security"] == "on"
        else "SET LOCAL row_security = off;\n",
        trigger_guards=(
            _no_new(
                dialect.session,
                f"pg_trigger WHERE tgrelid IN ({relations}) AND NOT tgisinternal",
                _TRIGGER_SIGNATURE,
                "tgenabled",
            ),
            _no_new(
                dialect.session,
                f"pg_rewrite WHERE ev_class IN ({relations})",
                _RULE_SIGNATURE,
                "ev_enabled",
            ),
        ),
        reference_guards=(
            _no_new(
                dialect.session,
                f"pg_constraint WHERE confrelid IN ({relations}) AND conparentid NOT IN"
                f" (SELECT oid FROM pg_constraint WHERE confrelid IN ({relations}))"
                " AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))",
                _KEY_SIGNATURE,
            ),
        ),
        keys_are_unique=family.is_partitioned or len(family.names) == 1,
        deferred_keys=frozenset(tuple(key) for (key,) in deferred),
    )


def _no_new(session: Session, rows: str, signature: str, switch: str = "") -> str:
    """A guard that a catalogue gains no rows. With a `switch`, only enabled ones count."""
    enabled = f" AND {switch} IN ('O', 'A')" if switch else ""
    known = session.rows(f"SELECT {signature} FROM {rows}{enabled}")
    firing = f" AND {switch} {_FIRES}" if switch else ""
    return none_but(rows + firing, signature, (literal(text) for (text,) in known))


class _Family:
    """A table with its partitions, or with the tables that inherit from it."""

    def __init__(self, session: Session, name: str, is_alone: bool) -> None:
        self._session = session
        found = session.rows(_FAMILY.format(table=literal(name), descends=not is_alone))
        self.oids, names, kinds, keys = zip(*found, strict=True)
        self.names = list(map(tuple, names))
        self.is_partitioned = kinds[0] == _PARTITIONED
        self._partition_key = tuple(column for key in keys for column in key)
        self._foreign = [name for name, kind in zip(names, kinds, strict=True) if kind == _FOREIGN]
        #: The tables that a foreign key's action writes to, by their oid.
        self._acted_on: list[tuple[int, Reference]] = []

    def references(self) -> tuple[Reference, ...]:
        found = []
        for row in self._session.rows(_REFERENCES.format(family=", ".join(map(str, self.oids)))):
            child_oid, child, child_kind, own, parent, parent_kind, theirs, *rest = row
            operators, on_delete, on_update, deferrable = rest
            tests = (
                f"p.{identifier(referred)} OPERATOR({operator}) c.{identifier(referring)}"
                for referred, operator, referring in zip(theirs, operators, own, strict=True)
            )
            reference = Reference(
                tuple(child),
                tuple(own),
                tuple(parent),
                tuple(theirs),
                _own_rows(child, child_kind),
                _own_rows(parent, parent_kind),
                " AND ".join(tests),
                KEY_ACTIONS[on_delete],
                KEY_ACTIONS[on_update],
                deferred=deferrable,
            )
            found.append(reference)
            if reference.parent in self.names:
                self._acted_on.append((child_oid, reference))
        return tuple(found)

    def triggers(self) -> tuple[Trigger, ...]:
        """Call it after `references`: an action fires some triggers of the referring table."""
        tables = ", ".join(map(str, {*self.oids, *(oid for oid, _ in self._acted_on)}))
        found = [
            Trigger(f"any trigger behind the foreign table {name}", frozenset(_OPERATION_BITS))
            for _, name in self._foreign
        ]
        for row in self._session.rows(_TRIGGERS.format(tables=tables)):
            oid, table, kind, name, bits, enabled, columns = row
            start, named = f"ALTER TABLE ONLY {identifier(*table)}", f"{kind} {identifier(name)}"
            enable = "ENABLE ALWAYS" if enabled == "A" else "ENABLE"
            trigger = Trigger(
                f"{kind.lower()} {name} on {table[-1]}",
                frozenset(operation for operation, bit in _OPERATION_BITS.items() if bits & bit),
                tuple(columns),
                f"{start} DISABLE {named};\n",
                f"{start} {enable} {named};\n",
            )
            found += self._ways_to_fire(trigger, oid, bool(bits & _FOR_EACH_ROW))
        return tuple(found)

    def _ways_to_fire(self, trigger: Trigger, oid: int, for_each_row: bool) -> Iterator[Trigger]:
        if oid == self.oids[0] or (oid in self.oids and for_each_row):
            # An insert goes on to a partition, but not to a table that inherits.
            takes_inserts = self.is_partitioned or oid == self.oids[0]
            operations = trigger.operations if takes_inserts else trigger.operations - {"insert"}
            yield replace(trigger, operations=operations)
            if self.is_partitioned and for_each_row and trigger.operations - {"update"}:
                # A row that moves to another partition is deleted and inserted.
                yield replace(
                    trigger, operations=frozenset({"update"}), columns=self._partition_key
                )
        if for_each_row:
            return
        # An action runs its statement on the referring table even if that meets no row.
        for reference in (reference for child, reference in self._acted_on if child == oid):
            action = reference.action("delete")
            if action and ("delete" if action == "CASCADE" else "update") in trigger.operations:
                yield replace(trigger, operations=frozenset({"delete"}))
            if reference.action("update") and "update" in trigger.operations:
                updates = frozenset({"update"})
                yield replace(trigger, operations=updates, columns=reference.parent_columns)


def _own_rows(name: list[str], kind: str) -> str:
    """A foreign key spans a table's partitions, but not the tables that inherit from it."""
    return identifier(*name) if kind == _PARTITIONED else f"ONLY {identifier(*name)}"


def _defaults(session: Session, oids: tuple[int, ...], table: TableDefinition) -> Iterator[Default]:
    def look_up(names: Collection[str]) -> list[tuple[str, str]]:
        return [row for row in session.rows(_ROUTINES.format(literals(names))) if row[1]]

    routines = Routines(look_up)
    is_number = {column.name: column.type.startswith(COUNTING_TYPES) for column in table.columns}
    for column, sql in session.rows(_DEFAULTS.format(table=oids[0])):
        yield routines.default(column, sql, is_number.get(column, False))
    for name, body in session.rows(_FILLING_TRIGGERS.format(", ".join(map(str, oids)))):
        drawn = routines.filled_by(f"trigger {name}", body, is_number)
        yield from (default for default in drawn if not _is_own_sequence(default, table))


def _is_own_sequence(default: Default, table: TableDefinition) -> bool:
    """Whether it only looks up the sequence that its column owns, which is moved anyway."""
    own_table = rf"tg_table_name(::text)?|'(\w+\.)?{re.escape(table.name[-1])}'"
    call = rf"nextval\(pg_get_serial_sequence\(({own_table}), *'{re.escape(default.column)}'\)\)"
    return bool(re.fullmatch(call, default.sql, re.IGNORECASE))


def _advance(session: Session, table: str, default: Default, numbering: Numbering) -> str | None:
    """None if the default names its sequence by a text that does not tell which."""
    if default.routine:
        # A routine goes by its caller's search path, so a bare name may mean any schema's.
        parts = (
            literal(parts_of(part)[0] if part.startswith('"') else part.lower())
            for part in re.findall(r'(?:"[^"]*")+|[^."]+', numbering.sequence)
        )
        is_named = f"ARRAY[{', '.join(parts)}]::text[] IN (name, name[2:])"
    else:
        spellings = "seqrelid::regclass::text, array_to_string(name, '.')"
        is_named = f"{literal(numbering.sequence)} IN ({spellings})"
    found = session.rows(_SEQUENCE.format(is_named))
    if len(found) != 1:
        return None
    [(sequence, increment, least, most)] = found
    value = identifier(default.column)
    if not default.is_number:
        value = f'substring({value}::text COLLATE "C" FROM {literal(numbering.pattern)})::numeric'
    # A value at the very end of the range is a marker, and would use the sequence up.
    advance = _ADVANCE.format(
        name=literal(identifier(*sequence)),
        sequence=identifier(*sequence),
        table=table,
        column=numbering.undone(value, "/"),
        increment=increment,
        furthest="max" if increment > 0 else "min",
        least=least - 1 if increment > 0 else least,
        most=most if increment > 0 else most + 1,
    )
    return block(advance)
