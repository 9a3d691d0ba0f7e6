"""Two text files that are read together give what each gives when it is read alone."""

import json
import random
import re
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

import arrowdiff
from arrowdiff.adapters import cli
from arrowdiff_connectors import open_source
from arrowdiff_connectors.formats.text import stream
from arrowdiff_connectors.formats.text.lines import NotOneRowError
from arrowdiff_connectors.formats.text.marks import Marks
from arrowdiff_connectors.formats.text.spool import SpoolWriter
from arrowdiff_connectors.formats.text.twin_lines import TwinLines

ROWS = 400
#: For each column: its usual value, and odd ones that change its type or its warnings.
CSV_CELLS = [
    (lambda n: f"{n % 7}", ["x", "1.5", "", "NA", "007", "1e3", '""', "9" * 25]),
    (lambda n: f"{n}.50", ["1.125", "nan", "-0", '"1,5"', " 1"]),
    (lambda n: f"2024-01-{n % 28 + 1:02}", ["2024-13-01", "1/2/2024", ""]),
    (lambda n: '"a,\n""b"""' if n % 9 else "w", ["\\N", '"a\\"b"', "é", "NULL"]),
    (lambda n: "", ["1", "z"]),
]
JSON_CELLS = [
    (lambda n: f"{n % 7}", ['"x"', "1.5", "null", "1e3", "NaN", "true", "01", ".5", "-", "1."]),
    (lambda n: f'"2024-01-{n % 28 + 1:02}"', ['"NA"', '"\\u0041"', '"\t"', '"a"b"', "7", '"}"']),
    (lambda n: json.dumps({"a": [n]}), ['{"a": 1}\n', '{"a": 1, "a": 2}', "[]"]),
    (lambda n: "null", ["1", '1, "new": 2', '1, "id": 2']),
]
ODD_LINES = {
    "csv": ["", ",,,,,", "1,2", "1,2,3,4,5,6,7", '"open'],
    "jsonl": ["", "{}", '{"id": -1} {"id": -2}', '{"id": -3', "[1]", '{"id":\n{"a": 1}\n}'],
}
OPTIONS = [
    *[{"key": "id"}] * 3,
    {},
    {"key": "id", "duplicates": "pair"},
    {"key": "id", "null_values": ["NA", "w"]},
    {"key": "id", "date_format": "%Y-%m-%d"},
    {"key": "id", "where": "id % 3 = 1"},
    {"key": "id", "ignore": ["c0"]},
    {"key": "id", "rename": {"c0": "c1", "c1": "c0"}},
    {"key": arrowdiff.POSITION},
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1024)


def line(suffix, n, odd=None):
    cells = [usual(n) for usual, _ in (CSV_CELLS if suffix == "csv" else JSON_CELLS)]
    if odd:
        cells[odd[0]] = odd[1]
    if suffix == "csv":
        return ",".join([str(n), *cells])
    return (
        "{" + ", ".join([f'"id": {n}', *(f'"c{c}": {cell}' for c, cell in enumerate(cells))]) + "}"
    )


def write(path, lines, end="\n"):
    header = ["id,c0,c1,c2,c3,c4"] if path.suffix == ".csv" else []
    path.write_bytes(end.join([*header, *lines, ""]).encode())
    return path


def edit(chance, suffix, lines):
    at, cells = chance.randrange(len(lines)), CSV_CELLS if suffix == "csv" else JSON_CELLS
    column, kind = chance.randrange(len(cells)), chance.randrange(20)
    if kind < 8:
        odd = column, chance.choice(cells[column][1])
        lines[at] = line(suffix, chance.choice([at, ROWS + at]), odd)
    elif kind < 11:
        del lines[at : at + chance.choice([1, 5, 90])]
    elif kind < 14:
        lines[at:at] = [line(suffix, 1000 * (at + 1) + n) for n in range(chance.choice([1, 60]))]
    elif kind < 17:
        lines[at : at + 70] = chance.sample(lines[at : at + 70], len(lines[at : at + 70]))
    elif kind < 19:
        lines.insert(chance.choice([at, 0]), lines[at])
    else:
        lines.insert(at, chance.choice(ODD_LINES[suffix]))


def outcome(*sides, **options):
    try:
        with arrowdiff.diff(*sides, **options) as d:
            rows, result = d.rows().read_all(), d.result()
            everything = d.rows(identical=True).read_all().to_pylist()
    except arrowdiff.ArrowDiffError as error:
        return str(error)
    found = [Counter(map(repr, side)) for side in (rows.to_pylist(), everything)]
    return rows.schema, result.summary, result.warnings, found


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("seed", range(24))
def test_types_rows_warnings_and_faults_are_the_same(suffix, seed, tmp_path):
    chance = random.Random(seed)
    left = [line(suffix, n) for n in range(ROWS)]
    for _ in range(chance.randrange(3)):
        edit(chance, suffix, left)
    right = list(left)
    for _ in range(chance.randrange(5)):
        edit(chance, suffix, chance.choice([left, right]))
    ends = chance.choice([["\n"] * 2] * 3 + [["\r\n"] * 2, ["\n", "\r\n"]])
    paths = [
        write(tmp_path / f"{n}.{suffix}", rows, ends[n]) for n, rows in enumerate([left, right])
    ]
    options = chance.choice(OPTIONS)
    assert outcome(*paths, **options, threads=1 + seed % 2) == outcome(
        *paths, **options, sieve=False
    )


@pytest.fixture(params=["csv", "jsonl"])
def pair(request, tmp_path):
    """Two files that differ in one row."""
    lines = [line(request.param, n) for n in range(ROWS)]
    left = write(tmp_path / f"left.{request.param}", lines)
    lines[200] = line(request.param, 200, (0, "9"))
    return left, write(tmp_path / f"right.{request.param}", lines)


def flat_lines(suffix, rows, seed=0):
    """Lines that a pattern can describe, in one of the notations that writers use."""
    spell = [
        lambda n: f"{n / 8 - 9:.3f}",
        lambda n: repr(n / 8 - 9),
        lambda n: f"{n / 8 - 9:g}",
        lambda n: f"{8 * 10**18 + n}",
    ][seed % 4]
    if suffix == "jsonl":
        row = '{{"t": "w{}", "id": {}, "v": {}, "b": {}, "k": "k{}"}}'
        return [row.format(n % 3, n, spell(n), ["true", "null"][n % 2], n) for n in rows]
    if seed % 3 == 1:
        return [f'"w{n % 3}","{n}","{spell(n)}","","k{n}"' for n in rows]
    return [f"w{n % 3},{n},{spell(n)},{['', chr(34) + 'a,b' + chr(34)][n % 2]},k{n}" for n in rows]


def write_flat(path, lines, end="\n"):
    header = ["t,id,v,b,k"] if path.suffix == ".csv" else []
    path.write_bytes(end.join([*header, *lines, ""]).encode())
    return path


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_twins_are_not_parsed_and_their_keys_are_still_checked(
    suffix, is_shuffled, tmp_path, monkeypatch
):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 4096)
    lines = flat_lines(suffix, range(1000, 4000))
    left = write_flat(tmp_path / f"left.{suffix}", lines)
    changed = [lines[0].replace("w1", "w9"), *lines[2:], *flat_lines(suffix, [4001])]
    if is_shuffled:
        random.Random(0).shuffle(changed)
    right = write_flat(tmp_path / f"right.{suffix}", changed)
    parsed, add = [], SpoolWriter.add

    def counting(spool, rows, texts):
        parsed.append(rows if len(texts) > 1 else 0)
        return add(spool, rows, texts)

    learnt_from = TwinLines._learnt_from
    monkeypatch.setattr(SpoolWriter, "add", counting)
    monkeypatch.setattr(
        TwinLines, "_learnt_from", lambda *of: parsed.append(len(of[1])) or learnt_from(*of)
    )
    with arrowdiff.diff(left, right, key="id", threads=1) as comparison:
        assert comparison.result().summary == arrowdiff.Summary(2998, 1, 1, 1, False)
    assert sum(parsed) < 600

    # A new line, or a changed one, that repeats the key of a twin.
    again = lines[1500].replace('"w', '"x').replace("w", "x")
    write_flat(right, [*changed, again])
    assert "not unique in the right side" in outcome(left, right, key="id")
    assert "not unique in the left side" in outcome(right, left, key="id")
    write_flat(left, [*lines, lines[7]])
    assert "such as 1007 (2 rows)" in outcome(left, left, key="id")


#: What a line that both files share may hold, far from where the pattern was learnt.
ODD_VALUES = ["1.23456", "123456", "-0", "-0.000", "1.500", "1e3", "007", "", "NA", '"5"', '"x"']
ODD_VALUES += ['""', "9" * 19, "1,2", '"open', "null", "true", '"\\ud83d"', " 1", "1.", "é"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("seed", range(len(ODD_VALUES)))
def test_the_pattern_lets_no_line_pass_that_tells_something_new(suffix, seed, tmp_path):
    chance = random.Random(seed)
    lines = flat_lines(suffix, range(300), seed)
    value = re.compile(
        r'(?<="v": )[^,]+' if suffix == "jsonl" else r'(?<=250,)[^,]+|(?<="250",)[^,]+'
    )
    lines[250] = value.sub(lambda _: ODD_VALUES[seed], lines[250], count=1)
    other = list(lines)
    other[9] = other[9].replace("w0", "w7")
    other[20] = re.sub(r"(\.\d+)", r"\g<1>0", other[20])  # the same number, spelt otherwise
    if seed % 2:
        chance.shuffle(other)
    end = chance.choice(["\n", "\r\n"])
    sides = [
        write_flat(tmp_path / f"{n}.{suffix}", own, end) for n, own in enumerate((lines, other))
    ]
    options = chance.choice(
        [{"key": "id"}, {"key": ["k", "id"]}, {"key": "k", "null_values": "NA"}]
    )
    assert outcome(*sides, **options) == outcome(*sides, **options, sieve=False)


@pytest.mark.parametrize(("odd", "advice"), [("NA", ["null_values"]), ('"1,5"', [])])
def test_advice_on_a_changed_value_heeds_the_shared_ones(odd, advice, tmp_path):
    lines = [line("csv", n) for n in range(ROWS)]
    left = write(tmp_path / "left.csv", lines)
    right = write(tmp_path / "right.csv", [*lines[:-1], line("csv", ROWS - 1, (1, odd))])
    warnings = outcome(left, right, key="id", threads=2)[2]
    assert len(warnings) == len(advice)
    assert all(word in warning for word, warning in zip(advice, warnings, strict=True))


@pytest.mark.parametrize("threads", [1, 2])
def test_bare_delimiters_at_the_end_are_no_twin_of_a_row_of_nulls(threads, tmp_path):
    *lines, last = [f"w,{n},1,b,k" for n in range(ROWS)]
    left = write_flat(tmp_path / "left.csv", [*lines, ",,,,", last])
    right = write_flat(tmp_path / "right.csv", [*lines, last, ",,,,"])
    with arrowdiff.diff(left, right, key="id", threads=threads) as comparison:
        assert comparison.summary().n_left_only == 1
    with arrowdiff.diff(right, left, key="id", threads=threads) as comparison:
        assert comparison.summary().n_right_only == 1
    # Whether the two would meet as twins depends on the threads, so the reader must not offer them.
    with closing(open_source(right).line_reader()) as reader, pytest.raises(NotOneRowError):
        list(reader.lines())


def test_checksums_say_that_they_do_not_apply(pair):
    (warning,) = outcome(*pair, key="id", threads=2, checksums=True)[2]
    assert "no checksum was relied on" in warning


def test_the_same_line_under_other_headers_is_no_twin(tmp_path):
    lines = "".join(f"{n},1,2\n" for n in range(ROWS))
    (tmp_path / "a.csv").write_text("id,x,y\n" + lines)
    (tmp_path / "b.csv").write_text("id,y,x\n" + lines)
    with arrowdiff.diff(tmp_path / "a.csv", tmp_path / "b.csv", key="id", threads=2) as d:
        assert d.summary().n_different == ROWS


@pytest.mark.parametrize("broken", [0, 1])
def test_a_file_that_fails_leaves_the_other_waiting_for_nothing(pair, broken, tmp_path):
    pair[broken].write_bytes(b"\x1f\x8b not what it claims to be")
    (tmp_path / "scratch").mkdir()
    assert "damaged" in outcome(*pair, threads=2, temp_dir=tmp_path / "scratch")
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("closed", [0, 1])
def test_a_source_outlives_its_partner(pair, closed):
    alone = [open_source(path) for path in pair]
    sources = [open_source(path) for path in pair]
    assert outcome(*sources, key="id", threads=2)[1].n_different == 1
    sources[closed].close()
    for source, expected in zip(sources, alone, strict=True):
        assert source.read().read_all() == expected.read().read_all()
    assert outcome(*sources, key="id", threads=2)[1].n_different == 1
    for source in (*sources, *alone):
        source.close()


def printed(capsys, *words):
    """The command's verdict, counts and exit code, or its error."""
    code = cli.main([*map(str, words), "--fail-on-drift", "--no-config", "--threads", "1"])
    out, err = capsys.readouterr()
    return code, out.partition("\n\n")[0], re.findall(r"[\d,]+ identical", out), err


class TestWhereNoTypeIsShown:
    """The command's text report looks at a shared line's values only if a verdict may need it."""

    @pytest.fixture
    def looks(self, monkeypatch):
        """For each read of the two files together, whether it looked at every value."""
        looks, close = [], TwinLines.close
        monkeypatch.setattr(
            TwinLines,
            "close",
            lambda twins: looks.append(not twins._has_unread_values) or close(twins),
        )
        return looks

    def sides(self, tmp_path, suffix, shared, left=None, right=None, end="\n"):
        """Two files with an odd line in common, and each with its own value in another."""
        paths = []
        for side, own in enumerate((left, right)):
            values = dict.fromkeys(range(1000, 1400), "1.50") | {1009: own or f"{side}.50"}
            row = "w,{},{},k" if suffix == "csv" else '{{"id": {}, "v": {}, "k": "k"}}'
            lines = [row.format(n, value) for n, value in values.items()]
            lines[350] = shared if "1350" in shared or not shared else row.format(1350, shared)
            header = ["t,id,v,k"] if suffix == "csv" else []
            paths.append(tmp_path / f"{side}.{suffix}")
            paths[-1].write_bytes(end.join([*header, *lines, ""]).encode())
        return paths

    @pytest.mark.parametrize("suffix", ["csv", "jsonl"])
    @pytest.mark.parametrize("end", ["\n", "\r\n"])
    def test_only_where_the_types_are_shown(self, suffix, end, tmp_path, capsys, looks):
        sides = self.sides(tmp_path, suffix, "1.50", end=end)
        assert "1 row changed" in printed(capsys, *sides, "-k", "id")[1]
        for flags in (
            ["--format", "json"],
            ["--rows", tmp_path / "rows.csv"],
            ["--tolerance", "1"],
            ["--ignore", "k"],
        ):
            printed(capsys, *sides, "-k", "id", *flags)
        assert looks == [False, True, True, True, True]

    @pytest.mark.parametrize("suffix", ["csv", "jsonl"])
    @pytest.mark.parametrize("shared", ["1.50", "true", '"x"'])
    @pytest.mark.parametrize(
        "own", [("1.5", "1.50"), ('"1.50"', "1.50"), ("null", "1.50"), ("15e-1", "1.50")]
    )
    def test_a_shared_value_still_decides_a_verdict(self, suffix, shared, own, tmp_path, capsys):
        words = *self.sides(tmp_path, suffix, shared, *own), "-k", "id"
        assert printed(capsys, *words) == printed(capsys, *words, "--no-sieve")

    def test_so_does_the_only_value_of_an_unnamed_column(self, tmp_path, capsys):
        shared = "".join(f"{n},w,{'z' * (n == 390)}\n" for n in range(ROWS))
        (tmp_path / "a.csv").write_text(f'id,v,\n{shared}999,w,""\n')
        (tmp_path / "b.csv").write_text(f"id,v,\n{shared}999,w,\n")
        code, verdict, *_ = printed(capsys, tmp_path / "a.csv", tmp_path / "b.csv", "-k", "id")
        assert code == 1
        assert "1 row changed" in verdict

    def test_so_does_a_shared_field(self, tmp_path, capsys):
        shared = '{"id": 1350, "v": 1.50, "k": "k", "more": 1}'
        words = *self.sides(tmp_path, "jsonl", shared, '1.50, "more": 2', "1.50"), "-k", "id"
        assert printed(capsys, *words) == printed(capsys, *words, "--no-sieve")

    @pytest.mark.parametrize(
        ("suffix", "shared"),
        [
            ("csv", ""),
            ("csv", "w,1350,1.50"),
            ("csv", "w,1350,1.50,k,k"),
            ("csv", 'w,1350,1.50,"k\nw,1351,1.50,k"'),
            ("csv", 'w,1350,1.50,"k'),
            ("csv", "w,1350,\r1.50,k"),
            ("csv", "w,01350,1.50,k\nw,1350,1.50,k"),
            ("csv", "w,1350.0,1.50,k\nw,1350,1.50,k"),
            ("csv", "w,,1350,k\nw,,1.50,k"),
            ("jsonl", '{"id": 1350, "v": 1.50} {"id": 1351}'),
            ("jsonl", '{"id": 1350, "v": 1.50,\n"k": "k"}'),
            ("jsonl", '{"id": 1350, "v": 1.50'),
            ("jsonl", '{"id": 1350.0, "v": 1}\n{"id": 1350, "v": 1}'),
            ("jsonl", '{"id": null, "v": 1350}\n{"id": null, "v": 1}'),
        ],
    )
    def test_rows_and_keys_are_still_told_apart(self, suffix, shared, tmp_path, capsys):
        words = *self.sides(tmp_path, suffix, shared), "-k", "id"
        assert printed(capsys, *words) == printed(capsys, *words, "--no-sieve")


@pytest.mark.parametrize("density", [0, 0.002, 0.02, 0.5])
def test_marks_are_where_a_plain_search_finds_them(density):
    chance = np.random.default_rng(0)
    data = np.append(chance.random(3000) < density, True).astype(np.uint8)
    marks, positions = Marks(data, 1), np.flatnonzero(data)
    edges = np.array([0, *sorted(chance.integers(len(data), size=200)), len(data)], np.int32)
    assert marks.positions().tolist() == positions.tolist()
    assert marks.counts(edges).tolist() == np.diff(np.searchsorted(positions, edges)).tolist()
    starts = np.arange(len(data))
    assert (marks.first_from(starts) == positions[np.searchsorted(positions, starts)]).all()
