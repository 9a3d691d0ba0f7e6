"""Writes Delta and Iceberg tables."""

from deltalake import write_deltalake
from pyiceberg.catalog.sql import SqlCatalog


def delta(table, folder, **options):
    write_deltalake(folder, table, **options)
    return folder


def iceberg(table, folder, **properties):
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=str(folder), **properties)
    catalog.create_namespace("db")
    stored = catalog.create_table("db.t", table.schema, location=str(folder))
    if table.num_rows:
        stored.append(table)
    return stored
