"""Results built by hand, so that a report can be tested on exactly the case it must show."""

from dataclasses import replace
from decimal import Decimal

from arrowdiff.result import (
    AcceptedRule,
    Bin,
    Cause,
    ColumnChanges,
    ColumnStats,
    Explanation,
    NotCompared,
    Result,
    Sample,
    SchemaEntry,
    SideFacts,
    SideStats,
    Spelt,
    Summary,
)
from arrowdiff.result.tables import LeftOut, TableResult, TableResults

HOSTILE = [
    "\x1b[31mred\x1b]0;title\x07\x9b2J",
    "[bold red]markup[/]",
    "</script><script>window.hacked=1</script><!--",
    '"><img src=x onerror=window.hacked=1>',
    "**bold** _it_ ~~gone~~ `code` ``` [link](x) ![image](x) <b>&amp;",
    "a | b \\| c \\",
    "@someone #12 GH-3 :tada: $x$ www.example.invalid http://example.invalid",
    "::error::boom",
    "x\n::set-output name=a::b\r\n# heading",
    "##[error]boom ##vso[task.complete]",
    "\u202egnp.exe\u200b\x00\ud800",
    "1. item",
    "- item",
    "---",
    "$body ${script} {0} %s",
]


def of_samples(samples, columns=("value",), /, key=("id",), n_identical=0, **fields):
    def count(status):
        return sum(sample.status == status for sample in samples)

    summary = Summary(n_identical, *map(count, ("different", "left_only", "right_only")), False)
    matched = summary.n_identical + summary.n_different
    changes = [sum(at in sample.changed for sample in samples) for at in range(len(columns))]
    result = Result(
        left=SideFacts("left.csv", matched + summary.n_left_only),
        right=SideFacts("right.csv", matched + summary.n_right_only),
        key=key,
        summary=summary,
        schema=tuple(SchemaEntry(c, "string", "string", "identical", False) for c in key + columns),
        columns=tuple(
            ColumnChanges(column, n, n and 100 * n / matched)
            for column, n in zip(columns, changes, strict=True)
        ),
        sample_columns=columns,
        samples=tuple(samples),
        not_compared=(),
        warnings=(),
        options={},
        seconds=0.25,
    )
    return replace(result, **fields)


def one_change(left, right, **fields):
    return of_samples([Sample("different", (1,), (left,), (right,), (0,))], **fields)


def equal(rows=1000, **fields):
    return of_samples([], n_identical=rows, **fields)


def everything():
    """A result that has every part."""
    noon = Spelt("2013-01-01 12:00:00")
    samples = (
        Sample("different", (1,), (370.044, "Ann", noon), (370.0, "Ann ", noon), (0, 1)),
        Sample("different", (2,), (Decimal("12.55"), None, noon), (12.6, "", noon), (0, 1)),
        Sample("left_only", (3,), (88.0, "Cy", noon), None),
        Sample("right_only", (4,), None, (float("nan"), "Di", noon)),
    )
    rounding = "speed was rounded to 1 decimal"
    return of_samples(
        samples,
        ("speed", "name", "seen"),
        summary=Summary(900, 80, 15, 5, True),
        left=SideFacts("left.csv", 995),
        right=SideFacts("right.csv", 985),
        schema=(
            SchemaEntry("id", "int64", "int64", "identical", False),
            SchemaEntry("speed", "double", "float", "type_differs", True),
            SchemaEntry("name", "string", "string", "identical", False, "Name"),
            SchemaEntry("seen", "timestamp[s]", "timestamp[s]", "identical", False),
            SchemaEntry("note", "string", None, "left_only", False),
        ),
        columns=(
            ColumnChanges("speed", 80, 100 * 80 / 980),
            ColumnChanges("name", 2, 100 * 2 / 980),
            ColumnChanges("seen", 0, 0.0),
        ),
        not_compared=(NotCompared("note", "ignored"), NotCompared(None, "rows of 2012")),
        warnings=("name pairs with Name, ignoring case",),
        options={"key": ["id"], "tolerance": {"speed": 0.001}, "threads": 2},
        rules=(
            AcceptedRule("time_zone", "seen", "seen moved 5 hours", "seen moved", "cells", 980),
        ),
        stats=(
            ColumnStats(
                "speed",
                SideStats(995, 0, 900, True, 12.55, 370.044, 200.0),
                SideStats(985, 3, 410, True, 12.6, 370.0, 210.0),
                (Bin("0 to 200", 500, 400), Bin("200 to 400", 495, 582)),
            ),
            ColumnStats("seen", *[SideStats(995, 0, 1, False, noon, noon)] * 2),
            ColumnStats("note", SideStats(995, 9, 2, False, "early", "late"), None),
        ),
        explanation=Explanation(
            causes=(
                Cause("rounding", "speed", rounding, rounding, {"decimals": 1}, "cells", 79, 1),
                Cause("segment", None, "rows of 'Ann' changed", "a slice", {}, "rows", 2, 0, False),
            ),
            n_unexplained=22,
            unexplained=samples[1:],
        ),
        identical_samples=(Sample("identical", (5,), (1.0, "Ed", noon), (1.0, "Ed", noon)),),
    )


def keyless():
    left, right = (1, "Ann"), (1, "Anne")
    samples = [Sample("left_only", (), left, None), Sample("right_only", (), None, right)]
    edit = Sample("different", (), left, right, (1,))
    explanation = Explanation((), 2, tuple(samples), 1, (edit,), ("id",))
    return of_samples(samples, ("id", "name"), key=(), explanation=explanation)


def saying(text):
    """A result with this text in every place that can hold a user's text."""
    sample = Sample("different", (text,), (text,), (Spelt(text + "!"),), (0,))
    side = SideStats(1, 0, 1, False, text, text)
    return of_samples(
        [sample, Sample("left_only", (text,), (text,), None)],
        (text,),
        key=(text,),
        left=SideFacts(text, 2),
        schema=(SchemaEntry(text, text, text, "type_differs", True, text),),
        not_compared=(NotCompared(text, text),),
        warnings=(text,),
        options={"where": text, "tolerance": {text: 1}},
        rules=(AcceptedRule("case", text, text, text, "cells", 1),),
        stats=(ColumnStats(text, side, replace(side, max="z"), (Bin(text, 1, 1),)),),
        explanation=Explanation(
            (Cause("case", text, text, text, {}, "cells", 1, 0),),
            1,
            (sample,),
            1,
            (sample,),
            (text,),
        ),
    )


def many_tables():
    return TableResults(
        "left.db",
        "right.db",
        (
            TableResult("airlines", "equal", equal()),
            TableResult("flights", "different", everything()),
            TableResult("log", "different", keyless()),
            TableResult("planes", "left_only"),
            TableResult("weather", "error", error="the table is corrupt"),
        ),
        not_compared=(LeftOut("turnover", "it is a view"), LeftOut(None, "notes.txt is no table")),
        warnings=("both sides are read in one snapshot",),
    )
