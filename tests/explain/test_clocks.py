"""A zone's clock, against Arrow's own reading of it."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from arrowdiff.explain.causes.times.clocks import clock_at, instants_at


@pytest.mark.skipif(sys.platform == "win32", reason="Arrow may have no zones here")
@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia"])
def test_every_quarter_of_an_hour_of_a_year(zone):
    """In 2011 Apia skipped a whole day. Lord Howe's clocks change by half an hour."""
    times = pa.array(np.arange("2011-01-01", "2012-01-02", 900_000, dtype="datetime64[ms]"))
    assert clock_at(times, zone) == pc.local_timestamp(times.view(pa.timestamp("ms", zone)))
    for way in ("earliest", "latest"):
        expected = pc.assume_timezone(times, zone, ambiguous=way, nonexistent=way)
        assert instants_at(times, zone, way == "latest") == expected.view(times.type)


def test_nulls_and_distant_summers():
    times = pa.array(np.array(["2100-07-01T12", "NaT", "-3000-01-01"], "datetime64[s]"))
    moved = clock_at(times, "America/New_York").cast(pa.int64())
    gaps = pc.subtract(moved, times.cast(pa.int64()))
    assert gaps.to_pylist() == [-4 * 3600, None, -17762]
