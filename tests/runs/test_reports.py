import json
from pathlib import Path

import pytest

from arrowdiff import runs
from tests.runs.kit import receipt, stored

CHANGED = {"code/files/job.py": "f2", "output/assets/out": {"content_hash": "o2", "rows": 1200}}


def test_the_json_report(cli):
    left, right = stored(receipt(), receipt(CHANGED))
    report = json.loads(cli("diff", left.id[:6], "latest", "--json").out)
    assert report["schema_version"] == 1
    assert (report["left"]["id"], report["right"]["id"]) == (left.id, right.id)
    assert report["differences"] == [
        {"group": "code", "field": "files[job.py]", "left": "f1", "right": "f2"},
        {"group": "output", "field": "assets[out].content_hash", "left": "o1", "right": "o2"},
        {"group": "output", "field": "assets[out].rows", "left": 10, "right": 1200},
    ]
    assert report["explanations"][0]["evidence"][0] == {"group": "code", "field": "files[job.py]"}
    assert report["not_compared"][0].keys() == {"group", "field", "reason"}


@pytest.mark.parametrize("name", ["report.txt", "report.md", "report.html"])
def test_explanations_come_before_the_groups(cli, name):
    stored(receipt(), receipt(CHANGED))
    assert cli("diff", "-o", name).out == ""
    text = Path(name).read_text(encoding="utf-8").rpartition("</style>")[2]
    parts = ["Explanations", "after the code changed", "Code", "Output", "1,200", "Not compared"]
    assert sorted(parts, key=text.index) == parts
    assert ("### Code" in text, "<h2>Code" in text) == (name.endswith("md"), name.endswith("html"))


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_a_runs_text_stays_text(cli, format):
    odd = "\x1b[2J<img src=x>\n::error::\udcff"
    stored(receipt(name=odd), receipt({f"execution/nodes/{odd}/status": "failed"}, name=odd))
    for command in ("diff", "show", "list"):
        text = cli(command, "--format", format).out
        assert "src=x" in text
        assert "\x1b" not in text
        assert "\n::error" not in text
        assert format != "html" or "<img" not in text


@pytest.mark.parametrize(
    ("field", "left", "right", "shown"),
    [
        ("parameters/rate", "5", "5 ", "'5␣'"),
        ("parameters/rate", "x" * 5000 + "1" + "y" * 5000, "x" * 5000 + "2" + "y" * 5000, "x2y"),
        ("command", ["a b"], ["a", "b"], '["a", "b"]'),
    ],
    ids=["space", "long", "words"],
)
def test_values_that_differ_do_not_look_alike(cli, field, left, right, shown):
    stored(*(receipt({f"invocation/{field}": value}) for value in (left, right)))
    report = cli("diff").out
    assert shown in report
    assert len(report) < 5000


def test_an_output_of_10_000_columns_gives_short_reports(cli):
    for nulls in (0, 1):
        columns = {f"c{n}": {"type": f"t{nulls}", "nulls": nulls} for n in range(10_000)}
        stored(receipt({"output/assets/out": {"columns": columns, "content_hash": f"o{nulls}"}}))
    for command, note in (("diff", "19,951 more differences"), ("show", "9,804 more fields")):
        report = cli(command).out
        assert note in report
        assert len(report) < 20_000


def write_output(name, text, **settings):
    with runs.record("job", outputs=name, **settings):
        Path(name).write_text(text)


@pytest.mark.parametrize("format", ["table", "markdown", "json", "html"])
def test_rows_are_shown_only_with_data(cli, format):
    write_output("monday.csv", "id,who\n1,ada\n2,bob\n")
    write_output("tuesday.csv", "id,who\n1,ada\n2,zyx\n")
    assert "zyx" not in cli("diff", "--format", format).out
    assert "zyx" in cli("diff", "--format", format, "--data", "-k", "id").out


def test_data_refuses_an_output_that_was_overwritten(cli):
    write_output("out.csv", "id\n1\n")
    write_output("out.csv", "id\n2\n")
    assert "left run's output out.csv cannot be read or no" in cli("diff", "--data", code=2).err
    assert "--key needs --data" in cli("diff", "-k", "id", code=2).err


def test_kept_copies_are_shared_checked_and_out_of_git(cli):
    for text in ("id\n1\n", "id\n1\n", "id\n2\n"):
        write_output("out.csv", text, keep_outputs=True)
    Path("out.csv").unlink()
    folder = Path(".arrowdiff/runs/outputs")
    one, other = folder.glob("*.arrows")
    assert (folder / ".gitignore").read_text() == "*\n"
    assert json.loads(cli("diff", "--data", "--json").out)["data"]["summary"]["n_left_only"] == 1
    one.write_bytes(other.read_bytes())
    assert "no longer matches" in cli("diff", "--data", code=2).err


def test_data_asks_which_of_several_changed_outputs(cli):
    for number in (1, 2):
        with runs.record("job", outputs=["a.csv", "b.csv"], keep_outputs=True):
            for name in ("a.csv", "b.csv"):
                Path(name).write_text(f"id\n{number}\n")
    assert "Give --asset" in cli("diff", "--data", code=2).err
    assert "Rows of b.csv" in cli("diff", "--data", "--asset", "b.csv").out
