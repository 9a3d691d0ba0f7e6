"""S3, played by moto on loopback."""

import gzip
import io
import os
import subprocess
import sys
import uuid
from contextlib import closing

import boto3
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pyarrow import fs

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.stores.buckets import Bucket
from tests.connectors.awkward import without
from tests.connectors.checks import changed_cells, check_awkward_values, one_column, read, values
from tests.connectors.lakes.writers import delta, iceberg

# In a process of its own, since pyarrow holds the GIL while one side waits for the other's request.
_SERVER = """
import sys
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def client():
    settings = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ALLOW_HTTP": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", _SERVER], **pipes) as server:
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{int(server.stdout.readline())}")
            with closing(boto3.client("s3")) as client:
                yield client
            server.terminate()


@pytest.fixture
def put(client):
    """Store bytes or tables in a new bucket, and return its address."""
    bucket = uuid.uuid4().hex
    client.create_bucket(Bucket=bucket)

    def put(objects):
        for key, body in objects.items():
            if not isinstance(body, bytes):
                pq.write_table(body, sink := io.BytesIO(), row_group_size=100)
                body = sink.getvalue()
            client.put_object(Bucket=bucket, Key=key, Body=body)
        return f"s3://{bucket}"

    return put


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True, params=["t/0.parquet", "t"], ids=["object", "prefix"])
    def _bucket(self, put, request):
        self.write = lambda table, _: f"{put({'t/0.parquet': table})}/{request.param}"


def test_awkward_values_come_back_and_the_smallest_change_is_found(put):
    check_awkward_values(lambda table, key: f"{put({key: table})}/{key}", without("interval"))


def test_prefixes_and_globs(put, tmp_path):
    bucket = put(
        {
            "t/": b"",
            "t/_SUCCESS": b"",
            "t/p=a%20b/1.csv": b"n\n1\n",
            "t/p=c/2.csv.gz": gzip.compress(b"n\n007\n"),
            "t2/[x].csv": b"n\n3\n",
        }
    )
    assert values(f"{bucket}/t/") == {"n": ["1", "007"], "p": ["a b", "c"]}
    assert values(f"{bucket}/t/*/*.csv") == {"n": [1], "p": ["a b"]}
    assert values(f"{bucket}/t2/[x].csv") == {"n": [3]}
    with open_source(bucket, temp_dir=tmp_path) as source:
        tables = source.tables()
    assert list(tables) == ["t", "t2"]
    assert values(tables["t2"]) == {"n": [3]}
    assert not list(tmp_path.iterdir())


def test_a_sheet_of_a_workbook(put):
    with xlsxwriter.Workbook(sink := io.BytesIO()) as book:
        book.add_worksheet("one").write_column(0, 0, ["n", 1])
        book.add_worksheet("two").write_column(0, 0, ["n", 2])
    location = put({"book.xlsx": sink.getvalue()}) + "/book.xlsx#two"
    with open_source(location) as source:
        source.schema()
        assert source.read().read_all().to_pydict() == {"n": [2]}
        assert source.read().read_all().num_rows == 1


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("missing.csv", "no such object"),
        ("*.orc", "no file matches"),
        ("nowhere/*.csv", "no file matches"),
        ("cut.parquet", "cannot be read as Parquet"),
        ("cut.parquet#x", "no such object"),
        ("text", "format is unknown"),
    ],
)
def test_faults(put, key, message):
    bucket = put({"cut.parquet": b"PAR1\x15", "text": b"a,b"})
    with pytest.raises(SourceError, match=message):
        read(f"{bucket}/{key}")


@pytest.mark.parametrize("key", ["t/0.parquet", "t"])
def test_an_object_that_changes_is_an_error(put, key):
    with open_source(f"{put({'t/0.parquet': one_column(1)})}/{key}") as source:
        source.schema()
        put({"t/0.parquet": one_column(1, 2)})
        with pytest.raises(SourceError, match="changed"):
            source.read().read_all()


@pytest.mark.parametrize("key", ["t/0.parquet", "t"])
@pytest.mark.parametrize("option", ["table", "table_version"])
def test_a_choice_that_the_format_lacks_is_refused(put, key, option):
    with pytest.raises(SourceError, match=f"{option} does not apply"):
        read(f"{put({'t/0.parquet': one_column(1)})}/{key}", **{option: "1"})


def test_an_object_that_vanishes_in_mid_read_is_an_error(put, client):
    bucket = put({"t.parquet": one_column(*range(300))})
    with open_source(f"{bucket}/t.parquet") as source:
        reader = source.read()
        reader.read_next_batch()
        client.delete_object(Bucket=bucket.removeprefix("s3://"), Key="t.parquet")
        with pytest.raises(SourceError):
            reader.read_all()


def test_keys_in_the_address_are_refused_and_not_repeated(client):
    with open_source("s3://id:hunter2@bucket/a.csv") as source, pytest.raises(SourceError) as error:
        source.schema()
    assert "AWS_SECRET_ACCESS_KEY" in str(error.value)
    assert "hunter2" not in f"{error.value} {source.name}"


def test_only_without_an_endpoint_is_amazon_asked_for_the_region(client, monkeypatch):
    monkeypatch.setattr(fs, "resolve_s3_region", lambda bucket: f"region-of-{bucket}")
    assert Bucket("s3://b").filesystem.region == "us-east-1"
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert Bucket("s3://b").filesystem.region == "region-of-b"


@pytest.mark.timeout(60)
def test_a_key_with_two_slashes_is_named(put):
    bucket = put({"t/a.csv": b"n\n1\n", "t/x//b.csv": b"n\n2\n"})
    with pytest.raises(SourceError, match="//"):
        read(f"{bucket}/t")


def test_an_empty_object_does_not_hide_the_prefix_of_its_name(put):
    assert values(put({"t": b"", "t/a.csv": b"n\n1\n"}) + "/t") == {"n": [1]}


def test_a_delta_table_with_the_keys_in_the_home_folder(put, tmp_path):
    delta(one_column("a"), folder := tmp_path / "t")
    files = [path for path in folder.rglob("*") if path.is_file()]
    table = put({p.relative_to(tmp_path).as_posix(): p.read_bytes() for p in files}) + "/t"
    (keys := tmp_path / ".aws" / "credentials").parent.mkdir()
    keys.write_text("[default]\naws_access_key_id = a\naws_secret_access_key = b\n")
    kept = {k: v for k, v in os.environ.items() if not k.endswith(("_KEY_ID", "_KEY", "_FILE"))}
    words = [sys.executable, "-m", "arrowdiff", table, folder, "--fail-on-drift"]
    done = subprocess.run(words, env=kept | {"HOME": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_delta_table(put, tmp_path):
    delta(one_column("a", "b"), tmp_path)
    delta(one_column("a", "c"), tmp_path, mode="overwrite")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    table = put({f"t/{p.relative_to(tmp_path).as_posix()}": p.read_bytes() for p in files}) + "/t"
    assert changed_cells(table, table, left_table_version=0) == [(1, "v")]
    with pytest.raises(SourceError, match="deleted rows"):
        read(f"{table}/*.parquet")
    with pytest.raises(arrowdiff.ArrowDiffError, match="needs rows in an order"):
        arrowdiff.diff(table, table, key=arrowdiff.POSITION).summary()


def test_two_names_for_the_table_are_refused(put):
    document = put({"t.json": b'{"old": [{"n": 1}], "new": [{"n": 2}]}'}) + "/t.json"
    assert values(f"{document}#old", table="old") == {"n": [1]}
    with pytest.raises(SourceError, match="only one of #table and table"):
        read(f"{document}#old", table="new")


def test_an_iceberg_table(put):
    settings = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1"}
    table = iceberg(one_column("a", "b"), put({}) + "/t", **settings)
    first = table.metadata_location
    table.overwrite(one_column("a", "c"))
    assert changed_cells(first, table.location()) == [(1, "v")]
