"""Two hashes of a table, which ignore the order of its rows and columns.

The content hash also ignores types and spelling, so different tables can share it. The exact hash
takes each value as it is. Receipts store both, so what goes into them must not change.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

from arrowdiff.engine.answers.statistics import RunningStats, add_chunk
from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.engine.equality import numbers, sort_key, times
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.terms import Term, first_of, let
from arrowdiff.engine.queries import Operands
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace, explaining_failures
from arrowdiff.engine.scans.scan import Scan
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
class TableHashes:
    content_hash: str
    exact_hash: str
    rows: int
    columns: tuple[ColumnDigest, ...]


def digest_source(source: Source) -> TableHashes:
    workspace = Workspace(Budget.of(Options()), source.temp_dir)
    with closing(workspace), explaining_failures():
        return _digest(Side(0, source, workspace, cache=False, alone=True), workspace)


def _digest(side: Side, workspace: Workspace) -> TableHashes:
    columns = [Column(field.name, (n,), (field,)) for n, field in enumerate(side.schema())]
    order = sorted(range(len(columns)), key=lambda n: (fold(columns[n].name), columns[n].name))
    running = [RunningStats(column.kinds[0], len(columns)) for column in columns]
    total = exact_total = rows = 0
    with closing(Scan(side, tuple(columns)).chunks()) as chunks:
        for chunk in chunks:
            add_chunk(running, chunk, workspace)
            operands = Operands()
            values = [_spelt_alike(chunk[n], running[n].kind, operands.add) for n in order]
            total += _sum_of_hashes(values, operands, workspace)
            operands = Operands()
            values = [operands.term(chunk[n], running[n].kind).sql for n in order]
            # Without any text, DuckDB would make a short key a number.
            exact_total += _sum_of_hashes([*values, "''"], operands, workspace)
            rows += chunk.num_rows
    content = [[fold(columns[n].name) for n in order], rows, total]
    types = [
        [columns[n].name, [(part.name, part.tick, part.inferred) for part in kind.walk()]]
        for n in order
        for kind in columns[n].kinds
    ]
    digests = map(_column_digest, columns, running)
    return TableHashes(_hash(content), _hash([types, rows, exact_total]), rows, tuple(digests))


def _spelt_alike(array: pa.Array, kind: Kind, add: Callable[[pa.Array], str]) -> str:
    """SQL for text that is the same whichever format held the value."""
    if kind.family == "mixed":
        members = zip(array.flatten(), kind.children, strict=True)
        return f"coalesce({', '.join(_spelt_alike(*member, add) for member in members)})"
    if kind.family in kinds.NESTED | {"json"}:
        document = add(as_json(array, kind))
        return f"arrowdiff_json_canonical({document}, false, false, false)"
    if kind.family not in kinds.NUMBERS | {"instant", "text"}:
        return add(as_text(array, kind))
    term = Term(add(sql_form(array, kind)), kind)
    if kind.family == "instant":
        return f"chr(0) || {times.nanoseconds(term)}"
    if kind.family in kinds.NUMBERS:
        return let(numbers.spelt(term), numbers.plain_number)
    instant = f"coalesce(chr(0) || {times.parse_time(term, 'instant')}, {term})"
    branches = [(f"{term} LIKE '____-__-__%'", instant)]
    if kind.inferred == "text":
        branches += [(f"{term} IN ('true', 'True', 'TRUE')", "'1'")]
        branches += [(f"{term} IN ('false', 'False', 'FALSE')", "'0'")]
    return first_of(branches, term.sql)


def _sum_of_hashes(values: list[str], operands: Operands, workspace: Workspace) -> int:
    # A sum of 128-bit numbers would be a double.
    halves = workspace.query(
        "SELECT sum((h >> 64)::UBIGINT)::VARCHAR, sum((h & 18446744073709551615)::UBIGINT)"
        f"::VARCHAR FROM (SELECT md5_number({sort_key(values)}) AS h FROM chunk)",
        chunk=operands.batch(),
    )
    high, low = (int(half[0].as_py()) for half in halves.columns)
    return (high << 64) + low


def _column_digest(column: Column, running: RunningStats) -> ColumnDigest:
    stats, type_name = running.stats(), running.kind.name
    return ColumnDigest(
        column.name, type_name, stats.nulls, stats.distinct, stats.distinct_is_estimate, stats.mean
    )


def _hash(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
