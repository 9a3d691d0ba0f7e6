from decimal import Decimal as D

import pyarrow as pa
import pytest

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.columns.packing import Packer

EDGES = [
    sign * 2**bits + step for bits in (0, 7, 15, 31, 62) for sign in (1, -1) for step in (-1, 0)
]


def round_trip(columns):
    packer = Packer()
    packed = [packer.pack(batch_of([column])) for column in columns]
    return [arrays.decoded(packer.unpack(batch).column(0)) for batch in packed], packed


@pytest.mark.parametrize(
    "kind", [pa.int64(), pa.timestamp("ns", "UTC"), pa.decimal128(38, 0), pa.decimal64(18, 0)]
)
def test_numbers_at_the_edge_of_each_width_come_back(kind):
    edges = [n for n in EDGES if abs(n) < 10**18 or kind != pa.decimal64(18, 0)]
    if kind == pa.decimal128(38, 0):
        edges += [2**63, 2**64, -(2**63) - 1]
    value = D if pa.types.is_decimal(kind) else int
    columns = [pa.array([value(0), None, value(n)], kind)[1:] for n in edges]
    for column in columns:
        assert round_trip([column])[0] == [column]
    unpacked, packed = round_trip(columns)
    assert unpacked == columns
    assert packed[0].schema.types == [pa.int8()]


def test_text_comes_back_however_many_words_there_are():
    columns = [pa.array([None, "", *(f"é{n}-{m}" for m in range(100))]) for n in range(50)]
    unpacked, packed = round_trip([column.dictionary_encode() for column in columns])
    assert unpacked == columns
    assert {batch.schema.types[0] for batch in packed} == {pa.int8(), pa.int16(), pa.string()}
