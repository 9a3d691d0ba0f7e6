"""Compare a database table with its Parquet copy, against just reading the table exactly.

Run `python -m bench.databases` in the repository. It starts its own PostgreSQL. Each job is a
whole process, and runs at a quarter of the rows too, to show whether its memory is flat.
"""

import argparse
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench import process
from tests.connectors.databases.servers import find_program, postgresql_server

CHANGED_EVERY = 1000
TABLE = """
    CREATE TABLE {name} (
        id {key} PRIMARY KEY, customer integer, quantity integer, price numeric(12, 2),
        weight float8, status text, city text, note text, day date, at timestamp);
    INSERT INTO {name}
    WITH RECURSIVE r(n) AS (
        SELECT CAST(0 AS bigint) UNION ALL SELECT n + 1 FROM r WHERE n + 1 < {rows})
    SELECT n, n * 7919 % 100000, n % 50, n * 31 % 99999 / 100.0 + 0.005, n / 7.0,
           CASE n % 3 WHEN 0 THEN 'open' WHEN 1 THEN 'shipped' END, 'city ' || (n % 500),
           'a note about order ' || (n * 104729), {day}, {at}
    FROM r"""
POSTGRESQL = {
    "key": "bigint",
    "day": "date '2020-01-01' + (n % 2000)::int",
    "at": "timestamp '2020-01-01' + n * interval '1 second'",
}
SQLITE = {
    "key": "integer",
    "day": "date('2020-01-01', (n % 2000) || ' days')",
    "at": "datetime('2020-01-01', n || ' seconds')",
}

# Each job is given the table and the copy, and prints a number of rows.
COPY = f"""
import numpy as np, pyarrow as pa, pyarrow.parquet as pq
from arrowdiff_connectors import open_source
with open_source(table) as source, pq.ParquetWriter(copy, source.schema()) as writer:
    rows = source.read(order_by=[0]).read_all()
    changed = rows["id"].to_numpy() % {CHANGED_EVERY} == 0
    quantity = pa.array(rows["quantity"].to_numpy() + changed, rows["quantity"].type)
    writer.write_table(rows.set_column(2, "quantity", quantity), 1 << 17)
print(changed.sum())"""
READ = """
from arrowdiff_connectors import open_source
with open_source(table) as source:
    print(sum(batch.num_rows for batch in source.read()))"""
COMPARE = """
import arrowdiff
with arrowdiff.diff(table, copy, key=["id"]) as comparison:
    print(sum(batch.num_rows for batch in comparison.rows()))"""


def run(job: str, table: str, copy: Path, expected: int) -> tuple[float, float]:
    """Run a job, check its answer, and return its seconds and its peak memory in MB."""
    done = process.run(
        sys.executable, "-c", f"import sys; _, table, copy = sys.argv{job}", table, copy
    )
    if done.failed or int(done.output) != expected:
        sys.exit(f"a job on {table} gave {done.output.strip() or 'no'} rows, not {expected}")
    return done.seconds, done.megabytes


def measure(label: str, table: str, copy: Path, rows: int, repeats: int) -> None:
    changed = len(range(0, rows, CHANGED_EVERY))
    run(COPY, table, copy, changed)
    pairs = [
        (run(READ, table, copy, rows), run(COMPARE, table, copy, changed)) for _ in range(repeats)
    ]
    (read, read_peak), (compare, compare_peak) = (
        (min(seconds for seconds, _ in runs), max(peak for _, peak in runs))
        for runs in zip(*pairs, strict=True)
    )
    print(
        f"| {label} | {rows:,} | {read:.2f} s | {compare:.2f} s | {compare / read:.2f} "
        f"| {read_peak:.0f} MB | {compare_peak:.0f} MB |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of them counts")
    arguments = parser.parse_args()
    print("| Database | Rows | Read | Compare | Ratio | Peak, read | Peak, compare |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, postgresql_server() as port:
        server = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        file, copy = Path(folder, "orders.db"), Path(folder, "orders.parquet")
        for name, rows in (("quarter", arguments.rows // 4), ("whole", arguments.rows)):
            script = TABLE.format(name=name, rows=rows, **POSTGRESQL)
            psql = [find_program("psql"), "-Xq", server, "-c", script, "-c", "VACUUM ANALYZE"]
            subprocess.run(psql, check=True)
            measure("PostgreSQL", f"{server}#{name}", copy, rows, arguments.repeats)
            with closing(sqlite3.connect(file)) as connection:
                connection.executescript(TABLE.format(name=name, rows=rows, **SQLITE))
            measure("SQLite", f"{file}#{name}", copy, rows, arguments.repeats)


if __name__ == "__main__":
    main()
