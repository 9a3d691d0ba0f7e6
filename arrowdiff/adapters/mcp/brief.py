"""A JSON report without what did not change, so that an answer takes little of a context."""

from collections.abc import Collection
from typing import Any

from arrowdiff.options import SIDES
from arrowdiff.result.rows import STATUSES

_Data = dict[str, Any]
_SAYS_NOTHING_OF_THE_DATA = ("schema_version", "arrowdiff_version", "seconds")
_ON_EQUAL_TABLES = ("rows", "not_compared", "warnings")


def brief(report: _Data) -> _Data:
    """Keep the verdict, every count and every caveat."""
    compared = {column["column"] for column in report["columns"]}
    changed = [column for column in report["columns"] if column["n_different"]]
    changed_names = {column["column"] for column in changed}

    def rows(samples: list[_Data]) -> list[_Data]:
        return [changes_of(sample, compared) for sample in samples]

    short = _without(report, _SAYS_NOTHING_OF_THE_DATA) | {
        "schema": [
            entry
            for entry in report["schema"]
            if entry["status"] != "identical" or entry["right_name"]
        ],
        "columns": changed,
        "totals": [
            _without(total, ("groups", "others"))
            for total in report["totals"]
            if total["column"] in changed_names
        ],
        "profiles": [],
        "samples": rows(report["samples"]),
    }
    if by := report["by"]:
        short["by"] = by | {"groups": list(map(_brief_group, by["groups"]))}
    if explanation := report["explanation"]:
        short["explanation"] = explanation | {
            "causes": [
                cause | {name: rows(cause[name][:1]) for name in ("examples", "exceptions")}
                for cause in explanation["causes"]
            ],
            "unexplained": rows(explanation["unexplained"]),
        }
    return short


def _brief_group(group: _Data) -> _Data:
    """One value's rate of mismatches, without the statuses that it has no row of."""
    unused = [f"n_{status}" for status in STATUSES if not group[f"n_{status}"]]
    return _without(group, ("n_identical", *unused))


def brief_tables(tables: list[_Data]) -> list[_Data]:
    """The first report in brief, and the others in outline. Empty fields are left out."""
    reported = [table for table in tables if table.get("report")]
    for number, table in enumerate(reported):
        shorten = _outline if number else brief
        table["report"] = shorten(table["report"])
    return [
        {name: part for name, part in table.items() if part or name in _ON_EQUAL_TABLES}
        for table in tables
    ]


def _outline(report: _Data) -> _Data:
    """The verdict, which has the counts, with the changed columns, the causes and the caveats."""
    outline = {name: report[name] for name in ("verdict", "not_compared", "warnings")}
    outline["columns"] = [
        _without(column, ["pct_different"]) for column in report["columns"] if column["n_different"]
    ]
    if explanation := report["explanation"]:
        causes = [{"text": cause["text"]} for cause in explanation["causes"]]
        outline["explanation"] = {"causes": causes, "n_unexplained": explanation["n_unexplained"]}
    return outline


def changes_of(sample: _Data, compared: Collection[str]) -> _Data:
    """A row with only its key, its changed cells and its context. Without a key it stays whole."""
    if not sample["key"]:
        return sample
    return sample | {
        side: {
            name: value
            for name, value in sample[side].items()
            if name in sample["changed"] or name not in compared
        }
        for side in SIDES
        if sample[side]
    }


def without_repeats(sample: _Data) -> _Data:
    """A pair with its whole left row, and of the right only the cells that are not the same."""
    left, right = sample["left"], sample["right"]
    if not (left and right):
        return sample
    changed = sample["changed"]
    own = {name: value for name, value in right.items() if name in changed or value != left[name]}
    return sample | {"right": own}


def brief_stats(column: _Data) -> _Data:
    """A column's statistics without those that follow from the rest of the answer."""
    short = {name: figure for name, figure in column.items() if not name.endswith("_delta")}
    for side in SIDES:
        if figures := short[side]:
            short[side] = _without(figures, ["rows"])
            if not figures["distinct_is_estimate"]:
                del short[side]["distinct_is_estimate"]
    return short


def _without(data: _Data, names: Collection[str]) -> _Data:
    return {name: part for name, part in data.items() if name not in names}
