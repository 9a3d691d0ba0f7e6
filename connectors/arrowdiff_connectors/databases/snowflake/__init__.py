"""Snowflake, through its ADBC driver."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import Target
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.errors import SourceError

DATABASE = Database("snowflake", vendor=".*snowflake.*", adbc_dialect=f"{__name__}:Snowflake")
_PRECISION = "adbc.snowflake.sql.client_option.max_timestamp_precision"
# By the driver's max_timestamp_precision, which the user's own connection does not tell.
_LOSSES = {
    ("microseconds", "us"): (
        "Snowflake's driver is set to give {!r} in microseconds, so no finer digit is compared."
    ),
    ("", "ns"): (
        "Snowflake's driver gives a wrong date in {!r} for a year before 1678 or after 2261, "
        "unless the connection sets max_timestamp_precision=nanoseconds_error_on_overflow."
    ),
}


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

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        columns = super().declared_columns(target)
        precision = self.session.handle.get_option(_PRECISION) if self.session.handle else ""
        for field in (column.field for column in columns):
            if pa.types.is_timestamp(field.type) and (
                loss := _LOSSES.get((precision, field.type.unit))
            ):
                self.warnings.append(loss.format(field.name))
        return columns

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
