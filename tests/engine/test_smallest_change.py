"""At the engine's real sizes, on each route, one changed cell is found and nothing else."""

import random
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from tests.engine import oracle
from tests.engine.columns import FAMILIES, array, field

ROWS = 20_000
TYPES = {str(kind): (kind, values) for family in FAMILIES.values() for kind, values in family}


@pytest.mark.parametrize("name", TYPES)
def test_one_cell(name):
    kind, values = TYPES[name]
    chance = random.Random(name)
    pool = [*values, None]
    unlike = [
        (m, n) for m, n in permutations(range(len(pool)), 2) if not oracle.equal(pool[m], pool[n])
    ]
    # NaN is unequal to itself for Arrow, which would keep its column off the quickest route.
    ordinary = [n for n, value in enumerate(pool) if value == value]
    picks = np.random.default_rng(chance.randrange(2**32)).choice(ordinary, ROWS)

    def side(row, pick, ids):
        chosen = picks.copy()
        chosen[row] = pick
        column = array([pool[n] for n in chosen[ids]], kind)
        schema = pa.schema([("id", pa.int64()), field("v", kind)])
        return pa.Table.from_batches(pa.table([ids, column], schema=schema).to_batches(3_000))

    everything = np.arange(ROWS)
    for route in ("in step", "in runs", "in buckets"):
        row = chance.randrange(ROWS)
        before, after = chance.choice(unlike or [(0, 0)])
        ids = everything[(everything % 701 != 5) | (everything == row) | (route == "in step")]
        if route == "in buckets":
            ids = np.random.default_rng(row).permutation(ids)
        sides = side(row, before, everything), side(row, after, ids)
        with arrowdiff.diff(*sides, "id", memory_limit="32MB") as d:
            assert d.cells().read_all()["id"].to_pylist() == ([row] if unlike else []), route
            assert (d.summary().n_left_only, d.summary().n_right_only) == (ROWS - len(ids), 0)
