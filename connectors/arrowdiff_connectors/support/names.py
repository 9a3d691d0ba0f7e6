"""How names are matched, and listed in a message."""

from collections.abc import Collection, Sequence


def fold(name: str) -> str:
    """Normalise a name, so that names which differ only in case or outer spaces are equal."""
    return name.strip().casefold()


def some_names(items: Sequence[str], most: int = 5, total: int = 0) -> str:
    """List the first few items. `total` counts them all, where only some are at hand."""
    more = (total or len(items)) - most
    return ", ".join(items[:most]) + (f" and {more:,} more" if more > 0 else "")


def name_all(unit: str, names: Collection[str]) -> str:
    """List names after their unit, as in `columns 'a', 'b'`."""
    unit = f"{unit}s" if len(names) > 1 else unit
    return f"{unit} {some_names([repr(name[:60]) for name in names], 8)}"
