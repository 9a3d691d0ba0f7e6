import contextlib
import os
from decimal import Decimal
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import SETTINGS
from arrowdiff.options import AUTO, OPTION_NAMES, Options

FIXTURES = Path(__file__).parent / "fixtures"
SOURCES = {"left": "l.csv", "right": "r.csv"}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(text, name="c.toml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return config.load(path)


def test_every_option_is_a_setting():
    assert sorted(s.option for s in SETTINGS.values() if s.option) == sorted(OPTION_NAMES)


def test_the_stored_sample_of_version_1_still_reads():
    job = Job.parse({}, config.load(FIXTURES / "config-v1.toml"))
    options = job.options
    assert Path(job.left) == FIXTURES / "data/before.csv"
    assert job.right == f"sqlite://{FIXTURES}{os.sep}data/app.db#orders"
    assert (Path(job.output), job.format) == (FIXTURES / "out/report.md", "markdown")
    assert options.tolerance == {"*": Decimal("0.001"), "price": Decimal("0.01")}
    assert options.trim == {"name": True}
    assert options.rules == ({"kind": "rounding", "column": "speed", "decimals": 1},)
    assert options.reading("left").given() == {"format": "csv", "delimiter": ";"}
    assert options.reading("right").given() == {"format": "sqlite"}
    assert job.general.policy.enforced
    assert job.general.policy.failing_changes == ("left_only", "type_differs")


@pytest.mark.parametrize(
    "source", ["-", "postgresql://u@localhost/db#t", "s3://bucket/a.parquet", "profile://p#t"]
)
def test_a_source_that_is_no_path_stays_as_it_is(source):
    assert loaded(f'left = "{source}"', "sub/c.toml").settings["left"] == source


def test_an_absolute_path_stays_and_a_tilde_is_the_home(tmp_path):
    found = loaded(f"left = '{tmp_path / 'a.csv'}'\nrows = '~/r.csv'\ncells = '-'", "sub/c.toml")
    assert Path(found.settings["left"]) == tmp_path / "a.csv"
    assert Path(found.settings["rows"]) == Path.home() / "r.csv"
    assert found.settings["cells"] == "-"


def test_a_file_as_notepad_saves_it_with_names_as_flags_spell_them():
    found = loaded(b'\xef\xbb\xbfkey = "id"\r\nfail-on-drift = true\r\n')
    assert found.settings == {"key": "id", "fail_on_drift": True}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tolerence = 1", "no setting 'tolerence'. Did you mean 'tolerance'"),
        ("version = 2", "has version 2"),
        ("version = true", "has version True"),
        ("key = [", "not valid TOML"),
        ("key = " + "[" * 5000, "not valid TOML"),
        ("ignore-case = true\nignore_case = false", "twice"),
        ("left = 1", "must be text"),
        ("[tool.other]", r"no \[tool.arrowdiff\]"),
        ('key = "id"'.encode("utf-16"), "UTF-8"),
        (b"#" * (16 * 10**6 + 1), "over 16MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused(text, message):
    with pytest.raises(ArrowDiffError, match=message):
        loaded(text)


def test_a_missing_file_is_refused():
    with pytest.raises(ArrowDiffError, match=r"cannot read the config file none\.toml"):
        config.load(Path("none.toml"))


def test_the_nearest_pyproject_is_found_from_a_folder_below(monkeypatch):
    Path("pyproject.toml").write_text('[tool.arrowdiff]\nleft = "a.csv"')
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    assert Path(config.discover().settings["left"]) == Path("../a.csv")
    Path("pyproject.toml").write_text("[project]")
    assert config.discover() == config.Config()


def test_only_a_file_that_the_user_names_may_load_a_driver():
    named = loaded('[tool.arrowdiff]\nleft_driver = "./lib.so"', "pyproject.toml")
    assert named.settings == {"left_driver": "./lib.so"}
    with pytest.raises(ArrowDiffError, match="names a driver"):
        config.discover()


@pytest.mark.parametrize(
    ("text", "flags", "options"),
    [
        ("tolerance = {a = 1}", {"tolerance": {"b": "2"}}, {"tolerance": {"b": "2"}}),
        ("trim = true", {"trim": False}, {"trim": False}),
        ('key = "id"', {"guess_key": True}, {"key": AUTO, "cache": True}),
        ("guess_key = true", {"key": ["id"]}, {"key": ["id"]}),
        ('left_delimiter = ";"', {"delimiter": ","}, {"delimiter": ","}),
        ('left_format = "csv"', {"input_format": "json"}, {"format": "json"}),
        ('delimiter = ";"', {"left_delimiter": ","}, {"delimiter": ";", "left_delimiter": ","}),
    ],
)
def test_flags_override_the_file(text, flags, options):
    assert Job.parse(SOURCES | flags, loaded(text)).options == Options.parse(**options)


_VALUES = st.recursive(
    st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats()
    | st.dates()
    | st.text(max_size=8)
    | st.sampled_from(["-", "1%", "a.csv", "json", "~x/a", "\0", "sqlite://", "file://", "1GB"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from([*SETTINGS, "version", "databases"]), _VALUES, max_size=2))
def test_any_table_gives_a_job_or_a_refusal(table):
    with contextlib.suppress(ArrowDiffError):
        job = Job.parse({}, loaded(tomlkit.dumps(SOURCES | table), "sub/c.toml"))
        assert isinstance(job.left, str)
        assert isinstance(job.general.policy.enforced, bool)
