"""In-memory data."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from tests.connectors.awkward import COLUMNS, without
from tests.connectors.checks import (
    changed_cells,
    check_awkward_values,
    one_column,
    read,
    values,
    warnings,
)


class Wrapper:
    """Its second export yields no rows, and no error."""

    __slots__ = ("reader",)

    def __init__(self, table):
        self.reader = table.to_reader()

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


class WeakWrapper(Wrapper):
    """Unlike its base, it can be referred to weakly."""


def to_polars(table):
    """A chunk for each batch. Each is copied, as polars 1 misreads a slice of fixed lists."""
    copies = [pl.from_arrow(pa.concat_batches([batch])) for batch in table.to_batches()]
    return pl.concat(copies, rechunk=False) if copies else pl.from_arrow(table)


# pandas 2 counts every datetime in nanoseconds, and a later year is refused.
LAST_YEAR = 2262 if pd.__version__.startswith("2.") else 9999
NOT_IN_POLARS = ["decimal256", "interval"]
if pl.__version__.startswith("1."):
    NOT_IN_POLARS += ["uuid", "json", "map"]
ONE_SHOT = {"reader": pa.Table.to_reader, "wrapper": Wrapper, "weak wrapper": WeakWrapper}
KINDS = {
    "table": lambda table: table,
    "dataset": ds.dataset,
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": to_polars,
    "lazy": lambda table: to_polars(table).lazy(),
    **ONE_SHOT,
}


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True)
    def _kind(self, kind):
        self.make = KINDS[kind]

    def write(self, table, folder):
        return self.make(table)


def test_awkward_values_come_back_and_the_smallest_change_is_found(kind):
    names = without(*NOT_IN_POLARS) if kind in ("polars", "lazy") else COLUMNS
    check_awkward_values(lambda table, _: KINDS[kind](table), names)


@pytest.mark.parametrize("make", ONE_SHOT.values())
class TestOneShotStreams:
    def test_the_schema_uses_nothing_up(self, make):
        stream = make(one_column(1))
        with open_source(stream) as source:
            assert source.schema().names == ["id", "v"]
        assert read(stream).num_rows == 1

    def test_a_second_use_is_refused(self, make):
        stream = make(one_column(1))
        read(stream)
        with pytest.raises(SourceError, match="only once"):
            read(stream)

    def test_one_stream_cannot_be_both_sides(self, make):
        stream = make(pa.concat_tables([one_column(1)] * 2))
        with (
            pytest.raises(arrowdiff.ArrowDiffError, match=r"once|both sides"),
            arrowdiff.diff(stream, stream) as comparison,
        ):
            comparison.summary()

    def test_a_stream_drained_elsewhere_is_noted(self, make):
        stream = make(one_column(1))
        pa.table(stream)
        assert "gave no rows" in warnings(stream)


def test_a_one_shot_stream_that_states_a_shape_is_found_out():
    stream = WeakWrapper(one_column(1))
    stream.shape = (1, 2)
    read(stream)
    with pytest.raises(SourceError, match="its shape says 1"):
        read(stream)


def test_the_exception_of_a_reader_arrives_as_itself():
    def batches():
        yield from one_column(1).to_batches()
        raise LookupError("the feed broke")

    with pytest.raises(LookupError, match="the feed broke"):
        read(pa.RecordBatchReader.from_batches(one_column(1).schema, batches()))


@pytest.mark.parametrize(
    "odd", [one_column(1.5), one_column(1).select([1, 0]), one_column(1).select([0])]
)
def test_a_batch_unlike_the_schema_is_an_error(odd):
    with pytest.raises(SourceError, match="but the schema says"):
        read(pa.RecordBatchReader.from_batches(one_column(1).schema, odd.to_batches()))


def test_a_stream_of_bare_values_is_refused():
    with pytest.raises(SourceError, match="no Arrow stream of rows"):
        read(pa.chunked_array([[1]]))


def objects(*cells):
    return pd.DataFrame({"id": range(len(cells)), "v": pd.Series(cells, dtype=object)})


class TestPandas:
    def test_a_named_index_is_data(self):
        frame = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
        assert values(frame.set_index(["a", "b"])) == values(frame)
        assert values(frame.set_index("a", drop=False)) == values(frame)
        assert values(frame.rename_axis("a")) == {"a (index)": [0], **values(frame)}

    def test_an_unnamed_index_is_data_unless_it_numbers_the_rows(self):
        frame = pd.DataFrame({0: [1, 2]})
        assert (values(frame[::-1]), warnings(frame[::-1])) == ({"0": [2, 1]}, "")
        labelled = frame.set_axis(["x", "y"])
        assert values(labelled) == {"index": ["x", "y"], "0": [1, 2]}
        assert list(values(labelled.assign(index=0))) == ["index (index)", "0", "index"]
        assert list(values(frame.set_axis([["x", "y"], [5, 6]]))) == ["level_0", "level_1", "0"]

    def test_nan_is_null_except_where_arrow_backs_the_column(self):
        assert values(pd.Series([math.nan], name="v")) == {"v": [None]}
        assert values(objects("a", math.nan, pd.NA, pd.NaT))["v"] == ["a", None, None, None]
        assert math.isnan(values(KINDS["pandas"](one_column(math.nan)))["v"][0])

    @pytest.mark.parametrize(
        ("value", "neighbour", "beside"),
        [
            (1, "1", dt.date(2024, 1, 1)),
            (2**53 + 1, 2**53, 0.5),
            (2**70, 2**70 + 1, np.int8(1)),
            (10**90, 10**90 + 1, "x"),
            (Decimal("Infinity"), Decimal("-Infinity"), Decimal(1)),
            (dt.datetime(2024, 1, 1, 5), dt.datetime(2024, 1, 1, 6), dt.date(2024, 1, 1)),
            (pd.Timestamp(1), pd.Timestamp(2), dt.datetime(2024, 1, 1)),
            (dt.datetime(LAST_YEAR, 1, 1), dt.datetime(LAST_YEAR, 1, 1, 0, 0, 0, 1), None),
            (pd.Timedelta(1), pd.Timedelta(2), dt.timedelta(1)),
            (
                dt.time(1, tzinfo=dt.UTC),
                dt.time(1, tzinfo=dt.timezone(dt.timedelta(hours=1))),
                None,
            ),
            ([pd.Timestamp(1)], [pd.Timestamp(2)], []),
            ({"a": [1, "x", 2]}, {"a": ["1", "x", 2]}, {"b": np.array([0.5])}),
            ({1: "a"}, {2: "a"}, {}),
        ],
    )
    def test_objects_lose_nothing(self, value, neighbour, beside):
        left = objects(beside, value, None)
        assert changed_cells(left, left.copy()) == []
        assert changed_cells(left, objects(beside, neighbour, None)) == [(1, "v")]

    def test_huge_integers_are_numbers(self):
        assert changed_cells(objects(2**70, 1), one_column(Decimal(2**70), Decimal("1.0"))) == []

    @pytest.mark.parametrize("cells", [[object()], [{1, 2}], [1j]])
    def test_other_objects_are_refused_by_name(self, cells):
        with pytest.raises(SourceError, match="column 'v'"):
            read(objects(*cells))

    def test_categoricals_compare_by_value(self):
        left = pd.DataFrame({"id": [0, 1, 2], "v": pd.Categorical(["b", "a", None], ["b", "a"])})
        assert changed_cells(left, one_column("b", "a", None)) == []
        mixed = left.assign(v=pd.Categorical(["b", 1, None]))
        assert changed_cells(mixed, left) == [(1, "v")]

    def test_periods_intervals_and_sparse_columns(self):
        frame = pd.DataFrame(
            {
                "period": pd.PeriodIndex(["2024-01", None], freq="M"),
                "bin": pd.cut([1, 9], [0, 5]),
                "sparse": pd.arrays.SparseArray([0, 3]),
            }
        )
        interval = {"left": 0, "right": 5, "closed": "right"}
        expected = {"period": ["2024-01", None], "bin": [interval, None], "sparse": [0, 3]}
        assert values(frame) == expected


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame])
class TestPolars:
    @pytest.mark.parametrize("huge", [pl.Int128, pl.UInt128])
    def test_128_bit_integers_are_exact(self, make, huge):
        frame = make({"id": [0, 1], "v": pl.Series([2**127 - 1, 7], dtype=huge)})
        assert changed_cells(frame, one_column(Decimal(2**127 - 1), Decimal("7.0"))) == []
        assert changed_cells(frame, one_column(Decimal(2**127 - 2), Decimal(7))) == [(0, "v")]

    @pytest.mark.parametrize("kind", [pl.Enum(["b", "a"]), pl.Categorical])
    def test_enums_compare_by_value(self, make, kind):
        frame = make({"id": [0, 1, 2], "v": pl.Series(["a", "b", None], dtype=kind)})
        assert changed_cells(frame, one_column("a", "a", None)) == [(1, "v")]

    @pytest.mark.parametrize(
        ("cell", "kind"), [(object(), pl.Object), ([1], pl.List(pl.Int128))], ids=["object", "list"]
    )
    def test_what_arrow_lacks_is_refused_by_name(self, make, cell, kind):
        with pytest.raises(SourceError, match="column 'v'"):
            read(make({"v": pl.Series([cell], dtype=kind)}))


def test_a_frame_of_several_slices_keeps_every_value(monkeypatch):
    monkeypatch.setattr("arrowdiff_connectors.frames._BATCH_ROWS", 27)
    check_awkward_values(lambda table, _: to_polars(table).rechunk(), without(*NOT_IN_POLARS))


def test_a_lazy_query_that_fails_late_is_no_short_table():
    query = pl.LazyFrame({"v": ["1"] * 200_000 + ["x"]}).cast(pl.Int64)
    with open_source(query) as source:
        assert source.schema().types == [pa.int64()]
        with pytest.raises(pl.exceptions.PolarsError):
            source.read().read_all()


def test_a_polars_that_would_cut_a_failing_query_short_is_refused(monkeypatch):
    monkeypatch.setattr(pl, "__version__", "1.36.1")
    assert values(pl.DataFrame({"v": [1]})) == {"v": [1]}
    with pytest.raises(SourceError, match=r"polars 1\.37 or later, but 1\.36\.1"):
        read(pl.LazyFrame({"v": [1]}))
