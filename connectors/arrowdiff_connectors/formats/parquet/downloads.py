"""Reading a remote Parquet file in few requests.

A reader asks for each column of each row group on its own. So the wanted chunks of some row groups
are fetched together, into a sparse scratch file in which they lie where they do in the original.
"""

import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from arrowdiff_connectors.errors import scratch_faults
from arrowdiff_connectors.formats.parquet.footer import Footer, byte_range

_REQUEST_BYTES = 32 << 20
# Fetching a gap of this size takes about as long as another request.
_LARGEST_GAP_BYTES = 1 << 20
# Readers look this far past a chunk's end, since early writers understated its size.
_PADDING_BYTES = 100

_Span = tuple[int, int]


def downloaded(
    remote: pa.NativeFile,
    footer: Footer,
    groups: Sequence[int],
    leaves: list[int],
    temp_dir: Path | None,
    check_cancelled: Callable[[], None],
) -> Generator[tuple[pa.NativeFile, list[int]], None, None]:
    """Yield local files with their row groups. Each is removed when the next is asked for."""
    for held, spans in _downloads(footer, groups, leaves):
        with ExitStack() as stack:
            with scratch_faults():
                file = stack.enter_context(tempfile.TemporaryFile("w+b", 0, dir=temp_dir))
                file.truncate(footer.file_size)
            for start, end in spans:
                for at in range(start, end, _REQUEST_BYTES):
                    check_cancelled()
                    data = memoryview(remote.read_at(min(_REQUEST_BYTES, end - at), at))
                    with scratch_faults():
                        file.seek(at)
                        while data:
                            data = data[file.write(data) :]
                    del data
            yield stack.enter_context(pa.PythonFile(file, "r")), held


def _downloads(
    footer: Footer, groups: Sequence[int], leaves: list[int]
) -> Iterator[tuple[list[int], list[_Span]]]:
    """Group the row groups into downloads: as many as one request can fetch, and at least one."""
    held: list[int] = []
    spans: list[_Span] = []
    for group in groups:
        own = _merged(_spans(footer, group, leaves))
        if held and sum(end - start for start, end in _merged(spans + own)) > _REQUEST_BYTES:
            yield held, spans
            held, spans = [], []
        held.append(group)
        spans = _merged(spans + own)
    if held:
        yield held, spans


def _spans(footer: Footer, group: int, leaves: list[int]) -> list[_Span]:
    spans = []
    for start, length in map(byte_range, footer.chunks(group, leaves)):
        spans.append((start, min(start + length + _PADDING_BYTES, footer.file_size)))
    return spans


def _merged(spans: list[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= _LARGEST_GAP_BYTES:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
