"""The shapes of data that are measured, and how each is generated."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

KEY = ["l_orderkey", "l_linenumber"]

# A number from 0 to 999 for each row decides its fate: 1% change, 0.2% go and 0.1% are added.
_FATE = "(hash(l_orderkey, l_linenumber) % 1000)"
_EDITED = f"""
    SELECT * EXCLUDE (copy) REPLACE (
        (l_linenumber + copy)::INTEGER AS l_linenumber,
        (l_quantity + ({_FATE} < 4)::INTEGER)::DECIMAL(15, 2) AS l_quantity,
        l_shipdate + ({_FATE} BETWEEN 4 AND 6)::INTEGER AS l_shipdate,
        CASE WHEN {_FATE} BETWEEN 7 AND 9 THEN l_comment || '!' ELSE l_comment END AS l_comment)
    FROM (SELECT *, unnest(CASE WHEN {_FATE} IN (10, 11) THEN []
                                WHEN l_linenumber = 7 AND {_FATE} >= 972 THEN [0, 1]
                                ELSE [0] END) AS copy FROM {{left}})"""
_TEXT_KEY = "SELECT md5(l_orderkey || '-' || l_linenumber)::UUID::VARCHAR AS id, * FROM "
_TIMED = "SELECT * REPLACE (l_shipdate::{} AS l_shipdate{}) FROM "
_NARROWED = ", l_orderkey::INTEGER AS l_orderkey, l_partkey::INTEGER AS l_partkey"
_NARROWED += ", l_extendedprice::DECIMAL(18, 4) AS l_extendedprice"
_WIDE = ", ".join(
    (
        f"l_partkey + {n}",
        f"l_extendedprice::DOUBLE / {n + 1}",
        f"l_shipmode || {n}",
        "l_commitdate",
    )[n % 4]
    + f" AS extra_{n}"
    for n in range(484)
)
_DEARER = "(l_extendedprice + 0.01)::DECIMAL(15, 2)"
_NOW_AND_THEN_DEARER = f"CASE WHEN {_FATE} < 10 THEN {_DEARER} ELSE l_extendedprice END"
_HALF = "l_orderkey <= (SELECT max(l_orderkey) / 2 FROM {left})"
_MILLION, _FEW = "l_orderkey <= 1000000", "l_orderkey <= 200000"

# Contenders show a row by these two names, so `orders` gives them to its key and its customer.
_ORDERS = "SELECT * RENAME (o_orderkey AS l_orderkey, o_custkey AS l_linenumber) FROM {orders}"
_EDITED_ORDERS = f"""
    SELECT * EXCLUDE (copy) REPLACE (
        l_orderkey + 8 * copy AS l_orderkey,
        o_orderdate + ({_FATE} < 5)::INTEGER AS o_orderdate,
        CASE WHEN {_FATE} BETWEEN 5 AND 9 THEN o_comment || '!' ELSE o_comment END AS o_comment)
    FROM (SELECT *, unnest(CASE WHEN {_FATE} IN (10, 11) THEN []
                                WHEN l_orderkey % 32 = 7 AND {_FATE} >= 992 THEN [0, 1]
                                ELSE [0] END) AS copy FROM {{left_orders}})"""

#: The files that hold a table of TPC-H as its generator writes it.
_GENERATED = {"generated": "lineitem", "orders": "orders"}

#: Each file's query. A name in braces stands for another file.
FILES = {
    "left": "FROM {generated}",
    "right": _EDITED,
    "shuffled": "FROM {right} ORDER BY hash(l_linenumber, l_orderkey, 1)",
    "left_text_key": _TEXT_KEY + "{left}",
    "right_text_key": _TEXT_KEY + "{right}",
    "all_changed": f"SELECT * REPLACE ({_DEARER} AS l_extendedprice) FROM {{right}}",
    "left_timed": _TIMED.format("TIMESTAMP", "") + "{left}",
    "right_retyped": _TIMED.format("TIMESTAMP_MS", _NARROWED) + "{right}",
    "rerun": f"SELECT * REPLACE ({_NOW_AND_THEN_DEARER} AS l_extendedprice) FROM {{generated}}",
    "left_orders": _ORDERS,
    "right_orders": _EDITED_ORDERS,
    "left.csv": "FROM {left}",
    "right.csv": "FROM {right}",
    "shuffled.csv": "FROM {shuffled}",
    "left_half.jsonl": f"FROM {{left}} WHERE {_HALF}",
    "right_half.jsonl": f"FROM {{right}} WHERE {_HALF}",
    "left_million.csv": f"FROM {{left}} WHERE {_MILLION}",
    "right_million.csv": f"FROM {{right}} WHERE {_MILLION}",
    "left_million.jsonl": f"FROM {{left}} WHERE {_MILLION}",
    "right_million.jsonl": f"FROM {{right}} WHERE {_MILLION}",
    "right_million": f"FROM {{right}} WHERE {_MILLION}",
    "left_wide": f"SELECT *, {_WIDE} FROM {{left}} WHERE {_FEW}",
    "right_wide": f"SELECT *, {_WIDE} FROM {{right}} WHERE {_FEW}",
    "left_tiny.csv": "FROM {left} LIMIT 100",
    "right_tiny.csv": "SELECT * REPLACE (l_tax + (l_linenumber = 7)::INTEGER AS l_tax) "
    "FROM {left} LIMIT 100",
}


@dataclass(frozen=True)
class Workload:
    left: str
    right: str
    key: list[str] | None = field(default_factory=lambda: KEY)
    options: dict = field(default_factory=dict)
    #: How many times the chosen scale.
    scale: int = 1
    #: Peers have no memory limit, so they sit out the workloads that are about one.
    with_peers: bool = True


WORKLOADS = {
    "ordered": Workload("left", "right"),
    "same order, text keys": Workload("left_text_key", "right_text_key", ["id"]),
    "shuffled": Workload("left", "shuffled"),
    "shuffled, 400MB": Workload(
        "left", "shuffled", options={"memory_limit": "400MB"}, with_peers=False
    ),
    "keyless, same order": Workload("left", "right", None),
    "keyless, shuffled": Workload("left", "shuffled", None),
    "every row differs": Workload("left", "all_changed"),
    "within a tolerance": Workload(
        "left", "all_changed", options={"tolerance": {"l_extendedprice": 0.015}}
    ),
    "types differ": Workload("left_timed", "right_retyped"),
    "orders": Workload("left_orders", "right_orders", ["l_orderkey"], with_peers=False),
    "CSV against CSV": Workload("left_million.csv", "right_million.csv"),
    "CSV against Parquet": Workload("left_million.csv", "right_million"),
    "JSON Lines": Workload("left_million.jsonl", "right_million.jsonl", with_peers=False),
    "500 columns": Workload("left_wide", "right_wide"),
    "scale 10, ordered": Workload("left", "right", scale=10, with_peers=False),
    "scale 10, shuffled": Workload(
        "left", "shuffled", options={"memory_limit": "1GB"}, scale=10, with_peers=False
    ),
}


def path_of(name: str, folder: Path, scale: float) -> Path:
    """The file, written first if need be. DuckDB writes both sides, with its defaults."""
    folder = folder / f"scale-{scale:g}"
    path = folder / (name if "." in name else f"{name}.parquet")
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    if table := _GENERATED.get(name):
        tpchgen = shutil.which("tpchgen-cli", path=Path(sys.executable).parent) or "tpchgen-cli"
        subprocess.run(
            [tpchgen, "parquet", f"-s{scale:g}", f"--tables={table}", "-o", folder], check=True
        )
        return (folder / f"{table}.parquet").rename(path)
    if name == "copy":
        return Path(shutil.copy(path_of("left", folder.parent, scale), path))
    query = FILES[name]
    for other in (*_GENERATED, *FILES):
        if f"{{{other}}}" in query:
            query = query.replace(f"{{{other}}}", quoted(path_of(other, folder.parent, scale)))
    partial = path.with_name(f"partial-{path.name}")
    with duckdb.connect(
        config={"temp_directory": str(folder / "spill"), "memory_limit": "8GB"}
    ) as con:
        con.sql("SET enable_progress_bar = false")
        con.sql(f"COPY ({query}) TO {quoted(partial)}")
    return partial.rename(path)


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
