"""Servers as they are run in earnest: with narrow grants, timeouts, poolers and TLS."""

import time

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from tests.connectors import checks
from tests.connectors.databases import scratch, servers


@pytest.fixture(params=["postgresql", "mariadb", "mysql"])
def clerk(request):
    """A table's URI for a user who may not read its column `born`."""
    server = request.getfixturevalue(request.param)
    server.run(
        "CREATE TABLE t (id INT PRIMARY KEY, born DATE, v INT)",
        "INSERT INTO t VALUES (1, '2000-01-01', 5)",
    )
    if request.param == "postgresql":
        login = ["CREATE USER clerk PASSWORD 'secret'", "GRANT USAGE ON SCHEMA public TO clerk"]
    else:
        login = ["CREATE USER clerk IDENTIFIED BY 'secret'"]
    server.run("DROP USER IF EXISTS clerk", *login, "GRANT SELECT (id, v) ON t TO clerk")
    return server, f"{server.uri.partition(':')[0]}://clerk:secret@{server.at().partition('@')[2]}"


@pytest.mark.parametrize("choice", [{"ignore": ["born"]}, {"columns": ["v"]}])
def test_the_columns_that_a_user_may_read_are_compared(clerk, choice):
    copy = pa.table({"id": [1], "born": ["2000-01-01"], "v": [6]})
    if "ignore" in choice and isinstance(clerk[0], scratch.Mariadb):
        choice = {"ignore": ["born", "(hidden)"]}
    with arrowdiff.diff(clerk[1], copy, key=["id"], **choice) as comparison:
        result = comparison.result(explain=True, stats=True)
    assert result.summary.n_different == 1
    assert "born" in [entry.column for entry in result.not_compared]


def test_a_column_that_a_user_may_not_read_never_passes_in_silence(clerk):
    server, uri = clerk
    if isinstance(server, scratch.Mariadb):
        with open_source(uri) as source:
            assert source.schema().names == ["id", "v", "(hidden)"]
            assert "hidden" in source.left_out[0][1]
        with pytest.raises(SourceError, match=r"may not read column '\(hidden\)'"):
            checks.read(uri)
        server.run("GRANT UPDATE (born) ON t TO clerk")  # which shows it
    with pytest.raises(SourceError, match=r"may not read column 'born'.*ignore='born'"):
        checks.read(uri)


def test_tables_that_mysql_hides_are_left_out_only_by_choice(either_mysql):
    either_mysql.run(
        *(f"CREATE TABLE {name} (id INT)" for name in "tu"),
        "DROP USER IF EXISTS clerk",
        "CREATE USER clerk",
        "GRANT SELECT ON t TO clerk",
    )
    uri = either_mysql.uri.replace("root@", "clerk@")
    with open_source(uri) as source, pytest.raises(SourceError, match="cannot see"):
        source.tables()
    with open_source(f"{uri}?skip_hidden_tables=true") as source:
        assert list(source.tables()) == ["t"]
        assert source.left_out == [(None, "any tables that the role cannot see")]
    either_mysql.run("GRANT SELECT ON shop.* TO clerk")
    with open_source(uri) as source:
        assert (list(source.tables()), source.left_out) == (["t", "u"], [])


def test_postgresql_does_not_drop_the_side_that_waits(postgresql):
    postgresql.fill(2)
    uri = f"{postgresql.uri}?options=-c idle_in_transaction_session_timeout=300"
    with open_source(uri) as source:
        source.schema()
        time.sleep(0.6)
        assert source.read().read_all().num_rows == 2


def test_mysql_does_not_drop_the_side_that_waits(either_mysql):
    names = ["wait_timeout"]
    if not isinstance(either_mysql, scratch.Mysql):
        names += ["idle_transaction_timeout", "idle_readonly_transaction_timeout"]
    either_mysql.fill(2)
    either_mysql.run(*(f"SET GLOBAL {name} = 1" for name in names))
    try:
        with either_mysql.open() as source:
            source.schema()
            time.sleep(1.5)
            assert source.read().read_all().num_rows == 2
    finally:
        either_mysql.run(*(f"SET GLOBAL {name} = DEFAULT" for name in names))


def test_row_security_is_turned_on_through_pgbouncer_and_nothing_stays_set(postgresql):
    if not servers.find_program("pgbouncer"):
        pytest.skip("PgBouncer is not installed")
    postgresql.fill(5)
    postgresql.run(
        "DROP ROLE IF EXISTS tenant",
        "CREATE ROLE tenant LOGIN PASSWORD 'secret' IN ROLE pg_read_all_data",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY few ON t USING (id < 2)",
    )
    with servers.pgbouncer(postgresql.port) as port:
        pool = scratch.Postgres(port, "postgres")
        pool.uri = pool.uri.replace("postgres@", "tenant@")
        with pytest.raises(SourceError, match=r"add \?row_security=on"):
            pool.read()
        with open_source(f"{pool.uri}?row_security=on#t") as source:
            assert source.read().read_all().num_rows == 2
            assert source.left_out == [(None, "any rows that row-level security hides")]
            source.renew_snapshot()  # which gives the pool its only connection back
            assert pool.run("SELECT current_setting('synchronize_seqscans')") == [("on",)]
            assert source.read().read_all().num_rows == 2


def test_redshift_is_refused_by_its_version_or_its_name(postgresql, monkeypatch):
    postgresql.run(
        "CREATE FUNCTION public.version() RETURNS text RETURN 'PostgreSQL 8.0.2, Redshift 1.0'"
    )
    with pytest.raises(SourceError, match="Redshift cannot be read over postgresql://"):
        checks.read(f"{postgresql.uri}?options=-c search_path=public,pg_catalog#t")
    monkeypatch.setattr("adbc_driver_postgresql.connect", pytest.fail)
    with pytest.raises(SourceError, match="Redshift cannot be read over postgresql://"):
        checks.read("postgresql://me@shop.a1.eu-west-1.redshift.amazonaws.com:5439/dev#t")


def cipher(uri):
    query = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"
    with open_source(uri) as source:
        return source.run(lambda dialect: dialect.session.rows(query))[0][1]


def test_ssl_mode_means_what_it_does_to_the_mysql_client(mysql, mariadb):
    [(folder,)] = mysql.run("SELECT @@datadir")
    assert cipher(f"{mysql.uri}?ssl-mode=REQUIRED")
    assert cipher(f"{mysql.uri}?ssl-mode=VERIFY_CA&ssl-ca={folder}ca.pem")
    assert cipher(f"{mysql.uri}?ssl_ca={folder}ca.pem")
    other_ca = f"{folder}client-cert.pem"
    assert cipher(f"{mysql.uri}?ssl-mode=REQUIRED&ssl_ca={other_ca}")
    assert not cipher(f"{mysql.uri}?ssl-mode=DISABLED")
    assert not cipher(f"{mariadb.uri}?ssl-mode=PREFERRED")
    for uri, reason in (
        (f"{mariadb.uri}?ssl-mode=REQUIRED", "SSL is required"),
        (f"{mysql.uri}?ssl-mode=VERIFY_CA", "certificate verify failed"),
        (f"{mysql.uri}?ssl_ca={other_ca}", "certificate verify failed"),
        (f"{mysql.uri}?ssl-mode=VERIFY_IDENTITY&ssl-ca={folder}ca.pem", "mismatch"),
        (f"{mysql.uri}?ssl-mode=REQUIRED&ssl_disabled=true", "both"),
        (f"{mysql.uri}?ssl-mode=true", "one of DISABLED"),
    ):
        with pytest.raises(SourceError, match=reason):
            cipher(uri)


def test_the_default_login_of_mysql_works_without_tls(mysql):
    mysql.run("DROP USER IF EXISTS plain", "CREATE USER plain IDENTIFIED BY 'secret'")
    assert not cipher(f"mysql://plain:secret@127.0.0.1:{mysql.port}?ssl-mode=DISABLED")
