"""Spark SQL, Databricks and Hive, through their ADBC drivers."""

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.generic import AdbcDialect

DATABASE = Database("spark", vendor=".*(databricks|hive|spark).*", adbc_dialect=f"{__name__}:Spark")


class Spark(AdbcDialect):
    mark = "`"
