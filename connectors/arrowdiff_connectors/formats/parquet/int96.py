"""Parquet's INT96 timestamps, as Spark, Hive and Impala write them.

They hold nanoseconds of any year. Arrow holds nanoseconds from 1677 to 2262, or microseconds of
any year, and pyarrow wraps or cuts the rest without a word.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.parquet.footer import Footer

_MOST_MICROSECONDS = 2**63 // 1000


def exact_unit(
    pieces: Iterable[tuple[pa.NativeFile, list[int]]],
    footer: Footer,
    leaves: list[int],
    check_cancelled: Callable[[], None],
) -> str:
    """The unit that holds every INT96 value of the file.

    `pieces` are files with the row groups to read from each. `check_cancelled` raises to stop.
    """
    too_fine = too_far = None
    for file, groups, leaf in ((*piece, leaf) for piece in pieces for leaf in leaves):
        name = footer.metadata.schema.column(leaf).path
        coarse, fine = (_ticks(file, footer, groups, leaf, unit) for unit in ("us", "ns"))
        for micros, nanos in zip(coarse, fine, strict=True):
            check_cancelled()
            # Out of range, both sides of this wrap alike.
            if (micros * 1000 != nanos).any():
                too_fine = name
            if (np.abs(micros) >= _MOST_MICROSECONDS).any():
                too_far = name
    if too_fine is not None and too_far is not None:
        raise SourceError(
            f"its INT96 timestamps have nanoseconds (in column {too_fine!r}) and years outside "
            f"1677 to 2262 (in column {too_far!r}), and no Arrow type holds both. "
            "Write them as INT64 timestamps."
        )
    return "us" if too_fine is None else "ns"


def _ticks(
    file: pa.NativeFile, footer: Footer, groups: list[int], leaf: int, unit: str
) -> Iterator[np.ndarray]:
    reader = footer.reader(file, coerce_int96_timestamp_unit=unit)
    for group in groups:
        for batch in reader.iter_batches(1 << 16, [group], [leaf], use_threads=False):
            values = batch.column(0)
            while values.type.num_fields:
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            yield np.from_dlpack(values.drop_null().view(pa.int64()))
