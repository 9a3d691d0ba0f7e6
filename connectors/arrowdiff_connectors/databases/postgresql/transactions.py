"""The transaction that PostgreSQL is read in: our own, or one inside the user's."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import adbc_driver_manager as adbc

from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.quoting import literal

# All last only for the transaction, so a pooler passes none on to its next client.
_SETTINGS = {
    "transaction_read_only": "on",
    # The driver does not transcode, and values that are read as text depend on the next six.
    "client_encoding": "UTF8",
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
_SAVE, _RELEASE = "SAVEPOINT arrowdiff", "RELEASE arrowdiff"
#: Mends the transaction after a failed statement, and lets go of the tables' locks.
UNDO = "ROLLBACK TO arrowdiff"


def beginning(row_security: bool, shared_snapshot: str = "") -> str:
    steps = ["BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"]
    if shared_snapshot:
        steps.append(f"SET TRANSACTION SNAPSHOT {literal(shared_snapshot)}")
    steps.append(_APPLY_SETTINGS)
    if row_security:
        steps.append("SET LOCAL row_security = on")
    return "; ".join([*steps, _SAVE])


def exported_snapshot(session: AdbcSession) -> str:
    """A snapshot cannot be exported from within a savepoint. This lets go of the tables' locks."""
    session.execute(f"{UNDO}; {_RELEASE}")
    [(name,)] = session.rows("SELECT pg_export_snapshot()")
    session.execute(_SAVE)
    return name


def borrowing(session: AdbcSession) -> AbstractContextManager[None]:
    """Our settings, for one use of the user's connection."""
    option = session.connection.get_option
    is_idle = option("adbc.postgresql.transaction_status") == "idle"
    autocommits = option("adbc.connection.autocommit") == "true"
    # Without autocommit, the driver lets no statement mend a transaction that has failed.
    session.may_interrupt = is_idle or autocommits
    if not is_idle:
        return _between(session, _SAVE, f"{UNDO}; {_RELEASE}")
    # The driver itself begins a transaction where there is no autocommit.
    return _between(session, "BEGIN", "ROLLBACK") if autocommits else _between(session, "", "")


@contextmanager
def _between(session: AdbcSession, start: str, finish: str) -> Iterator[None]:
    if start:
        session.execute(start)
    try:
        session.execute(_APPLY_SETTINGS)
        yield
    finally:
        with suppress(adbc.Error):  # the connection may be lost
            if finish:
                session.execute(finish)
            else:
                session.connection.rollback()
