"""JSON arrays and JSON Lines."""

import gzip
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff_connectors import SourceError
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.formats.json import blocks
from arrowdiff_connectors.formats.text import stream
from arrowdiff_connectors.metadata import holds, inferred_from
from tests.connectors.checks import read, values, warnings
from tests.connectors.formats.text_files import (
    TEXT_STEPS,
    check_smallest_steps,
    refusal,
    save,
    small_blocks,  # noqa: F401
)

ROWS = [{"id": 1, "tree": 'é "\\'}, {"tree": None, "id": 2}, {"id": 3}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def file(tmp_path):
    return lambda content, name="t.json": save(tmp_path / name, content)


class TestConformance(SourceConformance):
    def write(self, table, folder):
        return save(folder / "t.json", json.dumps(table.to_pylist(), indent=1))

    def test_a_table_without_rows_has_none(self, tmp_path):
        assert read(save(tmp_path / "t.json", " [ ]\n")).shape == (0, 0)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        json.dumps(ROWS, separators=(",", ":"), ensure_ascii=False),
        json.dumps(ROWS, indent="\t"),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        LINES.replace('"id": 3', '"\\u0069d" : 3'),
        gzip.compress(LINES.encode(), mtime=0),
    ],
)
def test_layout_is_irrelevant(file, content):
    assert values(file(content)) == {"id": [1, 2, 3], "tree": ['é "\\', None, None]}


@pytest.mark.parametrize(
    ("texts", "kind", "expected"),
    [
        (["1", "null", "9007199254740993"], pa.int64(), [1, None, 2**53 + 1]),
        (["0.10000000000000000001"], pa.decimal128(21, 20), [Decimal("0.10000000000000000001")]),
        (["1e400", "NaN", "-Infinity"], "number", ["1e400", "nan", "-inf"]),
        (['"1"', '"2024-01-01"', '""'], pa.string(), ["1", "2024-01-01", ""]),
        (['"\\ud83d\\ude00\\u0000"', '"null"'], pa.string(), ["\U0001f600\0", "null"]),
        (["true", "null", "false"], pa.bool_(), [True, None, False]),
        (["1", '"1"', "true", "null"], pa.json_(), ["1", '"1"', "true", None]),
        (['{"a": [1.10, "}"]}', "[]"], pa.json_(), ['{"a": [1.10, "}"]}', "[]"]),
        (["1e99999"], pa.json_(), ["1e99999"]),
        (["null"], pa.null(), [None]),
    ],
)
def test_values_are_exact(file, texts, kind, expected):
    table = read(file("".join(f'{{"v": {text} }}\n' for text in texts)))
    field = table.field("v")
    assert (holds(field) or field.type, inferred_from(field)) == (kind, "json")
    assert table["v"].to_pylist() == expected


@pytest.mark.usefixtures("small_blocks")
def test_an_array_streams_and_a_late_field_or_type_counts(file):
    table = read(file(json.dumps([{"v": 1}] * 1000 + [{"v": "1", "late": [1], "V": 2}])))
    assert len(table.to_batches()) > 2
    assert table.to_pydict() == {
        "v": ["1"] * 1000 + ['"1"'],
        "late": [None] * 1000 + ["[1]"],
        "V": [None] * 1000 + [2],
    }


@pytest.mark.usefixtures("small_blocks")
def test_sparse_rows_come_in_bounded_batches(file, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_BLOCK_CELLS", 1000)
    table = read(file(json.dumps([{f"k{n}": n} for n in range(100)])))
    assert {len(batch) for batch in table.to_batches()} == {10}
    assert all(table[f"k{n}"].to_pylist()[n] == n for n in range(100))


def test_options_apply_to_strings(file):
    path = file('{"day": "01/02/2024", "n": "N\\/A"}\n{"n": 1}')
    assert "date_format" in warnings(path)
    found = values(path, date_format="%d/%m/%Y", null_values="N/A")
    assert found == {"day": [date(2024, 2, 1), None], "n": [None, 1]}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"a": "secret", "a": 1}', "repeats a key"),
        ('{"a": [{"b": "secret", "\\u0062": 1}]}', "repeats a key"),
        ('{"a": "secret', "never closes"),
        ('{"a": "secret"\n{"a": 1}', "never closes"),
        ('{"a": secret}', "not valid JSON"),
        ('{"a": 01}', "not valid JSON"),
        ('{"a": }', "not valid JSON"),
        ('{"a": 1,}', "a comma after"),
        ('{"a": [1}]', "not valid JSON"),
        ('{"a": "\\ud800"}', "surrogate"),
        ("{secret: 1}", "key that is not"),
        ('"secret"', "array of objects"),
        ('{"a": ' + "[" * 65 + "]" * 65 + "}", "limit of 64"),
    ],
)
def test_damage_is_refused_with_its_line_and_no_value(file, last, message):
    found = refusal(file('{"a": 1}\n' * 1000 + last))
    assert found.startswith("line 1001 ")
    assert message in found
    assert "secret" not in found


@pytest.mark.parametrize("content", ["[1, 2]", '[["a"], [1]]', "1", '[{"a": 1}] [{"a": 2}]'])
def test_rows_must_be_objects(file, content):
    assert "object" in refusal(file(content))


def test_a_comma_after_the_last_row_is_named(file):
    assert "comma after the last row" in refusal(file('[{"a": 1},\n]'))


def test_rows_without_any_key_are_refused(file):
    assert "no column" in refusal(file("[{}]"))


def test_an_array_cut_anywhere_is_refused(file):
    whole = json.dumps(ROWS)
    assert all("line 1 " in refusal(file(whole[:size])) for size in range(1, len(whole)))


def test_a_value_of_ten_megabytes_is_read(file):
    text = "a line\n" * 1_500_000
    assert values(file(json.dumps([{"v": text}, {"v": "x"}]))) == {"v": [text, "x"]}


@pytest.mark.usefixtures("small_blocks")
def test_the_smallest_step_in_one_cell_is_found(file):
    def member(name, value):
        return f'"{name}": {value if isinstance(value, Decimal) else json.dumps(value)}'

    def store(rows, side):
        lines = ("{" + ", ".join(member(*item) for item in row.items()) + "}" for row in rows)
        return file("\n".join(lines), f"{side}.jsonl")

    steps = {
        "flag": (lambda n: n % 2 == 0, lambda v: not v),
        "infinite": (lambda n: float("inf"), lambda v: float("nan")),
        "list": (lambda n: [n, ""], lambda v: [v[0], None]),
        "quoted": (lambda n: n, str),
        "nested": (lambda n: {"a": [2**64 + n]}, lambda v: {"a": [v["a"][0] + 1]}),
    }
    check_smallest_steps(store, TEXT_STEPS | steps)


def exact(text):
    def members(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a key repeats")
        return dict(pairs)

    return json.loads(text, parse_float=Decimal, object_pairs_hook=members)


TEXTS = st.text('a"\\{}[]:,\né', max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), max_size=4),
    st.integers(1, 60),
    st.tuples(st.integers(1, 999), st.integers(0, 1), st.sampled_from(["", *'"\\{}[]:, 1x'])),
)
def test_damaged_text_is_read_or_refused_as_python_would(tmp_path_factory, rows, block, edit):
    text = json.dumps([{"id": 1}, *rows])
    at, removed, added = 1 + edit[0] % len(text), edit[1], edit[2]
    text = text[:at] + added + text[at + removed :]
    try:
        expected = [{k: v for k, v in row.items() if v is not None} for row in exact(text)]
    except (ValueError, AttributeError):
        expected = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "BLOCK_BYTES", block)
        try:
            table = read(save(tmp_path_factory.getbasetemp() / "t.json", text))
        except SourceError:
            assert expected is None
            return
    written = {f.name for f in table.schema if f.type == pa.json_() or holds(f)}
    assert expected == [
        {k: exact(v) if k in written else v for k, v in row.items() if v is not None}
        for row in table.to_pylist()
    ]
