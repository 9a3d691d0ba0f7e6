"""The cells of two text files that are equal only as numbers, such as 12E3 and 12000.

They may be codes, so the report counts them. That takes a pass over the columns concerned, which
is spared where both files write their numbers in one notation.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.divide import compare_tables
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.scans.derived import WithSpellings
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Side
from arrowdiff.engine.unmatched import KeyTooCommonError
from arrowdiff.errors import listing
from arrowdiff.plan.column import EXACT, Column
from arrowdiff.plan.kinds import NUMBERS
from arrowdiff.plan.plan import Plan
from arrowdiff_connectors.interface import Message, Option, Private

_LONGEST_EXAMPLE = 60


def respelt_numbers(inputs: Inputs, plan: Plan) -> list[str]:
    """A warning that counts such cells and shows one, if there are any."""
    columns = [column for column in (*plan.keys, *plan.values) if _may_be_respelt(inputs, column)]
    if not columns:
        return []
    plan, (left, right) = _with_spellings(inputs, plan, columns)
    report = inputs.reporter("Comparing how numbers are spelt")
    counts, example = dict.fromkeys((column.name for column in columns), 0), ""
    try:
        with closing(compare_tables(plan, left, right, False, lambda _: None)) as verdicts:
            for judged in verdicts:
                report()
                for place, name in enumerate(counts, len(plan.carried) - len(columns)):
                    if place not in judged.differs:
                        continue
                    unequal = judged.differs.get(plan.index_of[name], np.False_)
                    rows = np.flatnonzero(judged.differs[place] & ~unequal)
                    counts[name] += len(rows)
                    if len(rows) and not example:
                        example = _example(judged.sides, place, int(rows[0]))
    except KeyTooCommonError:
        return [_warning("Some cells may be equal only as numbers", columns, "")]
    if not (total := sum(counts.values())):
        return []
    cells = "1 cell is" if total == 1 else f"{total:,} cells are"
    concerned = [column for column in columns if counts[column.name]]
    return [_warning(f"{cells} equal only as numbers", concerned, example)]


def _may_be_respelt(inputs: Inputs, column: Column) -> bool:
    if not any(kind.inferred and kind.family in NUMBERS for kind in column.kinds):
        return False
    notations = []
    for side, position in zip(inputs.sides, column.positions, strict=True):
        with side.blamed():
            notations.append(None if position is None else side.source.notations(position))
    left, right = notations
    return left is not None and right is not None and not left & right


def _with_spellings(inputs: Inputs, plan: Plan, columns: list[Column]) -> tuple[Plan, list[Scan]]:
    """A plan whose last values are these columns as they are written, and its scans."""
    widths = [len(side.schema()) for side in inputs.sides]
    text = pa.field("spelling", pa.string())
    spellings = [
        Column(f"{column.name}\0spelling", tuple(width + n for width in widths), (text, text))
        for n, column in enumerate(columns)
    ]
    scans = inputs.scans(plan)
    if plan.keys:
        # The rows of a repeated key pair by all of their values.
        kept = [column for column in plan.values if plan.pairs_repeats or column in columns]
        values = [replace(column, loosening=EXACT) for column in kept]
        plan = replace(plan, values=(*values, *spellings), context=())
    else:
        options = replace(plan.options, duplicates="pair")
        plan = replace(plan, keys=plan.values, values=tuple(spellings), context=(), options=options)

    def spelt(scan: Scan) -> Scan:
        index = scan.side.index
        positions = [at for column in columns if (at := column.positions[index]) is not None]
        side = Side(index, WithSpellings(scan.side.source, positions), inputs.workspace, False)
        return replace(scan, side=side, columns=plan.carried, pushdown=None)

    return plan, list(map(spelt, scans))


def _example(sides: Sequence[pa.RecordBatch | None], place: int, row: int) -> str:
    texts = (side.column(place)[row].as_py() for side in sides if side is not None)
    return ", such as " + " and ".join(repr(text[:_LONGEST_EXAMPLE]) for text in texts)


def _warning(finding: str, columns: list[Column], example: str) -> Message:
    names = listing([repr(column.name) for column in columns])
    warning = Message(f"{finding} in {names}", Private(example, ""), ".")
    # A JSON file declares its numbers, so no option keeps them as text.
    if any(kind.inferred == "json" for column in columns for kind in column.kinds):
        return warning
    return Message(warning, " To compare the spelling too, set ", Option("text_columns"), ".")
