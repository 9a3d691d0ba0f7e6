"""What a message advises, typed as it stands, leads to the right answer."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PLAIN = "id,name,weight\n1,Zoë,1.250\n2,Åsa,2.500\n"
GERMAN = PLAIN.replace(",", ";")


def report(cli, words):
    return json.loads(cli(f"{words} --format json").out)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("content", "advice", "equal"),
    [
        (GERMAN.encode(), r"--\S*thousands \.", False),
        (PLAIN.encode("cp1252"), r"--\S*encoding", True),
        (PLAIN.encode("utf-16-le"), r"--\S*encoding", True),
        (f"Weights\n{PLAIN}".encode(), r"--\S*skip-rows 1", True),
    ],
    ids=["thousands", "encoding", "no mark", "title"],
)
def test_advice_about_one_file_leaves_the_other_alone(cli, side, content, advice, equal):
    Path("plain.csv").write_text(PLAIN, "utf-8")
    Path("odd.csv").write_bytes(content)
    sides = "odd.csv plain.csv" if side == "left" else "plain.csv odd.csv"
    first = cli(f"{sides} -k id --format json")
    flag = re.search(advice, first.out + first.err)[0]
    flag += f" {'utf-16-le' if 0 in content else 'cp1252'}" * flag.endswith("encoding")
    assert flag.startswith(f"--{side}-")
    assert report(cli, f"{sides} -k id {flag}")["equal"] == equal


def test_advice_about_both_files_names_the_flag_for_both(cli):
    Path("odd.csv").write_text(GERMAN, "utf-8")
    warnings = report(cli, "odd.csv odd.csv -k id")["warnings"]
    assert ["set --thousands" in warning for warning in warnings] == [True, True]


def test_digits_against_declared_text_need_no_option(cli):
    pq.write_table(pa.table({"id": [1, 2], "version": ["1.10", "2.0"]}), "t.parquet")
    Path("t.csv").write_text("id,version\n1,1.1\n2,2\n")
    for sides in ("t.parquet t.csv", "t.csv t.parquet"):
        found = report(cli, f"{sides} -k id")
        assert (found["summary"]["n_different"], found["warnings"]) == (2, [])


def test_a_name_that_tells_no_format(cli):
    Path("dump.dat").write_text(Path("l.csv").read_text())
    assert "Set --right-format to one of" in cli("l.csv dump.dat").err
    assert report(cli, "l.csv dump.dat --right-format csv")["equal"]


@pytest.mark.parametrize(
    ("plain", "odd", "advice"),
    [
        (["1250.50", "3.25"], ["1250,50", "3,25"], "--right-decimal ','"),
        (["1250.50", "3.25"], ["1,250.50", "3.25"], "--right-thousands ','"),
        (
            ["2024-01-31", "2024-02-01"],
            ["31/01/2024", "01/02/2024"],
            "--right-date-format %d/%m/%Y",
        ),
    ],
)
def test_a_word_for_a_missing_value_hides_no_other_habit(cli, plain, odd, advice):
    for name, values in (("plain.csv", [*plain, ""]), ("odd.csv", [*odd, "NA"])):
        Path(name).write_text("id;v\n" + "".join(f"{n};{v}\n" for n, v in enumerate(values)))
    [warning] = report(cli, "plain.csv odd.csv -k id")["warnings"]
    assert advice in warning
    assert "--right-null-values" in warning
    flags = advice.replace("'", "") + " --right-null-values NA"
    assert report(cli, f"plain.csv odd.csv -k id {flags}")["equal"]


def test_json_that_wraps_its_rows_is_pointed_out(cli):
    Path("t.json").write_text('{"id": {"0": 1, "1": 2}}')
    assert "orient='records'" in report(cli, "l.csv t.json -k id")["warnings"][0]


def test_keys_that_repeat_only_as_numbers(cli):
    Path("t.csv").write_text("version,n\n1.1,1\n1.10,1\n")
    assert "--text-columns" in cli("t.csv t.csv -k version").err
    pq.write_table(pa.table({"version": ["1.1", "1.10"]}), "t.parquet")
    Path("one.csv").write_text("version\n1\n")
    assert report(cli, "t.parquet one.csv -k version")["summary"]["n_left_only"] == 2
    assert "--text-columns" not in cli("t.csv t.csv -k n").err
    assert report(cli, "t.csv t.csv -k version --text-columns version")["equal"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("l.csv none.csv", "The right side has no rows."),
        ("none.csv l.csv", "The left side has no rows."),
        ("l.csv none.csv --where id=1", "The right side has no rows that meet the where"),
    ],
)
def test_an_empty_side_is_named_as_the_cause(cli, words, said):
    Path("none.csv").write_text("id,name,price\n")
    assert said in cli(f"{words} -k id --explain").out


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ("-o out.csv", 2, "with --rows."),
        ("--format csv", 2, "with --rows."),
        ("--tolerance 1%", 2, "set rel_tolerance to 0.01), but is '1%'."),
    ],
)
def test_a_near_miss_names_the_flag_that_was_meant(cli, flags, code, said):
    ended = cli(f"l.csv r.csv -k id {flags}")
    assert ended.code == code
    assert said in ended.err
