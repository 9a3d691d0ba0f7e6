"""The transaction that PostgreSQL is read in: our own, or one inside the user's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.quoting import literal

# All last only for the transaction, so a pooler passes none on to its next client.
_SETTINGS = {
    "transaction_read_only": "on",
    # Values that are read as text depend on the next six.
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    # Otherwise the scan of a large table starts wherever another scan is.
    "synchronize_seqscans": "off",
    # One side waits in its snapshot for as long as the other takes.
    "idle_in_transaction_session_timeout": "0",
}
_APPLY_SETTINGS = (
    "SELECT "
    + "".join(f"set_config('{name}', '{value}', true), " for name, value in _SETTINGS.items())
    # A policy that would hide rows becomes an error, unless the user turned policies on.
    + "(SELECT set_config(name, 'off', true) FROM pg_settings"
    " WHERE name = 'row_security' AND source NOT IN ('client', 'session'))"
)
# psycopg transcodes by itself, but the ADBC driver does not.
_APPLY_FOR_ADBC = f"{_APPLY_SETTINGS}, set_config('client_encoding', 'UTF8', true)"
_SAVE, _RELEASE = "SAVEPOINT arrowdiff", "RELEASE arrowdiff"
#: Recovers from a failed statement, and releases the tables' locks.
UNDO = "ROLLBACK TO arrowdiff"


def beginning(row_security: bool, shared_snapshot: str = "") -> str:
    steps = ["BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"]
    if shared_snapshot:
        steps.append(f"SET TRANSACTION SNAPSHOT {literal(shared_snapshot)}")
    steps.append(_APPLY_FOR_ADBC)
    if row_security:
        steps.append("SET LOCAL row_security = on")
    return "; ".join([*steps, _SAVE])


def exported_snapshot(session: AdbcSession) -> str:
    """A snapshot cannot be exported from within a savepoint. This lets go of the tables' locks."""
    session.execute(f"{UNDO}; {_RELEASE}")
    [(name,)] = session.rows("SELECT pg_export_snapshot()")
    session.execute(_SAVE)
    return name


@contextmanager
def borrowing(session: Any, is_idle: bool, autocommits: bool) -> Iterator[None]:
    """Apply our settings to the user's connection, in a transaction or savepoint that is undone."""
    if not is_idle:
        session.execute(_SAVE)
    elif autocommits:  # otherwise the driver itself begins a transaction
        session.execute("BEGIN")
    try:
        session.execute(_APPLY_FOR_ADBC if isinstance(session, AdbcSession) else _APPLY_SETTINGS)
        yield
    finally:
        with suppress(Exception):  # the connection may be lost
            if not is_idle:
                session.execute(f"{UNDO}; {_RELEASE}")
            elif autocommits:
                session.execute("ROLLBACK")
            else:
                session.connection.rollback()
