import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrowdiff import runs
from arrowdiff.errors import ArrowDiffError
from arrowdiff.reports import draw
from arrowdiff.runs import answers
from arrowdiff.runs.files import parse_json
from arrowdiff.runs.layout import GROUPS, FactType, Named
from arrowdiff.runs.receipt import parse_receipt
from arrowdiff.runs.reports import documents, page
from arrowdiff.runs.store import Store
from tests.runs.fuzzing import FUZZ, mutations
from tests.runs.kit import FIXTURES, kinds, receipt, stored

RECEIPT_1 = FIXTURES / "receipt-1.json"


def test_a_run_is_found_by_id_prefix_path_and_age():
    first, other, last = stored(receipt(), receipt(name="other"), receipt())
    assert runs.load() == runs.load(last.id) == runs.load(last.id[:8].upper()) == last
    assert runs.load(Store().paths()[0]) == runs.load(str(Store().paths()[0])) == last
    assert runs.load("previous") == first
    assert runs.load("previous", name="job") == first
    assert runs.history() == [last, other, first]
    assert Store().names() == ["job", "other"]
    assert kinds(runs.diff(other, receipt({"code/files/job.py": "f2"}))) == ["unrelated"]
    stored(receipt(name="new"))
    with pytest.raises(ArrowDiffError, match="only one run called 'new'"):
        runs.diff()


@pytest.mark.parametrize(
    ("reference", "words"),
    [("aa", "2 runs start with 'aa'"), ("ff", "no run 'ff'"), ("", "no run"), ("x.json", "x.json")],
)
def test_a_reference_that_names_no_one_run_is_refused(cli, reference, words):
    stored(replace(receipt(), id="aa0000000000"), replace(receipt(), id="aa1111111111"))
    assert words in cli("show", reference, code=2).err


def test_reading_an_empty_store_makes_no_folder(cli):
    assert "There are no runs." in cli("list").out
    assert "holds no run" in cli("diff", code=2).err
    assert not list(Path().iterdir())


def test_the_store_comes_from_the_flag_the_environment_or_the_config(cli, monkeypatch):
    ids = {}
    for folder in ("flag", "environment", "config"):
        Store(folder).add(run := receipt())
        ids[folder] = run.id
    Path("pyproject.toml").write_text('[tool.arrowdiff]\nstore = "config"\n')
    assert ids["config"] in cli("list").out
    monkeypatch.setenv("ARROWDIFF_RUNS_STORE", "environment")
    assert ids["environment"] in cli("list").out
    assert ids["flag"] in cli("list", "--store", "flag").out


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: "[]", "is not a receipt"),
        (lambda text: text.replace('"rows": 10', '"rows": "x"'), "rows must be a whole number"),
        (lambda text: text.replace('"seconds": 10', '"seconds": NaN'), "seconds must be"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_receipt_gets_a_clear_error_and_the_list_goes_on(cli, damage, words):
    good, bad = stored(receipt(), receipt())
    path = Store().paths()[0]
    path.write_text(damage(path.read_text()))
    for reference in (bad.id, "latest"):
        error = cli("diff", good.id, reference, code=2).err
        assert words in error
        assert path.name in error
    listing = json.loads(cli("list", "--json").out)
    assert [run["id"] for run in listing["runs"]] == [good.id]
    assert words in listing["unreadable"][0]


def test_receipts_are_never_written_to(cli):
    left, right = stored(receipt(), receipt({"code/hash": "c2"}))
    outside = Path(shutil.copy(Store().paths()[0], "copy.txt"))
    paths = [*Store().paths(), outside]
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths]
    cli("diff", "-o", "report.html")
    Store().add(replace(right, name="another"))
    for path in paths:
        assert "cannot write" in cli("diff", left.id, outside, "-o", path, code=2).err
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths] == before


def test_answers_take_no_path_and_are_bounded():
    many = {f"runtime/packages/p{number}": "1" for number in range(answers.MOST_ENTRIES + 9)}
    stored(receipt(), receipt(many))
    with pytest.raises(ArrowDiffError, match="there is no run"):
        answers.show_run(None, str(Store().paths()[0]))
    assert answers.diff_runs(None, "previous", "latest")["left_out"]["differences"] == 9
    assert answers.show_run(None, "latest")["left_out"] == {"runtime.packages": 10}
    assert answers.list_runs(None, 1)["more"] is True


def report_in_every_format(left, right):
    found = runs.diff(left, right)
    assert found.explanations
    assert all(cited in found.differences for e in found.explanations for cited in e.evidence)
    json.dumps(found.as_json(), allow_nan=False, ensure_ascii=False).encode()
    for document in (documents.of_diff(found), documents.of_run(right)):
        assert draw(document, "markdown").encode()
    assert "<script" not in page.diff_panels(found)


@FUZZ
@given(mutations(json.loads(RECEIPT_1.read_text())))
def test_a_mutated_receipt_is_refused_or_can_be_compared(data):
    try:
        mutant = parse_receipt(parse_json(json.dumps(data).encode(), "it"), "it")
    except ArrowDiffError as error:
        assert str(error).startswith("it is")
    else:
        report_in_every_format(runs.load(RECEIPT_1), mutant)


@FUZZ
@given(st.integers(0, 3000), st.binary(max_size=8), st.integers(0, 8))
def test_damaged_bytes_raise_only_our_error(position, noise, dropped):
    data = RECEIPT_1.read_bytes()
    with suppress(ArrowDiffError):
        run = parse_receipt(
            parse_json(data[:position] + noise + data[position + dropped :], ""), ""
        )
        assert parse_receipt(run.as_json(), "") == run


def made_up(shape, random):
    """Any facts that fit the layout, from few enough values that two runs often agree."""
    if isinstance(shape, dict):
        return {
            key: made_up(inner, random) for key, inner in shape.items() if random.random() < 0.8
        }
    if isinstance(shape, Named):
        names = random.sample(["rows", "failed", "<script>"], random.randint(0, 2))
        return {name: made_up(shape.entry, random) for name in names}
    numbers = (FactType.COUNT, FactType.BYTES, FactType.MEMORY, FactType.SECONDS, FactType.NUMBER)
    choices = {FactType.SWITCH: [True, False], FactType.COMMAND: [[], ["a"], ["***"]]}
    choices |= dict.fromkeys(numbers, (0, 2**63))
    return random.choice(shape if isinstance(shape, tuple) else choices.get(shape, ["", "failed"]))


@pytest.mark.parametrize("seed", range(4))
def test_any_two_valid_receipts_can_be_explained(seed):
    random = Random(seed)
    for _ in range(40):
        facts = [{group: made_up(shape, random) for group, shape in GROUPS.items()} for _ in "lr"]
        changed = random.sample(list(GROUPS), random.randint(1, 3))
        facts[1] = facts[0] | {group: facts[1][group] for group in changed}
        left, right = (receipt({"execution/status": "succeeded"} | own, GROUPS) for own in facts)
        report_in_every_format(left, right)
        assert runs.diff(left, left).differences == ()


def test_a_server_cuts_no_failure_and_lists_the_new_ones_first():
    def checks(name, **facts):
        return {f"quality/checks/{name}{n}": facts for n in range(answers.MOST_ENTRIES + 1)}

    old = checks("a", status="passed", failures=0) | checks("old", status="failed")
    now = old | checks("a", status="warned", failures=9) | checks("new", status="failed")
    stored(receipt(old), receipt(now))
    shown = answers.show_run(None, "latest")["quality"]["checks"].values()
    assert [check["status"] for check in shown][:1003] == ["failed"] * 1002 + ["passed"]
    report = answers.diff_runs(None, "previous", "latest")
    failures = [(failure["field"][7:10], failure["is_new"]) for failure in report["failures"]]
    assert failures == [("new", True)] * 501 + [("old", False)] * 501
    assert [found["right"] for found in report["differences"][:502]].count("failed") == 501
