"""BigQuery and Spanner, through their ADBC drivers."""

from urllib.parse import unquote

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.addresses import Uri
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.quoting import escaped_identifier

DATABASE = Database(
    "bigquery", vendor=".*(bigquery|spanner).*", adbc_dialect=f"{__name__}:Bigquery"
)
_PREFIX = "adbc.bigquery.sql."


class Bigquery(AdbcDialect):
    @classmethod
    def package_options(cls, uri: Uri) -> dict[str, str] | None:
        """The driver on PyPI takes no URI, so `bigquery://project/dataset` becomes its options."""
        if uri.scheme == "spanner":
            return None
        names = [unquote(name) for name in f"{uri.hosts}{uri.path}".split("/") if name]
        if not 1 <= len(names) <= 2 or uri.user:
            raise SourceError("write its URI as bigquery://project/dataset#table.")
        options = dict(zip(("project_id", "dataset_id"), names, strict=False))
        for name, value in uri.pairs().items():
            options[{"DatasetId": "dataset_id", "Location": "location"}.get(name, name)] = value
        if kind := options.get("auth_type"):
            options["auth_type"] = f"{_PREFIX}auth_type.{kind.rpartition('.')[2]}"
        return {_PREFIX + name.removeprefix(_PREFIX): value for name, value in options.items()}

    def quote(self, name: str) -> str:
        return escaped_identifier(name, mark="`")
