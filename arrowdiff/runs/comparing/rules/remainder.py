"""Rules for what no change accounts for."""

from collections.abc import Iterator, Sequence

from arrowdiff.runs.comparing.differences import NEITHER, SECRET
from arrowdiff.runs.comparing.rules.evidence import Evidence, is_of_node, leaves_content_open, paces
from arrowdiff.runs.comparing.run_diff import Explanation, gain
from arrowdiff.runs.privacy import HIDDEN
from arrowdiff.runs.readable import few
from arrowdiff_connectors.interface import Message, Option

_EXPLAIN_NO_OUTPUT = ("quality", "retries")
ABOUT_TIME = ("cache", "retries", "duration")
_MUCH_SLOWER = 2
_OWN_ORIGINS = ("command", "python", "diff")
_DECLARE_CODE = Message(" Name all of the job's code with the option ", Option("code"), ".")


def output_alone(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    moved = evidence.output_schema() + evidence.output_rows() or evidence.of_steps("rows")
    if not moved or any(explanation.kind not in _EXPLAIN_NO_OUTPUT for explanation in found):
        return
    effect = "The output" if moved[0].group == "output" else "Row counts"
    blind = _blind_spots(evidence)
    if commit := evidence.at("code", "commit"):
        text = (
            f"{effect} changed with the commit, although the hashed code is the same. "
            "The job may use code that was not declared."
        )
        yield Explanation("code", Message(text, _DECLARE_CODE), (*commit, *moved))
    elif blind:
        text = f"{effect} changed for no reason on record, but {few(blind)} could not be compared."
        text = Message(text, _DECLARE_CODE) if evidence.code_is_open() else text
        yield Explanation("unexplained", text, (*moved, *evidence.at("inputs", "upstream")))
    else:
        text = (
            f"{effect} changed with the same hashed code, parameters and inputs, so the job is "
            f"non-deterministic or reads something undeclared{_never_compared(evidence)}."
        )
        yield Explanation("nondeterministic", Message(text, _DECLARE_CODE), tuple(moved))


def _never_compared(evidence: Evidence) -> str:
    """The exceptions to "the same", as a clause."""
    given = [evidence.left.invocation, evidence.right.invocation]
    words = [
        word
        for invocation in given
        for word in (*invocation.get("parameters", {}).values(), *invocation.get("command", ()))
    ]
    spots = ["a secret"] if any(HIDDEN in word for word in words) else []
    spots += [
        f"the row order of {name}"
        for name, source in evidence.right.inputs.get("sources", {}).items()
        if "bytes_hash" not in source
    ]
    return f", unless the cause is in what is not compared: {few(spots)}" if spots else ""


def _blind_spots(evidence: Evidence) -> list[str]:
    """What may have changed unseen. A run that declares no inputs is taken to have none."""
    spots = ["the code"] if evidence.code_is_open() else []
    for gap in evidence.not_compared:
        absent = gap.reason == NEITHER and len(gap.path) == 2
        if gap.group == "inputs" and leaves_content_open(gap) and not absent:
            spots.append(f"the input {gap.path[2]}" if gap.path[2:] else f"the {gap.field}")
        elif gap.path[1] in ("parameters", "command") and gap.reason not in (NEITHER, SECRET):
            spots.append(f"the {gap.path[1]}")
    if evidence.unknown("inputs", "sources") and evidence.right.origin not in _OWN_ORIGINS:
        spots = spots if any("input" in spot for spot in spots) else [*spots, "the inputs"]
    return spots


def duration(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    cited = {took.path for explanation in found for took in explanation.evidence}
    timings = [took for took in evidence.timings() if took.path not in cited]
    if found:
        timings = [
            took
            for took in timings
            if (gain(took) > 0 if is_of_node(took) else took.right >= _MUCH_SLOWER * took.left)
        ]
    if not timings:
        return
    steps = paces(timings)
    if len(timings) == len(evidence.differences):
        text = f"Only the duration moved: {steps}."
    elif all(other.kind in (*ABOUT_TIME, "quality") for other in found):
        text = f"No recorded change explains the duration: {steps}."
    else:
        text = f"Also, {steps}."
    yield Explanation("duration", text, tuple(timings))


def nothing(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    if found:
        return
    same = evidence.sameness()
    if evidence.differences:
        fields = few(f"{change.group}.{change.field}" for change in evidence.differences)
        text = f"No rule applies to what differs: {fields}.{same}"
        yield Explanation("other", text, tuple(evidence.differences))
    else:
        yield Explanation("nothing", f"Nothing differs in what both runs recorded.{same}", ())
