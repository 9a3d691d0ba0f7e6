"""The comparison on a local cluster, whose two executors are processes of their own."""

import json
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff import ArrowDiffError
from arrowdiff_connectors import SourceError
from tests.cases.test_cases import kit
from tests.connectors.awkward import ROWS, awkward_table, changed_row

pytest.importorskip("pyspark")

from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

from tests.spark.frames import UnfitError, read, to_spark

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

# The files of these are refused before there is a table to give to Spark.
UNREADABLE = {"csv_short_row", "csv_unclosed_quote", "sqlite_missing_file", "sqlite_missing_table"}
UNFIT = {
    "decimals_wider_than_38_digits",
    "nanoseconds_count",
    "sqlite_big_integer_beside_a_real",
    "sqlite_real_beside_text",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if shutil.which("java") is None:
        pytest.skip("java is not on PATH")
    folder = tmp_path_factory.mktemp("spark")
    # The tests are too short to gain from the optimising compiler.
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        # No verdict may depend on it, and Java knows this spelling while Arrow does not.
        "spark.sql.session.timeZone": "GMT+05:45",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_DIRS", str(folder))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config(map=settings)
            .getOrCreate()
        )
        # Spark leaves its own handler in place, where it would fail the tests that come later.
        signal.signal(signal.SIGINT, on_ctrl_c)
        yield session
        session.stop()


@pytest.fixture
def configure(spark):
    before = {}

    def set_for_this_test(name, value):
        before.setdefault(name, spark.conf.get(name))
        spark.conf.set(name, value)

    yield set_for_this_test
    for name, value in before.items():
        spark.conf.set(name, value)


def counts(summary):
    return summary.n_identical, summary.n_different, summary.n_left_only, summary.n_right_only


def assert_same_as_on_one_machine(spark, left, right, key, buckets=2, **options):
    frames = [to_spark(spark, side, partitions=2) for side in (left, right)]
    with (
        arrowdiff.spark.diff(*frames, key, buckets=buckets, **options) as spread,
        arrowdiff.diff(left, right, key, **options) as local,
    ):
        result, expected = spread.result(), local.result()
        sides = {
            side: replace(getattr(expected, side), source="Spark DataFrame")
            for side in ("left", "right")
        }
        assert result == replace(expected, seconds=result.seconds, profiles=(), **sides)
        assert spread.schema() == local.schema()
        rows, expected_rows = spread.rows().toArrow(), local.rows().read_all()
        assert rows.column_names == expected_rows.column_names
        rows = rows.cast(expected_rows.schema)
        assert sorted(map(repr, rows.to_pylist())) == sorted(map(repr, expected_rows.to_pylist()))
    return result


def test_every_case_that_spark_can_hold_gives_the_same_counts(spark, tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp("case") for name in kit.REGISTRY}

    def outcome(case):
        try:
            frames = [to_spark(spark, read(side)) for side in case.build(folders[case.name])]
        except SourceError:
            return "unreadable"
        except UnfitError:
            return "unfit"
        try:
            with arrowdiff.spark.diff(*frames, case.key, **case.options) as d:
                return counts(d.summary())
        except ArrowDiffError as error:
            return case.refuse if case.refuse and case.refuse in str(error) else str(error)

    with ThreadPoolExecutor(3) as pool:
        outcomes = dict(zip(kit.REGISTRY, pool.map(outcome, kit.REGISTRY.values()), strict=True))
    expected = {name: case.expect or case.refuse for name, case in kit.REGISTRY.items()}
    expected |= dict.fromkeys(UNREADABLE, "unreadable") | dict.fromkeys(UNFIT, "unfit")
    assert outcomes == expected


def test_rows_samples_and_reports_are_those_of_one_machine(spark):
    ids = range(3000)
    left = {
        "id": list(ids),
        "often": [n / 4 for n in ids],
        "rarely": [f"text {n}" for n in ids],
        "coded": ["a"] * len(ids),
        "batch": [n % 10 for n in ids],
        "note": ["left"] * len(ids),
    }
    ids = range(3020, 40, -1)
    right = {
        "id": list(map(str, ids)),
        "often": [n / 4 + (n % 7 == 0) + (n % 3 == 0) / 8 for n in ids],
        "rarely": [None if n % 900 == 1 else f"text {n}" for n in ids],
        "coded": ["A" if n % 5 == 0 else "a" for n in ids],
        "batch": [n % 10 for n in ids],
        "extra": list(ids),
    }
    result = assert_same_as_on_one_machine(
        spark,
        pa.table(left),
        pa.table(right),
        "id",
        buckets=5,
        tolerance={"often": 0.5},
        where="batch <> 3",
        ignore=["batch"],
        context=["note", "extra"],
        rules=[{"kind": "case", "column": "coded", "to": "upper"}],
        prefix="d_",
    )
    assert all(counts(result.summary)) and result.rules[0].n_absorbed
    assert len(result.samples) == 20
    assert json.loads(arrowdiff.render(result, "json"))["equal"] is False


def test_twins_break_an_expectation(spark):
    dollars = pa.table({"id": range(50), "v": range(50)})
    rules = [{"kind": "linear", "column": "v", "a": 100}]
    result = assert_same_as_on_one_machine(spark, dollars, dollars, "id", buckets=2, rules=rules)
    assert result.summary.n_different == result.rules[0].n_broken == 49


def test_every_type_and_any_name_comes_back_in_rows(spark, configure):
    configure("spark.sql.execution.arrow.useLargeVarTypes", "true")
    moment = datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
    values = {
        "a.b": pa.array([1], pa.int8()),
        "`tick`": pa.array([1.5], pa.float32()),
        "money": pa.array([Decimal("1.25")], pa.decimal128(20, 2)),
        "MONEY": pa.array([b"\xff"]),
        "": pa.array([True]),
        "day": pa.array([date(1500, 1, 1)]),
        "zoned": pa.array([moment]),
        "naive": pa.array([moment.replace(tzinfo=None)]),
        "span": pa.array([timedelta(days=1, microseconds=1)]),
        "list": pa.array([[{"at": moment, "x.y": "é"}]]),
        "map": pa.array([[("k", moment)]], pa.map_(pa.string(), pa.timestamp("us", "UTC"))),
        "void": pa.nulls(1),
    }
    row = pa.table(values)
    empty = pa.table({name: pa.nulls(1, array.type) for name, array in values.items()})
    left = pa.concat_tables([row, row, row]).append_column("the.key", [["1", "2", "3"]])
    right = pa.concat_tables([row, empty, row]).append_column("the.key", [["1", "2", "4"]])
    result = assert_same_as_on_one_machine(spark, left, right, "the.key")
    assert counts(result.summary) == (1, 1, 1, 1)


def test_the_smallest_change_to_each_type_is_found(spark):
    names = [
        *("bool", "int8", "int16", "int32", "int64", "float32", "float64", "decimal", "decimal128"),
        *("string", "empty_string", "nul_string", "binary", "date32", "timestamp_us"),
        *("timestamp_utc", "list", "struct", "map", "nested"),
    ]
    tables = (awkward_table(names, changed).combine_chunks() for changed in ((), names))
    left, right = (to_spark(spark, table, partitions=2) for table in tables)
    with arrowdiff.spark.diff(left, right, "id") as d:
        assert counts(d.summary()) == (ROWS - len(names), len(names), 0, 0)
        found = d.rows().select("id", "diff_data").collect()
    assert {row.id: list(json.loads(row.diff_data)) for row in found} == {
        changed_row(name): [name] for name in names
    }


def test_a_condition_that_no_row_meets_is_warned_of(spark):
    rows = pa.table({"id": [1]})
    result = assert_same_as_on_one_machine(spark, rows, rows, "id", buckets=1, where="id > 1")
    assert "No row meets" in result.warnings[0]


def test_a_spark_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "4.0.1")
    with pytest.raises(ArrowDiffError, match=r"pyspark 4\.1 or later, but 4\.0\.1"):
        arrowdiff.spark.diff(None, None)


def test_a_vector_is_its_storage_and_a_collation_loosens_nothing(spark):
    def side(number, text):
        frame = spark.createDataFrame([(1, Vectors.dense([number]))], ["id", "vector"])
        return frame.coalesce(1).selectExpr("*", f"collate('{text}', 'UTF8_LCASE') AS text")

    with arrowdiff.spark.diff(side(1.0, "a"), side(2.0, "A"), "id", buckets=1) as d:
        (row,) = d.rows().collect()
    assert row.vector_diff_status == row.text_diff_status == "different"
    assert (row.vector_left["values"], row.vector_right["values"]) == ([1.0], [2.0])


def test_keyless_rows_are_counted(spark):
    left = pa.table({"n": [n % 50 for n in range(400)], "t": ["x", None] * 200})
    right = pa.table({"n": [float(n % 60) for n in range(420)], "t": ["x", None] * 210})
    result = assert_same_as_on_one_machine(spark, left, right, None, buckets=3)
    assert counts(result.summary) == (350, 0, 50, 70)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_the_time_zone_of_the_session_changes_nothing(spark, configure, zone):
    configure("spark.sql.session.timeZone", zone)
    days = [date(2024, 3, 1) + timedelta(n) for n in range(40)]
    instants = [datetime.combine(day, time(), UTC) for day in days]
    naive = [instant.replace(tzinfo=None) for instant in instants]
    left = {"day": days, "naive": naive, "text": [instant.isoformat() for instant in instants]}
    right = dict.fromkeys(left, instants)
    with arrowdiff.spark.diff(to_spark(spark, left), to_spark(spark, right), "day") as d:
        assert counts(d.summary()) == (40, 0, 0, 0)


def test_it_reads_once_and_leaves_nothing_cached(spark):
    rows_read = spark.sparkContext.accumulator(0)

    def counting(batches):
        for batch in batches:
            rows_read.add(batch.num_rows)
            yield batch

    left = spark.range(10, numPartitions=1).mapInArrow(counting, "id long")
    cached = spark.sparkContext._jsc.getPersistentRDDs
    with arrowdiff.spark.diff(left, spark.range(8, numPartitions=1), "id", buckets=1) as d:
        assert d.schema().num_rows == 1 and rows_read.value == 0
        assert d.rows().count() == d.summary().n_left_only == 2
        assert [sample.key for sample in d.result(1).samples] == [(8,)]
        assert d.result(0).samples == ()
        assert rows_read.value == 10 and len(cached()) == 1
    assert len(cached()) == 0
    with pytest.raises(ArrowDiffError, match="closed"):
        d.summary()


def test_hidden_values_reach_no_result(spark):
    left, right = (to_spark(spark, {"id": [1], "v": [v]}) for v in ("secret", "private"))
    options = {"hide_values": True, "where": "v <> 'secretive'", "buckets": 1}
    with arrowdiff.spark.diff(left, right, "id", **options) as d:
        assert d.summary().n_different == 1
        assert "secret" not in arrowdiff.render(d.result(), "json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {},
            r"not unique in the right side, Spark DataFrame \(bucket . of 2\).*such as 7 \(2 rows",
        ),
        ({"where": "v::INT > 0"}, "where fails on the left side"),
    ],
)
def test_an_error_of_the_engine_is_short_and_is_raised_again(spark, options, message):
    left = to_spark(spark, {"id": [7, 8], "v": ["1", "x"]})
    right = to_spark(spark, {"id": [7, 8, 7], "v": ["1", "2", "3"]})
    with arrowdiff.spark.diff(left, right, "id", **options) as d:
        for method in (d.rows, d.summary, d.result):
            with pytest.raises(ArrowDiffError, match=message) as raised:
                method()
            assert len(str(raised.value)) < 300 and raised.value.__cause__ is None


def test_a_failure_of_spark_is_short(spark, tmp_path):
    path = tmp_path / "vanishes.parquet"
    kit.parquet(path, {"id": [1]})
    left = spark.read.parquet(str(path))
    path.unlink()
    d = arrowdiff.spark.diff(left, spark.range(1, numPartitions=1), "id")
    with pytest.raises(ArrowDiffError, match=r"Spark could not run.*vanishes\.parquet") as raised:
        d.summary()
    assert str(raised.value).count("\n") == 1


def test_a_failure_in_a_python_worker_is_short(spark):
    ids = spark.range(1, numPartitions=1)
    d = arrowdiff.spark.diff(ids.mapInArrow(lambda _: 1 / 0, "id long"), ids, "id")
    with pytest.raises(ArrowDiffError, match="comparison: ZeroDivisionError: division by zero\n"):
        d.summary()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"key": "di"}, "key names 'di'"),
        ({"key": arrowdiff.AUTO}, "key=AUTO is not available"),
        ({"tolerance": 1}, "tolerance needs a key"),
        ({"where": "idd > 1"}, "where names 'idd'"),
        ({"tolerence": 1}, "Did you mean 'tolerance'"),
        ({"cache": True}, "cache is not available"),
        ({"progress": print}, "progress is not available"),
        ({"temp_dir": "."}, "temp_dir is not available"),
        ({"left_delimiter": ";"}, "left_delimiter is not available"),
        ({"buckets": 0}, "buckets must be a whole number"),
    ],
)
def test_what_needs_no_rows_is_refused_at_once(spark, arguments, message):
    with pytest.raises(ArrowDiffError, match=message):
        arrowdiff.spark.diff(spark.range(1), spark.range(1), **arguments)


def test_a_side_must_be_a_whole_spark_table(spark):
    with pytest.raises(ArrowDiffError, match="right side must be a Spark DataFrame"):
        arrowdiff.spark.diff(spark.range(1), "orders.parquet")
    with pytest.raises(ArrowDiffError, match="left side is a streaming DataFrame"):
        arrowdiff.spark.diff(spark.readStream.format("rate").load(), spark.range(1))


def test_a_second_read_is_refused_and_spoils_nothing(spark):
    with arrowdiff.spark.diff(spark.range(1), spark.range(1)) as d:
        for name in ("stats", "explain", "identical"):
            with pytest.raises(ArrowDiffError, match=f"{name}=True is not available"):
                d.result(**{name: True})
        with pytest.raises(ArrowDiffError, match="identical=True is not available"):
            d.rows(identical=True)
        assert d.schema().num_rows == 1


def test_a_type_that_arrow_cannot_hold_is_refused_unless_it_is_left_out(spark):
    ids = spark.range(2, numPartitions=1)
    left = ids.selectExpr("id", "array(parse_json('1')) AS v")
    right = ids.selectExpr("id", "INTERVAL 1 YEAR AS v")
    for options in ({}, {"ignore": "v", "context": "v"}, {"ignore": "v", "where": "v IS NULL"}):
        with pytest.raises(ArrowDiffError, match=r"'v' cannot be compared.*array<variant>"):
            arrowdiff.spark.diff(left, right, "id", **options)
    with arrowdiff.spark.diff(left, right, "id", ignore="v", buckets=1) as d:
        assert d.summary().equal
        described = tuple(d.schema().to_pylist()[1].values())
        assert described == ("v", "array<variant>", "interval year", "type_differs")


def test_the_csv_that_spark_writes_by_default(spark, tmp_path):
    texts = ["a", 'a "quote"', "back\\slash", 'both \\"', "comma,", "line\nend", None, "end,\\"]
    table = pa.table({"id": range(len(texts)), "v": texts})
    spark.createDataFrame(table).coalesce(1).write.csv(str(tmp_path / "t"), header=True)
    with arrowdiff.diff(table, tmp_path / "t", key="id", escape="spark") as comparison:
        assert comparison.summary().n_identical == len(texts)


@pytest.mark.parametrize(
    "option", [{"recheck": 1}, {"checksums": True}, {"key": arrowdiff.POSITION}]
)
def test_what_a_cluster_cannot_do_is_refused(spark, option):
    frame = spark.range(3)
    with pytest.raises(ArrowDiffError, match="Spark"):
        arrowdiff.spark.diff(frame, frame, **{"key": "id"} | option)


def test_newer_options_give_what_they_give_in_one_process(spark):
    left = pa.table({"Id": range(50), "Unit Price": range(50)})
    right = pa.table({"id": range(50), "unit_price": [*range(49), 7]})
    options = {"key": "Id", "loose_names": True, "where": "Id > 9"}
    frames = map(spark.createDataFrame, (left, right))
    with (
        arrowdiff.spark.diff(*frames, **options) as there,
        arrowdiff.diff(left, right, **options) as here,
    ):
        assert there.summary() == here.summary()
