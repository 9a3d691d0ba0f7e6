"""The data and controls of a searchable table of rows. report.js draws it, a page at a time."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from arrowdiff.reports import values
from arrowdiff.reports.document import Span, plain
from arrowdiff.reports.escaping import json_without_commands
from arrowdiff.reports.html.assets import filled
from arrowdiff.reports.html.markup import Markup
from arrowdiff.reports.sample_table import columns_of, context_of, sample_table
from arrowdiff.reports.sections import sample_notice
from arrowdiff.result import Result, Sample

_ROOM = 120
_ROWS_WITHOUT_SCRIPT = 20


def draw(result: Result, samples: Sequence[Sample]) -> str:
    """The samples have the same columns."""
    names = columns_of(result, samples[0])
    data = {
        "key": [plain(values.name(name)) for name in result.key],
        "columns": [plain(values.name(name)) for name in names],
        "compared": len(names) - len(context_of(result, samples[0])),
        "rows": [_row(sample) for sample in samples],
    }
    # Nothing but a "<" can end a script element, or start a comment inside one.
    text = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    first = samples[:_ROWS_WITHOUT_SCRIPT]
    return filled(
        "preview.html",
        data=json_without_commands(text),
        notice=sample_notice(len(first), len(samples), "row") * (len(first) < len(samples)),
        first_rows=Markup().blocks([sample_table(result, first)]),
    )


def _row(sample: Sample) -> dict[str, Any]:
    cells: list[Any] = [values.spelt(cell, _ROOM) for cell in sample.left or sample.right or ()]
    if sample.left and sample.right:
        changed = set(sample.changed)
        for at, (left, right) in enumerate(zip(sample.left, sample.right, strict=True)):
            # Within a tolerance or a rule, or as context, an unchanged cell has two values.
            if at in changed or not (left == right or values.read_alike(left, right)):
                change = values.change(left, right, _ROOM)
                cells[at] = [_runs(change.left), _runs(change.right), change.note]
    key = [values.spelt(cell, _ROOM) for cell in sample.key]
    return {"status": sample.status, "key": key, "changed": sample.changed, "cells": cells}


def _runs(parts: Sequence[Span]) -> list[str]:
    """The text before the marked part, and if there is one, that part and the text after it."""
    runs = ["".join(span.text for span in run) for _, run in groupby(parts, lambda s: s.marked)]
    return ["", *runs] if parts and parts[0].marked else runs
