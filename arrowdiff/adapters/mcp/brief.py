"""A JSON report without what did not change, so that an answer takes little of a context."""

from collections.abc import Collection
from typing import Any

from arrowdiff.options import SIDES

_Data = dict[str, Any]
_SAYS_NOTHING_OF_THE_DATA = ("schema_version", "arrowdiff_version", "seconds")


def brief(report: _Data) -> _Data:
    """Keep the verdict, every count and every caveat."""
    compared = {column["column"] for column in report["columns"]}
    changed = [column for column in report["columns"] if column["n_different"]]
    changed_names = {column["column"] for column in changed}

    def rows(samples: list[_Data]) -> list[_Data]:
        return [changes_of(sample, compared) for sample in samples]

    short = {name: part for name, part in report.items() if name not in _SAYS_NOTHING_OF_THE_DATA}
    short |= {
        "schema": [
            entry
            for entry in report["schema"]
            if entry["status"] != "identical" or entry["right_name"]
        ],
        "columns": changed,
        "totals": [total for total in report["totals"] if total["column"] in changed_names],
        "profiles": [],
        "samples": rows(report["samples"]),
    }
    if explanation := report["explanation"]:
        short["explanation"] = explanation | {
            "causes": [
                cause | {name: rows(cause[name][:1]) for name in ("examples", "exceptions")}
                for cause in explanation["causes"]
            ],
            "unexplained": rows(explanation["unexplained"]),
        }
    return short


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
            short[side] = {name: figure for name, figure in figures.items() if name != "rows"}
            if not figures["distinct_is_estimate"]:
                del short[side]["distinct_is_estimate"]
    return short
