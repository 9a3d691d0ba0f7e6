"""Secrets leave a text, and the rest of it stays."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from arrowdiff_connectors.support.redact import redact

# The secret is marked «so».
SECRETS = [
    "postgresql://me:«s3»@host/db#t",
    "postgresql+psycopg://me:«a@b/c#d?e f»@host:5432/db",
    "mysql://me:«12/34»@host/db",
    "mysql://me:«12 34»@host/db",
    "mysql://me:«a b»@host",
    "mysql://me:«a://b»@host/db",
    "mysql://me:«a,b://c d://»@host/db",
    "mysql://host:3306,mysql://me:«s3»@host/db",
    r"sqlite://C:\x.db mysql://me:«s3»@host/db",
    "redis://:«s3»@host",
    "postgresql://me@azure:«s3»@host/db",
    "postgresql://me:«s3»@[::1/db",
    "postgresql://me:«s3»@host/db?user=me@corp.example",
    "https://«ghp_0123456789abcdef0123456789abcdef»@host/repo",
    "arrowdiff mysql://a:«s3»@h/db#t postgresql://b:«s4»@h/db#t -k id",
    "mysql://a:«s3»@h/db failed; write to help@corp.example",
    '{"left":"mysql://a:«s3»@h","right":"mysql://b:«s4»@h/db","by":"me@corp.example"}',
    "me:«s3»@tcp(host:3306)/db",
    "me:«s3»@account/db?warehouse=w",
    "postgresql://host/db?password=«s&3#x»&sslmode=require",
    "postgresql://me@host:5432/db?password=«s@3#t»",
    "postgresql://host:5432/db?user=me&password=«s@3»",
    "postgresql://me@host:«5432/db?password=s@3/x»",
    "postgresql://host:«5432/db?sslpassword=s@3»&a=b",
    "postgresql://host/db?sslpassword=«s3»",
    "host=h password=«s3» dbname=d",
    "host=h password = '«s 3\\' x»' dbname=d",
    "Server=h;PWD=«{s;3}}x}»;Initial Catalog=d",
    "Server=h;Password=«s3»;Initial Catalog=d",
    "PGPASSWORD=«s3» AWS_SECRET_ACCESS_KEY=«s/4» DB_PASS=«s5» arrowdiff",
    "md:db?motherduck_token=«s3»",
    "https://host/f?X-Amz-Credential=«A%2Fb»&X-Amz-Expires=60&X-Amz-Signature=«f00»",
    "https://host/f?sv=2020&sig=«a%2Bb%3D»",
    "AccountName=n;AccountKey=«a+b==»;Suffix=x",
    "Authorization: Bearer «a.b.c»\nAccept: */*",
    "{'Authorization': 'Basic «bWU6czM=»'}",
    "X-Api-Key: «0123456789abcdef»",
    '{"db_password": "«s\\"3»", "user": "me"}',
    r'"{\"token\": \"«s3»\", \"n\": 1}"',
    "tool --db-password «s3» --user me",
    "[('authorization', '«Bearer s3»'), ('accept', '*/*')]",
    '[("Proxy-Authorization", "«Basic s3»"), ["x-api-key","«s4»"]]',
    "[(b'cookie', b'«a=s3; b=s4»')]",
    "{b'Authorization': b'Basic «s3»'}",
    "Authorization: «S3x»",
    "sent Bearer «secret» and bearer «a.b3» twice",
    "-H 'X-Api-Key: «s»' -H 'PRIVATE-TOKEN: «t»' -H 'X-Functions-Key:«u»' -H 'apikey: «v»'",
    'Cookie: «a=s3; b="s4"; c=s5»\nAccept: */*',
    "{'Set-Cookie': '«a=s3; Path=/»', 'Age': '1'}",
    "git+https://«s3»@host/r.git",
    "https://«s3»:«x-oauth-basic»@host/r.git",
    "https://host/f?code=«s3»&state=1",
]
ORDINARY = [
    "postgresql://me@host:5432/db#t",
    "http://127.0.0.1:8000/runs is down; write to help@corp.example",
    "http://127.0.0.1:8000 is down; write to help@corp.example",
    "postgresql://[::1]:5432/db",
    r"sqlite://C:\data\me@corp\x.db#t",
    "sqlite:///data/a:b@c.db",
    "s3://bucket/at=10:00/me@corp.parquet",
    "mailto:me@corp.example at 10:30",
    'password authentication failed for user "me"',
    "arrowdiff a.csv b.csv --key=id --left-password-env PGPASS -k token",
    '{"password_env": "PGPASS", "key": "id", "tokens": 3}',
    "SELECT * FROM t WHERE token = 'abc' AND bypass=1",
    "the bearer of bad news has no authorization: denied",
    "Bearer token is missing; Bearer of bad news",
    "There are: ['cookie', 'id', 'authorization', 'day']",
    "cookie: 3 rows differ, primary-key: id, exit code=3",
    "ssh://git@host/r.git abfss://box@account/f https://host/@me?zipcode=1",
]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_masked_and_nothing_else(marked):
    parts = marked.replace("»", "«").split("«")
    masked = "***".join(parts[::2])
    assert len(parts) > 1
    assert redact("".join(parts)) == masked
    assert redact(masked) == masked


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.text("a1:@/?#%[]=&;, \"'\\é", max_size=5), min_size=2, max_size=3))
def test_no_part_of_any_password_stays_in_a_uri(parts):
    password = "X".join(parts)
    # Such a text is two URIs just as well: one that ends in a port or a host, and another.
    assume(not re.search(r"""(^\d+[\s"',/]|@).*://""", password))
    assert "X" not in redact(f"cannot reach mysql://me:{password}@host/db: refused")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["host", "host:5", "me@host:5", "me:X@host:5", "[::1]:5"]),
    st.sampled_from(["", "user=me&", "user=me@corp&"]),
    st.lists(st.text("a1:@/?#%[]é", max_size=4), min_size=2, max_size=3),
)
def test_no_part_of_any_password_stays_in_a_parameter(server, before, parts):
    assert "X" not in redact(f"cannot reach mysql://{server}/db?{before}password={'X'.join(parts)}")


@pytest.mark.parametrize(
    "piece",
    [
        *("a://", "a://b:", "@", "@[", "=a:", "pwd='", 'token":"', "--a", "pwd=a&", " ", "a"),
        *("('cookie','", 'cookie:a="', "x-", "http://", "bearer ", "authorization:"),
    ],
)
def test_a_long_repetitive_text_is_no_trap(piece):
    """In quadratic time, each of these would run for hours."""
    text = "a://b:" + piece * (300_000 // len(piece))
    assert redact(f"{text}\npwd=s3").endswith("\npwd=***")
