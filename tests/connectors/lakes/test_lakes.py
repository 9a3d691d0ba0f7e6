"""Delta and Iceberg tables."""

import datetime as dt
import json
import shutil
import struct
import sys
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.typedef import Record
from pyiceberg.types import StringType
from pyroaring import BitMap

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.lakes import iceberg_deletes
from tests.connectors.awkward import without
from tests.connectors.checks import (
    changed_cells,
    check_awkward_values,
    one_column,
    read,
    values,
    warnings,
)
from tests.connectors.lakes.writers import delta, iceberg

IN_NEITHER = (
    *("uint32", "uint64", "decimal256", "json", "time_ms", "time_ns", "duration", "interval"),
    *("timestamp_ns", "timestamp_zoned", "float16", "null"),
)
NOT_IN_DELTA = (*IN_NEITHER, "uint8", "uint16", "time_us", "uuid")
NOT_IN_ICEBERG = (*IN_NEITHER, "date64", "nested")  # pyiceberg writes its NULLs as empty lists


@pytest.fixture(params=["delta", "iceberg"])
def store(request):
    def store(table, folder):
        (delta if request.param == "delta" else iceberg)(table, folder)
        return folder

    store.name = request.param
    return store


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True)
    def _store(self, store):
        self.write = store


def test_awkward_values_come_back_and_the_smallest_change_is_found(store, tmp_path):
    names = without(*(NOT_IN_DELTA if store.name == "delta" else NOT_IN_ICEBERG))

    def in_several_files(table, label):
        first, *rest = (pa.table(batch) for batch in table.to_batches())
        if store.name == "delta":
            for part in (first, *rest):
                delta(part, tmp_path / label, mode="append")
        else:
            stored = iceberg(first, tmp_path / label)
            for part in rest:
                stored.append(part)
        return tmp_path / label

    check_awkward_values(in_several_files, names)


def test_any_column_name_works(store, tmp_path):
    table = pa.table({"a.b": [1], "Mixed Case": [2], 'q"uote': [3], "select": [4]})
    assert values(store(table, tmp_path)) == table.to_pydict()


def test_a_missing_data_file_is_an_error(store, tmp_path):
    next(store(one_column(1), tmp_path).rglob("*.parquet")).unlink()
    with pytest.raises(SourceError, match="cannot be read"):
        read(tmp_path)


def test_a_data_file_that_lacks_rows_is_an_error(store, tmp_path):
    (path,) = store(one_column(1, 2, 3), tmp_path).rglob("*.parquet")
    pq.write_table(pq.read_table(path).slice(0, 2), path)
    with pytest.raises(SourceError):
        read(tmp_path)


def test_damaged_metadata_is_an_error(store, tmp_path):
    max(store(one_column(1), tmp_path).rglob("*.json")).write_text('{"cut": ')
    with pytest.raises(SourceError, match="cannot be read as"):
        read(tmp_path)


@pytest.mark.parametrize("version", ["7", "latest"])
def test_an_unknown_version_is_refused(store, tmp_path, version):
    with pytest.raises(SourceError, match=version):
        read(store(one_column(1), tmp_path), table_version=version)


def test_a_missing_package_is_named(store, tmp_path, monkeypatch):
    store(one_column(1), tmp_path)
    for package in ("deltalake", "pyiceberg"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(SourceError, match=rf"arrowdiff\[{store.name}\]"):
        read(tmp_path)


def test_a_package_that_is_too_old_is_named(store, tmp_path, monkeypatch):
    store(one_column(1), tmp_path)
    monkeypatch.setattr("deltalake.__version__", "1.6.6")
    monkeypatch.setattr("pyiceberg.__version__", "0.9.1")
    with pytest.raises(
        SourceError, match=rf"needs \w*{store.name}.* or later, but .* is installed"
    ):
        read(tmp_path)


@pytest.mark.parametrize("location", [".", "t/**/*.parquet", "*/*/*.parquet", "t/data"])
def test_a_table_is_never_read_as_plain_parquet(store, tmp_path, location):
    (store(one_column(1), tmp_path / "t") / "data").mkdir(exist_ok=True)
    with pytest.raises(SourceError, match="deleted rows"):
        read(tmp_path / location, format="parquet")


def test_tables_in_a_folder_are_read_by_their_logs(store, tmp_path):
    store(one_column(1), tmp_path / "t")
    assert type(open_source(tmp_path).tables()["t"]).__name__.lower() == f"{store.name}source"


class TestDelta:
    def test_two_versions(self, tmp_path):
        delta(one_column("a", "b"), tmp_path)
        delta(one_column("a", "c"), tmp_path, mode="overwrite")
        assert changed_cells(tmp_path, tmp_path, left_table_version=0) == [(1, "v")]
        assert changed_cells(DeltaTable(tmp_path, version=0), tmp_path) == [(1, "v")]

    def test_a_commit_during_the_comparison_is_not_seen(self, tmp_path):
        with open_source(delta(one_column(1), tmp_path)) as source:
            source.read().read_all()
            delta(one_column(2), tmp_path, mode="append")
            assert source.read().read_all().num_rows == 1

    def test_partitions_and_odd_paths(self, tmp_path):
        table = one_column("a b/%41#é", None, "007")
        folder = delta(table, tmp_path / "plain", partition_by="v").rename(tmp_path / "é #1 50%")
        assert changed_cells(table, folder) == []
        with pytest.raises(SourceError, match="deleted rows"):
            read(folder / "v=007")

    def test_a_path_that_the_library_would_take_for_another_is_refused(self, tmp_path):
        folder = shutil.copytree(delta(one_column(1), tmp_path / "A"), tmp_path / "%41")
        with pytest.raises(SourceError, match="Take the % out"):
            read(folder)

    @pytest.mark.parametrize(
        "path", ["../x.parquet", "%2E%2E/x.parquet", "/x.parquet", "file:///x"]
    )
    def test_a_log_that_points_out_of_its_folder_is_refused(self, tmp_path, path):
        folder = delta(one_column(1), tmp_path / "table")
        (log,) = (folder / "_delta_log").glob("*.json")
        (stored,) = folder.glob("*.parquet")
        log.write_text(log.read_text().replace(stored.name, path))
        with pytest.raises(SourceError, match="outside its folder"):
            read(folder)

    def test_the_int96_timestamps_of_spark_do_not_wrap(self, tmp_path):
        table = one_column(dt.datetime(9999, 12, 31, tzinfo=dt.UTC))
        (path,) = delta(table, tmp_path).glob("*.parquet")
        pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
        edit_added_file(tmp_path, size=path.stat().st_size)
        assert values(tmp_path) == table.to_pydict()

    def test_a_null_among_map_values_whose_fields_are_not_null(self, tmp_path):
        kind = pa.map_(pa.string(), pa.struct([pa.field("n", pa.int64(), nullable=False)]))
        table = one_column([("a", {"n": 1}), ("b", None)], None, [], kind=kind)
        assert values(delta(table, tmp_path)) == table.to_pydict()

    def test_a_deletion_vector_is_applied(self, tmp_path):
        delta(one_column(*"abc"), tmp_path, configuration={"delta.enableDeletionVectors": "true"})
        bitmap = struct.pack("<IQI", 1681511377, 1, 0) + BitMap([1]).serialize()
        inline = {"storageType": "i", "pathOrInlineDv": z85(bitmap), "sizeInBytes": len(bitmap)}
        edit_added_file(tmp_path, deletionVector={**inline, "cardinality": 1})
        assert values(tmp_path)["v"] == ["a", "c"]


def edit_added_file(folder, **changes):
    (log,) = folder.glob("_delta_log/*.json")
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    next(action["add"] for action in actions if "add" in action).update(changes)
    log.write_text("\n".join(map(json.dumps, actions)))


def z85(data):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(digits[word // 85**n % 85] for (word,) in words for n in range(4, -1, -1))


class TestIceberg:
    def test_two_snapshots(self, tmp_path):
        table = iceberg(one_column("a", "b"), tmp_path)
        first = table.current_snapshot().snapshot_id
        table.manage_snapshots().create_tag(first, "audit").commit()
        first_metadata = table.metadata_location
        table.overwrite(one_column("a", "c"))
        assert changed_cells(tmp_path, tmp_path, left_table_version=first) == [(1, "v")]
        assert changed_cells(table, table, left_table_version="audit") == [(1, "v")]
        assert changed_cells(first_metadata, table) == [(1, "v")]
        assert "No catalog was asked" in warnings(tmp_path)

    def test_columns_follow_renames_and_additions(self, tmp_path):
        table = iceberg(one_column("a"), tmp_path)
        table.update_schema().rename_column("v", "w").commit()
        table.update_schema().add_column("v", StringType()).commit()
        table.append(pa.table({"id": [1], "w": ["b"], "v": ["c"]}))
        assert values(tmp_path) == {"id": [0, 1], "w": ["a", "b"], "v": [None, "c"]}

    def test_a_null_list_or_map_of_structs_is_not_an_empty_one(self, tmp_path):
        record = pa.struct({"items": pa.list_(pa.struct({"n": pa.int64()}))})
        maps = [None, [], [("a", {"items": None}), ("b", {"items": []})]]
        table = one_column(*maps, kind=pa.map_(pa.string(), record))
        table = table.append_column("w", [[None, [], [{"n": 1}]]])
        pq.write_table(table, tmp_path / "written-elsewhere.parquet")
        iceberg(table.slice(0, 0), tmp_path).add_files([f"{tmp_path}/written-elsewhere.parquet"])
        assert values(tmp_path) == table.to_pydict()

    def test_identifier_fields_are_the_primary_key(self, tmp_path):
        table = iceberg(pa.schema([pa.field("id", pa.int64(), False)]).empty_table(), tmp_path)
        with table.update_schema() as update:
            update.set_identifier_fields("id")
        assert open_source(tmp_path).primary_key() == ["id"]

    def test_rival_metadata_files_are_refused(self, tmp_path):
        table = iceberg(one_column(1), tmp_path)
        shutil.copy(table.metadata_location, tmp_path / "metadata" / "00001-rival.metadata.json")
        with pytest.raises(SourceError, match="not clear"):
            read(tmp_path)

    def test_a_local_table_reads_only_local_files(self, tmp_path):
        iceberg(one_column(1), tmp_path)
        path = max(tmp_path.glob("metadata/*.json"))
        metadata = json.loads(path.read_text())
        metadata["snapshots"][0]["manifest-list"] = "elsewhere://127.0.0.1/list.avro"
        path.write_text(json.dumps(metadata))
        with pytest.raises(SourceError, match="not local"):
            read(tmp_path)

    def test_position_deletes_are_applied(self, tmp_path, monkeypatch):
        add_deletes(iceberg(one_column(*"abc"), tmp_path), "POSITION_DELETES", monkeypatch)
        assert values(tmp_path)["v"] == ["a", "c"]

    def test_deletion_vectors_that_share_a_puffin_file(self, tmp_path, monkeypatch):
        table = iceberg(one_column(*"abc"), tmp_path)
        table.append(one_column(*"def"))
        add_vectors(table, monkeypatch)
        decoded, decode = [], iceberg_deletes._vectors
        monkeypatch.setattr(
            iceberg_deletes, "_vectors", lambda place: decoded.append(place) or decode(place)
        )
        assert values(tmp_path)["v"] == ["a", "c", "d", "f"]
        assert len(decoded) == 1

    def test_equality_deletes_are_refused(self, tmp_path, monkeypatch):
        add_deletes(iceberg(one_column(*"abc"), tmp_path), "EQUALITY_DELETES", monkeypatch)
        with pytest.raises(SourceError, match="equality deletes"):
            read(tmp_path)


def add_deletes(table, content, monkeypatch):
    """pyiceberg writes no delete files, so one is appended under a manifest marked as theirs."""
    (task,) = table.scan().plan_files()
    path = f"{table.location()}/data/deletes.parquet"
    pq.write_table(pa.table({"file_path": [task.file.file_path], "pos": [1]}), path)
    append_deletes(table, content, path, FileFormat.PARQUET, monkeypatch)


def add_vectors(table, monkeypatch):
    """One Puffin file, by the format's specification, that deletes row 1 of each data file."""
    data, blobs = b"PFA1", []
    for task in table.scan().plan_files():
        vector = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + BitMap([1]).serialize()
        blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
        place = {"type": "deletion-vector-v1", "offset": len(data), "length": len(blob)}
        blobs.append(place | {"properties": {"referenced-data-file": task.file.file_path}})
        data += blob
    footer = json.dumps({"blobs": blobs}).encode()
    path = Path(table.location(), "data", "vectors.puffin")
    path.write_bytes(data + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1")
    append_deletes(table, "POSITION_DELETES", str(path), FileFormat.PUFFIN, monkeypatch)


def append_deletes(table, content, path, file_format, monkeypatch):
    deletes = DataFile.from_args(
        content=DataFileContent[content],
        file_path=path,
        file_format=file_format,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=1,
    )
    deletes.spec_id = 0
    monkeypatch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(deletes)


def test_files_come_in_the_order_of_the_key(tmp_path):
    table = iceberg(pa.table({"id": [5, 6]}), tmp_path / "iceberg")
    for ids in ([5, 6], [1, 2], [3, 4]):
        delta(pa.table({"id": ids}), tmp_path / "delta", mode="append")
    table.append(pa.table({"id": [1, 2, 3, 4]}))
    for name in ("delta", "iceberg"):
        with open_source(tmp_path / name) as source:
            assert source.read([0], order_by=[0]).read_all()["id"].to_pylist() == [1, 2, 3, 4, 5, 6]
