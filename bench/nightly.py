"""Time the two shortcuts of a nightly run on many PostgreSQL tables.

Run `python -m bench.nightly` in the repository. It starts its own PostgreSQL.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from bench import process
from bench.relay import relay
from bench.tables import CHANGED_EVERY, fill
from tests.connectors.databases.servers import find_program, postgresql_server

SCHEMAS = ["left_side", "right_side"]
SIDES = ["--all-tables", "--left-schema", SCHEMAS[0], "--right-schema", SCHEMAS[1]]
DELAY_SECONDS = 0.02

# The command, timed from when its modules are loaded.
WITHOUT_IMPORTS = """
import sys, time
import arrowdiff.adapters.cli.commands, arrowdiff.jobs.schemas
import arrowdiff.reports.formats.terminal, arrowdiff_connectors.databases.postgresql.reading
import adbc_driver_postgresql
from arrowdiff.adapters.cli import main
started = time.perf_counter()
assert main(sys.argv[1:]) == 0
print(time.perf_counter() - started)"""


def uri(port: int) -> str:
    return f"postgresql://postgres@127.0.0.1:{port}/postgres"


def checked(*command: object) -> process.Run:
    done = process.run(*command)
    if done.failed:
        sys.exit(f"this failed: {command}")
    return done


def counts(port: int, tables: int, rows: int, repeats: int) -> str:
    """`schema --all-tables --counts`, against a psql script that only counts both sides."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "count.sql")
        names = [f"{schema}.t{number}" for schema in SCHEMAS for number in range(tables)]
        script.write_text("".join(f"SELECT count(*) FROM {name};\n" for name in names))
        ours, theirs = [], []
        for _ in range(repeats):
            by_psql = checked(find_program("psql"), "-XAt", "-f", script, uri(port))
            assert by_psql.output.split() == [str(rows)] * len(names)
            theirs.append(by_psql.seconds)
            command = ["schema", uri(port), uri(port), *SIDES, "--counts", "--fail-on-drift"]
            *report, seconds = checked(
                sys.executable, "-c", WITHOUT_IMPORTS, *command
            ).output.split()
            assert report.count(f"{rows:,}") >= len(names)
            ours.append(float(seconds))
    ratio = statistics.median(own / other for own, other in zip(ours, theirs, strict=True))
    times = f"{statistics.median(ours):.2f} s | psql, {statistics.median(theirs):.2f} s"
    return f"| `schema --counts`, {tables} tables | {times} | {ratio:.2f} times as long |"


def jobs(port: int, tables: int, repeats: int) -> str:
    """`--jobs 4` against `--jobs 1`, as whole commands, over a link with a delay."""
    seconds: dict[int, list[float]] = {1: [], 4: []}
    with relay(port, delay_seconds=DELAY_SECONDS) as link:
        command = [sys.executable, "-m", "arrowdiff", uri(link.port), uri(link.port), *SIDES]
        for _ in range(repeats):
            for number, times in seconds.items():
                done = checked(*command, "--format", "json", "--jobs", number)
                statuses = [table["status"] for table in json.loads(done.output)["tables"]]
                assert statuses.count("equal") == tables - len(range(0, tables, CHANGED_EVERY))
                times.append(done.seconds)
    ratio = statistics.median(one / four for one, four in zip(*seconds.values(), strict=True))
    one, four = map(statistics.median, seconds.values())
    times = f"{four:.1f} s | `--jobs 1`, {one:.1f} s"
    return f"| `--jobs 4`, {tables} tables, 20 ms away | {times} | {ratio:.2f} times as fast |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--rows", type=int, default=1000, help="in each table")
    parser.add_argument("--repeats", type=int, default=3, help="pairs of runs; the median counts")
    parser.add_argument("--only", choices=["counts", "jobs"])
    arguments = parser.parse_args()
    print("| Job | Ours | Against | Ratio |\n|---|---|---|---|")
    with postgresql_server() as port:
        fill(uri(port), SCHEMAS, arguments.tables, arguments.rows)
        if arguments.only != "jobs":
            print(counts(port, arguments.tables, arguments.rows, arguments.repeats), flush=True)
        if arguments.only != "counts":
            print(jobs(port, arguments.tables, arguments.repeats))


if __name__ == "__main__":
    main()
