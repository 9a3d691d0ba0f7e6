"""Arrow tables and case files as Spark DataFrames, with every value unchanged."""

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema

from arrowdiff_connectors import metadata, open_source


class UnfitError(Exception):
    """Spark has no type for a column."""


def read(location):
    with open_source(location) as source:
        return source.read().read_all()


def to_spark(spark, table, partitions=1):
    if not isinstance(table, pa.Table):
        table = pa.table(table)
    columns = [_held(field, table.column(n)) for n, field in enumerate(table.schema)]
    positional = pa.table({f"c{n}": column for n, column in enumerate(columns)})
    schema = from_arrow_schema(positional.schema, prefer_timestamp_ntz=True)
    return spark.createDataFrame(positional, schema).coalesce(partitions).toDF(*table.column_names)


def _held(field, column):
    """Casts are checked, so one that would lose a digit raises."""
    kind = field.type
    if metadata.holds(field) == "mixed" or isinstance(kind, pa.BaseExtensionType):
        raise UnfitError(field.name)
    try:
        if metadata.holds(field) == "number":
            return column.cast(pa.decimal128(38, 12))
        if pa.types.is_unsigned_integer(kind):
            return column.cast(pa.decimal128(20, 0))
        if pa.types.is_decimal(kind):
            return column.cast(pa.decimal128(min(kind.precision, 38), kind.scale))
        if pa.types.is_timestamp(kind):
            return column.cast(pa.timestamp("us", kind.tz and "UTC"))
    except pa.ArrowInvalid:
        raise UnfitError(field.name) from None
    return column
