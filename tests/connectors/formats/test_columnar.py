"""Parquet, Arrow IPC and ORC files."""

import datetime as dt
import io
import random

import duckdb
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from tests.connectors.awkward import COLUMNS, IS_OLDER_PYARROW, without
from tests.connectors.checks import changed_cells, check_awkward_values, one_column, read, values

NOT_IN_ORC = (
    *("uint8", "uint16", "uint32", "uint64", "float16", "decimal256", "string_view", "dictionary"),
    *("uuid", "json", "time_ms", "time_us", "time_ns", "duration", "interval", "null"),
    *("timestamp_s", "timestamp_us"),  # the year 9999, which pyarrow refuses
    *["struct", "nested"] * IS_OLDER_PYARROW,  # whose writer shifts the rows after a NULL struct
)


def write(table, path):
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=50, write_page_checksum=True)
    elif path.suffix == ".orc":
        orc.write_table(table, path)
    else:
        new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
        with new(path, table.schema) as writer:
            writer.write_table(table, 50)
    return path


@pytest.fixture(params=[".parquet", ".arrow", ".arrows", ".orc"])
def path(request, tmp_path):
    return tmp_path / f"table{request.param}"


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True)
    def _name(self, path):
        self.name = path.name

    def write(self, table, folder):
        return write(table, folder / self.name)


def test_awkward_values_come_back_and_the_smallest_change_is_found(path):
    names = {".parquet": without("interval"), ".orc": without(*NOT_IN_ORC)}
    check_awkward_values(
        lambda table, label: write(table, path.with_stem(label)), names.get(path.suffix, COLUMNS)
    )


@pytest.mark.parametrize("names", [["a", "a", "b"], ["a.b", "a", "A"], ["", "0", "é"]])
def test_columns_are_chosen_by_position_whatever_their_names(path, names):
    write(pa.table([[1], [{"b": 2, "c": 3}], [4]], names=names), path)
    with open_source(path) as source:
        columns = [source.read([n]).read_all().column(0).to_pylist() for n in range(3)]
    assert columns == [[1], [{"b": 2, "c": 3}], [4]]


def test_damage_is_an_error_or_at_least_never_a_short_table(path):
    whole = write(one_column(*map(str, range(120))), path).read_bytes()
    chance, refused = random.Random(1), 0
    for _ in range(60):
        start = chance.randrange(len(whole) - 8)
        path.write_bytes(whole[:start] + b"\x7f" * 8 + whole[start + 8 :])
        try:
            assert read(path).num_rows == 120
        except SourceError:
            refused += 1
    assert refused


def test_a_file_replaced_after_its_schema_was_read_is_an_error(path):
    with open_source(write(one_column(1), path)) as source:
        source.schema()
        write(one_column("a", "b"), path)
        with pytest.raises(SourceError, match="changed"):
            source.read().read_all()


def test_two_streams_in_one_file_are_not_read_as_the_first(tmp_path):
    path = write(one_column(1), tmp_path / "t.arrows")
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(SourceError, match="more follows"):
        read(path)


def test_orc_is_read_in_batches(tmp_path):
    path = write(one_column(*range(40_000)), tmp_path / "t.orc")
    assert read(path)["v"].num_chunks > 1
    assert changed_cells(path, one_column(*range(39_999), 0)) == [(39_999, "v")]


def test_wide_orc_gets_shorter_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("arrowdiff_connectors.formats.orc._MOST_BATCH_CELLS", 100)
    path = write(pa.table({f"c{n}": range(30) for n in range(10)}), tmp_path / "t.orc")
    assert [len(batch) for batch in read(path).to_batches()] == [10, 10, 10]


def test_a_parquet_schema_reads_no_page(tmp_path, monkeypatch):
    class Counted(io.FileIO):
        def read(self, size):
            starts.append(self.tell())
            return super().read(size)

    starts = []
    path = write(one_column(*"ab" * 100), tmp_path / "t.parquet")
    with open_source(path) as source:
        source.estimated_rows()
        monkeypatch.setattr(pa, "OSFile", lambda name: pa.PythonFile(Counted(name), "r"))
        assert source.schema().names == ["id", "v"]
    assert starts == []


def int96(table, tmp_path):
    path = tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    return path


FAR = [dt.datetime(9999, 12, 31, 23, 59, 59, 999_999), None, dt.datetime(1, 1, 1)]


@pytest.mark.parametrize(
    "table",
    [
        one_column(*FAR),
        one_column(FAR, None, []),
        one_column({"n": 1, "at": FAR[0]}, None),
        one_column([("a", FAR[0])], None, kind=pa.map_(pa.string(), pa.timestamp("us"))),
        one_column(None, kind=pa.timestamp("us")),
    ],
)
def test_int96_timestamps_of_any_year_do_not_wrap(table, tmp_path):
    assert values(int96(table, tmp_path)) == table.to_pydict()


def test_int96_nanoseconds_are_kept(tmp_path):
    table = one_column(1_700_000_000_000_000_001, -1, kind=pa.timestamp("ns"))
    assert read(int96(table, tmp_path)).equals(table)


def test_int96_that_no_type_holds_is_refused_by_name(tmp_path):
    table = pa.table({"far": FAR[:1], "fine": pa.array([1], pa.timestamp("ns"))})
    with pytest.raises(SourceError, match=r"'fine'.*'far'"):
        read(int96(table, tmp_path))


@pytest.mark.parametrize(
    ("value", "other"),
    [
        ("interval 1 day", "interval 1 month"),
        ("[interval 1 day, NULL]", "[interval '1 day 1 millisecond', NULL]"),
        ("{'a': 1, 'b': ['x']}::variant", "{'a': 1, 'b': ['y']}::variant"),
        ("12.50::variant", "12.51::variant"),
    ],
)
def test_a_variant_or_an_interval_is_compared_by_its_value(tmp_path, value, other):
    path = tmp_path / "t.parquet"
    duckdb.sql(f"copy (select 1 as id, [1] as a, {value} as v, 2 as b) to '{path}'")
    for shown, changed in ((value, 0), (other, 1)):
        plain = f"({shown})::json" if "variant" in shown else shown
        same = duckdb.sql(f"select 1 as id, [1] as a, {plain} as v, 2 as b")
        with arrowdiff.diff(path, same, key="id") as comparison:
            assert comparison.summary().n_different == changed
