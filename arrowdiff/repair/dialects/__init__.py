"""How a patch is written for each kind of database."""

from arrowdiff.repair.dialects.base import PatchDialect
from arrowdiff.repair.dialects.duckdb import DuckdbPatch
from arrowdiff.repair.dialects.mysql import MysqlPatch
from arrowdiff.repair.dialects.postgresql import PostgresPatch
from arrowdiff.repair.dialects.sqlite import SqlitePatch

DIALECTS: dict[str, PatchDialect] = {
    "postgresql": PostgresPatch(),
    "mysql": MysqlPatch(),
    "sqlite": SqlitePatch(),
    "duckdb": DuckdbPatch(),
}
