"""The errors that arrowdiff raises, and help with wording them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from arrowdiff_connectors import ReadOptions, SourceError
from arrowdiff_connectors.interface import Message, MessageError, import_extra, redact

# A column that is kept as text on one side alone would still meet numbers.
_OF_ONE_SIDE = frozenset(option.name for option in fields(ReadOptions)) - {"text_columns"}


class ArrowDiffError(MessageError):
    """A comparison could not be made. The message says what, where, and what to do next."""


class PatchRefusedError(ArrowDiffError):
    """Holds every reason at once, so that the user need not find them one run at a time."""

    def __init__(self, refusals: Iterable[Message], for_tables: str = "") -> None:
        self.refusals = tuple(dict.fromkeys(refusals))
        start = f"no patch was written{for_tables}"
        if len(self.refusals) == 1:
            super().__init__(f"{start}: ", *self.refusals)
        else:
            listed = (Message("\n- ", refusal) for refusal in self.refusals)
            super().__init__(f"{start}, for {len(self.refusals)} reasons:", *listed)


@contextmanager
def blaming(side: str, source_name: str, hide_values: bool = False) -> Iterator[None]:
    """Turn whatever a source raises into an error that names it."""
    try:
        yield
    except (ArrowDiffError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001 (it is raised again)
        if isinstance(error, SourceError):
            reason = Message(error)
        elif isinstance(error, OSError) and error.strerror:
            reason = Message(error.strerror)
        else:
            reason = Message(f"{type(error).__name__}: {error}")
        safe = reason.with_text(redact)
        if hide_values:
            safe = safe.without_values()
        # A printed traceback shows the cause, so one that may hold a secret or a value is dropped.
        cause = error if safe == reason and not hide_values else None
        source = f"the {side} side, {source_name}" if side else source_name
        raise ArrowDiffError(f"cannot read {source}: ", for_one_side(side, safe)) from cause


class UncheckableError(ArrowDiffError):
    """An expectation names a column that is compared, but cannot be checked there."""


def for_one_side(side: str, advice: str) -> Message:
    """Reword a source's advice with one side's options, so the other side is read as before."""
    return Message(advice).on_side(side, _OF_ONE_SIDE)


def similar_names(name: str, known: Iterable[str]) -> list[str]:
    """The few known names that look like this one whatever their case, the closest first."""
    import difflib

    by_folded = {other.casefold(): other for other in known}
    return [by_folded[other] for other in difflib.get_close_matches(name.casefold(), by_folded)]


def near_misses(name: str, known: Iterable[str]) -> str:
    """A sentence with the known names that look like this one, or else the first few."""
    names = list({other.casefold(): other for other in known}.values())
    if similar := similar_names(name, names):
        return f"Did you mean {' or '.join(map(repr, similar))}?"
    if not names:
        return "It has no columns at all."
    return f"There are: {listing(list(map(repr, names)), 12)}."


def listing(items: Sequence[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def require_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_extra(module, extra)
    except SourceError as error:
        raise ArrowDiffError(error) from None
