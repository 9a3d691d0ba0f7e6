"""How a patch is written for each kind of database."""

from arrowdiff.repair.dialects.base import PatchDialect
from arrowdiff.repair.dialects.duckdb import Duckdb
from arrowdiff.repair.dialects.mysql import Mysql
from arrowdiff.repair.dialects.postgresql import Postgres
from arrowdiff.repair.dialects.sqlite import Sqlite

DIALECTS: dict[str, PatchDialect] = {
    "postgresql": Postgres(),
    "mysql": Mysql(),
    "sqlite": Sqlite(),
    "duckdb": Duckdb(),
}
