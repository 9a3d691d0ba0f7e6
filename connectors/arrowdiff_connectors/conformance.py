"""Tests that every connector should pass. Inherit them in a pytest class and supply `write`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from arrowdiff_connectors import ReadOptions, Source, SourceError, open_source

__all__ = ["SourceConformance"]

_TEXTS = ["plain", "", None, "007", "NULL", " padded ", 'a,"b"', "two\nlines", "é→\U0001f600"]
_NUMBERS = [0, None, -1, 2**53 + 1, -(2**63), 2**63 - 1]
_ROWS = 300


class SourceConformance:
    """The promises of `Source`, checked through `open_source` on a table that you store."""

    #: The options that reading your location needs.
    options = ReadOptions()
    #: False for a format in which a file that is cut short can still be a valid one.
    detects_truncation = True

    def write(self, table: pa.Table, folder: Path) -> Any:
        """Store the table, in this empty folder if it goes in files, and return its location."""
        raise NotImplementedError

    def sample(self) -> pa.Table:
        """The table to store. Override it where the format cannot hold these values.

        Its first column is a unique integer.
        """
        return pa.table(
            {
                "id": [row * 7 % _ROWS for row in range(_ROWS)],
                "label": [_TEXTS[row % len(_TEXTS)] for row in range(_ROWS)],
                "amount": [_NUMBERS[row % len(_NUMBERS)] for row in range(_ROWS)],
            }
        )

    @pytest.fixture
    def location(self, tmp_path: Path) -> Any:
        return self.write(self.sample(), _new_folder(tmp_path / "data"))

    @pytest.fixture
    def source(self, location: Any, tmp_path: Path) -> Iterator[Source]:
        with open_source(location, self.options, _new_folder(tmp_path / "scratch")) as source:
            yield source

    def test_the_schema_names_the_columns_and_stays_the_same(self, source: Source) -> None:
        schema = source.schema()
        assert schema.names == self.sample().column_names
        source.read().read_all()
        assert source.schema().equals(schema, check_metadata=True)

    def test_every_value_comes_back(self, source: Source) -> None:
        table = source.read().read_all()
        table.validate(full=True)
        assert _rows(table) == _rows(self.sample())

    @pytest.mark.parametrize("skipped", [0, 1, -1])
    def test_only_the_wanted_columns_come_back(self, source: Source, skipped: int) -> None:
        columns = list(range(self.sample().num_columns))
        del columns[skipped]
        table = source.read(columns).read_all()
        assert table.column_names == self.sample().select(columns).column_names
        assert _rows(table) == _rows(self.sample().select(columns))

    def test_a_wish_for_order_changes_no_row(self, source: Source) -> None:
        assert _rows(source.read(order_by=[0]).read_all()) == _rows(self.sample())

    def test_a_table_without_rows_has_none(self, tmp_path: Path) -> None:
        location = self.write(self.sample().slice(0, 0), _new_folder(tmp_path / "data"))
        with open_source(location, self.options) as source:
            assert source.read().read_all().num_rows == 0

    def test_a_second_read_is_whole_or_refused(self, source: Source) -> None:
        abandoned = source.read()
        abandoned.read_next_batch()
        del abandoned
        if source.rereadable:
            assert _rows(source.read().read_all()) == _rows(self.sample())
        else:
            with pytest.raises(SourceError):
                source.read().read_all()

    def test_another_thread_can_read(self, source: Source) -> None:
        source.schema()
        with ThreadPoolExecutor(1) as thread:
            table = thread.submit(lambda: source.read().read_all()).result()
        assert _rows(table) == _rows(self.sample())

    def test_what_it_declares_fits_the_table(self, source: Source) -> None:
        assert set(source.primary_key()) <= set(source.schema().names)
        assert (source.estimated_rows() or 0) >= 0
        assert all(file.is_file() for file in source.files())

    def test_closing_leaves_nothing_behind(self, source: Source, tmp_path: Path) -> None:
        source.read().read_next_batch()
        source.cancel()
        source.close()
        source.close()
        assert not list((tmp_path / "scratch").iterdir())

    def test_reading_writes_nothing(self, source: Source) -> None:
        before = {file: file.read_bytes() for file in source.files()}
        source.read().read_all()
        source.close()
        assert {file: file.read_bytes() for file in before} == before

    def test_a_file_that_changes_between_reads_is_an_error(self, source: Source) -> None:
        source.read().read_all()
        for file in source.files()[-1:]:
            with file.open("ab") as stream:
                stream.write(b"\n")
            with pytest.raises(SourceError):
                source.read().read_all()

    def test_a_file_that_is_cut_short_is_an_error(self, source: Source, location: Any) -> None:
        files = source.files() if self.detects_truncation else []
        source.close()
        for file in files[-1:]:
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
            with pytest.raises(SourceError), open_source(location, self.options) as damaged:
                damaged.read().read_all()


def _new_folder(path: Path) -> Path:
    path.mkdir()
    return path


def _rows(table: pa.Table) -> Sequence[tuple[Any, ...]]:
    """The rows in one order. Python's numbers compare exactly, whatever their types."""
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return sorted(rows, key=lambda row: [(value is not None, value) for value in row])
