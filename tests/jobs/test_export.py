import csv
import io
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.export import write_export
from arrowdiff.jobs.formats import Export
from arrowdiff_connectors import mixed_field, number_field

ID = uuid.UUID(int=2**127 + 1)
MIXED = mixed_field("c", {"integer": pa.int64(), "text": pa.string()})


def exported(table, name):
    file = io.BytesIO()
    write_export(table.to_reader(), Export("rows", "file", name), file)
    return file.getvalue().decode()


def csv_rows(table):
    return list(csv.reader(io.StringIO(exported(table, "csv"), newline="")))


@pytest.mark.parametrize(
    ("kind", "value", "as_csv", "as_json"),
    [
        (pa.uint64(), 2**64 - 1, "18446744073709551615", 2**64 - 1),
        (pa.bool_(), True, "true", True),
        (pa.float64(), 0.1 + 0.2, "0.30000000000000004", Decimal("0.30000000000000004")),
        (pa.float64(), -5e-324, "-5e-324", Decimal("-5e-324")),
        (pa.float32(), float("nan"), "nan", "nan"),
        (pa.float16(), 1.5, "1.5", Decimal("1.5")),
        (pa.decimal256(50, 1), Decimal("9" * 49 + ".5"), "9" * 49 + ".5", Decimal("9" * 49 + ".5")),
        (pa.string(), 'é"\\\n\x01', 'é"\\\n\x01', 'é"\\\n\x01'),
        (pa.string_view(), "a", "a", "a"),
        (pa.dictionary(pa.int8(), pa.string()), "=a", "'=a", "=a"),
        (pa.binary(), b"\xff\0", "0xff00", "0xff00"),
        (pa.uuid(), ID.bytes, str(ID), str(ID)),
        (pa.json_(), '{"a":\n1}', '{"a":\n1}', {"a": 1}),
        (pa.date32(), 1, "1970-01-02", "1970-01-02"),
        (pa.time64("ns"), 1, "00:00:00.000000001", "00:00:00.000000001"),
        (pa.timestamp("ns", "Asia/Tokyo"), 1, *["1970-01-01 00:00:00.000000001Z"] * 2),
        (pa.duration("ms"), 5, "5 ms", "5 ms"),
        (pa.month_day_nano_interval(), (1, 2, 3), *["1 months 2 days 0.000000003 seconds"] * 2),
        (
            pa.list_(pa.list_(pa.int8())),
            [[1, None], None, []],
            "[[1,null],null,[]]",
            [[1, None], None, []],
        ),
        (pa.list_(pa.int8(), 2), [1, 2], "[1,2]", [1, 2]),
        (pa.list_view(pa.string()), ["a"], '["a"]', ["a"]),
        (pa.struct({'a"': pa.int8()}), {'a"': None}, '{"a\\"":null}', {'a"': None}),
        (pa.struct({}), {}, "{}", {}),
        (
            pa.map_(pa.int8(), pa.int8()),
            [(1, 2)],
            '{"1":2}',
            {"1": 2},
        ),
        (number_field("c"), "-.5", "-.5", Decimal("-0.5")),
        (MIXED, {"integer": 1}, "1", 1),
        (MIXED, {"text": "1"}, "1", "1"),
    ],
    ids=str,
)
def test_text_formats_spell_each_value_exactly(kind, value, as_csv, as_json):
    field = kind if isinstance(kind, pa.Field) else pa.field("c", kind)
    columns = [pa.array([0, 1, 2]), pa.array([value, None, value], field.type)]
    table = pa.Table.from_arrays(columns, schema=pa.schema([("n", pa.int64()), field])).slice(1)
    assert csv_rows(table) == [["n", "c"], ["1", ""], ["2", as_csv]]
    lines = exported(table, "jsonl").splitlines()
    rows = [json.loads(line, parse_float=Decimal) for line in lines]
    assert rows == [{"n": 1, "c": None}, {"n": 2, "c": as_json}]


def test_no_cell_or_name_becomes_a_formula():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "'=1", "-1\n=1"]
    harmless = ["-1.5", "a=b", "'a", "a\n=1"]
    rows = csv_rows(pa.table({"=name": formulas + harmless}))
    assert [cell for [cell] in rows] == [f"'{text}" for text in ["=name", *formulas]] + harmless


def test_csv_tells_null_from_the_empty_string_and_has_a_header_with_no_rows():
    table = pa.table({"a": ["", None], "b": pa.nulls(2)})
    assert exported(table, "csv") == '"a","b"\n"",\n,\n'
    assert exported(table.schema.empty_table(), "csv") == '"a","b"\n'


def test_a_type_that_parquet_lacks_is_refused_with_a_way_out():
    with pytest.raises(ArrowDiffError, match=r"Export to \.arrow"):
        exported(pa.table({"c": pa.nulls(1, pa.month_day_nano_interval())}), "parquet")
