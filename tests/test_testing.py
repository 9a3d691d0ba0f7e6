import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from arrowdiff import ArrowDiffError
from arrowdiff.testing import TablesDiffer, assert_equal

LEFT = pa.table({"id": [1, 2], "price": [1.5, 2.5]})
RIGHT = pa.table({"id": [2, 1], "price": [2.75, 1.5]})


def test_a_failure_holds_the_report_and_the_result():
    with pytest.raises(AssertionError, match=r"(?s)^1 different row\n.*2\.5 → 2\.75") as failure:
        assert_equal(LEFT, RIGHT, "id")
    assert isinstance(failure.value, TablesDiffer)
    assert pickle.loads(pickle.dumps(failure.value)).result.summary.n_different == 1


def test_frames_of_any_library_pass_and_give_the_result():
    result = assert_equal(pd.DataFrame(LEFT.to_pydict()), pl.from_arrow(LEFT).lazy())
    assert result.summary.n_identical == 2


def test_one_stream_as_both_sides_is_refused(tmp_path):
    stream = pa.concat_tables([LEFT, LEFT]).to_reader()
    with pytest.raises(ArrowDiffError, match="same stream"):
        assert_equal(stream, stream, temp_dir=tmp_path)


def test_schema_drift_fails_unless_it_is_allowed():
    wider = LEFT.append_column("extra", [[1, 2]])
    with pytest.raises(TablesDiffer, match="1 schema change"):
        assert_equal(LEFT, wider)
    assert not assert_equal(LEFT, wider, fail_on_schema="left_only").equal


def test_options_limits_and_a_config(tmp_path):
    assert assert_equal(LEFT, RIGHT, key="id", tolerance=0.25).equal
    assert assert_equal(LEFT.to_reader(), RIGHT, "id", max_different="50%", stats=True).stats
    path = tmp_path / "c.toml"
    path.write_text('key = "id"\ntolerance = 0.25\nfail_on_drift = false\nleft = "x.csv"')
    assert assert_equal(LEFT, RIGHT, config=path).equal
    with pytest.raises(TablesDiffer):
        assert_equal(LEFT, RIGHT, config=path, tolerance=0)


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        (RIGHT, {"tolerence": 1}, "Did you mean 'tolerance'"),
        (RIGHT, {"fail_on_drift": False}, "not available in assert_equal"),
        (None, {}, "two sources"),
    ],
)
def test_a_mistake_is_an_error_and_no_failed_assertion(right, options, message):
    with pytest.raises(ArrowDiffError, match=message):
        assert_equal(LEFT, right, **options)


@pytest.mark.parametrize("labels", [["a", "b"], pd.date_range("2020-01-01", periods=2), [0.5, 1.5]])
def test_frames_that_differ_only_in_an_unnamed_index_of_labels_fail(labels):
    frame = pd.DataFrame({"v": [1, 2]}, index=labels)
    assert_equal(frame, frame.copy(), "index")
    with pytest.raises(TablesDiffer):
        assert_equal(frame, frame.set_axis(labels[::-1]))


@pytest.mark.parametrize("options", [{}, {"columns": "v"}, {"key": "v"}])
def test_rows_under_other_index_labels_fail(options):
    left = pd.Series({101: 10, 205: 20}, name="v")
    assert_equal(left, left[::-1], **options)
    numbered = left.reset_index(drop=True)
    assert_equal(left, numbered, **options)
    assert_equal(numbered[::-1], numbered[::-1].reset_index(drop=True), **options)
    for labels in ([205, 101], [101, 999]):
        with pytest.raises(TablesDiffer, match="other labels of the pandas index"):
            assert_equal(left, left.set_axis(labels), **options)
