"""What the report on two tables says, and in which order."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from arrowdiff.reports.document import (
    Block,
    Document,
    Facts,
    Section,
    Span,
    Status,
    Text,
    joined,
    muted,
)
from arrowdiff.reports.sections import causes, caveats, columns, drift, rows, schema, totals
from arrowdiff.reports.sections.rows import STATUS_LABELS
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import agreeing, counted, first_of, listed, only_on, percent
from arrowdiff.result import Cause, ConstraintChange, Gate, Result, SchemaEntry
from arrowdiff_connectors.interface import Spelling

_MOST_PHRASES = 10
_LENIENT_OPTIONS = frozenset(
    ("tolerance", "rel_tolerance", "timestamp_precision", "time_tolerance", "null_equals_empty")
) | {"ignore_case", "trim"}


def of_report(result: Result, spelling: Spelling = str) -> Document:
    found = [*findings(result, spelling), *caveats_of(result)]
    return head(result, with_counts=True)._replace(sections=found)


def findings(result: Result, spelling: Spelling, told: Collection[Cause] = ()) -> list[Section]:
    """How the tables differ. With causes, no row that they explain is listed."""
    is_explained = causes.has_causes(result)
    return present(
        rows.recheck(result),
        causes.section(result, told),
        totals.section(result),
        causes.where_to_look(result),
        causes.unexplained(result),
        columns.of_unexplained(result, spelling),
        causes.likely_edits(result),
        causes.suggested_key(result),
        schema.schema_drift(result),
        schema.constraints(result.constraints),
        columns.changed_columns(result),
        None if is_explained else columns.of_mismatches(result, spelling),
        columns.by_value(result),
        None if is_explained and not result.values_hidden else rows.samples(result),
        rows.unverified(result),
        drift.section(result),
    )


def caveats_of(result: Result) -> list[Section]:
    """What the verdict rests on."""
    return present(
        caveats.not_compared((item.column, item.reason) for item in result.not_compared),
        caveats.options(result.options),
        caveats.rules(result),
        caveats.warnings(result.warnings),
    )


def present(*candidates: Section | None) -> list[Section]:
    return list(filter(None, candidates))


def head(result: Result, with_counts: bool = False) -> Document:
    left, right = (
        [Span(side.source, code=True), muted(f" ({counted(side.rows, 'row')})")]
        for side in (result.left, result.right)
    )
    key = values.names(result.key) or "none, so whole rows are counted"
    facts: list[tuple[Text, Text]] = [("Left", left), ("Right", right), ("Key", key)]
    if result.values_hidden:
        facts.append(("Values", "hidden"))
    if with_counts and result.summary.n_identical < result.summary.n_total:
        facts.append(("Rows", _counts(result)))
    document = Document(status(result), verdict(result), [Facts(facts)])
    return with_gate(result.gate, result.equal, document)


def status(result: Result) -> Status:
    if result.equal:
        return "pass"
    return "drift" if rows.n_mismatching(result) or result.summary.schema_drift else "unverified"


def verdict(result: Result) -> Text:
    if result.equal:
        return ["The tables are equal", but_for(result), ": ", _all_match(result), "."]
    return [_sentence_on_differences(result), also_set_aside(result)]


def but_for(*results: Result) -> str:
    count = _n_set_aside(results)
    return f" but for {counted(count, 'row')} that rules set aside" if count else ""


def also_set_aside(*results: Result) -> str:
    count = _n_set_aside(results)
    return f" Rules set aside {counted(count, 'row')}." if count else ""


def _n_set_aside(results: Iterable[Result]) -> int:
    """The rows of one side only that accepted rules took out of the counts."""
    rules = (rule for result in results for rule in result.rules)
    return sum(rule.n_absorbed for rule in rules if rule.kind in ("segment", "repeated"))


def differences(result: Result) -> list[Text]:
    """A clause for each way in which the tables differ."""
    summary = result.summary
    found: list[Text] = [
        f"{counted(count, 'row')} {agreeing(count, *verbs)}"
        for count, verbs in (
            (summary.n_different, ("changed", "changed")),
            (summary.n_left_only, only_on("left")),
            (summary.n_right_only, only_on("right")),
            (summary.n_unverified, ("is unverified", "are unverified")),
        )
        if count
    ]
    if summary.schema_drift:
        found.append(f"the schema drifted in {_drift(result.schema, result.constraints)}")
    return found


def _sentence_on_differences(result: Result) -> Text:
    found = differences(result)
    if status(result) == "unverified":
        return ["No lasting fault was found, but ", *found, "."]
    if result.summary.n_identical == result.summary.n_total:
        return ["The tables differ: ", *found, ", though ", _all_match(result), "."]
    return ["The tables differ: ", listed(found), "."]


def n_drifting(entries: Iterable[SchemaEntry]) -> int:
    return sum(entry.drift for entry in entries)


def _drift(entries: Iterable[SchemaEntry], constraints: Sequence[ConstraintChange] | None) -> str:
    counts = {"column": n_drifting(entries), "constraint": len(constraints or ())}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def _all_match(result: Result) -> Text:
    total = result.summary.n_total
    claim = {0: "no rows were found", 1: "the one row matches"}.get(total)
    return joined([claim or f"all {total:,} rows match", *limits(result)])


def limits(result: Result) -> list[Text]:
    """What a claim that rows match does not cover."""
    allowances = [option for option in result.options if option in _LENIENT_OPTIONS]
    if result.rules:
        allowances.append(counted(len(result.rules), "accepted rule"))
    n_columns = sum(item.column is not None for item in result.not_compared)
    left_out = [counted(n_columns, "column")] if n_columns else []
    if n_columns < len(result.not_compared):
        left_out.append("some rows")
    phrases: list[Text] = [["given ", listed(allowances)]] if allowances else []
    if left_out:
        phrases.append(["with ", listed(left_out), " not compared"])
    return phrases


def _counts(result: Result) -> Text:
    summary = result.summary
    return joined(
        f"{count:,} {STATUS_LABELS[status].text} ({percent(100 * count / summary.n_total)})"
        for status in ("identical", "different", "left_only", "right_only", "unverified")
        if (count := getattr(summary, f"n_{status}"))
    )


def sources(left: str, right: str) -> Facts:
    return Facts([("Left", Span(left, code=True)), ("Right", Span(right, code=True))])


def of_schemas(
    entries: Sequence[SchemaEntry],
    left: str,
    right: str,
    constraints: Sequence[ConstraintChange] | None = None,
    warnings: Sequence[str] = (),
) -> Document:
    total = counted(len(entries), "column")
    lead: list[Block] = [sources(left, right), schema.schema_table(entries)]
    more = present(schema.constraints(constraints), caveats.warnings(warnings))
    drifting = n_drifting(entries)
    found = [f"{drifting:,} of {total}"] if drifting else []
    if constraints:
        found.append(counted(len(constraints), "constraint"))
    if found:
        return Document("drift", ["The schemas differ in ", listed(found), "."], lead, more)
    nor = "" if constraints is None else ", nor in their constraints"
    return Document("pass", f"The schemas match: no drift in {total}{nor}.", lead, more)


def with_gate(gate: Gate | None, equal: bool, document: Document) -> Document:
    """Add the policy and its decision. Under a policy, the status is pass or fail."""
    if gate is None:
        return document
    finished = datetime.fromisoformat(gate.finished_at)
    signed = [
        ("Policy", "none" if gate.status == "off" else _phrases(gate.policy) or "none"),
        ("Finished", f"{finished:%Y-%m-%d %H:%M:%S} UTC, by arrowdiff {gate.version}"),
    ]
    lead = [
        Facts([*block.items, *signed]) if isinstance(block, Facts) else block
        for block in document.lead
    ]
    if gate.status == "off":
        return document._replace(lead=lead)
    decision: Text = {
        "pass": "The check passes" + ("" if equal else ": the policy allows these differences"),
        "fail": "The check fails",
        "error": "The check is incomplete",
    }[gate.status]
    reasons = [": ", _phrases(gate.reasons)] if gate.reasons else []
    return document._replace(status=gate.status, decision=[decision, reasons, "."], lead=lead)


def _phrases(phrases: tuple[str, ...]) -> list[Text]:
    return first_of(phrases, _MOST_PHRASES, "; ")
