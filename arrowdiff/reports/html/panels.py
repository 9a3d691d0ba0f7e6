"""The body of the page. A section is drawn as in the other formats unless a page can do better."""

from collections.abc import Collection

from arrowdiff.reports import causes, outline, profiles, recheck, sections
from arrowdiff.reports.document import Section, Text, linked
from arrowdiff.reports.html import preview, statistics
from arrowdiff.reports.html.anchors import Linking, PageArea
from arrowdiff.reports.links import RowLink
from arrowdiff.reports.wording import counted, duration, with_bar
from arrowdiff.result import Cause, Result
from arrowdiff_connectors.interface import Spelling

# A short list of rows is read. The others are searched.
_MOST_ROWS_LISTED = 10
_MOST_COLUMNS_LISTED = 1000
_CARD_LABELS = {
    "identical": "= Identical",
    "different": "≠ Different",
    "left_only": "− Left only",
    "right_only": "+ Right only",
}


def of_result(
    result: Result, target: PageArea, level: int, spelling: Spelling, told: Collection[Cause] = ()
) -> str:
    markup = Linking({None: target})

    def drawn(*found: Section | None) -> str:
        return markup.blocks(outline.present(*found), level)

    schema = Section("Schema", sections.schema_blocks(result.schema, _MOST_COLUMNS_LISTED))
    schemas = drawn(schema, sections.constraints(result.constraints))
    reasons = recheck.figures(result), causes.section(result, told), causes.suggested_key(result)
    above = [
        markup.tag("div", drawn(*reasons), "causes"),
        _cards(result, markup),
        drawn(
            causes.unexplained(result, _MOST_ROWS_LISTED),
            profiles.of_unexplained(result, spelling),
            causes.likely_edits(result, _MOST_ROWS_LISTED),
            recheck.unverified(result, _MOST_ROWS_LISTED),
        ),
        markup.tag(
            "div",
            drawn(sections.changed_columns(result))
            + markup.tag("div", schemas, "stack", id=target.anchor("schema")),
            "columns",
        ),
        drawn(profiles.of_mismatches(result, spelling), profiles.by_value(result)),
    ]
    if rows := preview.draw(result, markup.selections, spelling):
        above.append(markup.section("Rows", rows, level, "rows", id=target.anchor("rows")))
    below = [
        statistics.draw(result, markup, level, _MOST_COLUMNS_LISTED),
        markup.tag("div", drawn(*outline.caveats(result)), "columns"),
    ]
    return "\n".join([*above, *below])


def _cards(result: Result, markup: Linking) -> str:
    def card(label: str, figure: str, link: RowLink | None, detail: Text, tone: str = "") -> str:
        parts = [
            markup.tag("dt", label),
            markup.tag("dd", markup.text(linked(figure, link)), "figure"),
            markup.tag("dd", markup.text(detail), "detail"),
        ]
        return markup.tag("div", "".join(parts), tone * bool(link))

    summary = result.summary
    cards = [card("Total rows", f"{summary.n_total:,}", RowLink("any"), "a pair counts once")]
    for status, label in _CARD_LABELS.items():
        count, share = getattr(summary, f"n_{status}"), getattr(summary, f"pct_{status}")
        link = RowLink(status) if count else None
        cards.append(card(label, f"{count:,}", link, with_bar(share), status))
    if unverified := summary.n_unverified:
        link = RowLink("unverified")
        cards.append(card("? Unverified", f"{unverified:,}", link, "kept changing", "different"))
    drifting = outline.n_drifting(result.schema) + len(result.constraints or ())
    link = RowLink(part="schema") if drifting else None
    columns = f"in {counted(len(result.schema), 'column')}"
    cards.append(card("Schema changes", f"{drifting:,}", link, columns, "different"))
    cards.append(card("Duration", duration(result.seconds), None, ""))
    return markup.tag("dl", "".join(cards), "cards")
