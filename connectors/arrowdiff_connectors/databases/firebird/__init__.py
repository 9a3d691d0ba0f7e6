"""Firebird, through its DB-API drivers."""

from dataclasses import replace
from decimal import Decimal

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.columns import SelectedColumn, decimal_type
from arrowdiff_connectors.databases.dbapi import DbapiDialect, Description
from arrowdiff_connectors.databases.values import column_of

DATABASE = Database("firebird", drivers=("firebird", "fdb"), dbapi_dialect=f"{__name__}:Firebird")


class Firebird(DbapiDialect):
    def typed_column(self, described: Description, cell: str) -> SelectedColumn | None:
        """A decimal has a negative scale, and may hold more digits than were declared."""
        precision, scale = described.precision or 0, -(described.scale or 0)
        if described.type_code is not Decimal:
            return None
        number = column_of(described.name, cell, ["number"])
        if not (decimal := decimal_type(precision, scale)):
            return number
        largest = f"{'9' * (precision - scale) or 0}.{'9' * scale}"
        misfit = f"{cell} NOT BETWEEN -{largest} AND {largest}"
        column = column_of(described.name, cell, ["number"], decimal)
        return replace(column, misfit=misfit, fallback=number)
