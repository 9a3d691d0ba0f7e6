"""Wide Parquet row groups, which are decoded a few columns at a time into a scratch file."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.formats import parquet
from arrowdiff_connectors.formats.parquet import column_groups, row_groups
from tests.connectors.awkward import awkward_table, without
from tests.connectors.checks import check_awkward_values, read
from tests.connectors.disks import full_disk

WIDE = pa.table({f"c{n}": [f"{n}-{row // 20}" for row in range(100)] for n in range(7)})


@pytest.fixture(autouse=True)
def stored(monkeypatch):
    """Two columns make a group. This gains an item for each group that is stored."""
    monkeypatch.setattr(parquet, "_GROUP_COLUMNS", 2)
    monkeypatch.setattr(row_groups, "_MOST_PAGE_BYTES", 0)
    monkeypatch.setattr(row_groups, "_MOST_BATCH_ROWS", 20)
    calls, store = [], column_groups._store
    monkeypatch.setattr(column_groups, "_store", lambda *given: calls.append(1) or store(*given))
    return calls


def write(table, path):
    pq.write_table(table, path, row_group_size=60, write_page_checksum=True)
    return path


@pytest.fixture
def source(tmp_path):
    (tmp_path / "scratch").mkdir()
    with open_source(write(WIDE, tmp_path / "t.parquet"), None, tmp_path / "scratch") as source:
        yield source
    assert not list(source.temp_dir.iterdir())


class TestConformance(SourceConformance):
    def write(self, table, folder):
        return write(table, folder / "t.parquet")


def test_awkward_values_come_back_and_the_smallest_change_is_found(tmp_path, stored):
    check_awkward_values(
        lambda table, label: write(table, tmp_path / f"{label}.parquet"), without("interval")
    )
    assert stored


def test_chosen_nested_and_dictionary_columns_are_as_without_groups(tmp_path, stored, monkeypatch):
    table = awkward_table(["map", "dictionary", "int8", "nested", "uuid", "struct", "json"])
    chosen = [1, 2, 4, 5, 7]
    with open_source(write(table, tmp_path / "t.parquet")) as source:
        in_groups = source.read(chosen).read_all()
        monkeypatch.setattr(row_groups, "_MOST_PAGE_BYTES", 1 << 20)
        assert in_groups.equals(source.read(chosen).read_all(), check_metadata=True)
    assert in_groups.to_pylist() == table.select(chosen).to_pylist()
    assert len(stored) == 3  # small row groups are read together


def test_empty_row_groups_hold_no_rows(tmp_path, stored):
    with pq.ParquetWriter(path := tmp_path / "t.parquet", WIDE.schema) as writer:
        for part in (WIDE[:0], WIDE[:30], WIDE[:0], WIDE[30:], WIDE[:0]):
            writer.write_table(part)
    assert pq.read_metadata(path).num_row_groups == 5
    assert read(path).to_pydict() == WIDE.to_pydict()
    assert len(stored) == 4


def group(name, *lengths):
    """Batches of these lengths that count up, each with a dictionary of its own."""
    numbers = iter(range(sum(lengths)))
    texts = (pa.array([str(next(numbers)) for _ in range(n)], pa.string()) for n in lengths)
    return [pa.record_batch({name: values.dictionary_encode()}) for values in texts]


def test_groups_whose_batches_differ_in_length_stay_in_step():
    batches = column_groups.rejoined(
        [group("x", 7), group("y", 1, 0, 4, 2), group("z", 3, 3, 1)], None
    )
    assert pa.Table.from_batches(batches).to_pydict() == {c: list("0123456") for c in "xyz"}


@pytest.mark.parametrize("lengths", [(), (3,), (2, 3), (4, 1)])
def test_groups_that_differ_in_length_are_damage(lengths):
    with pytest.raises(SourceError, match="differ in length"):
        list(column_groups.rejoined([group("x", 4), group("y", *lengths)], None))


def test_a_damaged_page_is_no_fault_of_the_disk(source):
    chunk = pq.read_metadata(source.path).row_group(1).column(5)
    data = bytearray(source.path.read_bytes())
    data[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 1
    source.path.write_bytes(data)
    with pytest.raises(SourceError, match=r"cannot be read as Parquet.*checksum"):
        source.read().read_all()


@pytest.mark.parametrize("room", [0, 3000])
def test_a_full_disk_names_the_option(source, room):
    with pytest.raises(SourceError, match="temp_dir"), full_disk(room):
        source.read().read_all()


def test_the_scratch_file_goes_in_temp_dir(source, tmp_path):
    with open_source(source.path, None, tmp_path / "missing") as homeless:
        reader = homeless.read()
        with pytest.raises(SourceError, match="temp_dir"):
            reader.read_all()


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="counts open files in /dev/fd")  # noqa: PTH112
def test_an_abandoned_read_leaves_no_file_or_handle(source):
    before = set(os.listdir("/dev/fd"))  # noqa: PTH208
    reader = source.read()
    reader.read_next_batch()
    assert not list(source.temp_dir.iterdir())
    del reader
    assert set(os.listdir("/dev/fd")) <= before  # noqa: PTH208


def test_cancel_does_not_wait_for_the_last_group(source, stored, monkeypatch):
    with monkeypatch.context() as patch:
        store = column_groups._store
        patch.setattr(column_groups, "_store", lambda *given: source.cancel() or store(*given))
        with pytest.raises(SourceError, match="cancelled"):
            source.read().read_all()
    assert len(stored) == 1
    assert source.read().read_all().num_rows == len(WIDE)
