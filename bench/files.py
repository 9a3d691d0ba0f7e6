"""Filters, shared files, cores and small pieces. Run `python -m bench.files` in the repository."""

from pathlib import Path

from bench.pairs import DIFF, IMPORTS, Bench, Job, apart, main
from bench.workloads import KEY

_LAKE_IMPORTS = (
    f"{IMPORTS}, arrowdiff_connectors.formats.parquet, deltalake, pandas, "
    "pyiceberg.io.pyarrow, pyiceberg.table"
)
_READ = """
import pyarrow.dataset
answer = sum(pyarrow.dataset.dataset(path).to_table().num_rows for path in (left, right))"""
_LOOP = """
import pathlib
files = [file for folder in (left, right) for file in pathlib.Path(folder).iterdir()]
answer = sum(pyarrow.parquet.ParquetFile(file).read(use_threads=False).num_rows for file in files)
"""
# Linux keeps each thread's processor time until it ends, so it is looked at while they run.
_BUSIEST = f"""
import pathlib, threading
pyarrow.set_cpu_count(options["threads"])  # as on a machine with that many cores
def spent():
    found = {{}}
    for task in pathlib.Path("/proc/self/task").iterdir():
        try:
            found[task.name] = int((task / "schedstat").read_text().split()[0])
        except (OSError, IndexError):
            pass
    return found
before, most, ended = spent(), {{}}, threading.Event()
def watch():
    while not ended.wait(0.01):
        most.update(spent())
(watcher := threading.Thread(target=watch)).start()
{DIFF}
ended.set()
watcher.join()
most.pop(str(watcher.native_id), None)
work = [total - before.get(task, 0) for task, total in most.items()]
answer = f"{{max(work) / sum(work):.0%}} on the busiest thread"
"""


def _partition(source: Path, folder: Path) -> None:
    import duckdb

    query = f"SELECT *, strftime(l_shipdate, 'm%Y%m') AS month FROM '{source}'"
    duckdb.connect().sql(f"COPY ({query}) TO '{folder}' (FORMAT parquet, PARTITION_BY month)")


def where(bench: Bench) -> None:
    files = bench.file("left"), bench.file("right")
    ways = {"not sent": "l_orderkey + 0 <= 1000", "sent": "l_orderkey <= 1000"}
    jobs = {name: Job(*files, {"key": KEY, "where": where}) for name, where in ways.items()}
    bench.compare("A filter on row groups", jobs)
    folders = bench.scratch / "left", bench.scratch / "right"
    for file, folder in zip(files, folders, strict=True):
        apart(_partition, file, folder)
    ways = {"not sent": "month = 'm199501' OR l_tax < 0", "sent": "month = 'm199501'"}
    jobs = {name: Job(*folders, {"key": KEY, "where": where}) for name, where in ways.items()}
    bench.compare("A filter on partitions", jobs)


def _versions(source: Path, folder: Path, kind: str, rewritten: int) -> tuple[str, int]:
    """Forty files, of which some are written again. The table, and its earlier version."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from tests.connectors.lakes.writers import delta, iceberg

    table = pq.read_table(source)
    table = table[: len(table) // 2]
    parts = pa.array([n * 40 // len(table) for n in range(len(table))])
    table = table.append_column("part", parts)
    later = table.filter(pc.field("part") < rewritten)[1:]
    if kind == "Delta":
        delta(table, folder, partition_by=["part"])
        delta(later, folder, mode="overwrite", predicate=f"part < {rewritten}")
        return str(folder), 0
    stored = iceberg(table[:0], folder)
    stored.update_spec().add_identity("part").commit()
    stored.append(table)
    first = stored.current_snapshot().snapshot_id
    stored.overwrite(later, f"part < {rewritten}")
    return stored.metadata_location, first


def lakes(bench: Bench) -> None:
    for kind in ("Delta", "Iceberg"):
        jobs, imports = {}, f"{_LAKE_IMPORTS}, arrowdiff_connectors.lakes.{kind.lower()}"
        for rewritten in (40, 1):
            folder = bench.scratch / f"{kind}{rewritten}"
            table, first = apart(_versions, bench.file("left"), folder, kind, rewritten)
            options = {"key": KEY, "left_table_version": first}
            jobs[f"{rewritten} of 40 files rewritten"] = Job(table, table, options, imports=imports)
        bench.compare(kind, jobs)


def cores(bench: Bench) -> None:
    files = bench.file("left"), bench.file("right")
    jobs = {f"threads={n}": Job(*files, {"key": KEY, "threads": n}) for n in (2, 8)}
    bench.compare("Ordered Parquet", jobs)
    watched = {name: job._replace(body=_BUSIEST) for name, job in jobs.items()}
    bench._replace(repeats=1).compare("Ordered Parquet, watched", watched, agree=False)


def _pieces(source: Path, folder: Path, count: int) -> None:
    import pyarrow.parquet as pq

    table = pq.read_table(source)[: 100 * count]
    pq.write_table(table, folder.with_suffix(".parquet"), row_group_size=100)
    folder.mkdir()
    for n in range(count):
        pq.write_table(table[100 * n : 100 * n + 100], folder / f"{n}.parquet")


def pieces(bench: Bench) -> None:
    for side in ("left", "right"):
        apart(_pieces, bench.file(side), bench.scratch / side, int(1500 * bench.scale))
    for title, suffix in (("Files of 100 rows", ""), ("Row groups of 100 rows", ".parquet")):
        job = Job(bench.scratch / f"left{suffix}", bench.scratch / f"right{suffix}")
        bench.compare(title, {"pyarrow reads": job._replace(body=_READ), "diff": job}, agree=False)
    job = Job(bench.scratch / "left", bench.scratch / "right", clock="process_time")
    jobs = {"a plain loop reads": job._replace(body=_LOOP), "diff": job}
    bench.compare("Files of 100 rows, in processor time", jobs, agree=False)


def _long_texts(path: Path, rows: int, is_first_null: bool) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({"id": pa.int64(), "text": pa.string()})
    with pq.ParquetWriter(path, schema) as writer:
        for start, end in ((0, 1000), (1000, rows)):
            texts = [
                None if is_first_null and not start else f"{n:0500}" for n in range(start, end)
            ]
            writer.write_table(pa.table([range(start, end), texts], schema=schema), rows)


def dictionaries(bench: Bench) -> None:
    jobs = {}
    for name, is_first_null in (("no NULL", False), ("NULL in the first row group", True)):
        files = [bench.scratch / f"{side}{is_first_null}.parquet" for side in "ab"]
        for file in files:
            apart(_long_texts, file, int(1_000_000 * bench.scale), is_first_null)
        jobs[name] = Job(*files, {"key": "id", "memory_limit": "64MB"})
    bench.compare("Long texts in 64MB", jobs)


if __name__ == "__main__":
    main(__doc__, where, lakes, cores, pieces, dictionaries)
