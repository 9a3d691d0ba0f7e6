"""Planted causes and bugs under combinations of options, in every format.

Each cell that a report shows is looked up in the inputs, by its row's key and its column's name.
"""

import re
from collections import Counter
from datetime import datetime, timedelta
from itertools import combinations, product
from random import Random

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.reports import FORMATS
from tests.reports import shown

SEEDS = range(48)
SWITCHES = (
    *("rename", "rules", "where", "context", "ignore"),
    *("tolerance", "stats", "explain", "hide_values", "keyless"),
)
REGIONS = ("Northland", "Southland", "Eastland", "Westland")
#: For a column: what a rewrite does to it, and the rule that accepts that.
CAUSES = {
    "speed": (lambda value: round(value, 1), {"kind": "rounding", "decimals": 1}),
    "cents": (lambda value: value * 100, {"kind": "linear", "a": 100}),
    "owner": (str.upper, {"kind": "case", "to": "upper"}),
}


def switches(seed):
    chance = Random(f"switches {seed}")
    rare = ("hide_values", "keyless")
    return {name for name in SWITCHES if chance.random() < (0.3 if name in rare else 0.6)}


def a_row(number, chance):
    """No two columns share a value, so a cell under the wrong name cannot pass."""
    return {
        "id": 7_000_000 + number,
        "region": chance.choice(REGIONS),
        "speed": round(chance.uniform(100, 900), 3) + 0.0004,
        "cents": chance.randrange(310_000, 390_000),
        "owner": f"owner{chance.randrange(10**6)}",
        "city": f"city{chance.randrange(10**6)}",
        "weight": chance.randrange(810_000, 890_000),
        "note": chance.choice([None, f"note{number}"]),
        "seen": datetime(2021, 3, 1) + timedelta(seconds=chance.randrange(10**7)),
    }


def broken(value, chance):
    if isinstance(value, datetime):
        return value + timedelta(days=chance.randrange(400, 900))
    if isinstance(value, int | float):
        return value + chance.randrange(2_000, 9_000)
    return f"bug{chance.randrange(10**6)}"


class Scenario:
    """Both sides as rows by id, under the left side's column names."""

    def __init__(self, seed):
        chance = self.chance = Random(seed)
        on = self.on = switches(seed)
        self.keyed = "keyless" not in on
        self.key = chance.choice([["id"], ["region", "id"]]) if self.keyed else None
        self.causes = chance.sample(list(CAUSES), chance.randrange(3 if self.keyed else 2))
        self.accepted = self.causes[:1] if "rules" in on and self.keyed else []
        self.renamed = "rename" in on or chance.random() < 0.6
        self.lost_region = chance.choice([None, "Westland"])
        self.left = {row["id"]: row for row in (a_row(n, chance) for n in range(240))}
        self.right = {
            id: self._rewritten(row)
            for id, row in self.left.items()
            if row["region"] != self.lost_region
        }
        *changed, lost = chance.sample(list(self.right), chance.randrange(2, 6))
        self.bugs = {id: chance.choice([*CAUSES, "city", "seen", "note"]) for id in changed}
        for id, name in self.bugs.items():
            self.right[id][name] = broken(self.right[id][name], chance)
        del self.right[lost]
        new = a_row(999, chance)
        self.right[new["id"]] = new
        self.strays = {lost, new["id"]}

    def _rewritten(self, row):
        row = row | {name: CAUSES[name][0](row[name]) for name in self.causes}
        if "tolerance" in self.on and self.keyed:
            row["weight"] += self.chance.randrange(-2, 3)
        return row

    def result(self):
        tables = []
        for rows, city in ((self.left, "city"), (self.right, "town" if self.renamed else "city")):
            table = pa.Table.from_pylist(self.chance.sample(list(rows.values()), len(rows)))
            table = table.select(self.chance.sample(table.column_names, table.num_columns))
            tables.append(table.rename_columns({"city": city}))
        options = {
            "rename": {"city": "town"},
            "rules": [{"column": name, **CAUSES[name][1]} for name in self.accepted],
            "where": "id % 7 <> 0",
            "context": self.chance.choice(["note", "*"]) if "ignore" in self.on else "*",
            "ignore": "note",
            "tolerance": {"weight": 2} if self.keyed else None,
            "hide_values": True,
        }
        options = {name: value for name, value in options.items() if name in self.on}
        with arrowdiff.diff(*tables, self.key, **options) as comparison:
            asked = {name: name in self.on for name in ("stats", "explain")}
            return comparison.result(self.chance.choice([8, 300]), identical=True, **asked)

    def compared(self, explained=False):
        """With `explained`, a rename that was found counts too."""
        has_city = not self.renamed or "rename" in self.on or (explained and self.keyed)
        left_out = {"note"} if "ignore" in self.on else set()
        return set(self.left[7_000_000]) - left_out - (set() if has_city else {"city"})

    def differs(self, id, name):
        left, right = self.left[id][name], self.right[id][name]
        if name == "weight" and self.keyed:
            return False
        return right != (CAUSES[name][0](left) if name in self.accepted else left)

    def kept(self, ids):
        return {id for id in ids if "where" not in self.on or id % 7}

    def counts(self):
        left, right = self.kept(self.left), self.kept(self.right)
        different = sum(
            any(self.differs(id, name) for name in self.compared()) for id in left & right
        )
        apart = 0 if self.keyed else different
        return Counter(
            n_identical=len(left & right) - different,
            n_different=different - apart,
            n_left_only=len(left - right) + apart,
            n_right_only=len(right - left) + apart,
        )

    def check(self, cell):
        id, name = int(cell.row["id"]), {"town": "city"}.get(cell.column, cell.column)
        assert id in self.kept(getattr(self, cell.side)), cell
        row = getattr(self, cell.side)[id]
        assert cell.row.get("region", row["region"]) == row["region"], cell
        # As context, a column of one side has nothing on the other.
        lacking = ("town", "left"), ("city", "right")
        if cell.text == "NULL" and self.renamed and (cell.column, cell.side) in lacking:
            assert not cell.changed, cell
            return
        assert cell.text.removesuffix(".000000") == str(row[name]).replace("None", "NULL"), cell
        if cell.changed and self.keyed:
            assert name in self.compared(explained=True), cell
            assert self.left[id][name] != self.right[id][name], cell
            assert self.differs(id, name), cell

    def values(self):
        cells = (
            value
            for side in (self.left, self.right)
            for row in side.values()
            for value in row.values()
        )
        return {str(cell).split()[0] for cell in cells if cell is not None}


def test_the_seeds_try_every_pair_of_options_on_and_off():
    for pair in combinations(SWITCHES, 2):
        tried = {tuple(name in switches(seed) for name in pair) for seed in SEEDS}
        assert tried == set(product([False, True], repeat=2)), pair


@pytest.mark.parametrize("seed", SEEDS)
def test_every_cell_that_is_shown_is_that_of_the_inputs(seed):
    scenario = Scenario(seed)
    result = scenario.result()
    for name, count in scenario.counts().items():
        assert getattr(result.summary, name) == count, name

    bugs = {
        (id, name)
        for id, name in scenario.bugs.items()
        if scenario.kept([id]) and name in scenario.compared(explained=True)
    }
    strays = scenario.kept(scenario.strays)
    is_explained = "explain" in scenario.on and scenario.keyed
    if is_explained:
        found = {cause.column for cause in result.explanation.causes if cause.acceptable}
        assert found >= set(scenario.causes) - set(scenario.accepted)
        assert result.explanation.n_unexplained == len(bugs) + len(strays)

    for format in FORMATS:
        report = arrowdiff.render(result, format)
        cells = shown.cells(report, format)
        if "hide_values" in scenario.on:
            assert not cells
            assert not scenario.values() & set(re.findall(r"[\w.-]+", report))
            continue
        assert cells
        for cell in cells:
            scenario.check(cell)
        if is_explained:
            assert bugs <= {(int(cell.row["id"]), cell.column) for cell in cells if cell.changed}, (
                format
            )
            assert strays <= {int(cell.row["id"]) for cell in cells}, format
