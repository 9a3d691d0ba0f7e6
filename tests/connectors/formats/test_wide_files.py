"""The cost of a wide file grows in line with its columns."""

import cProfile
import json
import pstats

import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet
import pytest

from tests.connectors.checks import read

WRITERS = {
    "parquet": pyarrow.parquet.write_table,
    "orc": pyarrow.orc.write_table,
    "arrow": pyarrow.feather.write_feather,
    "csv": pyarrow.csv.write_csv,
    "json": lambda table, path: path.write_text(json.dumps(table.to_pylist())),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_ten_times_the_columns_take_ten_times_the_calls(tmp_path, suffix):
    def calls(width):
        table = pa.table({f"c{n}": ["x", "y"] if n % 2 else [1, 2] for n in range(width)})
        WRITERS[suffix](table, path := tmp_path / f"t.{suffix}")
        with cProfile.Profile() as profile:
            assert read(path, text_columns=table.column_names[1::2]).num_columns == width
        return pstats.Stats(profile).total_calls

    calls(2)  # the imports
    assert calls(300) < 11 * calls(30)
