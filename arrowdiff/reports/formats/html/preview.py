"""The data and controls of a searchable table of rows. preview.js draws it, a page at a time."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from arrowdiff.reports.document import Paragraph, Selection, Text, joined, muted
from arrowdiff.reports.formats.html.anchors import label_of, name_of
from arrowdiff.reports.formats.html.markup import Markup, filled
from arrowdiff.reports.formats.html.rows import Rows
from arrowdiff.reports.sections import causes
from arrowdiff.reports.sections.rows import (
    STATUS_LABELS,
    VALUES_HIDDEN,
    n_mismatching,
    sample_notice,
    sample_table,
    unverified_selection,
)
from arrowdiff.reports.text.escaping import json_without_commands
from arrowdiff.reports.text.wording import counted
from arrowdiff.result import Result
from arrowdiff_connectors.interface import Message, Option, Spelling

_ROWS_WITHOUT_SCRIPT = 20
_FOR_THE_REST = Message(
    "For the rest, raise ", Option("limit"), ", or get them all as data with ", Option("rows"), "."
)


def has_rows(result: Result) -> bool:
    return bool(
        result.samples or result.identical_samples or unverified_selection(result).samples()
    )


def draw(result: Result, linked: Mapping[str, Selection], spelling: Spelling) -> str:
    """`linked` holds the selections that the page's links lead to."""
    markup, rows, advice = Markup(), Rows(result), _FOR_THE_REST.spelt(spelling)
    notice = _notice(result, rows, advice)
    drawn = markup.blocks([Paragraph(notice)] if notice else [])
    if not has_rows(result):
        return drawn
    # Nothing but a "<" can end a script element, or start a comment inside one.
    data = json.dumps(_data(result, rows, linked, advice), separators=(",", ":"))
    every = result.samples + result.identical_samples
    first = every[:_ROWS_WITHOUT_SCRIPT]
    only_some = sample_notice(len(first), len(every), "row")
    return drawn + filled(
        "preview.html",
        data=json_without_commands(data.replace("<", r"\u003c")),
        notice=markup.text(only_some) if len(first) < len(every) else "",
        first_rows=markup.blocks([sample_table(result, first)]),
    )


def _notice(result: Result, rows: Rows, advice: str) -> list[Text]:
    total, held = n_mismatching(result), Counter(row.status for row in rows.listed)
    notes: list[Text] = []
    if result.values_hidden:
        notes.append(muted(VALUES_HIDDEN))
    elif len(result.samples) < total:
        shown = min(total - 1, held["different"] + held["left_only"] + held["right_only"])
        notes += [sample_notice(shown, total, "mismatching row"), muted(advice)]
    elif total:
        notes.append(muted("The report holds every mismatching row."))
    if held["identical"]:
        of_all = counted(result.summary.n_identical, "identical row")
        notes.append(muted(f"The report holds {held['identical']:,} of {of_all}."))
    return joined(notes, " ")


def _data(
    result: Result, rows: Rows, linked: Mapping[str, Selection], advice: str
) -> dict[str, Any]:
    explanation = result.explanation
    offered = {
        label_of(selection): selection
        for selection in (causes.selections(explanation) if explanation else ())
    }
    proved = {
        label_of(causes.covered_by(cause)): rows.numbers_of_cause(cause)
        for cause in (explanation.causes if explanation else ())
    }
    changed: tuple[Any, ...] = (*(explanation.profiles if explanation else ()), *result.columns)
    return {
        "key": list(map(name_of, result.key)),
        "columns": list(map(name_of, rows.columns)),
        "context": list(rows.context),
        "totals": {status: getattr(result.summary, f"n_{status}") for status in STATUS_LABELS},
        "changes": list({name_of(column.column): column.n_different for column in changed}.items()),
        "selections": [
            {
                "label": label,
                "total": selection.total,
                "column": selection.column and name_of(selection.column),
                "rows": sorted({*rows.numbers(selection.samples()), *proved.get(label, ())}),
                "is_offered": label in offered,
            }
            for label, selection in (offered | dict(linked)).items()
        ],
        "advice": advice,
        "rows": list(map(vars, rows.listed)),
    }
