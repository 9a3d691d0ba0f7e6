"""How names are matched, and listed in a message."""

from collections.abc import Collection, Sequence


def fold(name: str) -> str:
    """What names have in common that differ only in case or in the spaces around them."""
    return name.strip().casefold()


def some_names(items: Sequence[str], most: int = 5, total: int = 0) -> str:
    """The first few items. `total` counts them all, where only some are at hand."""
    more = (total or len(items)) - most
    return ", ".join(items[:most]) + (f" and {more:,} more" if more > 0 else "")


def name_all(unit: str, names: Collection[str]) -> str:
    """Such as `columns 'a', 'b'`."""
    return f"{unit}{'s' * (len(names) > 1)} {some_names([repr(name[:60]) for name in names], 8)}"
