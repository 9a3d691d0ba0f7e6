"""What a plan does that its reader may not expect."""

from collections.abc import Iterator

from arrowdiff.errors import listing
from arrowdiff.options import Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.loosening import REACH
from arrowdiff.plan.pairing import fold
from arrowdiff_connectors.interface import Message, Option


def respelt_names(chosen: list[Column], options: Options) -> Iterator[str]:
    renamed = {fold(name) for name in (*options.rename, *options.renamed_keys)}
    respelt = [
        f"{left.name!r} with {right.name!r}"
        for left, right in (column.fields for column in chosen if column.on_both_sides)
        if left.name != right.name and fold(left.name) not in renamed
    ]
    if respelt and not options.loose_names:
        yield f"Paired by ignoring case and spaces in names: {listing(respelt)}."


def idle_options(
    named: dict[str, dict[str, str]], keys: list[str], values: list[Column]
) -> Iterator[str]:
    compared = {column.name: column for column in values}
    for name, options in named.items():
        for option in options:
            if name in keys:
                yield f"{option} has no effect on {name!r}: keys always match exactly."
            elif name not in compared:
                yield f"{option} has no effect on {name!r}, which is not compared."
            elif not any(
                part.family in REACH[option] for k in compared[name].kinds for part in k.walk()
            ):
                held = compared[name].kinds[0].name
                yield f"{option} has no effect on {name!r}, whose type is {held}."


def text_against_numbers(compared: list[Column]) -> Iterator[str]:
    """A text file declares no types, so this pairing is no schema drift, and would go unseen."""
    names = [
        repr(column.name)
        for column in compared
        for one, other in (column.kinds, reversed(column.kinds))
        if one.is_number_from_text and other.family == "text" and not other.inferred
    ]
    if names:
        yield Message(
            f"Declared as text on one side but read as numbers on the other: {listing(names)}. "
            "So '1.10' equals 1.1 there. To compare the spelling too, set ",
            Option("text_columns"),
            ".",
        )
