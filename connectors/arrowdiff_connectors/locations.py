"""What the text of a location means: a path, a glob, a pipe or a URI."""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePath

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option

STANDARD_INPUT = "-"
#: The object store that each scheme names.
CLOUDS = {
    **dict.fromkeys(("s3", "s3a"), "s3"),
    **dict.fromkeys(("gs", "gcs"), "google"),
    **dict.fromkeys(("abfss", "abfs", "az", "wasbs"), "azure"),
}

# A single letter before the colon is a Windows drive.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+._-]+)://")
_WILDCARD = re.compile(r"[*?]|\[.+\]")


def exists(path: str) -> bool:
    """False too for text that cannot be a path, where `Path.exists` raises."""
    try:
        Path(path).stat()
    except PermissionError:
        raise
    except (OSError, ValueError):
        return False
    return bool(path)


def scheme_of(location: str) -> str:
    """The scheme of a URI in lower case, or the empty string for a path."""
    match = _SCHEME.match(location)
    return match[1].lower() if match else ""


def plain(location: str) -> str:
    """Turn a file:// URI, or a path from `~`, into a path. Anything else stays as it is."""
    if scheme_of(location) == "file":
        from urllib.request import url2pathname

        path = location[len("file:") :].replace("//localhost/", "///", 1)
        # Only Windows has hosts in paths. Elsewhere file://data/a.csv is a relative path.
        return url2pathname(path if os.name == "nt" and path[2:4] != "./" else path[2:])
    if location.startswith("~") and not exists(location):
        with suppress(ValueError):
            return os.path.expanduser(location)  # noqa: PTH111 (Path raises for an unknown user)
    return location


def split_fragment(location: str) -> tuple[str, str | None]:
    """Split `book.xlsx#Sheet` after the longest part that exists; either part may hold a `#`."""
    path = location
    while not exists(path) and "#" in path:
        path = path.rpartition("#")[0]
    return path, location[len(path) + 1 :] or None


def refuse_two_tables(fragment: str | None, table: str | None) -> None:
    """Refuse a `table` option that contradicts the location's `#table`."""
    if fragment and table and fragment != table:
        raise SourceError("give only one of #table and ", Option("table"), ".")


def file_part(location: str) -> str:
    """The location without its `#table`. Only a regular file can have one."""
    path = split_fragment(location)[0]
    return path if exists(path) and Path(path).is_file() else location


def has_wildcard(name: str) -> bool:
    return bool(_WILDCARD.search(name))


def split_glob(pattern: str) -> tuple[Path, tuple[str, ...]]:
    """The folder where a glob starts, and the names to match below it."""
    root, names = Path(), PurePath(pattern).parts
    while len(names) > 1 and (not has_wildcard(names[0]) or exists(str(root / names[0]))):
        root, names = root / names[0], names[1:]
    return root, names
