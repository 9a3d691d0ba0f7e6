"""No Oracle server runs here. DuckDB stands in for it, behind python-oracledb's documented ways."""

import re
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.connectors.checks import read
from tests.connectors.databases.scratch import connect_duckdb

oracledb = pytest.importorskip("oracledb")

DESCRIPTION = [
    ("ID", oracledb.DB_TYPE_NUMBER, None, None, 18, 0, True),
    ("TOTAL", oracledb.DB_TYPE_NUMBER, None, None, 38, 2, True),
    ("FREE", oracledb.DB_TYPE_NUMBER, None, None, 0, -127, True),
    ("SEEN", oracledb.DB_TYPE_TIMESTAMP_TZ, None, None, 0, 6, True),
    ("FINE", oracledb.DB_TYPE_TIMESTAMP, None, None, 0, 9, True),
]
TABLE = """
    SET TimeZone = 'Asia/Tokyo';
    CREATE MACRO SYS_EXTRACT_UTC(v) AS v AT TIME ZONE 'UTC';
    CREATE MACRO TO_CHAR(v, form, settings := '') AS v::VARCHAR;
    CREATE TABLE t AS SELECT 1::DECIMAL(18) ID, 0.01::DECIMAL(38, 2) TOTAL, 9007199254740993 FREE,
        TIMESTAMPTZ '2024-01-01 09:00+09' SEEN, TIMESTAMP_NS '1970-01-01 00:00:00.000000001' FINE"""


class Connection:
    __module__ = "oracledb.connection"
    description = DESCRIPTION

    def __init__(self):
        self._duckdb = connect_duckdb().execute(TABLE)

    def cursor(self):
        return self

    def execute(self, sql):
        self._rows = [] if "all_tab_cols" in sql else self._duckdb.sql(sql).fetchall()

    def fetchall(self):
        return self._rows

    def fetch_df_batches(self, statement, size, fetch_decimals):
        assert fetch_decimals
        yield self._duckdb.sql(
            re.sub(r"AS TIMESTAMP\(6\)", "AS TIMESTAMP", statement)
        ).to_arrow_table()


def test_what_the_driver_would_round_is_converted_by_the_server():
    expected = {
        "ID": [1],
        "TOTAL": pa.array([Decimal("0.01")], pa.decimal128(38, 2)),
        "FREE": [str(2**53 + 1)],
        "SEEN": [datetime(2024, 1, 1, tzinfo=UTC)],
        "FINE": pa.array([1], pa.timestamp("ns")),
    }
    assert read(Connection(), table="t") == pa.table(expected)
