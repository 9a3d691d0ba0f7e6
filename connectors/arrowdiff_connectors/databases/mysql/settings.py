"""From a URI to PyMySQL's arguments."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from arrowdiff_connectors.databases.addresses import Uri
from arrowdiff_connectors.errors import SourceError

_TEXTS = ("user", "password", "unix_socket", "read_default_file", "ssl_ca", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "skip_hidden_tables")
# As the mysql client means them. Any `ssl` that is not empty makes PyMySQL insist on TLS.
_SSL_MODES: dict[str, dict[str, Any]] = {
    "DISABLED": {"ssl_disabled": True},
    "PREFERRED": {"ssl_verify_cert": False},
    "REQUIRED": {"ssl": {"verify_mode": False}, "ssl_verify_cert": False},
    "VERIFY_CA": {"ssl_verify_cert": True},
    "VERIFY_IDENTITY": {"ssl_verify_identity": True},
}


def settings_for(uri: Uri) -> dict[str, Any]:
    server = urlsplit(f"//{uri.hosts}")
    settings: dict[str, Any] = {
        "host": server.hostname,
        "port": server.port or 0,
        "user": unquote(uri.user) or None,
        "password": os.environ.get("MYSQL_PWD", ""),
        "database": unquote(uri.path[1:]) or None,
        "connect_timeout": 10,
    }
    for name, value in uri.pairs().items():
        settings |= _parameter(name.lower().replace("-", "_"), value)
    if uri.password is not None:
        settings["password"] = uri.password
    # To MySQL's client, a CA with no ssl-mode means VERIFY_CA.
    if settings.get("ssl_ca") and not settings.get("ssl_disabled"):
        settings.setdefault("ssl_verify_cert", True)
    asks_for_tls = any(map(settings.get, ("ssl", "ssl_verify_cert", "ssl_verify_identity")))
    if asks_for_tls and settings.get("ssl_disabled"):
        raise SourceError("its URI both asks for TLS and disables it.")
    # PyMySQL passes over a file that is missing.
    file = settings.get("read_default_file")
    if file and not os.access(Path(file).expanduser(), os.R_OK):
        raise SourceError(f"its read_default_file, {file}, cannot be read.")
    if settings.get("ssl_verify_identity"):
        # Without a CA, PyMySQL does not check the host's name.
        authorities = settings.get("ssl_ca") or ssl.get_default_verify_paths().cafile
        if not authorities:
            raise SourceError("ssl_verify_identity needs ssl_ca, as the system has no file of CAs.")
        settings |= {"ssl_ca": authorities, "ssl_verify_cert": True}
    return settings


def _parameter(name: str, value: str) -> dict[str, Any]:
    if name in _TEXTS:
        return {name: value}
    if name in _SWITCHES and value.lower() in ("true", "false", "1", "0"):
        return {name: value.lower() in ("true", "1")}
    if name in ("ssl_mode", "sslmode"):
        if (mode := value.upper().replace("-", "_")) not in _SSL_MODES:
            raise SourceError(f"ssl-mode in its URI must be one of {', '.join(_SSL_MODES)}.")
        return _SSL_MODES[mode]
    if name == "connect_timeout":
        return {name: int(value)}
    if name == "charset":  # text is always read as UTF-8
        return {}
    raise SourceError(
        f"its URI may have only the parameters {', '.join(_TEXTS)}, ssl-mode, connect_timeout and, "
        f"as true or false, {', '.join(_SWITCHES)}."
    )
