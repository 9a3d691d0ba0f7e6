"""What causes and a patch add to a diff. Run `python -m bench.answers` in the repository."""

from pathlib import Path

from bench.pairs import Bench, Job, apart, main
from bench.workloads import KEY

_RESULT = """
with arrowdiff.diff(left, right, **options) as d:
    answer = d.result({}).summary.n_different"""
_COMMAND = """
from arrowdiff.adapters.cli import main
sys.argv[1:] = [left, right, *options]
answer = main()"""


def _changed_columns(folder: Path) -> None:
    """Numbers, texts and times. Half of the columns have a cause, and half changed at random."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    chance, rows = np.random.default_rng(1), 2000
    left, right = {"id": np.arange(rows)}, {"id": np.arange(rows)}
    for n in range(150):
        one, other = chance.random((2, rows)) * 1000
        if n % 3 == 0:
            pair = one, one.round(1) if n % 2 else other
        elif n % 3 == 1:
            words = [[f"word {value:.2f}" for value in values] for values in (one, other)]
            pair = words[0], [word.upper() for word in words[0]] if n % 2 else words[1]
        else:
            times = [(values * 1e6).astype("datetime64[s]") for values in (one, other)]
            pair = times[0], times[0] + 3600 if n % 2 else times[1]
        left[f"c{n}"], right[f"c{n}"] = pair
    for name, columns in (("left", left), ("right", right)):
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")


def _formula_columns(folder: Path, width: int) -> None:
    """Every other column had its neighbour added to it, and the rest changed at random."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    left, right = np.random.default_rng(1).integers(10**6, size=(2, width, 2000))
    right[::2] = left[::2] + left[1::2]
    for name, numbers in (("left", left), ("right", right)):
        columns = {"id": np.arange(2000)} | {f"c{n}": values for n, values in enumerate(numbers)}
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")


def wide(bench: Bench) -> None:
    """The ratio must not rise with the width, as it would if every pair of columns were tried."""
    files = bench.scratch / "left.parquet", bench.scratch / "right.parquet"
    jobs = {
        option: Job(*files, {"key": "id"}, _RESULT.format(f"{option}=True"))
        for option in ("stats", "explain")
    }
    apart(_changed_columns, bench.scratch)
    bench.compare("150 changed columns", jobs)
    for width in (150, 600):
        apart(_formula_columns, bench.scratch, width)
        bench.compare(f"{width} columns, half of them formulas", jobs)


def explain(bench: Bench) -> None:
    for title, right in (("ordered", "right"), ("every row differs", "all_changed")):
        job = Job(bench.file("left"), bench.file(right))
        ways = {"plain": "", "explain": "explain=True"}
        bench.compare(
            title,
            {
                name: job._replace(body=_RESULT.format(arguments))
                for name, arguments in ways.items()
            },
        )


def _copy(source: Path, file: Path) -> None:
    import duckdb

    changed = "(l_tax + (hash(l_orderkey, l_linenumber) % 10 = 0)::INTEGER)::DECIMAL(15, 2)"
    with duckdb.connect(file) as con:
        con.sql(f"CREATE TABLE t AS SELECT * REPLACE ({changed} AS l_tax) FROM '{source}'")


def patch(bench: Bench) -> None:
    left, copy = bench.file("right_million"), bench.scratch / "copy.duckdb"
    apart(_copy, left, copy)
    flags = ["-k", ",".join(KEY), "-o", bench.scratch / "report.json"]
    jobs = {"plain": Job(left, f"{copy}#t", flags, _COMMAND)}
    for name in ("patch.sql", "patch.parquet"):
        jobs[name] = jobs["plain"]._replace(options=[*flags, "--patch", bench.scratch / name])
    bench.compare("A tenth of the rows differ", jobs)


def _across_a_condition(folder: Path, rows: int) -> None:
    """A tenth of the rows are open on one side only, and so must be looked up on the other."""
    import duckdb

    numbers = "SELECT range AS id, range % 20 <> {} AS is_open, range * 7 AS amount FROM range({})"
    with duckdb.connect(folder / "copy.duckdb") as con:
        con.sql(f"COPY ({numbers.format(0, rows)}) TO '{folder / 'left.parquet'}'")
        con.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, is_open BOOLEAN, amount BIGINT)")
        con.sql(f"INSERT INTO t {numbers.format(1, rows)}")


def patch_where(bench: Bench) -> None:
    """Ten times the rows should take no more than ten times as long."""
    for rows in (int(2e6 * bench.scale), int(2e7 * bench.scale)):
        folder = bench.scratch / str(rows)
        folder.mkdir()
        apart(_across_a_condition, folder, rows)
        flags = ["-k", "id", "--where", "is_open", "-o", folder / "report.json"]
        jobs = {
            "plain": Job(folder / "left.parquet", f"{folder / 'copy.duckdb'}#t", flags, _COMMAND)
        }
        for name in ("patch.parquet", "patch.sql"):
            jobs[name] = jobs["plain"]._replace(options=[*flags, "--patch", folder / name])
        bench.compare(f"{rows:,} rows under a condition", jobs)


if __name__ == "__main__":
    main(__doc__, wide, explain, patch, patch_where)
