"""Different tables can share a content hash, so nothing calls them the same for that alone."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from arrowdiff import runs
from arrowdiff.runs.recording.assets import kept_copy
from arrowdiff.runs.store import Store
from tests.runs.kit import diff_without_clock, fields, kinds
from tests.runs.test_compatibility import TEXTS, TYPED

SPELLINGS = ("2024-01-01 10:00", "2024-01-01T11:00:00+01:00")


def copy_each(values=SPELLINGS, outputs=("out.csv", "out.csv"), keep=True):
    for value, output in zip(values, outputs, strict=True):
        Path("in.csv").write_text(f"id,at\n1,{value}\n")
        with runs.record("job", inputs="in.csv", outputs=output, keep_outputs=keep):
            Path(output).write_bytes(Path("in.csv").read_bytes())
    assert (
        len({str(run.inputs["sources"]["in.csv"]["content_hash"]) for run in runs.history()}) == 1
    )


def as_the_first_release_left_it():
    kept = Store().kept_outputs
    for path in Store().paths():
        data = json.loads(path.read_bytes())
        del data["inputs"]["sources"]["in.csv"]["exact_hash"]
        (asset,) = data["output"]["assets"].values()
        copy = kept_copy(kept, asset)
        del asset["exact_hash"]
        copy.replace(kept_copy(kept, asset))
        path.write_text(json.dumps(data))


def test_each_output_is_kept_and_they_differ(cli):
    copy_each()
    assert diff_without_clock().explanations[0].text == (
        "The output changed after the input in.csv changed the types or the spelling of its values."
    )
    report = cli("diff", "--data").out
    assert "+01:00" in report
    assert "tables are equal" not in report


def test_a_file_that_was_overwritten_does_not_stand_for_the_earlier_one(cli):
    copy_each(keep=False)
    assert "no longer matches its hash" in cli("diff", "--data", code=2).err


def test_an_earlier_store_says_that_it_cannot_tell(cli):
    copy_each()
    as_the_first_release_left_it()
    found = diff_without_clock()
    assert [explanation.text for explanation in found.explanations] == ["The input in.csv changed."]
    assert "output.assets[out.csv].exact_hash" in fields(found.not_compared)
    assert "cannot tell whether the runs wrote the same" in cli("diff", "--data", code=2).err


def test_an_earlier_stores_dated_files_are_read_where_they_lie(cli):
    copy_each(outputs=("monday.csv", "tuesday.csv"))
    as_the_first_release_left_it()
    data = json.loads(cli("diff", "--data", "-k", "id", "--json").out)["data"]
    assert data["summary"]["n_different"] == 1
    assert "only the content hash" in data["warnings"][0]


@pytest.mark.parametrize(
    ("left", "right"),
    [([1], ["1"]), ([True], [1]), (["2024-01-02"], ["2024-01-02 00:00"]), ([[1]], ["[1]"])],
)
def test_tables_in_memory_that_look_alike_are_not_the_same(left, right):
    for values in (left, right):
        with runs.record("job") as run:
            run.output(pa.table({"v": values}), name="out")
    assert kinds(diff_without_clock()) == ["nondeterministic"]


def test_the_order_of_rows_and_columns_is_no_difference():
    for table in ({"a": [1, 2], "b": ["x", None]}, {"b": [None, "x"], "a": [2, 1]}):
        with runs.record("job") as run:
            run.output(pa.table(table), name="out")
    assert diff_without_clock().explanations[0].text.endswith("The output is the same.")


def test_a_kept_copy_of_any_type_matches_its_hash(cli):
    files = ["t.csv", "t.jsonl"]
    with runs.record("job", outputs=files, keep_outputs=True) as run:
        for name in files:
            Path(name).write_text(TEXTS[name])
        run.output(
            pa.table({name: pa.array(values)[:1] for name, values in TYPED.items()}), name="typed"
        )
    for name in files:
        Path(name).unlink()
    for name in (*files, "typed"):
        assert "tables are equal" in cli("diff", "latest", "latest", "--data", "--asset", name).out
