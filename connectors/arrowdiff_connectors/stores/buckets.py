"""Buckets on S3, Google Cloud Storage and Azure: their addresses, and who logs in."""

import os
import re
from datetime import timedelta
from typing import Any
from urllib.parse import SplitResult, urlsplit

from pyarrow import fs

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError, library_faults
from arrowdiff_connectors.formats.columnar import RemoteFile
from arrowdiff_connectors.support.caching import cached_property

# Google's client would try for a quarter of an hour.
_RETRY_SECONDS = 30


class Bucket:
    """The bucket or container of a URI. A path is its name and a key, as pyarrow.fs wants them."""

    def __init__(self, uri: str) -> None:
        scheme = locations.scheme_of(uri)
        self.cloud = locations.CLOUDS[scheme]
        self._authority = uri.partition("://")[2].partition("/")[0]
        self.uri = f"{scheme}://{self._authority}"
        self.name, _, self._host = self._authority.partition("@")
        if not self.name or locations.has_wildcard(self.name):
            raise SourceError(f"it names no one bucket. Write {scheme}://bucket/key.")
        if ":" in self._authority or (self._host and self.cloud != "azure"):
            raise SourceError(
                f"keys and hosts do not go in its address. Set {_SETTINGS[self.cloud]} instead."
            )

    def path(self, uri: str) -> str:
        return self.name + uri[len(self.uri) :].rstrip("/")

    def uri_of(self, path: str) -> str:
        return self.uri + path[len(self.name) :]

    def file(self, path: str, *version: object) -> RemoteFile:
        identity = self.cloud, self._authority, path, *version
        return RemoteFile(lambda: self.filesystem.open_input_file(path), identity)

    def is_on_account_of(self, other: "Bucket") -> bool:
        return (self.cloud, self._host) == (other.cloud, other._host)

    @cached_property
    def filesystem(self) -> Any:
        with library_faults("a bucket"):
            if self.cloud == "s3":
                return _s3(self.name)
            return _google() if self.cloud == "google" else _azure(self._host)


_SETTINGS = {
    "s3": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL",
    "google": "GOOGLE_APPLICATION_CREDENTIALS",
    "azure": "AZURE_STORAGE_CONNECTION_STRING",
}


def _setting(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _s3(bucket: str) -> Any:
    """Connect to S3. Amazon is asked for the bucket's region only if no other store is set."""
    if endpoint := _setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"):
        region = _setting("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
        return fs.S3FileSystem(endpoint_override=endpoint, region=region)
    return fs.S3FileSystem(region=fs.resolve_s3_region(bucket))


def _google() -> Any:
    options: dict[str, Any] = {"retry_time_limit": timedelta(seconds=_RETRY_SECONDS)}
    if emulator := _setting("STORAGE_EMULATOR_HOST"):
        scheme, _, host = emulator.rstrip("/").rpartition("://")
        options |= {"anonymous": True, "scheme": scheme or "http", "endpoint_override": host}
    return fs.GcsFileSystem(**options)


def _azure(host: str) -> Any:
    """Connect to Azure. `host` is such as account.dfs.core.windows.net, or empty."""
    pairs = (_setting("AZURE_STORAGE_CONNECTION_STRING") or "").split(";")
    given = {
        name.strip().lower(): value for name, _, value in (pair.partition("=") for pair in pairs)
    }
    endpoint = urlsplit(given.get("blobendpoint", ""))
    own_account = (
        given.get("accountname")
        or endpoint.path.strip("/")
        or endpoint.netloc.partition(".")[0]
        or _setting("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")
    )
    account, *domain = host.split(".", 2) if host else [own_account or ""]
    if not account:
        raise SourceError(
            "it names no storage account. Write "
            "abfss://container@account.dfs.core.windows.net/key, or set AZURE_STORAGE_ACCOUNT_NAME."
        )
    suffix = domain[1] if len(domain) == 2 else given.get("endpointsuffix", "core.windows.net")
    options = {
        f"{service}_storage_authority": f".{service}.{suffix}" for service in ("blob", "dfs")
    }
    # One account's secret and endpoint are not for another.
    if own_account in (None, account):
        key = given.get("accountkey") or _setting("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY")
        token = given.get("sharedaccesssignature") or _setting("AZURE_STORAGE_SAS_TOKEN")
        if key or token:
            options |= (
                {"account_key": key} if key else {"sas_token": f"?{token}".replace("??", "?")}
            )
        if "blobendpoint" in given:
            account, authority = _split_endpoint(endpoint, account, has_key=bool(key))
            # Only Azure's own hosts are known to have a twin for the dfs service.
            twin = re.sub(r"\.blob(?=\.(core\.|storage\.azure\.net$))", ".dfs", authority)
            options |= {"blob_storage_authority": authority, "dfs_storage_authority": twin}
            options |= dict.fromkeys(("blob_storage_scheme", "dfs_storage_scheme"), endpoint.scheme)
    return fs.AzureFileSystem(account, **options)


def _split_endpoint(endpoint: SplitResult, account: str, has_key: bool) -> tuple[str, str]:
    """The account and the authority from which pyarrow builds this very endpoint again.

    It puts the account before an authority that starts with a dot, and after any other.
    """
    path = endpoint.path.strip("/")
    label, dot, domain = endpoint.netloc.lower().partition(".")
    if endpoint.netloc and path == account:
        return account, endpoint.netloc
    # A key signs with the account's name. A token does not, so any name can stand in for it.
    if label and dot and not path and (label == account or not has_key):
        return label, f".{domain}"
    raise SourceError(
        f"pyarrow cannot reach the BlobEndpoint of AZURE_STORAGE_CONNECTION_STRING. It must be "
        f"https://{account}.DOMAIN or https://HOST/{account}; with a SAS token in place of the "
        "key, it may be any https://NAME.DOMAIN."
    )
