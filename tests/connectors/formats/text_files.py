"""What the tests of CSV, JSON and Excel files share."""

import math
import random
from decimal import Decimal

import pytest

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.formats.text import spool, stream
from tests.connectors.checks import changed_cells, read

ROWS = 400


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(spool, "_SMALL_BYTES", 0)


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(location, **options):
    with pytest.raises(SourceError) as caught:
        read(location, **options)
    return str(caught.value)


def check_smallest_steps(store, steps):
    """`steps` maps a column to a value for each row number, and to its nearest neighbour."""
    rows = [{"id": n} | {c: value(n) for c, (value, _) in steps.items()} for n in range(ROWS)]
    changed, expected, chance = [dict(row) for row in rows], [], random.Random(8)
    for column, (_, step) in steps.items():
        n = chance.randrange(ROWS)
        changed[n][column] = step(changed[n][column])
        expected.append((n, column))
    left, right = store(rows, "left"), store(changed, "right")
    assert len(read(left).to_batches()) > 2
    with open_source(left) as opened, open_source(right) as other:
        assert changed_cells(opened, other) == sorted(expected)


TEXT_STEPS = {
    "big": (lambda n: 2**53 + 2 * n, lambda v: v + 1),
    "decimal": (lambda n: Decimal(f"{n}.10000000000000000000"), lambda v: v + Decimal("1e-20")),
    "huge": (lambda n: 10**50 + n, lambda v: v + 1),
    "word": (lambda n: f'é "{n}",\r\né', lambda v: v[:-1] + "ê"),
    "line_end": (lambda n: f"{n}\r\n{n}", lambda v: v.replace("\r", "")),
    "empty": (lambda n: "", lambda v: None),
    "double": (lambda n: (n + 1) / 7e300, lambda v: math.nextafter(v, 1)),
    "zero": (lambda n: 0, lambda v: None),
    "instant": (lambda n: "2024-01-01T00:00:00.000000001", lambda v: v[:-1] + "2"),
}
