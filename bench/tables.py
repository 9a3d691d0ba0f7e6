"""Compare many small PostgreSQL tables, against just reading both sides exactly.

Run `python -m bench.tables` in the repository. It starts its own PostgreSQL. Each job is a whole
process, and runs on a quarter of the tables too, to show whether its memory is flat.
"""

import argparse
import subprocess
import sys

from bench import process
from bench.databases import POSTGRESQL, TABLE
from tests.connectors.databases.servers import find_program, postgresql_server

CHANGED_EVERY = 50

# Each job is given the server and two schemas, and prints a number.
READ = """
from arrowdiff_connectors import ReadOptions, open_source
rows = 0
for schema in schemas:
    with open_source(server, ReadOptions(schema=schema)) as database:
        for table in database.tables().values():
            with table:
                rows += sum(batch.num_rows for batch in table.read())
print(rows)"""
COMPARE = """
import arrowdiff
results = arrowdiff.diff_tables(server, server, left_schema=schemas[0], right_schema=schemas[1])
assert all(table.result for table in results.tables)
print(sum(table.result.summary.n_different for table in results.tables))"""


def fill(server: str, schemas: list[str], tables: int, rows: int) -> None:
    """In every fiftieth table of the second schema, one row is changed."""
    script = [TABLE.format(name="model", rows=rows, **POSTGRESQL)]
    for schema in schemas:
        script.append(f"CREATE SCHEMA {schema}")
        for n in range(tables):
            script.append(f"CREATE TABLE {schema}.t{n} (LIKE model INCLUDING ALL)")
            script.append(f"INSERT INTO {schema}.t{n} SELECT * FROM model")
    for n in range(0, tables, CHANGED_EVERY):
        script.append(f"UPDATE {schemas[1]}.t{n} SET quantity = -1 WHERE id = 0")
    script += ["DROP TABLE model", "ANALYZE"]
    psql = [find_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", server]
    subprocess.run(psql, input=";\n".join(script), text=True, check=True)


def run(job: str, server: str, schemas: list[str], expected: int) -> tuple[float, float]:
    """Run a job, check its answer, and return its seconds and its peak memory in MB."""
    code = f"import sys; _, server, *schemas = sys.argv{job}"
    done = process.run(sys.executable, "-c", code, server, *schemas)
    if done.failed or int(done.output) != expected:
        sys.exit(f"a job gave {done.output.strip() or 'nothing'}, not {expected}")
    return done.seconds, done.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--rows", type=int, default=1000, help="in each table")
    parser.add_argument("--repeats", type=int, default=2, help="the fastest of them counts")
    arguments = parser.parse_args()
    print("| Tables | Rows in each | Read | Compare | Ratio | Peak, read | Peak, compare |")
    print("|---" * 7 + "|")
    with postgresql_server() as port:
        server, rows = f"postgresql://postgres@127.0.0.1:{port}/postgres", arguments.rows
        for name, tables in (
            ("quarter", max(1, arguments.tables // 4)),
            ("whole", arguments.tables),
        ):
            schemas = [f"{name}_left", f"{name}_right"]
            fill(server, schemas, tables, rows)
            jobs = (READ, 2 * tables * rows), (COMPARE, len(range(0, tables, CHANGED_EVERY)))
            rounds = [
                [run(job, server, schemas, expected) for job, expected in jobs]
                for _ in range(arguments.repeats)
            ]
            (read, read_peak), (compare, compare_peak) = (
                (min(seconds for seconds, _ in runs), max(peak for _, peak in runs))
                for runs in zip(*rounds, strict=True)
            )
            print(
                f"| {tables:,} | {rows:,} | {read:.2f} s | {compare:.2f} s | {compare / read:.2f} "
                f"| {read_peak:.0f} MB | {compare_peak:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
