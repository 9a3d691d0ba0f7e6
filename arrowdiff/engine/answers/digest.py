"""A hash of a table's content that ignores row order, column order and file format.

It tells two runs apart. It is no verdict: a diff compares the values themselves. Receipts store
it, so what goes into it must not change.
"""

import hashlib
import json
from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

from arrowdiff.engine.answers.statistics import Profile, profile_chunk
from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.engine.equality import numbers, sort_key, times
from arrowdiff.engine.equality.terms import first_of, let
from arrowdiff.engine.queries import Operands
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace, explaining_failures
from arrowdiff.engine.scans.side import Side
from arrowdiff.options import Options
from arrowdiff.plan import kinds
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import Kind
from arrowdiff.plan.pairing import fold
from arrowdiff_connectors import Source


@dataclass(frozen=True)
class ColumnDigest:
    name: str
    type: str
    nulls: int
    distinct: int
    distinct_is_estimate: bool
    mean: float | None


@dataclass(frozen=True)
class Digest:
    content_hash: str
    rows: int
    columns: tuple[ColumnDigest, ...]


def digest_source(source: Source) -> Digest:
    workspace = Workspace(Budget.of(Options()), source.temp_dir)
    with closing(workspace), explaining_failures():
        return _digest(Side(0, source, workspace, cache=False, alone=True), workspace)


def _digest(side: Side, workspace: Workspace) -> Digest:
    columns = [Column(field.name, (n,), (field,)) for n, field in enumerate(side.schema())]
    order = sorted(range(len(columns)), key=lambda n: (fold(columns[n].name), columns[n].name))
    profiles = [Profile(column.kinds[0], len(columns)) for column in columns]
    total = rows = 0
    with closing(side.chunks(columns)) as chunks:
        for chunk in chunks:
            profile_chunk(profiles, chunk, workspace)
            operands = Operands()
            values = [_spelt(chunk.column(n), profiles[n].kind, operands) for n in order]
            # A sum of 128-bit numbers would be a double.
            halves = workspace.query(
                "SELECT sum((h >> 64)::UBIGINT)::VARCHAR, sum((h & 18446744073709551615)::UBIGINT)"
                f"::VARCHAR FROM (SELECT md5_number({sort_key(values)}) AS h FROM chunk)",
                chunk=operands.batch(),
            )
            high, low = (int(half[0].as_py()) for half in halves.columns)
            total, rows = total + (high << 64) + low, rows + chunk.num_rows
    content = json.dumps([[fold(columns[n].name) for n in order], rows, total])
    digests = [
        ColumnDigest(c.name, p.kind.name, s.nulls, s.distinct, s.distinct_is_estimate, s.mean)
        for c, p in zip(columns, profiles, strict=True)
        for s in [p.stats()]
    ]
    return Digest(hashlib.sha256(content.encode()).hexdigest(), rows, tuple(digests))


def _spelt(array: pa.Array, kind: Kind, operands: Operands) -> str:
    """SQL for text that is the same whichever format held the value."""
    if kind.family == "mixed":
        members = zip(array.flatten(), kind.children, strict=True)
        return f"coalesce({', '.join(_spelt(*member, operands) for member in members)})"
    if kind.family in kinds.NESTED | {"json"}:
        document = operands.add(as_json(array, kind))
        return f"arrowdiff_json_canonical({document}, false, false, false)"
    if kind.family not in kinds.NUMBERS | {"instant", "text"}:
        return operands.add(as_text(array, kind))
    term = operands.term(array, kind)
    if kind.family == "instant":
        return f"chr(0) || {times.nanoseconds(term)}"
    if kind.family in kinds.NUMBERS:
        return let(numbers.spelt(term), _plain_number)
    instant = f"coalesce(chr(0) || {times.parse_time(term, 'instant')}, {term})"
    branches = [(f"{term} LIKE '____-__-__%'", instant)]
    if kind.inferred == "text":
        branches += [(f"{term} IN ('true', 'True', 'TRUE')", "'1'")]
        branches += [(f"{term} IN ('false', 'False', 'FALSE')", "'0'")]
    return first_of(branches, term.sql)


def _plain_number(text: str) -> str:
    """A number of ordinary size as people write it, which is much quicker than its normal form."""
    is_ordinary = f"abs(TRY_CAST({text} AS DOUBLE)) BETWEEN 0.0001 AND 999999999999999"
    trimmed = f"replace('^' || rtrim(rtrim({text}, '0'), '.'), '-.', '-0.')"
    return first_of(
        [
            (f"NOT ({is_ordinary}) OR {text} ILIKE '%e%'", numbers.normal_form(text)),
            (f"contains({text}, '.')", f"replace({trimmed}, '^.', '^0.')[2:]"),
        ],
        text,
    )
