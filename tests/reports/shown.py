"""Reading back the cells that a report shows, as a person or a program would find them."""

import json
import re
from html.parser import HTMLParser
from typing import NamedTuple

from markdown_it import MarkdownIt

_HEADER = ["Column", "Left → right"]
_SETTING = re.compile(r"(\w+)=('[^']*'|[^,]+)")


class Cell(NamedTuple):
    """`row` holds all that the report gives to tell which row is meant, by column name."""

    row: dict[str, str]
    column: str
    side: str
    text: str
    changed: bool = False


def cells(report, format):
    """The values must be plain: no comma, quote or arrow, and too short to be cut."""
    if format == "json":
        return list(_of_json(json.loads(report)))
    if format == "table":
        return [cell for table in _terminal_tables(report) for cell in _of_table(table)]
    page = _Page()
    page.feed(MarkdownIt().enable("table").render(report) if format == "markdown" else report)
    listed = [cell for table in page.tables if table[0][1:] == _HEADER for cell in _of_table(table)]
    return listed + [cell for data in page.data for cell in _of_explorer(json.loads(data))]


def _of_json(item):
    if isinstance(item, dict) and "changed" in item and "status" in item:
        for side in ("left", "right"):
            row = {name: _spelt(value) for name, value in (item[side] or {}).items()}
            key = {name: _spelt(value) for name, value in item["key"].items()}
            for name, text in row.items():
                yield Cell(key or row, name, side, text, name in item["changed"])
    elif isinstance(item, dict | list):
        for inner in item.values() if isinstance(item, dict) else item:
            yield from _of_json(inner)


def _spelt(value):
    return "NULL" if value is None else str(value)


def _terminal_tables(report):
    lines = report.splitlines()
    for at, line in enumerate(lines):
        if header := re.fullmatch(r"( +)(\S.*?) +(Column) +(Left → right)", line):
            edges = [header.start(2), header.start(3), header.start(4), None]
            table = []
            for row in lines[at : [*lines, ""].index("", at)]:
                table.append([row[edges[n] : edges[n + 1]].strip() for n in range(3)])
            yield table


def _of_table(table):
    (key_names, _, _), *lines = table
    rows = []
    for label, *line in lines:
        if label:
            rows.append((label, []))
        rows[-1][1].append(line)
    for label, own in rows:
        found = [cell for line in own for cell in _of_line(*line)]
        for column, side, text, changed in found:
            if key_names == "Row":
                row = {n: _bare(value) for n, on, value, moved in found if on == side or not moved}
            else:
                row = dict(zip(key_names.split(", "), map(_bare, label.split(", ")), strict=True))
            yield Cell(row, column, side, _bare(text), changed)


def _of_line(what, text):
    left, _, right = text.partition(" → ")
    sides = {
        "left only": {"left": text},
        "right only": {"right": text},
        "unchanged": {"left": text},
        "context": {"left": left, "right": right or left},
    }
    if what in sides:
        for side, settings in sides[what].items():
            yield from ((name, side, value, False) for name, value in _SETTING.findall(settings))
    elif what:
        yield from ((what, "left", left, True), (what, "right", right, True))


def _of_explorer(data):
    for row in data["rows"]:
        key = dict(zip(data["key"], map(_bare, row["key"]), strict=True))
        for at, side in enumerate(("left", "right")):
            if row["status"].endswith("_only") and row["status"] != f"{side}_only":
                continue
            texts = {
                name: _bare(cell if isinstance(cell, str) else "".join(cell[at]))
                for name, cell in zip(data["columns"], row["cells"], strict=True)
                if cell is not None
            }
            changed = {data["columns"][n] for n in row["changed"]}
            for name, text in texts.items():
                yield Cell(key or texts, name, side, text, name in changed)


def _bare(text):
    return text.strip("'")


class _Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tables, self.data, self._inside = [], [], None

    def handle_starttag(self, tag, attributes):
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self._inside = self.tables[-1][-1]
            self._inside.append("")
        elif ("type", "application/json") in attributes:
            self._inside = self.data
            self._inside.append("")

    def handle_endtag(self, tag):
        if tag in ("td", "th", "script"):
            self._inside = None
        elif tag == "table" and not self.tables[-1]:
            self.tables.pop()

    def handle_data(self, text):
        if self._inside is not None:
            self._inside[-1] += text
