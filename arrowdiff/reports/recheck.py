"""What reading the mismatching keys again has shown."""

from arrowdiff.reports.document import Facts, Paragraph, Section, Text, linked
from arrowdiff.reports.links import RowLink, Selection
from arrowdiff.reports.sections import n_mismatching, sampled
from arrowdiff.reports.wording import counted, duration
from arrowdiff.result import Result


def figures(result: Result) -> Section | None:
    if (recheck := result.recheck) is None:
        return None
    if not recheck.n_keys:
        return Section("Re-check", [Paragraph("No key had to be read again.")])
    again = (
        f"{counted(recheck.n_keys, 'key')}, in {counted(recheck.rounds, 'round')}"
        f" over {duration(recheck.seconds)}"
    )
    slowest = f", the slowest after {duration(recheck.slowest_seconds)}; they count as identical"
    facts: list[tuple[Text, Text]] = [
        ("Read again", again),
        ("Settled", f"{recheck.n_settled:,}{slowest * bool(recheck.n_settled)}"),
        ("Lasting faults", linked(f"{n_mismatching(result):,}", RowLink())),
        ("Unverified", linked(f"{result.summary.n_unverified:,}", RowLink("unverified"))),
    ]
    return Section("Re-check", [Facts(facts)])


def unverified(result: Result, most: int | None = None) -> Section | None:
    if not result.recheck or not result.recheck.unverified:
        return None
    about = Paragraph(
        "These kept changing, so they may or may not be equal. Each is as first seen."
    )
    rows = sampled(result, selection(result), "unverified row", most)
    return Section("Unverified rows", [about, *rows])


def selection(result: Result) -> Selection:
    samples = result.recheck.unverified if result.recheck else ()
    return Selection("unverified", result.summary.n_unverified, lambda: samples)
