"""Google Cloud Storage and Azure, played by emulators on loopback."""

import base64
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress

import pyarrow.parquet as pq
import pytest

from arrowdiff_connectors import SourceError
from arrowdiff_connectors.stores.buckets import Bucket
from tests.connectors.checks import changed_cells, one_column, read, values
from tests.connectors.databases.servers import free_port
from tests.connectors.lakes.writers import delta

pytestmark = pytest.mark.xdist_group("clouds")
KEY = base64.b64encode(b"a key for the tests").decode()


@contextmanager
def listening(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@pytest.fixture(
    scope="module", params=["gs://{}", "az://{}", "abfss://{}@shop.dfs.core.windows.net"]
)
def address(request, tmp_path_factory):
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        if request.param.startswith("gs"):
            command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory"]
            command += ["--quiet", "--host", "127.0.0.1", "--port", str(port)]
            patch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
            patch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        else:
            command = [shutil.which("azurite-blob") or pytest.skip("azurite is not on PATH")]
            command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
            command += ["--blobHost", "127.0.0.1", "--blobPort", str(port)]
            patch.setenv("AZURITE_ACCOUNTS", f"shop:{KEY}")
            login = f"AccountName=shop;AccountKey={KEY};BlobEndpoint=http://127.0.0.1:{port}/shop"
            patch.setenv("AZURE_STORAGE_CONNECTION_STRING", login)
        with listening(command, port, cwd=tmp_path_factory.mktemp("emulator")):
            yield request.param


@pytest.fixture
def upload(address, tmp_path):
    def upload():
        bucket = Bucket(address.format(f"b{uuid.uuid4().hex}"))
        bucket.filesystem.create_dir(bucket.name)
        for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
            key = f"{bucket.name}/{path.relative_to(tmp_path).as_posix()}"
            with bucket.filesystem.open_output_stream(key) as stream:
                stream.write(path.read_bytes())
        return bucket.uri

    return upload


def test_objects_prefixes_and_globs(upload, tmp_path):
    pq.write_table(one_column("a", "b"), tmp_path / "one.parquet")
    for part, row in (("x", "0,a"), ("y", "1,c")):
        (tmp_path / "t" / f"p={part}").mkdir(parents=True)
        (tmp_path / "t" / f"p={part}" / "0.csv").write_text(f"id,v\n{row}\n")
    bucket = upload()
    assert changed_cells(f"{bucket}/one.parquet", f"{bucket}/t") == [(1, "v")]
    assert values(f"{bucket}/t/*=y/*.csv") == {"id": [1], "v": ["c"], "p": ["y"]}
    with pytest.raises(SourceError, match="no such object"):
        read(f"{bucket}/missing.csv")


def test_a_delta_table(upload, tmp_path):
    delta(one_column("a", "b"), tmp_path / "t")
    delta(one_column("a", "c"), tmp_path / "t", mode="overwrite")
    table = f"{upload()}/t"
    assert changed_cells(table, table, left_table_version=0) == [(1, "v")]
