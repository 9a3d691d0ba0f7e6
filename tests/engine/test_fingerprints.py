"""A key's fingerprint depends on the key alone, or its rows would never meet."""

import random
from contextlib import closing
from itertools import product

import pyarrow as pa
import pytest

from arrowdiff.engine.matching import fingerprint
from arrowdiff.engine.matching.fingerprint import Fingerprinter
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace


@pytest.fixture
def fingerprints():
    with closing(Workspace(Budget(10**9, 1), None)) as workspace:
        yield lambda *keys: Fingerprinter(workspace).of(keys).to_pylist()


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()])
def test_a_text_has_one_fingerprint_whatever_its_neighbours(fingerprints, kind, monkeypatch):
    monkeypatch.setattr(fingerprint, "_BLOCK_ROWS", 7)
    chance = random.Random(0)
    sizes = [*range(fingerprint._LONGEST_SHORT_TEXT + 6), 300] * 2
    texts = [None, "é", *("".join(chance.choices("ab\0", k=size)) for size in sizes)]
    alone = {text: fingerprints(pa.array([text], kind))[0] for text in texts}
    assert len(set(alone.values())) == len(alone)

    alike = [[text for text in texts if text and len(text) == size] for size in (4, 5, 36, 300)]
    for chosen in [*alike, *(chance.choices(texts, k=chance.randrange(1, 40)) for _ in range(30))]:
        array, expected = pa.array(["before", *chosen, "after"], kind), list(map(alone.get, chosen))
        assert fingerprints(array[1:-1]) == expected
        assert fingerprints(array.dictionary_encode()[1:-1]) == expected


def test_keys_that_look_alike_get_other_fingerprints(fingerprints):
    codes = pa.array([f"order-{n:014}" for n in range(100_000)])
    assert len(set(fingerprints(codes))) == len(codes)
    grid = list(map(pa.array, zip(*product(range(-8, 9), repeat=4), strict=True)))
    assert len(set(fingerprints(*grid))) == 17**4


def test_dictionaries_of_several_sizes(fingerprints):
    plain = [pa.array(list(letters)) for letters in ("aaa", "abc", "aab")]
    encoded = [letters.dictionary_encode() for letters in plain[:2]]
    assert fingerprints(*encoded, plain[2]) == fingerprints(*plain)
