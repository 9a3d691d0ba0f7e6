import pytest

from arrowdiff import runs
from arrowdiff.runs.layout import GROUPS
from tests.runs.kit import fields, kinds, receipt

MOVED = {"output/assets/out/content_hash": "o2"}
SLOWER = {"execution/seconds": 40, "execution/nodes/extract/seconds": 35}


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        (
            {"execution/nodes/extract/cached": False, **SLOWER},
            "cache",
            "and node extract got slower (from 5 s to 35 s) after a cache miss in node extract.",
        ),
        ({"execution/nodes/extract/cached": False, **MOVED}, "cache", "may be stale"),
        (
            {"inputs/sources/in": {"content_hash": "i2", "rows": 12}, **MOVED},
            "input",
            "The output changed after the input in went from 10 to 12 rows.",
        ),
        (
            {"code/release": "2.0", "output/assets/out/columns/tax/type": "double"},
            "release",
            "schema changed with the release, from 1.0 to 2.0: tax was added.",
        ),
        (
            {"execution/nodes/extract/retries": 4, **SLOWER},
            "retries",
            "With the same hashed code and inputs, retries of node extract went from 0 to 4",
        ),
        (MOVED, "nondeterministic", "non-deterministic or reads something undeclared"),
        (SLOWER, "duration", "Only the duration moved: the run got slower (from 10 s to 40 s)"),
        ({"code/commit": "g2", **MOVED}, "code", "code that was not declared"),
        ({"code/commit": "g2"}, "other", "code.commit. The output is the same."),
        ({"code/files/job.py": "f2"}, "code", "in job.py. The output is the same."),
        ({"invocation/actor": "bob"}, "other", "invocation.actor"),
        ({"invocation/parameters/rate": "6"}, "parameter", "rate went from 5 to 6"),
        ({"invocation/parameters/new": ""}, "parameter", "new was added"),
        (
            {"runtime/python": "3.13.1", "execution/seconds": 40},
            "dependency",
            "slower (from 10 s to 40 s) after Py",
        ),
        ({"quality/checks/unique/failures": 4}, "quality", "went from 0 to 4 failures"),
        ({"execution/status": "interrupted"}, "failure", "The right run was interrupted."),
        ({"execution/nodes/load/status": "failed"}, "failure", "went on although node load failed"),
    ],
)
def test_each_rule_cites_real_differences(changes, kind, words):
    found = runs.diff(receipt(), receipt(changes))
    (explanation,) = found.explanations
    assert explanation.kind == kind
    assert words in explanation.text
    assert explanation.evidence
    assert all(cited in found.differences for cited in explanation.evidence)


def test_two_causes_are_both_named_and_a_failure_comes_first():
    changes = {"code/files/job.py": "f2", "runtime/python": "3.13", "execution/status": "failed"}
    assert kinds(runs.diff(receipt(), receipt(changes))) == ["failure", "code", "dependency"]


@pytest.mark.parametrize(
    ("left", "right", "moved"),
    [(10, 12, False), (0.01, 0.4, False), (3600, 4000, False), (10, 13, True), (0.1, 0.7, True)],
)
def test_small_timing_noise_is_no_finding(left, right, moved):
    found = runs.diff(receipt({"execution/seconds": left}), receipt({"execution/seconds": right}))
    assert kinds(found) == ["duration" if moved else "nothing"]


def test_a_skipped_node_has_no_counts_even_if_a_tool_reports_zeros():
    skipped = receipt({"execution/nodes/load": {"status": "skipped", "rows": 0, "seconds": 0}})
    assert skipped.execution["nodes"]["load"] == {"status": "skipped"}
    found = runs.diff(receipt(), skipped)
    assert fields(found.differences) == ["execution.nodes[load].status"]
    assert "execution.nodes[load]" in fields(found.not_compared)


def test_what_either_run_did_not_record_is_listed_and_is_no_difference():
    found = runs.diff(receipt(without=["code/commit"]), receipt(without=["runtime/packages"]))
    reasons = {f"{gap.group}.{gap.field}": gap.reason for gap in found.not_compared}
    assert found.differences == ()
    assert reasons["code.commit"] == "the left run did not record it"
    assert reasons["runtime.packages"] == "the right run did not record it"
    assert reasons["invocation.trigger"] == "neither run recorded it"


def test_empty_receipts_leave_every_group_not_compared():
    empty = receipt({"execution/status": "succeeded"}, without=GROUPS)
    found = runs.diff(empty, empty)
    assert {gap.group for gap in found.not_compared} == set(GROUPS)
    assert "output is the same" not in found.explanations[0].text


@pytest.mark.parametrize(
    ("without", "spot"),
    [
        ("inputs/sources/in/content_hash", "the input in"),
        ("code/hash", "the code"),
        ("invocation/parameters", "the parameters"),
    ],
)
def test_a_job_is_not_called_nondeterministic_while_something_went_unseen(without, spot):
    found = runs.diff(receipt(), receipt(MOVED, without=[without]))
    assert kinds(found) == ["unexplained"]
    assert spot in found.explanations[0].text


def test_an_output_without_a_hash_is_never_called_the_same():
    unhashed = receipt(without=["output/assets/out/content_hash"])
    for left in (receipt(), unhashed):
        assert "is the same" not in runs.diff(left, unhashed).explanations[0].text


def test_dated_files_pair_up_and_their_names_are_no_cause():
    def run(day, content):
        name = f"in-{day}.csv"
        changes = {
            f"inputs/sources/{name}": {"uri": name, "content_hash": content},
            "invocation/command": ["job", name],
        }
        return receipt(changes)

    assert kinds(runs.diff(run(1, "a"), run(2, "a"))) == ["other"]
    changed = runs.diff(run(1, "a"), run(2, "b"))
    assert kinds(changed) == ["input"]
    assert "inputs.sources[in-2.csv].content_hash" in fields(changed.differences)


def test_the_same_is_said_only_of_what_was_compared():
    secret = {"invocation/parameters/token": "***"}
    (explanation,) = runs.diff(receipt(secret), receipt(secret | MOVED)).explanations
    assert "not compared: a secret and the row order of in." in explanation.text
    assert explanation.text.endswith("with the option code.")
    dirty = {"code/dirty": True}
    assert kinds(runs.diff(receipt(dirty), receipt(dirty | MOVED))) == ["unexplained"]


FAILED_CHECK = {"quality/checks/unique/status": "failed"}


@pytest.mark.parametrize(
    ("left", "right", "said"),
    [
        (receipt(without=["quality"]), receipt(FAILED_CHECK), "unique failed in the right run"),
        (receipt(FAILED_CHECK), receipt(FAILED_CHECK), "unique failed in both runs"),
        (*[receipt({"execution/status": "failed"})] * 2, "The right run failed."),
        (
            receipt(),
            receipt({"code/hash": "c2", "output/assets/out/rows": 9, "execution/seconds": 40}),
            "Also, the run got slower",
        ),
    ],
)
def test_what_went_wrong_is_said_whatever_else_applies(left, right, said):
    found = runs.diff(left, right)
    assert said in " ".join(explanation.text for explanation in found.explanations)
    assert "nothing" not in kinds(found)


@pytest.mark.parametrize(
    ("small", "kind"),
    [
        ({"execution/nodes/extract": {"cached": False, "seconds": 5.1}}, "cache"),
        ({"execution/nodes/extract": {"cached": False, "seconds": 9}}, "cache"),
        ({"execution/nodes/extract/retries": 1}, "retries"),
        ({"execution/nodes/load/retries": 1}, "retries"),
    ],
)
def test_a_cause_claims_only_the_time_that_it_accounts_for(small, kind):
    slow = {"execution/seconds": 910, "execution/nodes/load/seconds": 905}
    found = runs.diff(receipt(), receipt(slow | small))
    assert kinds(found) == ["duration", kind]
    assert "node load got slower (from 5 s to 15 min 5 s)" in found.explanations[0].text
    assert "15 min" not in found.explanations[1].text


def test_new_failures_are_named_before_old_ones():
    old = {f"quality/checks/old{n}/status": "failed" for n in range(9)}
    old |= {f"execution/nodes/old{n}": {"status": "failed", "error": "stale"} for n in range(9)}
    old |= {"execution/status": "failed"}
    new = {
        "quality/checks/z/status": "failed",
        "execution/nodes/z": {"status": "failed", "error": "fresh"},
    }
    failure, quality = runs.diff(receipt(old), receipt(old | new)).explanations
    assert failure.text.startswith("The right run failed at node z, old0, old1 and 7 more (fresh)")
    assert quality.text.startswith(
        "Of the checks, 1 failed only in the right run and 9 failed in both runs. "
        "The check z failed in the right run; the check old0 failed in both"
    )


def test_checks_that_pass_are_not_counted_or_cited_as_new_failures():
    def checks(failures, last):
        passing = {"status": "passed", "failures": failures}
        return {f"quality/checks/c{n}": passing for n in range(9)} | {
            "quality/checks/z/status": last
        }

    (found,) = runs.diff(receipt(checks(0, "passed")), receipt(checks(1, "failed"))).explanations
    assert found.text.startswith("Of the checks, 1 failed only in the right run and 9 changed with")
    assert found.evidence[0].field == "checks[z].status"


@pytest.mark.parametrize("before", [{}, {"execution/nodes/extra/status": "skipped"}])
def test_a_step_that_only_the_right_run_has_is_named_for_its_time(before):
    extra = {"execution/nodes/extra": {"status": "succeeded", "seconds": 900}}
    after = receipt(extra | {"execution/seconds": 912, "execution/nodes/load/seconds": 7})
    (explanation,) = runs.diff(receipt(before), after).explanations
    assert "node extra ran only in the right run (15 min 0 s) and node load got" in explanation.text
    # A run that failed may just not have got that far.
    failed = receipt(before | {"execution/status": "failed"})
    assert "execution.nodes[extra].seconds" not in fields(runs.diff(failed, after).differences)
