"""Traffic and time against PostgreSQL and S3. Run `python -m bench.servers` in the repository."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from bench.pairs import Bench, Job, apart, main
from bench.process import peer_python
from bench.relay import relay
from bench.workloads import KEY, quoted
from tests.connectors.databases.servers import find_program, free_port, postgresql_server

_LINEITEM = """
    CREATE TABLE a (
        l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int,
        l_quantity numeric(15, 2), l_extendedprice numeric(15, 2), l_discount numeric(15, 2),
        l_tax numeric(15, 2), l_returnflag text, l_linestatus text, l_shipdate date,
        l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text,
        l_comment text, PRIMARY KEY (l_orderkey, l_linenumber));
    \\copy a FROM {} WITH (FORMAT csv, HEADER)
    CREATE TABLE b (LIKE a INCLUDING ALL);
    INSERT INTO b TABLE a;
    UPDATE b SET l_tax = l_tax + 1 WHERE hashtext(l_orderkey || '-' || l_linenumber) % {} = 0;
    VACUUM ANALYZE"""
_RELADIFF = """
tables = [reladiff.connect_to_table(*side.split("#"), options["key"]) for side in (left, right)]
columns = tables[0].database.query_table_schema(tables[0].table_path)
others = [name for name in columns if name not in options["key"]]
found = reladiff.diff_tables(*tables, extra_columns=tuple(others), algorithm="hashdiff")
answer = sum(sign == "-" for sign, _ in found)"""
_RECHECK = """
with arrowdiff.diff(left, right, **options) as d:
    answer = d.summary().n_different"""


@contextmanager
def _lineitems(bench: Bench, changed_every: int) -> Iterator[int]:
    script = _LINEITEM.format(quoted(bench.file("left_million.csv")), changed_every)
    with postgresql_server() as port:
        psql = [find_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", _tables(port)[0][:-2]]
        subprocess.run(psql, input=script, text=True, check=True)
        yield port


def _tables(port: int) -> list[str]:
    return [f"postgresql://postgres@127.0.0.1:{port}/postgres#{name}" for name in "ab"]


def checksums(bench: Bench) -> None:
    peer = peer_python("reladiff", "psycopg2-binary")
    with _lineitems(bench, 9400) as port, relay(port, 50e6) as link:
        job = Job(*_tables(link.port))
        jobs = {
            "streaming": job,
            "checksums": job._replace(options={"key": KEY, "checksums": True}),
            "reladiff": job._replace(body=_RELADIFF, python=peer, imports="import reladiff"),
        }
        bench.compare("PostgreSQL at 50 Mbit/s", jobs, link)


def where(bench: Bench) -> None:
    with _lineitems(bench, 100) as port, relay(port) as link:
        ways = {"not sent": "l_orderkey + 0 <= 1000", "sent": "l_orderkey <= 1000"}
        tables = _tables(link.port)
        jobs = {name: Job(*tables, {"key": KEY, "where": where}) for name, where in ways.items()}
        bench.compare("A filter on PostgreSQL", jobs, link)


def recheck(bench: Bench) -> None:
    for every in (1000, 10):
        with _lineitems(bench, every) as port, relay(port) as link:
            job = Job(*_tables(link.port), body=_RECHECK)
            again = job._replace(options={"key": KEY, "recheck": "1ms"})
            bench.compare(f"1 row in {every:,} differs", {"one pass": job, "recheck": again}, link)


def _upload(source: Path, folder: Path) -> None:
    import boto3

    extra = ", ".join(f"l_partkey + {n} AS extra_{n}" for n in range(24))
    query = f"SELECT *, {extra} FROM {quoted(source)} LIMIT 204800"
    with duckdb.connect() as con:
        con.sql(f"COPY ({query}) TO {quoted(folder / 't.parquet')} (ROW_GROUP_SIZE 20480)")
    client = boto3.client("s3")
    client.create_bucket(Bucket="bench")
    client.put_object(Bucket="bench", Key="t.parquet", Body=(folder / "t.parquet").read_bytes())


def s3(bench: Bench) -> None:
    port = free_port()
    moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(moto, **quiet) as server, relay(port) as link:
        os.environ |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "bench")
        os.environ |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{link.port}", "no_proxy": "127.0.0.1"}
        os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "20"}
        try:
            apart(_upload, bench.file("left"), bench.scratch)
            local = bench.scratch / "t.parquet"
            (copy := bench.scratch / "copy.parquet").write_bytes(local.read_bytes())
            jobs = {"local": Job(copy, local), "S3": Job("s3://bench/t.parquet", local)}
            bench.compare("10 row groups of 40 columns", jobs, link)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(__doc__, checksums, where, recheck, s3)
