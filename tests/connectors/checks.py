"""Small helpers that the connector tests share."""

import pyarrow as pa

import arrowdiff
from arrowdiff_connectors import ReadOptions, open_source
from tests.connectors.awkward import CHANGEABLE, awkward_table, changed_row


def read(location, **options):
    with open_source(location, ReadOptions(**options)) as source:
        return source.read().read_all()


def values(location, **options):
    return read(location, **options).to_pydict()


def warnings(location, **options):
    with open_source(location, ReadOptions(**options)) as source:
        source.read().read_all()
        return " ".join(source.warnings)


def changed_cells(left, right, **options):
    """The (id, column) of each cell that differs. No row may be one-sided."""
    with arrowdiff.diff(left, right, key=["id"], **options) as comparison:
        cells = comparison.cells().read_all()
        summary = comparison.summary()
    assert (summary.n_left_only, summary.n_right_only) == (0, 0)
    assert summary.n_identical
    return sorted(zip(cells["id"].to_pylist(), cells["column"].to_pylist(), strict=True))


def check_awkward_values(store, names):
    """`store(table, label)` returns a location. Nothing differs, until one cell a column does."""
    table = awkward_table(names)
    assert changed_cells(table, store(table, "same")) == []
    changed = store(awkward_table(names, changed=CHANGEABLE), "changed")
    expected = sorted((changed_row(name), name) for name in names if name in CHANGEABLE)
    assert changed_cells(table, changed) == expected


def one_column(*column, kind=None):
    """A table of an `id` and the column `v`."""
    return pa.table({"id": range(len(column)), "v": pa.array(column, kind)})
