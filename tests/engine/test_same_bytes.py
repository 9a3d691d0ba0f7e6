"""Column chunks that are the same bytes are not decoded, and the answers are the plain pass's."""

import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.reports import report_data
from arrowdiff_connectors.formats.parquet import ParquetSource

ROWS, GROUP = 120, 40


def table(rows=range(ROWS), **changed):
    """`changed` gives a column other values in some rows, by their number."""
    columns = {
        "id": list(rows),
        "price": [Decimal(n) / 4 for n in rows],
        "word": [["a", "b", None][n % 3] for n in rows],
        "ratio": [[float("nan"), -0.0, n / 7][n % 3] for n in rows],
        "items": [[n] * (n % 3) for n in rows],
    }
    for name, values in changed.items():
        columns[name] = [values.get(n, value) for n, value in enumerate(columns[name])]
    return pa.table(columns).cast(
        pa.schema(pa.table(columns).schema).set(1, pa.field("price", pa.decimal128(9, 2)))
    )


def written(path, rows, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path, row_group_size=GROUP, **how)
    return path


@pytest.fixture
def decoded(shrink, monkeypatch):
    """How many values of each column were decoded."""
    shrink()
    counts, decode = Counter(), ParquetSource._decode

    def counting(source, *more):
        for batch in decode(source, *more):
            counts.update(dict.fromkeys(batch.schema.names, batch.num_rows))
            yield batch

    monkeypatch.setattr(ParquetSource, "_decode", counting)
    return counts


def answers(*sides, **options):
    try:
        with arrowdiff.diff(*sides, **options) as comparison:
            report = report_data(comparison.result(limit=5))
            rows = Counter(map(repr, comparison.rows().read_all().to_pylist()))
            assert report_data(comparison.result(limit=5))["samples"] == report["samples"]
    except arrowdiff.ArrowDiffError as error:
        return str(error)
    for profile in report["profiles"]:  # with little memory, these two come from a sample
        del profile["gaps"], profile["transitions"]
    return rows, *(report[part] for part in ("summary", "samples", "profiles", "totals"))


def test_a_copy_decodes_only_the_keys_of_one_side(decoded, tmp_path):
    sides = [written(tmp_path / name, table()) for name in ("l.parquet", "r.parquet")]
    with arrowdiff.diff(*sides, key="id") as comparison:
        assert comparison.result().summary.n_identical == ROWS
    assert decoded == {"id": ROWS}


def test_a_rerun_decodes_other_columns_once_and_only_for_the_rows_shown(decoded, tmp_path):
    left = written(tmp_path / "l.parquet", table())
    right = written(tmp_path / "r.parquet", table(price={3: Decimal(9), 50: None}))
    with arrowdiff.diff(left, right, key="id") as comparison:
        assert comparison.summary().n_different == 2
        assert (decoded["price"], decoded["word"]) == (4 * GROUP, 0)
        (sample,) = comparison.result(limit=1).samples
        assert (sample.left[1], sample.right[1], decoded["word"]) == ("a", "a", GROUP)
        for _ in range(2):
            assert comparison.rows().read_all()["word_right"].to_pylist() == ["a", None]
        assert decoded["word"] == 3 * GROUP


def test_the_files_of_two_folders_are_held_against_each_other(decoded, tmp_path):
    for side, changes in (("l", {}), ("r", {"word": {5: "x"}})):
        written(tmp_path / side / "day=1" / f"{side}.parquet", table(**changes))
        written(tmp_path / side / "day=2" / f"{side}.parquet", table(range(200, 300)))
    with arrowdiff.diff(tmp_path / "l", tmp_path / "r", key="id") as comparison:
        assert (comparison.summary().n_different, decoded["price"]) == (1, 0)
    # The same bytes under another partition hold other values.
    (tmp_path / "r/day=2").rename(tmp_path / "r/day=3")
    with arrowdiff.diff(tmp_path / "l", tmp_path / "r", key="id") as comparison:
        assert comparison.summary().n_different == 101


@pytest.mark.parametrize(
    ("left_type", "right_type"),
    [
        (pa.timestamp("ms"), pa.timestamp("us")),
        (pa.int64(), pa.uint64()),
        (pa.decimal128(9, 1), pa.decimal128(9, 2)),
        (pa.duration("s"), pa.duration("ms")),
    ],
    ids=str,
)
def test_the_same_bytes_of_another_type_are_other_values(decoded, tmp_path, left_type, right_type):
    raw = pa.array(range(-ROWS, 0)).cast(left_type if left_type.bit_width == 64 else pa.int8())
    raw = raw if left_type.bit_width == 64 else raw.cast(pa.decimal128(9, 0))
    sides = [
        written(tmp_path / f"{n}.parquet", pa.table({"id": range(ROWS), "v": raw.view(own)}))
        for n, own in enumerate((left_type, right_type))
    ]
    with arrowdiff.diff(*sides, key="id") as comparison:
        assert comparison.summary().n_different == ROWS


OPTIONS = [
    *[{"key": "id"}] * 3,
    {},
    {"key": "id", "duplicates": "pair"},
    {"key": "id", "where": "word = 'a'"},
    {"key": "id", "where": "word = 'a'", "ignore": "word"},
    {"key": "id", "ignore": "word", "context": "word", "tolerance": {"price": 1}},
    {"key": "id", "by": "word"},
    {"key": "id", "rules": [{"kind": "case", "column": "word", "to": "upper"}]},
]


@pytest.mark.parametrize("seed", range(30))
def test_every_answer_is_that_of_the_plain_pass(shrink, tmp_path, seed):
    chance = random.Random(seed)
    shrink(memory=chance.choice([10**9, 10**9, 30_000]))

    def some(values):
        return {
            n: chance.choice(values) for n in chance.sample(range(ROWS), chance.choice([1, 70]))
        }

    edits = {
        "price": some([None, Decimal("0.75"), Decimal(99)]),
        "word": some(["A", "b", None]),
        "ratio": some([0.0, float("nan"), 1.5]),
        "items": some([[], None, [1]]),
        "id": {chance.randrange(ROWS): chance.choice([3, 999])},
    }
    right = table(
        **{name: edits[name] for name in chance.sample(list(edits), chance.randint(1, 2))}
    )
    if chance.random() < 0.3:
        right = pa.concat_tables([right[GROUP:], right[: chance.choice([0, GROUP, 2 * GROUP])]])
    if chance.random() < 0.3:
        right = right.select(right.schema.names[::-1])
    codec = chance.choice(["none", "snappy"])
    sides = [
        written(tmp_path / f"{n}.parquet", rows, compression=codec)
        for n, rows in enumerate((table(), right))
    ]
    options = OPTIONS[seed % len(OPTIONS)]
    assert answers(*sides, **options) == answers(*sides, **options, sieve=False)
