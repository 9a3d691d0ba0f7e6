"""Rules about how a run went: its ending, the cache, retries and quality."""

from collections.abc import Iterator, Sequence
from math import inf

from arrowdiff.runs.comparing.rules.evidence import (
    Evidence,
    detail,
    entry,
    from_to,
    how,
    paces,
    step_of,
)
from arrowdiff.runs.comparing.run_diff import Difference, Explanation, gain
from arrowdiff.runs.readable import as_sentence, few
from arrowdiff.runs.receipt import Receipt, failed_checks, failed_nodes

_BAD_ENDINGS = {"failed": "failed", "interrupted": "was interrupted"}
_MOST_CHECKS_NAMED = 3
_CHANGES = ("code", "release", "parameter", "input", "watermark", "dependency")


def failure(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    statuses = evidence.of_steps("status")
    ended_badly = any({change.left, change.right} & set(_BAD_ENDINGS) for change in statuses)
    left, right = evidence.left, evidence.right
    details = evidence.of_steps("error") + evidence.at("execution", "exit_code")
    if ended_badly or right.status in _BAD_ENDINGS or failed_nodes(right):
        text = f"{_ending('right', right, left)} {_ending('left', left, right)}".strip()
        yield Explanation("failure", text, (*statuses, *details))


def _ending(side: str, run: Receipt, other: Receipt) -> str:
    nodes = run.execution.get("nodes", {})
    in_both = set(failed_nodes(other))
    broken = {name: nodes[name] for name in sorted(failed_nodes(run), key=in_both.__contains__)}
    where = f"node {few(broken)}"
    if run.status not in _BAD_ENDINGS:
        return f"The {side} run went on although {where} failed." if broken else ""
    errors = [step["error"] for step in (*broken.values(), run.execution) if "error" in step]
    text = f"The {side} run {_BAD_ENDINGS[run.status]}{f' at {where}' if broken else ''}"
    if errors:
        text += f" ({' '.join(errors[0].split())})"
    elif run.status == "failed" and "exit_code" in run.execution:
        text += f" with exit code {run.execution['exit_code']}"
    ran = _that_ran(run)
    idle = [name for name in _that_ran(other) if name not in ran]
    return f"{text}, and did not run {few(idle)}." if idle else f"{text}."


def _that_ran(run: Receipt) -> dict[str, object]:
    nodes = run.execution.get("nodes", {})
    return {name: node for name, node in nodes.items() if node.get("status") != "skipped"}


def cache(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    for hit, event in ((False, "a cache miss"), (True, "a cache hit")):
        changed = [change for change in evidence.of_steps("cached") if change.right is hit]
        if not changed:
            continue
        steps = dict.fromkeys(map(step_of, changed), -inf if hit else inf)
        timings = evidence.accounted_for(steps)
        rank = {step_of(took): at for at, took in enumerate(timings)}
        cause = f"{event} in {few(sorted(steps, key=lambda step: rank.get(step, inf)))}"
        if timings:
            text = f"{as_sentence(paces(timings))} after {cause}."
        else:
            text = f"The right run had {cause}, and the left run did not."
        if moved := evidence.output_rows() if not _given_changed(found) else []:
            text += " The output changed too, so what the cache held may be stale."
        yield Explanation("cache", text, (*changed, *timings, *moved))


def retries(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    labels = {"retries": "retries", "http_retries": "HTTP retries", "rate_limits": "rate limits"}
    changed = [change for field in labels for change in evidence.of_steps(field)]
    if not changed:
        return
    counts = few(
        f"{labels[change.path[-1]]} of {step_of(change)} {how(change)}" for change in changed
    )
    known = not evidence.unknown("code", "hash") and not evidence.unknown("inputs", "sources")
    if known and not (
        _given_changed(found) or evidence.code_is_open() or evidence.at("code", "commit")
    ):
        text = (
            f"With the same hashed code and inputs, {counts}, "
            "which points at a service or the network."
        )
    else:
        text = f"{as_sentence(counts)}."
    timings = evidence.accounted_for(_seconds_of_retries(evidence, changed))
    timings = [
        took for took in timings if not any(took in explanation.evidence for explanation in found)
    ]
    text += f" {as_sentence(paces(timings))}." if timings else ""
    yield Explanation("retries", text, (*changed, *timings))


def _seconds_of_retries(evidence: Evidence, changed: Sequence[Difference]) -> dict[str, float]:
    """The most that the retries can add to each step: each is one more attempt at it."""
    attempt = {step_of(took): min(took.left or 0, took.right) for took in evidence.timings()}
    seconds: dict[str, float] = {}
    for count in changed:
        step = step_of(count)
        seconds[step] = seconds.get(step, 0) + gain(count) * attempt.get(step, 0)
    return seconds


def quality(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = [fact for fact in evidence.at("quality") if detail(fact) != "kind"]
    # A status says more than a count, and sorts after it.
    telling = {entry(fact): fact for fact in sorted(changed, key=detail)}
    checks = {**evidence.left.quality.get("checks", {}), **evidence.right.quality.get("checks", {})}
    before, failed = set(failed_checks(evidence.left)), failed_checks(evidence.right)
    names = dict.fromkeys([*sorted(failed, key=before.__contains__), *telling])
    clauses = []
    for name in names:
        change = telling.get(name)
        # A check is no difference where both runs failed it, or the left run recorded no checks.
        if change is None or (change.left is None and change.right == "failed"):
            what = "failed in both runs" if name in before else "failed in the right run"
        else:
            what = (
                f"went {from_to(change)} failures" if detail(change) == "failures" else how(change)
            )
        clauses.append(f"the {checks[name].get('kind', 'check')} {name} {what}")
    if not clauses:
        return
    text = f"{as_sentence(named := few(clauses))}."
    if not named.endswith(clauses[-1]):
        # "And 900 more" would read as more of the same, when those are old failures or passes.
        n_old = len(before.intersection(failed))
        counts = {
            "failed only in the right run": len(failed) - n_old,
            "failed in both runs": n_old,
            "changed without failing in the right run": len(names) - len(failed),
        }
        tally = few(f"{count:,} {what}" for what, count in counts.items() if count)
        text = f"Of the checks, {tally}. {as_sentence('; '.join(clauses[:_MOST_CHECKS_NAMED]))}."
    rank = {name: at for at, name in enumerate(names)}
    changed.sort(key=lambda fact: rank[entry(fact)])
    yield Explanation("quality", text + evidence.sameness(), tuple(changed))


def _given_changed(found: Sequence[Explanation]) -> bool:
    return any(explanation.kind in _CHANGES for explanation in found)
