"""Where a database is: in a file, or behind a URI."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from arrowdiff_connectors.databases.base import DatabaseSource
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import split_fragment
from arrowdiff_connectors.messages import Option

_FILE_SCHEME = re.compile(r"^[A-Za-z][\w+]+://(?:/(?=[A-Za-z]:[/\\]))?")
_URI = re.compile(r"([\w+.-]+)://([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_HOST = r"(?:\[[^\]]*+\]|[^:,]*+)(?::\d++)?"
_HOSTS = re.compile(rf"{_HOST}(?:,{_HOST})*+")


class DatabaseFileSource(DatabaseSource):
    """`scheme://PATH#TABLE` or `PATH#TABLE`. The path is literal, and may itself hold a `#`."""

    @property
    def path(self) -> Path:
        return Path(self.address)

    def split_location(self) -> tuple[str, str]:
        text = _FILE_SCHEME.sub("", os.fspath(self.location))
        path, table = split_fragment(text)
        return path, table or ""

    def files(self) -> list[Path]:
        return [self.path]

    def check_unchanged(self) -> None:
        """Compare the file with its state at the snapshot, which all its tables share."""
        connection = self._link.connection
        if not connection.snapshot and not self._link.is_closed:
            self.run(lambda _: None)
        log = self.live_log()
        self._stamps, first_log = connection.file_state or (None, None)
        try:
            super().check_unchanged()
        except SourceError:
            if log is None or log != (first_log or log):
                raise
        connection.file_state = self._stamps, first_log or log

    def live_log(self) -> int | None:
        """The inode of a log that keeps the snapshot whole while the file changes."""
        return None

    def existing_path(self) -> Path:
        """The path, checked first: a driver would create a missing file, or give a vague error."""
        if not self.path.is_file():
            raise SourceError(f"there is no database file {self.address}.")
        if not os.access(self.path, os.R_OK):
            raise SourceError(f"there is no permission to read {self.address}.")
        return self.path.resolve()


@dataclass(frozen=True)
class Uri:
    """A server's URI. Only the password is decoded; `urlsplit` would quote it in its errors."""

    scheme: str
    user: str
    password: str | None
    hosts: str
    path: str
    parameters: str

    def text(self) -> str:
        password = "" if self.password is None else ":" + quote(self.password, safe="")
        user = quote(unquote(self.user), safe="") + password
        return (
            f"{self.scheme}://{user and user + '@'}{self.hosts}{self.path}"
            f"{self.parameters and '?' + self.parameters}"
        )

    def pairs(self) -> dict[str, str]:
        """The parameters, decoded. A plus sign stays one."""
        pairs = (pair.partition("=") for pair in self.parameters.split("&") if pair)
        return {unquote(name): unquote(value) for name, _, value in pairs}


class ServerSource(DatabaseSource):
    """`scheme://user:password@host/database?parameters#table`."""

    accepts = DatabaseSource.accepts | {"password_env"}

    def split_location(self) -> tuple[str, str]:
        address, _, table = str(self.location).partition("#")
        # A password with a bare # in it stays whole, for `uri` to refuse.
        return (str(self.location), "") if _is_ambiguous(str(self.location)) else (address, table)

    def uri(self) -> Uri:
        """The address, with the password from the environment if there is an option for it."""
        parts = _URI.fullmatch(self.address)
        if not parts:
            raise SourceError("it is no URI. Write scheme://user@host/database#table.")
        if _is_ambiguous(self.address):
            raise SourceError(
                "it is unclear where its password ends. Write / ? # and @ as %2F %3F %23 and %40, "
                "or set ",
                Option("password_env"),
                " and ",
                Option("table"),
                ".",
            )
        scheme, authority, path, parameters, _ = parts.groups("")
        account, _, hosts = authority.rpartition("@")
        user, colon, written = account.partition(":")
        password = self.password()
        if password is None and colon:
            password = unquote(written)
        uri = Uri(scheme.lower(), user, password, hosts, path, parameters)
        for secret in filter(None, (written, password, uri.pairs().get("password"))):
            self.secrets.update((secret, quote(secret, safe="")))
        return uri

    def password(self) -> str | None:
        """The password that the `password_env` option points to."""
        variable = self.options.password_env
        if variable is None:
            return None
        if variable not in os.environ:
            # The name is not repeated: it may be the password itself, given by mistake.
            raise SourceError("the variable that ", Option("password_env"), " names is not set.")
        self.secrets.add(os.environ[variable])
        return os.environ[variable]


def _is_ambiguous(location: str) -> bool:
    """Whether an @ after the host could be the end of a password that holds / ? or #."""
    parts = _URI.fullmatch(location)
    if not parts or ":" not in parts[2]:
        return False
    _, authority, path, parameters, table = parts.groups("")
    is_whole = path and _HOSTS.fullmatch(authority.rpartition("@")[2])
    in_parameters = "@" in parameters and not (is_whole and re.match(r"\w+=", parameters))
    return "@" in path + table or in_parameters
