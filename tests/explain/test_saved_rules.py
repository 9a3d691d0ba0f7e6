"""Rules that were saved from one draw of data let no fault through in a larger one."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowdiff.explain.causes import OTHER_RULES, STEPS
from tests.explain import changes
from tests.explain.changes import CHANGES, name, real, second, state
from tests.explain.test_smallest_error import neighbours

SMALL, LARGE = 200, 600
#: An escaped value is a fault under these. It is listed here so that no step can change sides.
EXPECTATIONS = {"linear", "time_zone", "time_number", "recode", "null_fill", "placeholder"}
EXPECTATIONS |= {"affix", "base64", "hex", "replacement"}


@dataclass
class Job:
    """`convert` makes the right rows of a left one. It changes the column `v`, if any."""

    kind: str
    make: object
    convert: object
    expects: bool = False
    #: The right side's names for the columns.
    names: dict = field(default_factory=dict)
    #: Further columns of a left row.
    more: object = None


def of_value(kind, make, apply, expects=None, inside=lambda row: True):
    def convert(row):
        return [row | {"v": apply(row["v"])} if inside(row) else row]

    return Job(kind, make, convert, kind in EXPECTATIONS if expects is None else expects)


def first_of_kind(kind):
    change = next(change for change in CHANGES if change.kind == kind)
    return of_value(kind, change.make, change.apply)


def epoch(text):
    return str(int((datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds()))


JOBS = {kind: first_of_kind(kind) for kind in dict.fromkeys(change.kind for change in CHANGES)} | {
    "linear": of_value("linear", changes.count, lambda x: x * 100),
    # A value that stayed must fit the right column's type, so these start from text.
    "affix": of_value("affix", name, "Dr {}".format),
    "base64": of_value("base64", name, lambda x: changes.as_base64(x.encode())),
    "hex": of_value("hex", name, lambda x: x.encode().hex()),
    "time_number": of_value("time_number", lambda chance: str(second(chance)), epoch),
    "converting chain": of_value("chain", real, lambda x: float(int(x * 100)), expects=True),
    "misread dates": of_value(
        "spelling",
        changes.day,
        lambda x: x if x.day > 12 else x.replace(month=x.day, day=x.month),
        expects=True,
    ),
    "in a slice": of_value("linear", real, lambda x: -x, inside=lambda row: row["state"] == "held"),
    "swap": Job("swap", name, lambda row: [row | {"v": row["w"], "w": row["v"]}], expects=True),
    "formula": Job("formula", changes.price, lambda row: [row | {"v": row["v"] * row["n"]}], True),
    "derived": Job(
        "derived",
        changes.count,
        lambda row: [row | {"v": row["v"] * 2, "total": row["v"] * 2 + row["n"]}],
        expects=True,
        more=lambda row: {"total": row["v"] + row["n"]},
    ),
    "repeated": Job("repeated", name, lambda row: [row, row] if row["state"] == "open" else [row]),
    "rename": Job("rename", name, lambda row: [row], names={"v": "renamed"}),
    "type_change": of_value("type_change", changes.count, float),
    "key_format": Job("key_format", name, lambda row: [row | {"id": row["id"].upper()}]),
    "lost range": Job("segment", name, lambda row: [] if 150 <= row["n"] < SMALL else [row]),
    "lost start": Job("segment", name, lambda row: [] if 0 <= row["n"] < 50 else [row]),
    "lost value": Job("segment", name, lambda row: [] if row["state"] == "void" else [row]),
}


def draw(job, numbers, seed):
    chance = random.Random(seed)
    rows = [
        {"id": f"k{chance.getrandbits(48):x}", "n": n, "state": state(chance)}
        | {"v": job.make(chance), "w": name(chance)}
        for n in numbers
    ]
    return [row | job.more(row) for row in rows] if job.more else rows


def write(job, left, right):
    pq.write_table(pa.Table.from_pylist(left), "l.parquet")
    pq.write_table(right.rename_columns(job.names), "r.parquet")


def table_of(converted):
    return pa.Table.from_pylist([row for rows in converted for row in rows])


def gate(cli):
    """The exit code, and the numbers of the rows that fail."""
    ended = cli("l.parquet r.parquet --config rules.toml --fail-on-drift --rows rows.parquet")
    rows = pq.read_table("rows.parquet").to_pylist()
    numbers = {row["n_left"] if row["n_right"] is None else row["n_right"] for row in rows}
    return ended.code, numbers


def smallest_error(job, column, row):
    value = column.slice(row, 1).combine_chunks()
    if job.kind == "float_noise":
        wrong = pa.array([value[0].as_py() * (1 + 1e-13)])
    else:
        wrong = neighbours(value)[:1]
    return pa.chunked_array([*column[:row].chunks, wrong, *column[row + 1 :].chunks])


def test_every_kind_of_rule_has_a_job():
    kinds = {rule.kind for rule in (*STEPS, *OTHER_RULES)}
    tested_below = {"constraint_change", "empty_table"}
    assert {job.kind for job in JOBS.values()} | tested_below == {*kinds, "chain"}


@pytest.mark.parametrize("title", JOBS)
def test_saved_rules_pass_the_same_job_and_fail_each_fault(cli, title):
    job, chance = JOBS[title], random.Random(title)
    left = draw(job, range(SMALL), seed=1)
    write(job, left, table_of(map(job.convert, left)))
    duplicates = "pair" if job.kind == "repeated" else "error"
    saved = cli(
        "l.parquet r.parquet -k id --save-rules rules.toml --format json --duplicates", duplicates
    )
    assert job.kind in {cause["kind"] for cause in json.loads(saved.out)["explanation"]["causes"]}

    left = draw(job, range(-50, LARGE), seed=2)
    converted = {row["n"]: job.convert(row) for row in left}
    write(job, left, table_of(converted.values()))
    assert gate(cli) == (0, set())

    # Rows are lost on both sides of all that was seen.
    lost = {n for n, rows in converted.items() if rows and (n < 0 or SMALL <= n < SMALL + 50)}
    converted |= dict.fromkeys(lost, ())
    changed = [row for row in left[400:] if converted[row["n"]] not in ([row], [])]
    undone = {row["n"]: [row] for row in chance.sample(changed, 5)} if job.expects else {}
    right = table_of((converted | undone).values())
    rows = enumerate(right.select(["n", "v"]).to_pylist())
    place, planted = chance.choice(
        [(place, row["n"]) for place, row in rows if row["v"] and row["n"] not in undone]
    )
    right = right.set_column(3, "v", smallest_error(job, right["v"], place))
    write(job, left, right)
    assert gate(cli) == (1, {*lost, *undone, planted})


def test_a_saved_change_of_constraints_passes_no_other_fault(cli):
    def store(side, rows, email="UNIQUE", score="NOT NULL"):
        with closing(sqlite3.connect(f"{side}.db")) as database, database:
            database.execute("DROP TABLE IF EXISTS t")
            database.execute(
                f"CREATE TABLE t (id INT PRIMARY KEY, email TEXT {email}, n INT {score})"
            )
            database.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)

    def fails(*given, **constraints):
        store("r", *given, email="", **constraints)
        return cli("l.db#t r.db#t --config rules.toml --fail-on-drift").code

    rows = [(n, f"{n}@x.org", n) for n in range(LARGE)]
    store("l", rows[:SMALL])
    store("r", rows[:SMALL], email="")
    cli("l.db#t r.db#t -k id --constraints --save-rules rules.toml")
    store("l", rows)
    assert not fails(rows)
    assert fails(rows, score="") == fails(rows[:-1]) == fails([(0, "0@x.org", 1), *rows[1:]]) == 1


def test_a_saved_empty_table_passes_no_lost_row(cli):
    rows = pa.table({"id": range(SMALL)})
    for side in "lr":
        Path(side).mkdir()
        pq.write_table(rows, f"{side}/kept.parquet")
    pq.write_table(rows[:0], "l/drafts.parquet")
    cli("l r --all-tables --save-rules rules.toml")
    assert cli("l r --config rules.toml --fail-on-drift").code == 0
    pq.write_table(rows[:1], "l/drafts.parquet")
    assert cli("l r --config rules.toml --fail-on-drift").code == 1
