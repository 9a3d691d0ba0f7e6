"""The sections on what a verdict rests on: what was left out, forgiven or warned of."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from arrowdiff.reports import shared
from arrowdiff.reports.document import (
    LONGEST_SPAN,
    Facts,
    Section,
    Span,
    Table,
    Text,
    muted,
)
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import (
    MOST_LINES,
    bullets,
    counted,
    first_of,
    in_units,
    left_out,
)
from arrowdiff.result import Result

# Any other option can change the verdict, so a report repeats it.
_OPTIONS_NOT_REPEATED = frozenset(
    ("cache", "context", "hide_values", "limit", "memory_limit", "prefix", "sieve", "temp_dir")
) | {"threads", "by", "key", "rules", "columns", "ignore"}


def not_compared(reasons: Iterable[tuple[str | None, str]]) -> Section | None:
    """List what was left out, with one line for all the names that share a reason."""
    names: dict[str, list[str]] = {}
    unnamed: list[Text] = []
    for name, reason in reasons:
        if name is None:
            unnamed.append(reason)
        else:
            names.setdefault(reason, []).append(name)
    items = [*([values.names(names[reason]), ": ", reason] for reason in names), *unnamed]
    return Section("Not compared", bullets(items, "reason")) if items else None


def options(given: Mapping[str, Any]) -> Section | None:
    in_force = (name for name in given if name not in _OPTIONS_NOT_REPEATED)
    items = [(Span(name, code=True), _setting(given[name])) for name in in_force]
    return Section("Options in force", [Facts(items)]) if items else None


def _setting(setting: Any) -> Text:
    if isinstance(setting, Mapping):
        return first_of([values.setting(k, _setting(v)) for k, v in setting.items()])
    if isinstance(setting, list | tuple):
        return first_of(list(map(_setting, setting)))
    return values.name(values.characters(setting), LONGEST_SPAN)


def rules(result: Result) -> Section | None:
    """List the accepted rules, with one line for a rule that many columns share."""
    groups = shared.within_a_table(result.rules)
    has_broken = any(rule.n_broken for rule in result.rules)
    rows = []
    for group in groups[:MOST_LINES]:
        text: list[Text] = [shared.sentence(group)]
        if len(group) > 1:
            text += [muted(" ("), values.names(rule.column or "" for rule in group), muted(")")]
        absorbed = sum(rule.n_absorbed for rule in group)
        row: list[Text] = [text, in_units(absorbed, group[0].unit)]
        if has_broken:
            broken = sum(rule.n_broken for rule in group)
            row.append(counted(broken, "cell") if broken else "")
        rows.append(row)
    headers = ["Rule", "Absorbed", "Not followed by"] if has_broken else ["Rule", "Absorbed"]
    table = Table(headers, rows, range(1, len(headers)))
    return Section("Accepted rules", [table, *left_out(len(groups), "rule")]) if rows else None


def warnings(texts: Sequence[Text]) -> Section | None:
    return Section("Warnings", bullets(texts, "warning")) if texts else None
