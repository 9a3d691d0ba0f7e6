"""The types that the values of a CSV column settle."""

import re
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff_connectors.metadata import NUMBER_PATTERN, holds, inferred_from
from tests.connectors.checks import read, values, warnings
from tests.connectors.formats.text_files import save, small_blocks  # noqa: F401


def column_file(folder, cells):
    return save(folder / "t.csv", "id;v\n" + "".join(f"x;{cell}\n" for cell in cells))


@pytest.mark.parametrize(
    ("cells", "kind", "held"),
    [
        (["1", "", "-9223372036854775808", "9223372036854775807"], pa.int64(), ""),
        (["1", "9223372036854775808"], pa.decimal128(19, 0), ""),
        (["1", "-.5", "2.25"], pa.decimal128(18, 2), ""),
        (["1e3", "1.5E-2"], pa.decimal128(18, 3), ""),
        (["9" * 38], pa.decimal128(38, 0), ""),
        (["9" * 38, "0.1"], pa.string(), "number"),
        (["1e400"], pa.string(), "number"),
        (["", ""], pa.null(), ""),
        *(
            (["1", odd], pa.string(), "")
            for odd in ("007", "+1", "1.", "0x10", "-", "1-1", "nan", "١", " 1", "true", "1.2.3")
        ),
    ],
)
def test_the_narrowest_exact_type_is_chosen(tmp_path, cells, kind, held):
    field = read(column_file(tmp_path, cells)).field("v")
    assert (field.type, holds(field), inferred_from(field)) == (kind, held, "text")


NUMBERS = st.from_regex(
    r"-?(0|[1-9][0-9]{0,22})?(\.[0-9]{1,22})?([eE][+-]?[0-3]?[0-9])?", fullmatch=True
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists((NUMBERS | st.text("-.019e", max_size=4)).filter(bool), min_size=1, max_size=3))
def test_no_value_changes_and_only_plain_numbers_are_numbers(tmp_path_factory, cells):
    table = read(column_file(tmp_path_factory.getbasetemp(), cells))
    field, found = table.field("v"), table["v"].to_pylist()
    table.validate(full=True)
    if all(re.match(NUMBER_PATTERN, cell) for cell in cells):
        assert field.type != pa.string() or holds(field) == "number"
        assert list(map(Decimal, found)) == list(map(Decimal, cells))
    else:
        assert (found, holds(field)) == (cells, "")


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("late", "first", "last"), [("1.4", 1, Decimal("1.4")), ("07", "1", "07")])
def test_the_last_value_counts(tmp_path, late, first, last):
    found = values(column_file(tmp_path, ["1"] * 2000 + [late]))["v"]
    assert found == [first] * 2000 + [last]


@pytest.mark.parametrize(
    ("cells", "advice", "options", "expected"),
    [
        (["1,5", "2"], "decimal=','", {"decimal": ","}, [1.5, 2]),
        (["1,250", "2"], "either decimal commas or", {"thousands": ","}, [1250, 2]),
        (["1,250.5", "12,34,567"], "thousands=','", {"thousands": ","}, [1250.5, 1234567]),
        (["1.250,5", "1.000"], "thousands='.'", {"thousands": "."}, [1250.5, 1000]),
        (["1\u202f250", "-2 000"], "thousands", {"thousands": " "}, [1250, -2000]),
        (["1", "NA", '"NA"'], "null_values", {"null_values": "NA"}, [1, None, None]),
        (["1/2/2024"], "never guessed", {"date_format": "%d/%m/%Y"}, [date(2024, 2, 1)]),
        (["1/2/2024"], "date_format", {"date_format": "%m/%d/%Y"}, [date(2024, 1, 2)]),
        (
            ["2 Jan 2024", ""],
            "date_format",
            {"date_format": "%d %b %Y"},
            [date(2024, 1, 2), None],
        ),
        (
            ["01.02.2024", "01.02.2024 10:30"],
            "date_format",
            {"date_format": "%d.%m.%Y"},
            [datetime(2024, 2, 1), datetime(2024, 2, 1, 10, 30)],
        ),
        (
            ["2024/02/01 10:00:00.000001+0100"],
            "date_format",
            {"date_format": "%Y/%m/%d %H:%M:%S.%f%z"},
            [datetime(2024, 2, 1, 9, 0, 0, 1, UTC)],
        ),
    ],
)
def test_a_local_spelling_is_text_until_an_option_names_it(
    tmp_path, cells, advice, options, expected
):
    path = column_file(tmp_path, cells)
    assert values(path)["v"] == [cell.strip('"') or None for cell in cells]
    assert advice in warnings(path)
    assert "column 'v'" in warnings(path)
    assert values(path, **options)["v"] == expected
    assert not warnings(path, **options)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["28/02/2024", "31/02/2024"], {"date_format": "%d/%m/%Y"}),
        (["2024 10:00 AM", "2024 10:00 PM"], {"date_format": "%Y %H:%M %p"}),
        (["1,5", "1,500"], {"thousands": ","}),
        (["1.5", "1,5"], {"decimal": ","}),
        (["1.0", "2"], {"text_columns": "V"}),
    ],
)
def test_a_column_that_does_not_wholly_fit_stays_text(tmp_path, cells, options):
    assert values(column_file(tmp_path, cells), **options)["v"] == cells


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("cells", "formats"),
    [
        (["01/02/2024"], ["%d/%m/%Y", "%m/%d/%Y"]),
        (["01/02/2024"] * 400 + ["1/13/2024"], ["%m/%d/%Y"]),
        (["31.01.2024 10:30", "1.2.2024"], ["%d.%m.%Y"]),
        (["31-01-99"], ["%d-%m-%y"]),
        (["2024/1/31"], ["%Y/%m/%d"]),
        (["2 May 2024", "2 June 2024"], ["%d %B %Y"]),
        (["Jan. 2, 2024"], ["%b. %d, %Y"]),
        (["02-JAN-2024"], ["%d-%b-%Y"]),
        (["1/31/2024, 9:05:00 PM"], ["%m/%d/%Y, %I:%M:%S %p"]),
        (["2024/01/31T10:00:00.5+01:00"], ["%Y/%m/%dT%H:%M:%S.%f%z"]),
        (["31/01/2024", "01/31/2024"], []),
        (["31/01/2024 10:00 secret"], []),
        (["2 Sept 2024"], []),
    ],
)
def test_the_date_formats_that_a_warning_names_fit_the_values(tmp_path, cells, formats):
    path = save(tmp_path / "t.tsv", "\n".join(["v", *cells]))
    warning = warnings(path, header=True)
    assert "date_format" in warning
    assert re.findall("'(%.*?)'", warning) == formats
    for date_format in formats:
        assert pa.types.is_temporal(read(path, header=True, date_format=date_format)["v"].type)


def test_a_zone_name_is_read_only_if_it_is_utc(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "tzname", ("EST", "EDT"))
    options = {"date_format": "%Y %H %Z"}
    path = column_file(tmp_path, ["2024 10 UTC", "2024 10 GMT"])
    assert values(path, **options)["v"] == [datetime(2024, 1, 1, 10)] * 2
    assert values(column_file(tmp_path, ["2024 10 EST"]), **options)["v"] == ["2024 10 EST"]


def test_digits_are_a_date_only_when_padded(tmp_path):
    path = column_file(tmp_path, ["20241101"])
    assert values(path, date_format="%Y%m%d")["v"] == [date(2024, 11, 1)]
    assert values(column_file(tmp_path, ["2024111"]), date_format="%Y%m%d")["v"] == [2024111]


@pytest.mark.parametrize("cells", [["2024-01-02"], ["1.2.3"], ["NA", "EU"], ["1,5", "x"]])
def test_ordinary_text_gets_no_warning(tmp_path, cells):
    assert not warnings(column_file(tmp_path, cells))


def test_points_that_may_group_thousands_get_a_warning(tmp_path):
    path = column_file(tmp_path, ["1.200", "35"])
    assert "thousands='.'" in warnings(path)
    assert values(path, thousands=".")["v"] == [1200, 35]
    assert not warnings(path, decimal=".")


def test_an_unknown_text_column_gets_a_warning(tmp_path):
    assert "'zip'" in warnings(column_file(tmp_path, ["1"]), text_columns="zip")
