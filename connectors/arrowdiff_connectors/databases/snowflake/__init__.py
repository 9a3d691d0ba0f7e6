"""Snowflake, through its ADBC driver."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.columns import SelectedColumn, or_nanoseconds, or_text
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.errors import SourceError

DATABASE = Database("snowflake", vendor=".*snowflake.*", adbc_dialect=f"{__name__}:Snowflake")
_PRECISION = "adbc.snowflake.sql.client_option.max_timestamp_precision"


class Snowflake(AdbcDialect):
    @classmethod
    def before_loading(cls) -> None:
        """The driver would ask three clouds' metadata services where it is running."""
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")

    @classmethod
    def before_connecting(cls, handle: adbc.AdbcDatabase) -> None:
        """By default, the driver turns the year 9999 into 1816."""
        with suppress(adbc.Error):  # no other driver has this option
            if handle.get_option(_PRECISION) == "nanoseconds":
                handle.set_options(**{_PRECISION: "nanoseconds_error_on_overflow"})

    def exact_column(self, column: SelectedColumn) -> SelectedColumn:
        """A timestamp that the driver's setting would cut or wrap around is read as its text."""
        kind, cell, handle = column.field.type, column.cell, self.session.handle
        if not pa.types.is_timestamp(kind):
            return column
        in_utc = f"CONVERT_TIMEZONE('UTC', {cell})" if kind.tz else cell
        text = f"TO_VARCHAR({in_utc}, 'YYYY-MM-DD HH24:MI:SS.FF9')"
        is_far = f"YEAR({in_utc}) NOT BETWEEN 1678 AND 2261"
        if kind.unit == "us":
            return or_nanoseconds(
                column, f"DATE_PART(nanosecond, {cell}) % 1000 <> 0", is_far, text
            )
        if kind.unit == "ns" and not handle:  # the user's connection may have the default
            return or_text(column, is_far, text)
        return column

    @contextmanager
    def scope(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if "overflows when converted to nanoseconds" not in str(error):
                raise
            raise SourceError(
                "a timestamp is too far off for nanoseconds. Cast the column to text in a query, "
                "or set max_timestamp_precision to microseconds."
            ) from None
