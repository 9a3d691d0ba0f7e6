"""Three comparisons on real data, with no option but the key."""

import pytest

import arrowdiff
from tests import flights


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    with flights.load(folder) as data:
        builders = (flights.migration, flights.rewrite, flights.keyless)
        return {build.__name__: build(data, folder) for build in builders}


def compare(scenario, **options):
    return arrowdiff.diff(scenario["left"], scenario["right"], **{"key": scenario["key"]} | options)


@pytest.mark.parametrize("name", ["migration", "rewrite", "keyless"])
def test_counts(scenarios, name):
    with compare(scenarios[name]) as d:
        for count in ("n_different", "n_left_only", "n_right_only"):
            assert getattr(d.summary(), count) == scenarios[name][count]


def test_the_rewrite_has_four_causes_and_five_bugs(scenarios):
    rewrite = scenarios["rewrite"]
    with compare(rewrite) as d:
        before = d.summary()
        explanation = d.explain()
        bugs = d.unexplained().read_all()
        assert d.summary() == before
    assert {(c.kind, c.column) for c in explanation.causes} == set(map(tuple, rewrite["causes"]))
    assert {cause.text for cause in explanation.causes} == {
        "speed was rounded to 1 decimal",
        "time_hour moved from UTC to America/New_York",
        "dest is now destination",
        "all 7,423 rows with month = 2 and origin = 'LGA' are missing",
    }
    assert explanation.n_unexplained == bugs.num_rows == rewrite["n_unexplained"] == 5
    assert all(abs(bug["speed_right"] - bug["speed_left"] - 3) <= 0.05 for bug in bugs.to_pylist())

    with compare(rewrite, rules=explanation.causes) as d:
        summary = d.summary()
        assert (summary.n_different, summary.n_left_only, summary.schema_drift) == (5, 0, False)
        order = [(name, "ascending") for name in rewrite["key"]]
        assert d.rows().read_all().sort_by(order) == bugs.sort_by(order)
        absorbed = {rule.kind: rule.n_absorbed for rule in d.result().rules}
    assert absorbed == {cause.kind: cause.n_explained for cause in explanation.causes}


def test_five_broken_values_are_no_cause(scenarios):
    with compare(scenarios["migration"]) as d:
        assert {cause.kind for cause in d.explain().causes} == {"type_change"}
        assert d.explain().n_unexplained == 5


def test_without_a_key_two_edits_and_a_lost_row_show(scenarios):
    with compare(scenarios["keyless"]) as d:
        result = d.result(explain=True)
    edits = result.explanation.likely_edits
    assert (result.explanation.n_likely_edits, result.summary.n_left_only) == (2, 3)
    distance = result.sample_columns.index("distance")
    assert [(edit.changed, edit.right[distance] - edit.left[distance]) for edit in edits] == [
        ((distance,), 7)
    ] * 2


def test_a_guessed_key_finds_the_same_rows(scenarios):
    with compare(scenarios["migration"], key=arrowdiff.AUTO) as d:
        result = d.result()
    assert (result.summary.n_different, result.summary.n_total) == (5, 27_004)
    assert len(result.key) <= 3
    assert "Chose the key" in result.warnings[0]
