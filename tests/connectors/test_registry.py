"""Which connector reads a location, and which local path that is."""

from pathlib import Path

import adbc_driver_sqlite.dbapi as sqlite
import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff_connectors import ReadOptions, SourceError, locations, open_source
from arrowdiff_connectors.registry import local_root
from tests.connectors.checks import one_column, values


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def route(location, **options):
    with open_source(location, ReadOptions(**options)) as source:
        return type(source).__name__.removesuffix("Source")


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("a.PARQUET", "Parquet"),
        ("a.feather", "Ipc"),
        ("a.orc", "Orc"),
        ("a.Tsv.GZ", "Csv"),
        ("a.jsonl.zst", "Json"),
        ("v1.metadata.json", "Iceberg"),
        ("a.xlsx", "Excel"),
        ("a.ods#My sheet", "Excel"),
        ("a.db#orders", "Sqlite"),
        ("a.duckdb#main.orders", "Duckdb"),
    ],
)
def test_a_file_is_known_by_its_extension(location, expected):
    Path(location.partition("#")[0]).touch()
    assert route(location) == expected


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("sqlite://a.db#t", "Sqlite"),
        ("duckdb://a.db", "Duckdb"),
        ("POSTGRES://127.0.0.1/db", "Postgres"),
        ("postgresql+psycopg2://127.0.0.1/db", "Postgres"),
        ("mariadb+pymysql://127.0.0.1/db", "Mysql"),
        ("profile://warehouse", "Adbc"),
        ("grpc+tls://127.0.0.1", "Adbc"),
        ("s3://bucket/key", "Object"),
        ("-", "Pipe"),
    ],
)
def test_a_uri_is_known_by_its_scheme_without_being_opened(location, expected):
    assert route(location) == expected


def test_options_overrule_the_name():
    Path("a.parquet").touch()
    assert route("a.parquet", format="CSV") == "Csv"
    assert route("host=127.0.0.1", driver="postgresql") == "Adbc"


def test_objects_are_known_by_their_class():
    config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=config) as database, sqlite.connect() as other:
        assert route(database.sql("select 1")) == "Relation"
        assert route(other, table="t") == "Connection"
    source = open_source(one_column(1))
    assert open_source(source) is source


def test_a_binary_file_is_known_by_its_first_bytes():
    pq.write_table(one_column(1), "data")
    duckdb.connect("app.db").close()
    assert (route("data"), route("app.db")) == ("Parquet", "Duckdb")


@pytest.mark.parametrize("name", ["a[1].csv", "a.xlsx#b.csv", "x=1/é 表%20.csv", "~a.csv"])
def test_a_path_that_exists_is_taken_literally(name):
    Path("x=1").mkdir()
    for decoy in ("a1.csv", "a.xlsx"):
        Path(decoy).write_text("n\n0\n")
    (path := Path(name)).write_text("n\n1\n")
    assert values(name) == values(path) == values(path.resolve().as_uri()) == {"n": [1]}
    assert local_root(name) == path


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path("a.csv").write_text("n\n1\n")
    assert values("~/*.csv") == {"n": [1]}


@pytest.mark.parametrize("path", [r"C:\data\a.csv", "C://data/a.csv", r"\\host\share\a.csv"])
def test_a_windows_path_is_no_uri(path):
    assert (locations.scheme_of(path), locations.plain(path)) == ("", path)


@pytest.mark.parametrize(
    ("location", "options", "message"),
    [
        ("missing.csv", {}, "no such file"),
        ("", {}, "no such file"),
        ("a.csv#part", {}, "a.csv holds only one table"),
        ("a.csv#old", {"format": "json", "table": "new"}, "only one of #table and table"),
        ("a.bin", {}, "format is unknown.*parquet"),
        ("a.csv", {"format": "avro"}, "no format 'avro'"),
        ("https://127.0.0.1/a.csv", {}, "Download"),
        ({"a": [1]}, {}, "a dict is no source"),
    ],
)
def test_what_cannot_be_read_says_why(location, options, message):
    Path("a.csv").touch()
    Path("a.bin").write_text("text")
    with pytest.raises(SourceError, match=message):
        route(location, **options)


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("in/a.xlsx#Sheet", "in/a.xlsx"),
        ("in/missing.csv", "in/missing.csv"),
        ("in/**/x/*.csv", "in"),
        ("in#/../../*.csv", "in#/../.."),
        ("sqlite://in/a.db#t", "in/a.db"),
        ("duckdb:///data/a.duckdb", "/data/a.duckdb"),
        ("file:///data/a%20b.csv", "/data/a b.csv"),
        ("postgresql://127.0.0.1/db#t", None),
        ("profile://x", None),
        ("s3://bucket/a.csv", None),
        ("-", None),
    ],
)
def test_the_local_root(location, expected):
    Path("in").mkdir()
    Path("in/a.xlsx").touch()
    assert local_root(location) == (expected and Path(expected))


@pytest.mark.parametrize("options", [{"driver": "sqlite"}, {"format": "postgresql"}])
def test_what_a_driver_or_server_reads_is_not_local(options):
    assert local_root("a.db", ReadOptions(**options)) is None


def test_a_glob_cannot_climb_out_of_its_root():
    Path("in/sub").mkdir(parents=True)
    Path("secret.csv").write_text("n\n1\n")
    with pytest.raises(SourceError, match="no file matches"):
        values("in/*/../../secret.csv")


def unless_refused(action, location):
    try:
        return action(location)
    except SourceError:
        return None


_PIECES = [*"/\\#*?[]%:.~\0 a", "file://", "sqlite://", "s3://", "x://", ".csv", "%00", "\ud800"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from([*_PIECES, "a" * 300]), max_size=6).map("".join))
def test_any_text_is_routed_or_refused(location):
    plain, found = locations.plain(location), unless_refused(route, location)
    if locations.scheme_of(plain):
        assert found == ({"sqlite": "Sqlite"} | dict.fromkeys(locations.CLOUDS, "Object")).get(
            locations.scheme_of(plain), "Adbc"
        )
        assert (local_root(location) is not None) == (found == "Sqlite")
    else:
        is_folder = locations.exists(plain) or locations.has_wildcard(plain)
        assert found == ("Folder" if is_folder else None)
        assert isinstance(local_root(location), Path)


_NAMES = [*"#*?[]%=!-a/", "**", "t.csv", "p=1", "%ff", "é", "\0", "\ud800"]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from(_NAMES), max_size=5).map("".join))
def test_any_path_or_glob_in_a_folder_is_read_or_refused(name):
    Path("in/p=1").mkdir(parents=True, exist_ok=True)
    Path("in/p=1/t.csv").write_text("n\n1\n")
    found = unless_refused(values, f"in/{name}")
    if name.strip("/") in ("", "*", "**", "p=1", "p=1/t.csv", "*/t.csv", "**/t.csv"):
        assert found is not None
    assert found in (None, {"n": [1]}, {"n": [1], "p": [1]})
