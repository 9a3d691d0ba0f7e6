"""Reports on runs, as documents: two runs compared, one run, and a list of them."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arrowdiff.options import SIDES
from arrowdiff.reports import outline
from arrowdiff.reports.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    Tone,
    joined,
    muted,
)
from arrowdiff.reports.sections import caveats
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import MOST_LINES, counted, first_of, left_out, listed
from arrowdiff.result import Result
from arrowdiff.runs import Difference, Explanation, Receipt, RunDiff
from arrowdiff.runs.comparing.run_diff import is_failure, urgency
from arrowdiff.runs.layout import GROUPS, FactType, Place, field_name, shape_at
from arrowdiff.runs.readable import as_sentence, spell
from arrowdiff.runs.receipt import (
    BAD_ENDINGS,
    failed_checks,
    failures,
    failures_first,
    heading,
    went_wrong,
)
from arrowdiff.runs.store import IF_DAMAGED

MOST_ROWS = 50
_MOST_CITED = 8
_LONGEST_VALUE = 600
_TONES: dict[str, Tone] = {
    **dict.fromkeys(("succeeded", "passed"), "good"),
    **dict.fromkeys(BAD_ENDINGS, "bad"),
    "warned": "warning",
    "skipped": "muted",
}


def of_diff(found: RunDiff, data: tuple[str, Result] | None = None) -> Document:
    """`data` is an output's name, and the diff of its rows."""
    explained = Bullets(
        [[explanation.text, *cited(explanation)] for explanation in found.explanations]
    )
    sections = [
        Section("Explanations", [explained]),
        *groups(found).values(),
        *closing(found, data),
    ]
    return overview(found)._replace(sections=sections)


def overview(found: RunDiff) -> Document:
    where = list(dict.fromkeys(difference.group for difference in found.differences))
    verdict: Text = "The runs do not differ in anything that was compared."
    if where:
        verdict = ["The runs differ in ", listed(where), "."]
    elif went_wrong(found.right):
        verdict = "Both runs went wrong, in the same way."
    runs = [_run(heading(run)) for run in (found.left, found.right)]
    return Document(None, verdict, [Facts(list(zip(SIDES, runs, strict=True)))])


def cited(explanation: Explanation) -> list[Text]:
    fields = [
        Span(f"{fact.group}.{fact.field}", "muted", code=True) for fact in explanation.evidence
    ]
    shown = first_of(fields, _MOST_CITED, muted(", "))
    return [muted(" See "), *shown, muted(".")] if fields else []


def groups(found: RunDiff) -> dict[str, Section]:
    """A section for each group that has differences."""
    sections = {}
    for group in GROUPS:
        differences = [difference for difference in found.differences if difference.group == group]
        if group == "quality":
            differences += _failed_without_a_change(found)
        if not differences:
            continue
        if group in ("execution", "quality"):
            differences.sort(key=urgency)
        # A failure takes no room from the rest, and is never cut.
        most = MOST_ROWS + sum(map(is_failure, differences))
        shown = {difference.path for difference in sorted(differences, key=urgency)[:most]}
        table = Table(
            ["field", *SIDES],
            [_row(difference) for difference in differences if difference.path in shown],
        )
        rest = left_out(len(differences), "difference", most)
        sections[group] = Section(group.capitalize(), [table, *rest])
    return sections


def _failed_without_a_change(found: RunDiff) -> list[Difference]:
    """The checks that failed in both runs, or that the left run says nothing of."""
    listed = {
        difference.path[2]
        for difference in found.differences
        if difference.group == "quality" and is_failure(difference)
    }
    before = found.left.quality.get("checks", {})
    return [
        Difference(
            ("quality", "checks", name, "status"), before.get(name, {}).get("status"), "failed"
        )
        for name in failed_checks(found.right)
        if name not in listed
    ]


def closing(found: RunDiff, data: tuple[str, Result] | None = None) -> list[Section]:
    sections = []
    if data:
        rows = outline.of_report(data[1])
        title: Text = ["Rows of ", Span(data[0], code=True)]
        sections.append(Section(title, [Paragraph(rows.verdict), *rows.lead, *rows.sections]))
    by_reason: dict[str, list[str]] = {}
    for gap in found.not_compared:
        by_reason.setdefault(gap.reason, []).append(f"{gap.group}.{gap.field}")
    # What one run lacks says more than the long list of what both lack.
    reasons = sorted(by_reason.items(), key=lambda item: item[0].startswith("neither"))
    if lines := [_unknown(reason, fields) for reason, fields in reasons]:
        sections.append(Section("Not compared", [Bullets(lines)]))
    return sections + _warnings(found.warnings)


def of_run(receipt: Receipt) -> Document:
    sections = []
    n_failed = Counter(group for group, *_ in failures(receipt))
    for group, facts in failures_first(receipt).items():
        if rows := list(_facts((group,), facts)):
            most = MOST_LINES + n_failed[group]
            blocks: list[Block] = [Facts(rows[:most]), *left_out(len(rows), "field", most)]
            sections.append(Section(group.capitalize(), blocks))
    about = Facts([("run", _run(heading(receipt))), ("recorded from", receipt.origin)])
    ending = "was interrupted" if receipt.status == "interrupted" else receipt.status
    if receipt.status == "succeeded" and went_wrong(receipt):
        ending = f"finished, but {_failures(heading(receipt))}"
    verdict: Text = ["The run of ", Span(receipt.name, code=True), f" {ending}."]
    return Document(None, verdict, [about], sections + _warnings(receipt.warnings))


def of_list(listing: Mapping[str, Any], filtered: bool = False) -> Document:
    runs = listing["runs"]
    nothing = "No run matches." if filtered else "There are no runs."
    verdict = f"{counted(len(runs), 'run')}, the latest first." if runs else nothing
    rows = [list(run_cells(run).values()) for run in runs]
    table: list[Block] = [Table(list(run_cells(runs[0])), rows, numeric=(4,))] if runs else []
    if listing["more"]:
        table.append(Paragraph(muted(f"For the next ones, add --before {runs[-1]['id']}.")))
    return Document(None, verdict, table, unreadable(listing))


def unreadable(listing: Mapping[str, Any]) -> list[Section]:
    reasons = [Span(reason, "bad") for reason in listing["unreadable"]]
    advice = Paragraph(f"These runs are left out, and one may be the latest. {IF_DAMAGED}")
    return [Section("Could not be read", [Bullets(reasons), advice])] if reasons else []


def run_cells(run: Mapping[str, Any]) -> dict[str, Text]:
    return {
        "id": Span(run["id"], code=True),
        "name": run["name"],
        "started (UTC)": run["started_at"][:19].replace("T", " "),
        "status": _ending(run),
        "duration": "" if run["seconds"] is None else spell(run["seconds"], FactType.SECONDS),
    }


def _ending(run: Mapping[str, Any]) -> Span:
    if run["status"] == "succeeded" and (failed := _failures(run)):
        return Span(failed, "bad")
    return status(run["status"])


def _failures(run: Mapping[str, Any]) -> str:
    counts = {noun: run.get(f"failed_{noun}s") for noun in ("node", "check")}
    failed = [counted(count, noun) for noun, count in counts.items() if count]
    return f"{' and '.join(failed)} failed" if failed else ""


def status(word: str) -> Span:
    return Span(word, _TONES[word])


def _run(run: Mapping[str, Any]) -> Text:
    cells = run_cells(run)
    cells["started (UTC)"] = [cells["started (UTC)"], " UTC"]
    return joined([cell for cell in cells.values() if cell], muted(", "))


def _row(difference: Difference) -> list[Text]:
    field, sides = Span(difference.field, code=True), (difference.left, difference.right)
    texts = [spell(value, shape_at(difference.path)) for value in sides]
    looks = {" ".join(unicodedata.normalize("NFKC", text).split()) for text in texts}
    if is_failure(difference) or (len(looks) == 2 and max(map(len, texts)) <= _LONGEST_VALUE):
        return [field, *(_value(difference.path, value) for value in sides)]
    # These would look alike, so they are spelt as cells are, around what differs.
    left, right = (json.dumps(side) if isinstance(side, list) else side for side in sides)
    change = values.change(left, right)
    return [field, change.left, change.right]


def _value(place: Place, value: Any) -> Text:
    shape = shape_at(place)
    text = spell(value, shape)
    if value is None:
        return muted(text)
    if place[0] in ("execution", "quality") and shape is not FactType.ERROR and text in _TONES:
        return status(text)
    if shape is FactType.ERROR:
        return " ".join(text.split())
    return Span(text, code=shape is FactType.HASH)


def _facts(place: Place, facts: Mapping[str, Any]) -> Iterator[tuple[Text, Text]]:
    """A line for each value, but one for a whole node, column or check."""
    for key, value in facts.items():
        here = (*place, key)
        label = Span(field_name(here), code=True)
        if not isinstance(value, Mapping):
            yield label, _value(here, value)
        elif here[1:] in (("files",), ("packages",)) and len(value) > MOST_ROWS // 5:
            yield label, muted(f"{len(value):,}, all in the JSON")
        elif value and place[-1] in ("nodes", "columns", "checks", "watermarks"):
            pairs = [[muted(f"{k} "), _value((*here, k), v)] for k, v in value.items()]
            yield label, joined(pairs)
        else:
            yield from _facts(here, value)


def _unknown(reason: str, fields: Sequence[str]) -> Text:
    shown = first_of([Span(name, code=True) for name in fields])
    return [f"{as_sentence(reason)}: ", *shown, "."]


def _warnings(warnings: Sequence[str]) -> list[Section]:
    return outline.present(caveats.warnings([Span(warning, "warning") for warning in warnings]))
