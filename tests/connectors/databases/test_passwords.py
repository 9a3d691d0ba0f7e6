"""A password reaches the server and nothing else."""

import re
import traceback
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.databases.postgresql.reading import PostgresSource
from tests.connectors.databases import scratch

PASSWORD = "Xyz zy@Qwv%zé:[Jkl"


@pytest.fixture
def uri_with(server):
    """Make the user `reader`, and return its URI for the text that follows its name."""
    server.fill(2)
    if isinstance(server, scratch.Postgres):
        server.run(
            "DROP ROLE IF EXISTS reader",
            f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data",
        )
    else:
        user = "reader@'127.0.0.1'"
        server.run(
            f"CREATE OR REPLACE USER {user} IDENTIFIED BY '{PASSWORD}'",
            f"GRANT SELECT ON shop.* TO {user}",
        )
    scheme = server.uri.partition(":")[0]
    return lambda password: f"{scheme}+x://reader{password}@127.0.0.1:{server.port}/{server.name}"


def count(location, **options):
    with open_source(location, ReadOptions(**options)) as source:
        assert "Xyz" not in source.name
        assert source.primary_key() == ["id"]
        return source.read().read_all().num_rows


def test_it_may_be_written_bare_or_encoded(uri_with):
    assert count(uri_with(f":{PASSWORD}")) == 2
    assert count(uri_with(f":{quote(PASSWORD)}") + "#t") == 2
    assert count(uri_with("") + f"?password={quote(PASSWORD)}#t") == 2


def test_it_may_come_from_the_environment(uri_with, monkeypatch):
    with pytest.raises(SourceError, match="not set"):
        count(uri_with(""), password_env="SHOP_SECRET")
    monkeypatch.setenv("SHOP_SECRET", PASSWORD)
    assert count(uri_with(""), password_env="SHOP_SECRET") == 2
    with pytest.raises(SourceError, match="password"):
        count(uri_with(""))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    assert count(uri_with("")) == 2


def test_no_error_holds_it(uri_with):
    locations = [uri_with(f":Xyz{mark}Qwv") for mark in ["", " ", "%z", "@", "/", "#", "?", "["]]
    locations += [
        uri_with(":Xyz").replace("127.0.0.1", "[127.0.0.1"),
        uri_with(":Xyz") + "?unknown=%z",
        uri_with("") + "?password=Xyz%zQwv",
        uri_with(":Xyz").replace("/", "Xyz/", 3).replace("Xyz/", "/", 2),
    ]
    for location in locations:
        with pytest.raises(SourceError) as raised, open_source(location) as source:
            source.schema()
        assert raised.value.__context__ is None
        shown = "".join(traceback.format_exception_only(raised.value))
        assert "Xyz" not in shown
        assert "Qwv" not in shown + source.name


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a1:@/?#%[]=& é", max_size=8), st.sampled_from(["", "#t", "?a=b", "?a=b@c#t"]))
@example("/?1=", "")
@example("a/a?a=", "")
def test_a_uri_leads_to_its_own_host_or_is_refused(password, ending):
    source = PostgresSource(f"postgresql://me:{password}Xyz@host:5/db{ending}")
    assert "Xyz" not in source.name
    # That is a whole URI as it stands: a host, its port, a path and a parameter.
    assume(not re.match(r"\d+/[^?#]*\?\w+=", password))
    with suppress(SourceError):
        uri = source.uri()
        assert (uri.user, uri.hosts, uri.path) == ("me", "host:5", "/db")
