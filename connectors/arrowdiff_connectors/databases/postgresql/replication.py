"""How far a subscription of PostgreSQL has applied. Any role may ask."""

import time
from typing import NamedTuple

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.quoting import identifier, literal
from arrowdiff_connectors.replicas import Feed, Replication

# A worker reports latest_end_lsn only once it has applied all that came before.
_FEEDS = """
    WITH RECURSIVE family AS (
        SELECT {table}::regclass::oid AS oid
        UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid),
    tables AS (SELECT oid FROM family UNION SELECT pg_partition_ancestors(oid)::oid FROM family)
    SELECT s.subname::text, subenabled AND max(pid) IS NOT NULL, subslotname::text,
           coalesce(max(latest_end_lsn)::text, '0/0'),
           coalesce(max(received_lsn) <= max(latest_end_lsn), false), bool_and(srsubstate = 'r')
    FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid
    LEFT JOIN pg_stat_subscription ON subid = srsubid AND relid IS NULL
    WHERE srrelid IN (SELECT oid FROM tables) GROUP BY s.subname, subenabled, subslotname"""
_SLOT = "pg_replication_slots WHERE database = current_database() AND slot_name = {}"
_POSITIONS = """
    SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                 ELSE pg_current_wal_lsn() END)::text,
           CASE WHEN pg_is_in_recovery() THEN true
                ELSE pg_current_wal_lsn() >= pg_current_wal_insert_lsn() END,
           (SELECT setting::int FROM pg_settings WHERE name = 'wal_writer_delay')"""
# An asynchronous commit is written out within this many of the WAL writer's pauses.
_PAUSES_TO_WRITE = 3


class _Subscription(NamedTuple):
    slot: str | None
    applied: str
    #: False while the table's first copy is under way.
    is_ready: bool


class PostgresReplication(Replication):
    def feeds(self, table: CatalogueEntry) -> list[Feed]:
        sql = _FEEDS.format(table=literal(identifier(table.schema, table.name)))
        return [
            Feed(
                f"subscription {name}",
                is_running,
                is_running and is_idle and is_ready,
                _Subscription(slot, applied, is_ready),
            )
            for name, is_running, slot, applied, is_idle, is_ready in self.session.rows(sql)
        ]

    def is_origin(self, feed: Feed) -> bool:
        slot = feed.details.slot
        return bool(slot and self.session.rows(f"SELECT 1 FROM {_SLOT.format(literal(slot))}"))

    def position(self) -> str:
        """Only what is written out is ever sent, so a later place might never be reached."""
        [(written, is_all, pause)] = self.session.rows(_POSITIONS)
        if not is_all:
            time.sleep(_PAUSES_TO_WRITE * pause / 1000)
            [(written, _, _)] = self.session.rows(_POSITIONS)
        return str(written)

    def has_applied(self, feed: Feed, position: str) -> bool:
        slot, applied, is_ready = feed.details
        confirmed = f"(SELECT confirmed_flush_lsn FROM {_SLOT.format(literal(slot or ''))})"
        [(has_passed,)] = self.session.rows(
            f"SELECT greatest({literal(applied)}::pg_lsn, {confirmed}) >= {literal(position)}"
        )
        return bool(is_ready and has_passed)
