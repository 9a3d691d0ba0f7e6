"""SQLite tables, whose columns can hold any mix of storage classes."""

from tests.cases.kit import ID, case, sqlite


def both(folder, columns, left, right):
    return sqlite(folder / "left.db", columns, left), sqlite(folder / "right.db", columns, right)


@case(key=ID, expect=(2, 1, 0, 0))
def sqlite_big_integer_beside_a_real(folder):
    """The 1.5 in the column does not turn 2^53+1 into a double."""
    left = [(1, 1.5), (2, 2**53 + 1), (3, 2**53 + 1)]
    right = [(1, 1.5), (2, 2**53 + 1), (3, 2**53)]
    return both(folder, "id INTEGER, v NUMERIC", left, right)


@case(key=ID, expect=(2, 2, 0, 0))
def sqlite_real_beside_text(folder):
    """The word in the column does not cost its reals any digits."""
    left = [(1, "unknown"), (2, 0.1234567890123), (3, 0.1234567890123), (4, 0.1 + 0.2)]
    right = [(1, "unknown"), (2, 0.1234567890123), (3, 0.1234567890124), (4, 0.3)]
    return both(folder, "id INTEGER, v REAL", left, right)


@case(key=ID, expect=(3_001, 1, 0, 0))
def sqlite_text_after_many_nulls(folder):
    """Words in an INTEGER column are read as words, even after 3,000 NULLs."""
    rows = [*((n, None) for n in range(3_000)), (3_000, "kept")]
    return both(folder, "id INTEGER, v INTEGER", [*rows, (3_001, "old")], [*rows, (3_001, "new")])


@case(key=ID, refuse="absent.db")
def sqlite_missing_file(folder):
    """A mistyped path is refused, and no empty database is left behind."""
    left = sqlite(folder / "left.db", "id INTEGER", [(1,)])
    return left, f"sqlite://{folder / 'absent.db'}#t"


@case(key=ID, refuse="invoices")
def sqlite_missing_table(folder):
    """The file's only table is not read in place of the one that was asked for."""
    left = sqlite(folder / "shop.db", "id INTEGER", [(1,)], table="orders")
    return left, f"sqlite://{folder / 'shop.db'}#invoices"
