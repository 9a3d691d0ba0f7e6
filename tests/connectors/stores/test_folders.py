"""Folders and globs."""

import datetime as dt
import gzip
import os
import subprocess
import sys
from decimal import Decimal
from itertools import product
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.metadata import holds
from arrowdiff_connectors.stores.evolution import common_field, conform
from tests.connectors.awkward import awkward_table, without
from tests.connectors.checks import (
    changed_cells,
    check_awkward_values,
    one_column,
    read,
    values,
    warnings,
)


@pytest.fixture
def fill(tmp_path):
    """Write files, given as text, bytes, tables or dicts of columns. Return their folder."""

    def fill(files, folder="data"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                pq.write_table(pa.table(content), path)
        return tmp_path / folder

    return fill


class TestConformance(SourceConformance):
    def write(self, table, folder):
        for start in (0, 100, 200):
            pq.write_table(table.slice(start, 100), folder / f"part-{start}.parquet")
        return folder


def test_awkward_values_come_back_and_the_smallest_change_is_found(fill):
    def store(table, label):
        # Each file has its columns in an order of its own.
        backwards = table.slice(50).select(table.column_names[::-1])
        return fill({"0.parquet": table.slice(0, 50), "1.parquet": backwards}, label)

    check_awkward_values(store, without("interval"))


def test_files_are_read_in_natural_order(fill):
    names = ["m=2/p9.csv", "m=2/p10.csv", "m=10/p1.csv"]
    folder = fill({name: f"n\n{n}\n" for n, name in enumerate(names)})
    assert values(folder) == {"n": [0, 1, 2], "m": [2, 2, 10]}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[!_.]*.csv", [1]),
        ("**/[!_.]*.csv", [1, 2, 3]),
        ("sub/**", [2, 3]),
        ("s?b/*.csv", [2]),
        ("su*", [2, 3]),
        ("sub/**/[c-d].csv", [3]),
        ("_*.csv", [4]),
    ],
)
def test_globs(fill, pattern, expected):
    names = ["a.csv", "sub/b.csv", "sub/deep/c.csv", "_d.csv"]
    folder = fill({name: f"n\n{n}\n" for n, name in enumerate(names, 1)}, "in[1]#x")
    assert values(folder / pattern) == {"n": expected}


@pytest.mark.parametrize("pattern", ["*.orc", "nowhere/*.csv"])
def test_a_glob_that_matches_nothing_is_an_error(fill, pattern):
    with pytest.raises(SourceError, match="no file matches"):
        read(fill({"a.csv": "n\n1\n"}) / pattern)


def test_hidden_files_are_skipped_in_silence_and_others_with_a_warning(fill):
    hidden = ["_SUCCESS", ".a.parquet.crc", "_temporary/b.parquet", "_metadata"]
    folder = fill({"a.parquet": {"n": [1]}, **dict.fromkeys(hidden, "junk")})
    assert (values(folder), warnings(folder)) == ({"n": [1]}, "")
    fill({"README.txt": "hello", "a.parquet.sha256": "0f"})
    assert values(folder) == {"n": [1]}
    assert "README.txt, a.parquet.sha256" in warnings(folder)


def test_several_formats_need_a_choice(fill):
    folder = fill({"a.parquet": {"n": [1]}, "b.csv": "n\n2\n"})
    with pytest.raises(SourceError, match="several formats"):
        read(folder)
    assert values(folder, format="csv") == {"n": [2]}
    assert "a.parquet" in warnings(folder, format="csv")


def test_files_without_an_extension(fill):
    assert values(fill({"000000_0": {"n": [1]}})) == {"n": [1]}
    text = fill({"part-00000": "n\n1\n"}, "text")
    assert values(text, format="csv") == {"n": [1]}
    with pytest.raises(SourceError, match="set format"):
        read(text)


def test_empty_text_files_are_skipped_but_an_empty_parquet_file_is_damage(fill):
    text = fill({"a.csv": "", "b.csv.gz": gzip.compress(b"n\n1\n"), "c.csv": "n\n"}, "text")
    assert values(text) == {"n": [1]}
    assert "a.csv" in warnings(text)
    with pytest.raises(SourceError, match=r"b\.parquet"):
        read(fill({"a.parquet": {"n": [1]}, "b.parquet": ""}))


def test_the_table_option_needs_files_that_hold_several(fill):
    with pytest.raises(SourceError, match="table does not apply"):
        read(fill({"a.csv": "n\n1\n"}), table="a")


def test_unrelated_tables_are_not_one_table(fill):
    with pytest.raises(SourceError, match="all_tables"):
        read(fill({"orders.csv": "a\n1\n", "users.csv": "b\n1\n"}))


@pytest.mark.parametrize("target", ["gone.parquet", "."])
def test_a_broken_or_circular_link_is_an_error(fill, target):
    folder = fill({"a.parquet": {"n": [1]}})
    (folder / "b.parquet").symlink_to(target)
    with pytest.raises(SourceError, match="link"):
        read(folder)


@pytest.mark.parametrize("name", ["a.parquet", "new.parquet"])
def test_a_file_changed_or_added_between_reads_is_an_error(fill, name):
    with open_source(fill({"a.parquet": {"n": [1]}})) as source:
        source.schema()
        fill({name: {"n": [1, 2]}})
        with pytest.raises(SourceError, match="changed"):
            source.read()


@pytest.mark.skipif(os.name != "posix", reason="counts the entries of /dev/fd")
@pytest.mark.parametrize(("suffix", "content"), [("parquet", {"n": [1]}), ("csv", "n\n1\n")])
def test_many_files_need_few_handles_and_leave_no_scratch(fill, tmp_path, suffix, content):
    def handles():
        return len(list(Path("/dev/fd").iterdir()))

    folder = fill({f"{n}.{suffix}": content for n in range(40)})
    before = handles()
    with open_source(folder, temp_dir=tmp_path) as source:
        assert max(handles() for _ in source.read()) <= before + 2
        assert source.estimated_rows() == 40
    assert list(tmp_path.iterdir()) == [folder]


def test_a_folder_is_read_without_importing_pandas(fill):
    folder = fill({"a=1/0.parquet": {"n": [1]}, "a=2/0.parquet": {"n": ["x"], "m": [1]}})
    code = "import sys, arrowdiff_connectors as c; c.open_source(sys.argv[1]).read().read_all()"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules", folder], check=True
    )


class TestPartitions:
    @pytest.mark.parametrize(
        ("written", "expected"),
        [
            (["1", "20"], [1, 20]),
            (["007", "8"], ["007", "8"]),
            (["1.5", "2"], [Decimal("1.5"), 2]),
            (["1", "9" * 20], [1, int("9" * 20)]),
            (["1", "__HIVE_DEFAULT_PARTITION__"], [1, None]),
            (["", "a%2Fb%20%C3%A9+=", "z%ff"], ["", "a/b é+=", "z%ff"]),
        ],
    )
    def test_values_are_typed_as_in_csv(self, fill, written, expected):
        folder = fill({f"_p={text}/0.parquet": {"n": [0]} for text in written})
        assert values(folder)["_p"] == expected

    def test_what_pyarrow_writes_equals_its_table(self, tmp_path):
        table = pa.table(
            {
                "id": [1, 2, 3],
                "day": [dt.date(2024, 1, 1), dt.date(2024, 1, 2), None],
                "city": ["São Paulo", "a/b=c", ""],
                "n": pa.array([1, -1, None], pa.int16()),
                "flag": [True, False, None],
            }
        )
        partitions = {"partitioning": table.column_names[1:], "partitioning_flavor": "hive"}
        ds.write_dataset(table, tmp_path, format="parquet", **partitions)
        with arrowdiff.diff(table, tmp_path, key=["id"]) as comparison:
            assert comparison.summary().equal

    def test_options_apply_to_them(self, fill):
        folder = fill({"a=1/b=NA/0.csv": "n\n0\n"})
        options = {"text_columns": "a", "null_values": "NA"}
        assert values(folder, **options) == {"n": [0], "a": ["1"], "b": [None]}
        assert warnings(folder, **options) == ""

    def test_a_folder_above_the_root_adds_no_column(self, fill):
        folder = fill({"a=1/b=2/0.parquet": {"n": [0]}}) / "a=1"
        assert values(folder) == values(folder / "*" / "*.parquet") == {"n": [0], "b": [2]}
        assert values(folder / "b=2" / "0.parquet") == {"n": [0]}

    def test_a_stored_column_is_not_overwritten(self, fill):
        folder = fill({"p=1/0.parquet": {"n": [0], "p": ["x"]}, "p=2/0.parquet": {"n": [1]}})
        assert values(folder) == {"n": [0, 1], "p": ["x", "2"], "p (folder)": [1, 2]}
        assert "compared as 'p (folder)'" in warnings(folder)

    @pytest.mark.parametrize(
        ("name", "other", "stored"),
        [
            ("01", "02", pa.array([1, 1])),
            ("a%2Fb", "a", pa.array(["a/b"]).dictionary_encode()),
            ("a", "b", pa.array(["a"], pa.large_string())),
            ("true", "false", pa.array([True])),
            ("2024-01-31", "2024-02-01", pa.array(["2024-01-31"]).cast(pa.date32())),
            ("1970-01-01 00%3A00%3A00", "1971-01-01", pa.array([0], pa.timestamp("us", "UTC"))),
            ("__HIVE_DEFAULT_PARTITION__", "a", pa.array([None, ""])),
            ("7", "__HIVE_DEFAULT_PARTITION__", pa.array([7])),
        ],
    )
    def test_a_file_in_the_wrong_folder_differs(self, fill, name, other, stored):
        folder = fill({f"l/p={name}/0.parquet": {"P": stored}})
        fill({f"r/p={other}/0.parquet": {"P": stored}})
        assert list(values(folder / "l")) == ["P"]
        assert list(values(folder / "r")) == ["P", "P (folder)"]

    def test_a_partition_alone_can_be_read(self, fill):
        with open_source(fill({"p=1/0.parquet": {"n": [0, 0]}, "z.parquet": {"n": [0]}})) as source:
            assert source.read([1]).read_all().to_pydict() == {"p": [1, 1, None]}

    def test_a_name_given_twice_is_refused(self, fill):
        with pytest.raises(SourceError, match="'p' twice"):
            read(fill({"p=1/p=2/0.parquet": {"n": [0]}}))


class TestEvolvedSchemas:
    def test_a_missing_column_is_null_and_noted(self, fill):
        folder = fill({"0.parquet": {"a": [1]}, "1.parquet": {"b": ["x"], "A ": [2]}})
        assert values(folder) == {"a": [1, 2], "b": [None, "x"]}
        assert "NULL there: 'b'" in warnings(folder)

    def test_names_that_repeat_or_differ_only_in_case_stay_apart(self, fill):
        table = read(fill({"0.csv": "a,A,a\n1,2,3\n", "1.csv": "A,a\n4,5\n"}))
        assert [column.to_pylist() for column in table.columns] == [[1, 5], [2, 4], [3, None]]

    @pytest.mark.parametrize(
        ("first", "second", "kind"),
        [
            (pa.array([-1], "int8"), pa.array([255], "uint8"), pa.int16()),
            (pa.array([-1]), pa.array([2**64 - 1], "uint64"), pa.decimal128(20, 0)),
            (pa.array([2**63 - 1]), pa.array([Decimal("0.01")]), pa.decimal128(21, 2)),
            (pa.array([2**31 - 1], "int32"), pa.array([0.5]), pa.float64()),
            (pa.array([0.1], "float32"), pa.array([0.1]), pa.float64()),
            (pa.array(["a"]).dictionary_encode(), pa.array(["b"], "large_string"), pa.string()),
            (pa.nulls(1), pa.array([[1]]), pa.list_(pa.int64())),
            (pa.array([1], "timestamp[ms]"), pa.array([1], "timestamp[us]"), pa.timestamp("us")),
            (pa.array([[1]], pa.list_(pa.int8())), pa.array([[2**40]]), pa.list_(pa.int64())),
        ],
    )
    def test_types_widen_where_that_is_exact(self, fill, first, second, kind):
        column = read(fill({"0.parquet": {"v": first}, "1.parquet": {"v": second}}))["v"]
        assert column.type == kind
        assert column.to_pylist() == first.to_pylist() + second.to_pylist()

    def test_struct_fields_pair_by_name(self, fill):
        first, second = [{"a": 1, "b": None}, None], [{"c": [1], "b": "x"}]
        assert values(fill({"0.parquet": {"v": first}, "1.parquet": {"v": second}}))["v"] == [
            {"a": 1, "b": None, "c": None},
            None,
            {"a": None, "b": "x", "c": [1]},
        ]

    @pytest.mark.parametrize(
        ("first", "neighbour", "second"),
        [
            (2**53 + 1, 2**53, 0.5),
            (1, "1", dt.date(2024, 1, 1)),
            (Decimal("9" * 38), Decimal("9" * 37 + "8"), Decimal("0." + "1" * 30)),
            ([2**53 + 1], [2**53], [0.5]),
            (dt.date(2024, 1, 1), dt.date(2024, 1, 2), dt.datetime(2024, 1, 1, 0, 0, 1)),
        ],
    )
    def test_types_with_nothing_in_common_lose_nothing(self, fill, first, neighbour, second):
        def folder(value, label):
            later = {"id": [1, 2], "v": [second, None]}
            return fill({"0.parquet": one_column(value), "1.parquet": later}, label)

        left = folder(first, "left")
        assert "differ in the type of 'v'" in warnings(left)
        assert changed_cells(left, folder(first, "same")) == []
        assert changed_cells(left, folder(neighbour, "right")) == [(0, "v")]

    def test_every_type_survives_beside_every_other(self):
        table = awkward_table().slice(0, 12).combine_chunks()
        refused = set()
        for (field, column), other in product(
            zip(table.schema, table.columns, strict=True), table.schema
        ):
            common, stored = common_field("v", [other, field]), column.chunk(0)
            try:
                widened = conform(stored, field, common)
            except pa.ArrowInvalid:
                refused.add(field.name)
                continue
            assert widened.type == common.type
            members = widened.flatten() if holds(common) == "mixed" else [widened]
            assert sum(len(m) - m.null_count for m in members) == len(stored) - stored.null_count
            if field.name != "null":
                held = min(members, key=lambda member: member.null_count)
                assert held.cast(field.type).to_string(window=12) == stored.to_string(window=12), (
                    field,
                    other,
                )
        assert refused == {"timestamp_s", "timestamp_us"}  # the year 9999 beside nanoseconds

    def test_a_value_that_the_wider_type_cannot_hold_is_refused_by_name(self, fill):
        far, fine = [dt.datetime(9999, 1, 1)], pa.array([1], "timestamp[ns]")
        with pytest.raises(SourceError, match=r"0\.parquet: column 'v'"):
            read(fill({"0.parquet": {"v": far}, "1.parquet": {"v": fine}}))

    @pytest.mark.parametrize(
        "cells",
        [["1.50", "007"], ["1", "2.25"], ["", "1"], ["1e3", "x"], ["9" * 50, "0.5"], ["1", '""']],
    )
    def test_csv_files_give_what_one_big_file_would(self, fill, cells):
        rows = [f"{n},{cell}\n" for n, cell in enumerate(cells)]
        folder = fill({f"{n}.csv": f"id,v\n{row}" for n, row in enumerate(rows)})
        big = fill({"all.csv": "id,v\n" + "".join(rows)}, "big") / "all.csv"
        assert values(folder) == values(big)
        assert warnings(folder) == ""

    def test_json_files_equal_one_big_file(self, fill):
        cells = ["1", '"1"', "2.5", '{"a": [1]}', "true", "null"]
        rows = [f'{{"id": {n}, "v": {cell}}}\n' for n, cell in enumerate(cells)]
        folder = fill({f"{n}.jsonl": row for n, row in enumerate(rows)})
        big = fill(
            {"all.jsonl": "".join(rows), "other.jsonl": "".join(rows).replace('"1"', "1")}, "big"
        )
        assert changed_cells(folder, big / "all.jsonl") == []
        assert changed_cells(folder, big / "other.jsonl") == [(1, "v")]


class TestTables:
    def test_each_data_file_or_subfolder_is_a_table(self, fill):
        folder = fill(
            {
                "orders.CSV.gz": gzip.compress(b"n\n1\n"),
                "users.parquet/part-0.parquet": {"n": [2]},
                "v1.2/p=1/0.csv": "n\n3\n",
                "twice.csv": "n\n4\n",
                "twice.parquet": {"n": [5]},
                "notes.md": "",
                "_SUCCESS": "",
            }
        )
        with open_source(folder) as source:
            tables = source.tables()
            assert "notes.md" in source.warnings[0]
        found = {}
        for name, table in tables.items():
            with table:
                found[name] = table.read().read_all()["n"][0].as_py()
        assert found == {"orders": 1, "users": 2, "v1.2": 3, "twice.csv": 4, "twice.parquet": 5}

    def test_options_reach_each_table(self, fill):
        source = open_source(fill({"a.csv": "n\nNA\n"}), ReadOptions(null_values="NA"))
        assert values(source.tables()["a"]) == {"n": [None]}

    @pytest.mark.parametrize("location", [".", "p=1/0.csv"])
    def test_one_table_is_not_several(self, fill, location):
        with pytest.raises(SourceError, match="one table, not several"):
            open_source(fill({"p=1/0.csv": "n\n1\n"}) / location).tables()
