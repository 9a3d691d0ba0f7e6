"""Rules about what a run was given: code, parameters, data and dependencies."""

from collections.abc import Iterator, Sequence

from arrowdiff.runs.comparing.rules.evidence import Evidence, detail, entry, from_to, how
from arrowdiff.runs.comparing.run_diff import Difference, Explanation
from arrowdiff.runs.privacy import key_of
from arrowdiff.runs.readable import few


def schema_with_release(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    release, schema = evidence.at("code", "release"), evidence.output_schema()
    if release and schema:
        columns = few(f"{change.path[4]} {how(change)}" for change in schema)
        text = f"The output's schema changed with the release, {from_to(release[0])}: {columns}."
        yield Explanation("release", text, (*release, *schema))


def code(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    files, nodes = evidence.at("code", "files"), evidence.at("code", "nodes")
    # Across commits, an edit that only one run lists may just have been committed.
    same_commit = not evidence.at("code", "commit")
    files += [
        change
        for change in evidence.at("code", "uncommitted")
        if (change.left and change.right) or same_commit
    ]
    places = [*map(entry, files), *(f"node {entry(node)}" for node in nodes)]
    if changed := files + nodes or evidence.at("code", "hash"):
        where = f" in {few(places)}" if places else ""
        yield evidence.because("code", f"the code changed{where}", changed)


def version(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    """Explain by a new commit or release, which may have changed code that was not hashed."""
    if any(explanation.kind in ("code", "release") for explanation in found):
        return
    if release := evidence.at("code", "release"):
        yield evidence.because("release", f"the release {how(release[0])}", release)
    elif (commit := evidence.at("code", "commit")) and evidence.unknown("code", "hash"):
        yield evidence.because("code", f"the commit {how(commit[0])}", commit)


def parameters(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = evidence.at("invocation", "parameters")
    clauses = [
        f"the parameter {entry(change)} "
        + ("changed" if change.left and change.right and key_of(change.left) else how(change))
        for change in changed
    ]
    for field in ("partition", "backfill"):
        changed += evidence.at("invocation", field)
        clauses += [f"the {field} {how(change)}" for change in evidence.at("invocation", field)]
    command = evidence.at("invocation", "command")
    if clauses:
        yield evidence.because("parameter", few(clauses), changed + command)
    elif command and _more_than_locations(evidence, command[0].left, command[0].right):
        yield evidence.because("parameter", "the command's arguments changed", command)


def _more_than_locations(evidence: Evidence, left: list[str], right: list[str]) -> bool:
    """Whether the arguments differ in more than the places of the inputs and outputs."""
    moved = {change.left: change.right for change in evidence.at(..., ..., ..., "uri")}
    left, right = ([word.removeprefix("./") for word in words] for words in (left, right))
    return [moved.get(word, word) for word in left] != right


def inputs(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = evidence.of_content("inputs")
    # Where a source has no hash, its generation and size are the signs that there are.
    unhashed = {entry(gap) for gap in evidence.unknown("inputs", "sources", ..., "content_hash")}
    changed += [
        change
        for change in evidence.at("inputs", "sources")
        if entry(change) in unhashed and detail(change) in ("generation", "bytes")
    ]
    by_source: dict[str, list[Difference]] = {}
    for change in changed:
        by_source.setdefault(entry(change), []).append(change)
    inexact = {entry(gap) for gap in evidence.unknown("inputs", "sources", ..., "exact_hash")}
    sources = evidence.right.inputs.get("sources", {})
    clauses, cited = [], []
    for name, signs in by_source.items():
        fields = {detail(change): change for change in signs}
        if "" in fields:
            what = how(fields[""])
        elif "exists" in fields:
            what = "appeared" if fields["exists"].right else "went missing"
        elif "rows" in fields:
            what = f"{how(fields['rows'])} rows"
        elif "content_hash" in fields:
            what = "changed its values but not its row count"
        elif "exact_hash" in fields:
            what = "changed the types or the spelling of its values"
        elif name not in unhashed | inexact and "exact_hash" in sources[name]:
            what = "came with the same rows in another order or encoding"
        else:
            what = "changed"
        clauses.append(f"the input {name} {what}")
        cited += [change for change in signs if len(change.path) <= 4] or signs
    if clauses:
        yield evidence.because("input", few(clauses), cited)


def watermarks(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = evidence.at("inputs", "watermarks")
    # Where a read started says more than where it ended.
    telling = {entry(change): change for change in sorted(changed, key=detail)}
    verbs = {"before": "started at", "after": "ended at"}
    clauses = [
        f"the watermark {name} {verbs[detail(change)]} {change.right} instead of {change.left}"
        if detail(change)
        else f"the watermark {name} {how(change)}"
        for name, change in telling.items()
    ]
    if clauses:
        yield evidence.because("watermark", few(clauses), changed)


def dependencies(evidence: Evidence, found: Sequence[Explanation]) -> Iterator[Explanation]:
    changed = evidence.at("runtime")
    subjects = {"python": "Python", "platform": "the platform", "environment": "the environment"}
    clauses = []
    for change in changed:
        if change.path[1] == "lock_files":
            clauses.append(f"the lock file {entry(change)} changed")
        else:
            subject = subjects.get(change.path[1]) or f"the package {entry(change)}"
            clauses.append(f"{subject} {how(change)}")
    if clauses:
        yield evidence.because("dependency", few(clauses), changed)
