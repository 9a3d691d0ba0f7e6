"""Rules about how a run went: its ending, the cache, retries and quality."""

from collections.abc import Iterator, Sequence

from arrowdiff.runs.comparing.rules.evidence import (
    Evidence,
    detail,
    entry,
    from_to,
    how,
    pace_of,
    step_of,
)
from arrowdiff.runs.comparing.run_diff import Explanation
from arrowdiff.runs.readable import few
from arrowdiff.runs.receipt import Receipt, failed_checks

_BAD_ENDINGS = {"failed": "failed", "interrupted": "was interrupted"}
_CHANGES = ("code", "release", "parameter", "input", "watermark", "dependency")


def failure(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    statuses = evidence.of_steps("status")
    ended_badly = any({each.left, each.right} & set(_BAD_ENDINGS) for each in statuses)
    left, right = evidence.left, evidence.right
    details = evidence.of_steps("error") + evidence.at("execution", "exit_code")
    if ended_badly or right.status in _BAD_ENDINGS:
        text = f"{_ending('left', left, right)} {_ending('right', right, left)}".strip()
        yield Explanation("failure", text, (*statuses, *details))


def _ending(side: str, run: Receipt, other: Receipt) -> str:
    nodes = run.execution.get("nodes", {})
    broken = {name: node for name, node in nodes.items() if node.get("status") in _BAD_ENDINGS}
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
        changed = [each for each in evidence.of_steps("cached") if each.right is hit]
        if not changed:
            continue
        steps = {"the run", *map(step_of, changed)}
        timings = [
            took
            for took in evidence.of_steps("seconds")
            if step_of(took) in steps and (took.right < took.left) is hit
        ]
        cause = f"{event} in {few(map(step_of, changed))}"
        if timings:
            subject = step_of(timings[0])
            text = f"{subject[0].upper()}{subject[1:]} got {pace_of(timings[0])} after {cause}."
        else:
            text = f"The right run had {cause}, and the left run did not."
        if moved := evidence.output_rows() if not _given_changed(found) else []:
            text += " The output changed too, so what the cache held may be stale."
        yield Explanation("cache", text, (*changed, *timings, *moved))


def retries(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    labels = {"retries": "retries", "http_retries": "HTTP retries", "rate_limits": "rate limits"}
    changed = [each for field in labels for each in evidence.of_steps(field)]
    if not changed:
        return
    counts = few(f"{labels[each.path[-1]]} of {step_of(each)} {how(each)}" for each in changed)
    known = not evidence.unknown("code", "hash") and not evidence.unknown("inputs", "sources")
    if known and not (
        _given_changed(found) or evidence.code_is_open() or evidence.at("code", "commit")
    ):
        text = (
            f"With the same hashed code and inputs, {counts}, "
            "which points at a service or the network."
        )
    else:
        text = f"{counts[0].upper()}{counts[1:]}."
    pace, timings = ("", []) if any(each.kind == "cache" for each in found) else evidence.pace()
    yield Explanation("retries", f"{text} {pace}." if pace else text, (*changed, *timings))


def quality(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = [each for each in evidence.at("quality") if detail(each) != "kind"]
    # A status says more than a count, and sorts after it.
    telling = {entry(each): each for each in sorted(changed, key=detail)}
    checks = {**evidence.left.quality.get("checks", {}), **evidence.right.quality.get("checks", {})}
    clauses = [
        f"the {checks[name].get('kind', 'check')} {name} "
        + (f"went {from_to(each)} failures" if detail(each) == "failures" else how(each))
        for name, each in sorted(telling.items(), key=lambda item: item[1].right != "failed")
    ]
    # A check is no difference where both runs failed it, or the left run recorded no checks.
    before = failed_checks(evidence.left)
    clauses[:0] = [
        f"the {checks[name].get('kind', 'check')} {name} failed in "
        + ("both runs" if name in before else "the right run")
        for name in failed_checks(evidence.right)
        if name not in telling
    ]
    if clauses:
        yield Explanation("quality", f"T{few(clauses)[1:]}.{evidence.sameness()}", tuple(changed))


def _given_changed(found: Sequence[Explanation]) -> bool:
    return any(each.kind in _CHANGES for each in found)
