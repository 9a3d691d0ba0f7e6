"""Each way to find the mismatching rows. `python contenders.py NAME JOB` runs one as a process.

A contender yields (status, order keys, line numbers) while it consumes every mismatching row.
"""

import json
import sys
import tempfile
import time

WITNESSES = ("l_orderkey", "l_linenumber")


def with_arrowdiff(left, right, key, options):
    import arrowdiff

    with arrowdiff.diff(left, right, key=key, **options) as d:
        for batch in d.rows():
            status = batch["diff_status"][0].as_py()
            side = "_right" if status == "right_only" else "_left"
            yield (
                status,
                *(batch[name if name in (key or ()) else name + side] for name in WITNESSES),
            )


def only_reading(left, right, key, options):
    """Both sides through their connectors, one thread each, and nothing compared."""
    from concurrent.futures import ThreadPoolExecutor

    from arrowdiff_connectors import open_source

    def read(path):
        with open_source(path) as source:
            return sum(batch.num_rows for batch in source.read())

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(read, (left, right)))
    return ()


def hand_sql(left, right, key, options):
    """DuckDB reading the files itself: a check for repeated keys, then one null-safe full join."""
    import duckdb
    import pyarrow.compute as pc

    with (
        tempfile.TemporaryDirectory() as spill,
        duckdb.connect(config={"temp_directory": spill}) as con,
    ):
        con.sql("SET enable_progress_bar = false; SET preserve_insertion_order = false")
        if "memory_limit" in options:
            con.sql(f"SET memory_limit = '{options['memory_limit']}'")
        for name, path in (("l", left), ("r", right)):
            # A text file is parsed once, not once for each query.
            con.sql(
                f"CREATE {'VIEW' if path.endswith('.parquet') else 'TABLE'} {name} AS FROM '{path}'"
            )
        columns = con.sql("FROM l").columns
        query = _keyed_sql(con, columns, key, options) if key else _keyless_sql(columns)
        for batch in con.sql(query).to_arrow_reader(1 << 17):
            for status in pc.unique(batch["status"]):
                rows = batch.select(WITNESSES).filter(pc.equal(batch["status"], status))
                yield status.as_py(), *rows.columns


def _keyed_sql(con, columns, key, options):
    for side in "lr":
        repeats = f"SELECT 1 FROM {side} GROUP BY {', '.join(key)} HAVING count(*) > 1 LIMIT 1"
        assert not con.sql(repeats).fetchall()
    values = [name for name in columns if name not in key]
    bands = options.get("tolerance", {})
    differs = " OR ".join(
        f"(l.{c} IS DISTINCT FROM r.{c} AND coalesce(abs(l.{c} - r.{c}) > {bands[c]}, true))"
        if c in bands
        else f"l.{c} IS DISTINCT FROM r.{c}"
        for c in values
    )
    return f"""
        SELECT CASE WHEN r.here IS NULL THEN 'left_only' WHEN l.here IS NULL THEN 'right_only'
                    ELSE 'different' END AS status,
               {", ".join(f"coalesce(l.{c}, r.{c}) AS {c}" for c in {*key, *WITNESSES})},
               {", ".join(f"l.{c} AS {c}_left, r.{c} AS {c}_right" for c in values)}
        FROM (SELECT *, true AS here FROM l) l FULL JOIN (SELECT *, true AS here FROM r) r
        ON {" AND ".join(f"l.{c} IS NOT DISTINCT FROM r.{c}" for c in key)}
        WHERE l.here IS NULL OR r.here IS NULL OR {differs}"""


def _keyless_sql(columns):
    return f"""
        SELECT CASE WHEN surplus > 0 THEN 'left_only' ELSE 'right_only' END AS status, *,
               unnest(range(abs(surplus)::BIGINT))
        FROM (SELECT {", ".join(columns)}, sum(side) AS surplus
              FROM (SELECT *, 1 AS side FROM l UNION ALL SELECT *, -1 FROM r)
              GROUP BY ALL HAVING surplus <> 0)"""


def _scan(left, right):
    """The peers need like types, so the right side is cast to the left's."""
    import polars as pl

    one, other = (
        pl.scan_csv(path, try_parse_dates=True) if path.endswith(".csv") else pl.scan_parquet(path)
        for path in (left, right)
    )
    return one, other.cast(dict(one.collect_schema()))


def _witnesses(frame, status, suffix=""):
    names = (name if name in frame.columns else name + suffix for name in WITNESSES)
    return status, *(frame[name].to_numpy() for name in names)


def polars_join(left, right, key, options):
    import polars as pl

    one, other = _scan(left, right)
    columns = one.collect_schema().names()
    if not key:
        both = pl.concat([one.with_columns(side=1), other.with_columns(side=-1)])
        rows = both.group_by(columns).agg(pl.sum("side")).filter(pl.col("side") != 0)
        rows = rows.collect(engine="streaming")
        yield _witnesses(rows.filter(pl.col("side") > 0), "left_only")
        yield _witnesses(rows.filter(pl.col("side") < 0), "right_only")
        return
    bands = options.get("tolerance", {})
    differs = pl.any_horizontal(
        (pl.col(c) - pl.col(f"{c}_right")).abs() > bands[c]
        if c in bands
        else pl.col(c).ne_missing(pl.col(f"{c}_right"))
        for c in columns
        if c not in key
    )
    sides = one.with_columns(here=True), other.with_columns(here=True)
    joined = sides[0].join(sides[1], key, "full", nulls_equal=True, coalesce=True, validate="1:1")
    lost, added = pl.col("here_right").is_null(), pl.col("here").is_null()
    rows = joined.filter(lost | added | differs).collect(engine="streaming")
    yield _witnesses(rows.filter(~lost & ~added), "different")
    yield _witnesses(rows.filter(lost), "left_only")
    yield _witnesses(rows.filter(added).drop(set(WITNESSES) - set(key)), "right_only", "_right")


def with_diffly(left, right, key, options):
    from diffly import compare_frames

    one, other = _scan(left, right)
    # diffly applies a tolerance to floats only.
    floats = dict.fromkeys(options.get("tolerance", ()), float)
    one, other = one.cast(floats), other.cast(floats)
    bands = dict.fromkeys(set(one.collect_schema()) - set(key), 0.0) | options.get("tolerance", {})
    comparison = compare_frames(one, other, primary_key=key, abs_tol=bands, rel_tol=0)
    yield _witnesses(comparison.joined_unequal(), "different", "_left")
    yield _witnesses(comparison.left_only(), "left_only")
    yield _witnesses(comparison.right_only(), "right_only")


def with_datacompy(left, right, key, options):
    from datacompy import PolarsCompare

    one, other = (side.collect() for side in _scan(left, right))
    comparison = PolarsCompare(one, other, key, abs_tol=options.get("tolerance", 0))
    yield _witnesses(comparison.all_mismatch(), "different", "_df1")
    yield _witnesses(comparison.df1_unq_rows, "left_only")
    yield _witnesses(comparison.df2_unq_rows, "right_only")


CONTENDERS = {
    "arrowdiff": with_arrowdiff,
    "reading": only_reading,
    "hand SQL": hand_sql,
    "polars": polars_join,
    "diffly": with_diffly,
    "datacompy": with_datacompy,
}


def main(name, job):
    """Print when the first rows came, and for each status a count and a checksum of its keys."""
    import numpy as np

    first, found = None, {}
    for status, orders, lines in CONTENDERS[name](*json.loads(job)):
        first = first or time.time()
        orders, lines = (
            column if isinstance(column, np.ndarray) else np.from_dlpack(column)
            for column in (orders, lines)
        )
        mixed = (orders.astype(np.uint64) * 16 + lines.astype(np.uint64)) * 0x9E3779B97F4A7C15
        count, checksum = found.get(status, (0, 0))
        if len(mixed):
            found[status] = (
                count + len(mixed),
                (checksum + int((mixed ^ (mixed >> 29)).sum())) % 2**64,
            )
    print(json.dumps({"first": first, "found": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
