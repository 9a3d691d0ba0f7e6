"""The executors' tasks, run in this process with a dictionary in place of the shuffle."""

import math
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.options import Options
from arrowdiff.spark import parcels, tasks
from arrowdiff.spark.assignment import Assignment
from arrowdiff.spark.parcels import Label

NUMBERS = range(200)
DAYS = [date(2024, 1, 1) + timedelta(n) for n in NUMBERS]


def scatter(assignment, side, batches):
    positions = range(len(assignment.schemas[side]))
    return parcels.from_spark(tasks.scatter(assignment, side, positions, iter(batches)))


def job_for(tables, buckets, **options):
    schemas = tuple(table.schema for table in tables)
    return Assignment(schemas, Options.parse(**options), buckets).for_tasks()


@pytest.mark.parametrize("key", ["k", None])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        (pa.array(NUMBERS, pa.int16()), NUMBERS),
        (NUMBERS, [float(n) for n in NUMBERS]),
        (NUMBERS, [f"{n}.0" for n in NUMBERS]),
        (NUMBERS, pa.array(map(Decimal, NUMBERS), pa.decimal128(38, 20))),
        ([n / 10 for n in NUMBERS], [Decimal(n) / 10 for n in NUMBERS]),
        (pa.array([n / 8 for n in NUMBERS], pa.float32()), [n / 8 for n in NUMBERS]),
        ([0.0, math.nan, None], [-0.0, -math.nan, None]),
        (DAYS, [datetime.combine(day, time()) for day in DAYS]),
        (DAYS, [day.isoformat() for day in DAYS]),
        ([{"x": n, "y": "a"} for n in NUMBERS], [{"y": "a", "x": float(n)} for n in NUMBERS]),
    ],
)
def test_equal_keys_of_different_types_land_in_one_bucket(left, right, key):
    tables = [pa.table({"k": keys, "row": range(len(keys))}) for keys in (left, right)]
    assignment = job_for(tables, 64, key=key)
    homes = [{}, {}]
    for side, table in enumerate(tables):
        for parcel in scatter(assignment, side, table.to_batches(70 + side)):
            rows = parcels.unpack_rows(parcel).column(1).to_pylist()
            homes[side] |= dict.fromkeys(rows, parcel.bucket)
    assert homes[0] == homes[1] and len(homes[0]) == len(left)
    assert len(set(homes[0].values())) > len(left) // 5


def test_a_bucket_larger_than_memory_goes_through_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_DIRS", str(tmp_path))
    rows, step = 300_000, 5_000
    text = pa.array(["x" * 400] * step)

    def batches(starts):
        return (pa.record_batch({"id": np.arange(n, n + step), "v": text}) for n in starts)

    assignment = job_for([next(batches([0]))] * 2, 1, key="id", memory_limit="32MB")
    peaks = defaultdict(int)
    before = pa.total_allocated_bytes()

    def watched(parcel):
        peaks["memory"] = max(peaks["memory"], pa.total_allocated_bytes() - before)
        peaks["parcel"] = max(peaks["parcel"], len(parcel.content))
        return parcel

    def arriving():
        yield from map(watched, scatter(assignment, 0, batches(range(0, rows, step))))
        yield from map(watched, scatter(assignment, 1, batches(range(rows, 0, -step))))
        peaks["disk"] = sum(file.stat().st_size for file in tmp_path.rglob("*.arrows"))

    judged = parcels.from_spark(
        tasks.compare(assignment, parcels.to_spark(arriving(), pa.binary()))
    )
    *mismatches, tally = map(watched, judged)
    assert tally.label == Label.TALLY and b'"n_identical": 295000' in tally.content
    assert sum(parcels.unpack_mismatches(parcel).count for parcel in mismatches) == 2 * step
    assert peaks["disk"] > 240e6 and peaks["memory"] < 64e6 and peaks["parcel"] < 1.1e6
    assert not list(tmp_path.iterdir())


def test_an_executor_with_other_versions_is_refused():
    table = pa.table({"id": [1]})
    assignment = replace(job_for([table, table], 2), versions="arrowdiff 0.0.1 with DuckDB 2.0.0")
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"the driver has arrowdiff 0\.0\.1"):
        list(scatter(assignment, 0, table.to_batches()))


def test_without_pyspark_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"arrowdiff\[spark\]"):
        arrowdiff.spark.diff(None, None)


def test_the_driver_needs_no_py4j():
    """pyspark-client comes without it."""
    pytest.importorskip("pyspark")
    code = "import sys; sys.modules['py4j.protocol'] = None; import arrowdiff.spark.cluster"
    first = "import pyspark.sql, pyspark.sql.pandas.types; "
    assert subprocess.run([sys.executable, "-c", first + code]).returncode == 0
