"""Files and lakes that differ in ways which a reader could overlook."""

import json
import random
import shutil
import sqlite3
import struct
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import StringType

import arrowdiff
from arrowdiff.engine.answers import respelt
from arrowdiff_connectors import SourceError
from arrowdiff_connectors.stores import buckets
from tests.connectors.checks import changed_cells, one_column, read, values, warnings
from tests.connectors.formats.text_files import refusal, small_blocks  # noqa: F401
from tests.connectors.lakes.writers import iceberg


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def result(left, right, **options):
    with arrowdiff.diff(left, right, **options) as comparison:
        return comparison.result()


def sheet(name, *cells):
    book = openpyxl.Workbook()
    for row in (("id", "v"), *enumerate(cells, 1)):
        book.active.append(row)
    book.save(name)
    return name


class TestIceberg:
    @pytest.fixture
    def table(self, tmp_path):
        table = iceberg(one_column("a", "b"), tmp_path / "t")
        shutil.copytree("t", "copy")
        return table

    def test_a_copy_reads_its_own_files(self, table):
        (data,) = Path("copy").glob("data/*.parquet")
        stored = pq.read_table(data)
        pq.write_table(stored.set_column(1, stored.field(1), [["a", "x"]]), data)
        assert changed_cells("t", "copy") == [(1, "v")]
        assert changed_cells("t", max(Path("copy").glob("metadata/*.json"))) == [(1, "v")]
        data.unlink()
        assert "copy/data" in refusal("copy")

    def test_a_moved_table_needs_no_original(self, table):
        shutil.rmtree("t")
        assert values("copy")["v"] == ["a", "b"]

    def test_a_copy_lacks_the_files_outside_the_folder(self, table, tmp_path):
        pq.write_table(one_column("c"), "outside.parquet")
        table.add_files([str(tmp_path / "outside.parquet")])
        assert values("t")["v"] == ["a", "b", "c"]
        assert "was not copied" in refusal(shutil.copytree("t", "later"))

    def test_a_branch_has_the_schema_of_the_table_and_a_tag_its_own(self, table):
        snapshot = table.current_snapshot().snapshot_id
        table.manage_snapshots().create_branch(snapshot, "dev").create_tag(snapshot, "v1").commit()
        table.update_schema().add_column("w", StringType()).commit()
        assert read("t", table_version="dev").column_names == ["id", "v", "w"]
        assert read("t", table_version="v1").column_names == ["id", "v"]


class TestFolders:
    @pytest.mark.parametrize(
        ("codec", "suffix"),
        [("gzip", "gz"), ("zstd", "zst"), ("bz2", "bz2"), ("lz4", "lz4"), ("brotli", "br")],
    )
    def test_compressed_parts_are_read(self, codec, suffix):
        write("t/1.csv", "id\n1\n")
        part = Path(f"t/2.csv.{suffix}")
        with pa.output_stream(part, compression=codec) as stream:
            stream.write(b"id\n2\n")
        assert values("t") == {"id": [1, 2]}
        whole = part.read_bytes()
        for size in range(len(whole)):
            part.write_bytes(whole[:size])
            assert "cut off" in refusal("t")

    @pytest.mark.parametrize("name", ["2.csv.xz", "2.csv.zip", "2.avro", "2.txt", "000002_0"])
    @pytest.mark.parametrize("options", [{}, {"format": "csv"}])
    def test_a_part_is_read_or_refused(self, name, options):
        write("t/1.csv", "id\n1\n")
        write(f"t/{name}", "id\n2\n")
        if options and "." not in name:
            assert sorted(values("t", **options)["id"]) == [1, 2]
        else:
            assert f"{name} may hold rows" in refusal("t", **options)
        assert values("t/*.csv") == {"id": [1]}

    def test_among_many_tables_it_fails_until_it_is_excluded(self, cli):
        for side in "lr":
            write(f"{side}/a.csv", "id\n1\n")
            write(f"{side}/b.avro", f"Obj{side}")
        run = cli("l r --all-tables --fail-on-drift")
        assert run.code == 2 and "format is unknown" in " ".join((run.out + run.err).split())
        assert cli("l r --all-tables --fail-on-drift --exclude-tables b").code == 0

    @pytest.mark.parametrize("flags", ["", "--all-tables", "--format json"])
    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("empty.csv", ""),
            ("ragged.csv", "id\n1,2\n"),
            ("blank.csv", "id,v\n\n2,2\n"),
            ("_hidden.csv", "id\n2\n"),
            ("_delta_log/0.json", "{}"),
            ("part.avro", "Obj"),
        ],
    )
    def test_hidden_values_stay_out_of_the_names_of_partitions(self, cli, flags, name, content):
        for side in "lr":
            write(f"{side}/t/email=ann@x.org/p.csv", "id\n1\n")
            write(f"{side}/t/email=ann@x.org/{name}", content)
        run = cli(f"l r --hide-values {flags}")
        assert "email=(hidden)/" in "".join((run.out + run.err).split())
        assert "ann@x" not in run.out + run.err


class TestDigitsAgainstText:
    """One side declares text, and the other is a file whose digits could be numbers."""

    @pytest.fixture(params=["typed", "quoted", "folder", "json", "sheet"])
    def declared(self, request):
        if request.param == "typed":
            return pa.table({"id": [1, 2], "v": ["1.10", "12E3"]})
        if request.param == "json":
            return write("l.jsonl", '{"id": 1, "v": "1.10"}\n{"id": 2, "v": "12E3"}\n')
        if request.param == "sheet":
            return sheet("l.xlsx", "1.10", "12E3")
        if request.param == "quoted":
            return write("l.csv", 'id,v\n1,"1.10"\n2,"12E3"\n')
        write("l/1.csv", "id,v\n1,1.10\n")
        write("l/2.csv", 'id,v\n2,"12E3"\n')
        return "l"

    @pytest.mark.parametrize(
        "options",
        [{"key": "id"}, {}, {"key": "v"}, {"key": arrowdiff.POSITION}, {"right_where": "id > 0"}],
    )
    def test_the_spelling_is_compared(self, declared, options):
        assert result(declared, write("r.csv", "id,v\n1,1.10\n2,12E3\n"), **options).equal
        found = result(declared, write("r.csv", "id,v\n1,1.1\n2,12000\n"), **options)
        assert found.summary.n_identical == 0

    def test_so_it_is_in_a_column_that_a_rule_renames(self, declared):
        rules = [{"kind": "rename", "column": "v", "to": "w"}]
        found = result(declared, write("r.csv", "id,w\n1,1.1\n2,12E3\n"), key="id", rules=rules)
        assert (found.summary.n_identical, found.summary.n_different) == (1, 1)

    def test_a_tolerance_makes_them_quantities(self, declared):
        right = write("r.csv", "id,v\n1,1.101\n2,12000\n")
        assert result(declared, right, key="id", tolerance={"v": 0.01}).equal

    def test_numbers_of_any_source_do_not_pass_for_it(self, declared):
        typed = pa.table({"id": [1, 2], "v": [1.1, 12000]})
        as_json = write("r.jsonl", '{"id": 1, "v": 1.1}\n{"id": 2, "v": 12000}\n')
        for numbers in (typed, as_json, sheet("r.xlsx", 1.1, 12000)):
            assert not result(declared, numbers, key="id").equal
        for numbers in (typed, write("r.csv", "id,v\n1,1.1\n2,12000\n")):
            assert not result(declared, numbers, key="id", left_query="FROM source").equal

    def test_text_that_a_number_keeps_whole_is_no_drift(self):
        typed = pa.table({"id": [1, 2], "v": [1.5, 70]})
        for text in (sheet("l.xlsx", "1.5", "70"), write("l.csv", 'id,v\n1,"1.5"\n2,"70"\n')):
            assert result(text, typed, key="id").equal
        assert result(sheet("l.xlsx", "1.50", 70), typed, key="id", decimal=".").equal

    @pytest.mark.parametrize("options", [{"key": "id"}, {}, {"key": "v"}])
    def test_text_among_numbers(self, options):
        as_json = write("l.jsonl", '{"id": 1, "v": "1.10"}\n{"id": 2, "v": 2}\n')
        for mixed in (sheet("l.xlsx", "1.10", 2), as_json):
            assert result(mixed, write("r.csv", "id,v\n1,1.10\n2,2\n"), **options).equal
            assert not result(mixed, write("r.csv", "id,v\n1,1.1\n2,2\n"), **options).equal
            assert not result(mixed, pa.table({"id": [1, 2], "v": [1.1, 2]}), **options).equal

    @pytest.mark.parametrize("options", [{"key": "id"}, {}, {"key": "v"}])
    def test_a_sheet_that_made_numbers_of_some_codes(self, options):
        saved = sheet("r.xlsx", 1.1, "beta", 2)
        for code, is_equal in (("1.10", False), ("1.1", True)):
            codes = [code, "beta", "2"]
            for text in (pa.table({"id": [1, 2, 3], "v": codes}), sheet("l.xlsx", *codes)):
                assert result(text, saved, **options).equal == is_equal

    def test_a_folder_is_judged_as_one_file(self):
        write("j/1.jsonl", '{"id": 1, "v": "1.10"}\n')
        write("j/2.jsonl", '{"id": 2, "v": 7}\n')
        for folder, code in (("c", "1.10"), ("short", "1.1")):
            write(f"{folder}/1.csv", f"id,v\n1,{code}\n")
            write(f"{folder}/2.csv", 'id,v\n2,"7"\n')
        typed = pa.table({"id": [1, 2], "v": [1.1, 7]})
        assert result("short", typed, key="id").equal
        for folder in ("j", "c"):
            assert not result(folder, typed, key="id").equal
            assert not result(folder, write("r.csv", "id,v\n1,1.1\n2,7\n"), key="id").equal
            for key in ("id", None):
                assert result(folder, write("r.csv", "id,v\n1,1.10\n2,7\n"), key=key).equal

    def test_text_in_a_mixed_column_of_a_database(self):
        with closing(sqlite3.connect("l.db")) as database:
            database.executescript(
                "CREATE TABLE t (id, v); INSERT INTO t VALUES (1, '1.10'), (2, 2.5)"
            )
        assert not result("l.db", write("r.csv", "id,v\n1,1.1\n2,2.5\n"), key="id").equal
        for key in (None, "v"):
            assert result("l.db", write("r.csv", "id,v\n1,1.10\n2,2.5\n"), key=key).equal
        assert result("l.db", write("r.csv", "id,v\n1,1.10\n2,2.50\n"), key="id").equal

    def test_where_sees_the_codes_of_a_sheet_as_they_are_spelt(self):
        left, right = sheet("l.xlsx", "1.10", 2), write("r.csv", "id,v\n1,1.10\n2,2\n")
        assert result(left, right, key="id", where="v = '1.10'").summary.n_identical == 1

    def test_a_partition_is_its_digits_or_else_schema_drift(self):
        write("whole/v=7/a.csv", "id\n1\n")
        write("part/v=1.10/a.csv", "id\n1\n")
        assert result(pa.table({"id": [1], "v": ["7"]}), "whole").equal
        assert not result(pa.table({"id": [1], "v": ["7.0"]}), "whole").equal
        assert not result(pa.table({"id": [1], "v": ["1.1"]}), "part").equal


class TestPandasIndex:
    frame = pd.DataFrame({"v": range(6)}, pd.RangeIndex(50, 20, -5, name="id"))

    def test_a_named_range_is_a_column(self):
        self.frame.to_parquet("t.parquet", row_group_size=2)
        table = pq.read_table("t.parquet")
        with pa.ipc.new_file("t.arrow", table.schema) as writer:
            writer.write_table(table, 4)
        Path("folder").mkdir()
        self.frame[:4].to_parquet("folder/1.parquet")
        self.frame[4:].to_parquet("folder/2.parquet")
        dataset = pyarrow.dataset.dataset("t.parquet")
        for location in ("t.parquet", "t.arrow", "folder", table, dataset):
            found = result(self.frame, location, key="id")
            assert (found.equal, found.summary.n_identical, found.not_compared) == (True, 6, ())
            assert result(self.frame, location, columns=["id"]).equal

    def test_so_it_is_in_a_stream_whose_length_shows_only_at_its_end(self):
        table = pa.Table.from_pandas(self.frame)
        assert result(self.frame, table.to_reader(4), key="id").equal
        moved = pa.Table.from_pandas(self.frame.set_axis(pd.RangeIndex(6, name="id")))
        assert not result(table.to_reader(), moved.to_reader()).equal
        for rows in (table[1:], pa.concat_tables([table, table])):
            with pytest.raises(arrowdiff.ArrowDiffError, match="no longer fits its rows"):
                result(rows.to_reader(), rows.to_reader())
            assert result(rows.to_reader(), rows.to_reader(), ignore="id").equal

    @pytest.mark.parametrize(("where", "rows"), [("id IN (50, 25)", 2), ("v >= 3", 3)])
    def test_it_keeps_count_over_row_groups_that_are_not_read(self, where, rows):
        self.frame.to_parquet("t.parquet", row_group_size=2)
        found = result(self.frame, "t.parquet", key="id", where=where)
        assert (found.equal, found.summary.n_identical) == (True, rows)


class TestGeometry:
    point = struct.pack("<BIdd", 1, 1, 43.0, 44.0)
    metres = {"name": "UTM 30N", "id": {"authority": "EPSG", "code": 25830}}  # noqa: RUF012

    def geoparquet(self, name, **declared):
        geo = {"version": "1.1.0", "columns": {"v": {"encoding": "WKB", **declared}}}
        table = one_column(self.point).replace_schema_metadata({"geo": json.dumps(geo)})
        Path(name).parent.mkdir(exist_ok=True)
        pq.write_table(table, name)
        return name

    def geoarrow(self, **declared):
        marks = {"name": "geoarrow.wkb", "metadata": json.dumps(declared)}
        marks = {f"ARROW:extension:{name}": value for name, value in marks.items()}
        return one_column(self.point).set_column(
            1, pa.field("v", pa.binary(), metadata=marks), [[self.point]]
        )

    @pytest.mark.parametrize(
        ("declared", "shown"),
        [
            ({"crs": metres}, "geometry(EPSG:25830)"),
            ({"crs": None}, "geometry(unknown)"),
            ({"crs": {"name": "site grid"}}, "geometry(custom "),
            ({"edges": "spherical"}, "geometry(OGC:CRS84, spherical edges)"),
            ({"epoch": 2021.5}, "geometry(OGC:CRS84, epoch 2021.5)"),
        ],
    )
    def test_another_system_is_schema_drift(self, declared, shown):
        left, right = self.geoparquet("l/1.parquet", **declared), self.geoparquet("r/1.parquet")
        for sides in ((left, right), ("l", "r"), (pq.read_table(left), right)):
            found = result(*sides, key="id")
            assert not found.equal and found.schema[1].left_type.startswith(shown)
        assert result(left, "l", key="id").equal

    def test_each_format_names_a_system_alike(self):
        degrees = self.geoparquet("degrees.parquet")
        assert result(self.geoarrow(crs="EPSG:4326"), degrees).equal
        assert not result(self.geoarrow(crs=self.metres), degrees).equal
        duckdb.connect().execute(
            "COPY (SELECT 0::BIGINT id, 'POINT(43 44)'::GEOMETRY('OGC:CRS84') v) "
            "TO 'native.parquet' (GEOPARQUET_VERSION 'NONE')"
        ).close()
        assert result("native.parquet", degrees).equal
        assert not result("native.parquet", self.geoarrow(crs="EPSG:25830")).equal

    def test_a_duckdb_table_keeps_its_system(self):
        with duckdb.connect("t.duckdb") as database:
            for name, kind in (("degrees", "GEOMETRY('OGC:CRS84')"), ("unknown", "GEOMETRY")):
                database.execute(
                    f"CREATE TABLE {name} AS SELECT 0::BIGINT id, 'POINT(43 44)'::{kind} v"
                )
        assert result("t.duckdb#degrees", self.geoparquet("t.parquet")).equal
        assert not result("t.duckdb#degrees", "t.duckdb#unknown").equal

    def test_a_folder_has_one_system(self):
        self.geoparquet("t/1.parquet")
        self.geoparquet("t/2.parquet", crs=self.metres)
        assert "geometry(EPSG:25830)" in refusal("t")


class TestQuotedDigits:
    @pytest.mark.parametrize(
        ("text", "expected"),
        [
            ('id,v\n1,"1.10"\n', "1.10"),
            ('v\n1.10\n"2"\n', "1.10"),
            ('a,id,v\n"x,""1"",\n2,",1,"1.10"\n', "1.10"),
            ('id, v\n1, "1.10"\n', "1.10"),
            ('"id","v"\n"1","1.10"\n', Decimal("1.1")),
            ('id,a,v\n"1",,"1.10"\n"2","x,3,y","4"\n', Decimal("1.1")),
            ('a,v\n"7",1.10\n', Decimal("1.1")),
        ],
    )
    def test_they_are_text_where_other_numbers_are_bare(self, text, expected):
        assert values(write("t.csv", text))["v"][0] == expected

    def test_however_late_they_come(self, small_blocks):  # noqa: F811
        rows = "id,v\n" + "".join(f"{n},{n}\n" for n in range(2000))
        left, right = (write(f"{v}.csv", f'{rows}-1,"{v}"\n') for v in ("1.10", "1.1"))
        assert changed_cells(left, right) == [(-1, "v")]

    def test_a_named_spelling_reads_them_as_numbers(self):
        path = write("t.csv", 'id,v\n1,"1,000"\n2,5\n3,"6"\n')
        assert values(path, thousands=",")["v"] == [1000, 5, 6]


def respelt_warning(*sides, **options):
    found = [text for text in result(*sides, **options).warnings if "only as numbers" in text]
    return found[0].partition(" To compare")[0].removesuffix(".") if found else None


class TestRespeltNumbers:
    left = "id,v,w\n1,12E3,0.5\n2,7,1.5\n3,8,2.5\n"
    right = "id,v,w\n1,12000,0.5\n2,7,1.5\n3,9,2.5\n"
    found = "1 cell is equal only as numbers in 'v', such as '12E3' and '12000'"

    @pytest.mark.parametrize(
        "options",
        [
            {"key": "id"},
            {"key": "v"},
            {},
            {"key": arrowdiff.POSITION},
            {"key": "id", "duplicates": "pair"},
            {"key": "id", "tolerance": 5, "where": "w < 2", "sieve": False},
        ],
    )
    def test_they_are_counted_and_one_is_shown(self, options):
        sides = write("l/1.csv", self.left), write("r/1.csv", self.right)
        assert respelt_warning(*sides, **options) == self.found
        assert respelt_warning("l", "r", **options) == self.found

    def test_with_other_options(self):
        sides = write("l.csv", self.left), write("r.csv", self.right)
        assert respelt_warning(*sides, hide_values=True) == self.found.partition(",")[0]
        assert respelt_warning(*sides, where="id > 1") is None
        assert respelt_warning(*sides, text_columns=["v"]) is None
        local = write("local.csv", "id;v;w\n1;12.000;0,5\n")
        assert respelt_warning(sides[0], local, key="id", right_thousands=".") == self.found

    def test_against_text_and_json(self):
        left = write("l.csv", self.left)
        assert respelt_warning(left, write("r.csv", self.right + "4,n/a,\n")) == self.found
        right = write("r.jsonl", '{"id": 1, "v": 12000, "m": {"at": 1}}')
        assert respelt_warning(left, right, key="id", ignore=["m.at"]) == self.found

    def test_one_notation_needs_no_second_pass(self, monkeypatch):
        monkeypatch.delattr(respelt, "compare_tables")
        left = write("l.csv", "id,a,b,c\n1,1.50,1.0,1\n2,-2.25,2.25,2.25\n")
        right = write("r.csv", "id,a,b,c\n1,1.50,3.0,1.5\n2,-0.10,2.5,20\n")
        assert respelt_warning(left, right, key="id") is None

    def test_the_count_is_that_of_plain_python(self, small_blocks):  # noqa: F811
        chance = random.Random(3)
        spellings = ["0", "-0", "0.0", "-0.0", ".5", "0.5", "0.50", "1", "1.0", "1.00", "1e0", ""]
        shared = "".join(f"{n},\n" for n in range(2, 500))
        for _ in range(25):
            left, right = (chance.choices(spellings, k=2) for _ in "lr")
            expected = sum(
                one != other and bool(one and other) and Decimal(one) == Decimal(other)
                for one, other in zip(left, right, strict=True)
            )
            sides = [
                write(f"{name}.csv", f"id,v\n0,{first}\n{shared}1,{last}\n")
                for name, (first, last) in (("l", left), ("r", right))
            ]
            assert int((respelt_warning(*sides, key="id") or "0")[0]) == expected, (left, right)


class TestFooterOfOneColumn:
    def test_a_row_in_it_is_shown(self):
        assert "as a row: '3'" in warnings(write("t.csv", "v\n1\n2\n3\n"), skip_footer=1)

    @pytest.mark.parametrize("end", ["\n", "\r\n"])
    @pytest.mark.parametrize(
        ("footer", "rows"), [("\n(2 rows)\n", [1, None]), ("\n(1 rows affected)\n\n", [1])]
    )
    def test_a_null_above_it_is_a_row(self, footer, rows, end):
        path = write("t.csv", f"v\n1\n{footer}".replace("\n", end))
        assert (values(path, skip_footer=1)["v"], warnings(path, skip_footer=1)) == (rows, "")


class TestAzureEndpoint:
    @pytest.fixture
    def urls(self, monkeypatch):
        """The addresses that pyarrow would build. Nothing is contacted."""

        def built(account, **options):
            hosts = (options[f"{service}_storage_authority"] for service in ("blob", "dfs"))
            return [account + host if host[0] == "." else f"{host}/{account}" for host in hosts]

        def urls(endpoint, secret):
            login = f"AccountName=shop;BlobEndpoint=https://{endpoint};{secret}=x"
            monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", login)
            return buckets.Bucket("az://container").filesystem

        monkeypatch.setattr(buckets.fs, "AzureFileSystem", built)
        return urls

    @pytest.mark.parametrize(
        "endpoint", ["files.example.com", "shop.blob.example.com", "example.com:8443/shop"]
    )
    def test_a_token_goes_to_that_host_alone(self, urls, endpoint):
        assert urls(endpoint, "SharedAccessSignature") == [endpoint, endpoint]

    def test_azure_has_a_second_host(self, urls):
        expected = [f"shop.{service}.core.windows.net" for service in ("blob", "dfs")]
        assert urls(expected[0], "AccountKey") == expected

    @pytest.mark.parametrize("endpoint", ["files.example.com", "example.com/other", "localhost"])
    def test_one_that_cannot_be_built_is_refused(self, urls, endpoint):
        with pytest.raises(SourceError, match="BlobEndpoint"):
            urls(endpoint, "AccountKey")


def test_a_view_lacks_the_constraints_of_the_table_that_it_stands_for():
    table = "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1);"
    for name, script in (
        ("l.db", "CREATE TABLE w (id INTEGER PRIMARY KEY); INSERT INTO w VALUES (1)"),
        ("r.db", "CREATE VIEW w AS SELECT id FROM t"),
    ):
        with closing(sqlite3.connect(name)) as database:
            database.executescript(table + script)
    assert arrowdiff.diff_tables("l.db", "r.db").passed
    assert arrowdiff.diff_tables("r.db", "r.db", constraints=True).passed
    for sides in (("l.db", "r.db"), ("r.db", "l.db")):
        assert arrowdiff.diff_tables(*sides, constraints=True).table("w").breaches
