"""Which files of a folder or a glob hold data, and in what order."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from pyarrow import fs

from arrowdiff_connectors import registry
from arrowdiff_connectors.errors import SourceError, library_faults

_SPARK_LOG = "_spark_metadata"
#: Where a Hadoop, Hive or Spark job writes until it commits.
_SCRATCH = re.compile(r"_temporary|\.(?:hive|spark)-staging.*")
#: Markers, locks and the folders of tools. Any other hidden name may hold rows.
_OF_A_TOOL = re.compile(
    r"_(?:SUCCESS|FAILURE|DONE|logs|\$folder\$|(?:common_|spark_)?metadata|(?:committed|started)_.*)"
    r"|\._.*|~\$.*|\.~lock\..*|\.(?:git|hg|svn|dvc|venv|cache|ipynb_checkpoints|Trash.*)"
)
#: A folder with one of these in it is a table only as its log says.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
#: Notes, code, pictures and checksums lie beside data. Any other file may hold rows.
_NO_DATA = re.compile(
    r"(?:read.?me|(?:check|md5|sha\d+)sums?)(?:\.txt)?"
    r"|licen[cs]e|notice|changelog|manifest|makefile|success"
    r"|thumbs\.db|.*\.(?:md|rst|html?|pdf|docx?|pptx?|png|jpe?g|gif|svg"
    r"|crc|md5|sha\d*|sig|asc|manifest|lock"
    r"|sql|py|r|sh|ipynb|ya?ml|toml|ini|cfg|avsc|xsd|csvt|prj)",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """A file or a folder. `name` is its path below the root, with forward slashes."""

    name: str
    path: str
    is_folder: bool
    size: int | None
    modified: int | None
    #: Some programs pass over it, for the first character of its name or of a folder's above it.
    is_hidden: bool = False


class Listing:
    def __init__(self, filesystem: fs.FileSystem, root: str) -> None:
        self.filesystem = filesystem
        self.root = Entry("", root, True, None, None)
        #: What was passed over though it may hold rows, by name, and why.
        self.left_out: dict[str, str] = {}
        self.spark_logs: set[str] = set()

    def table_format(self) -> str | None:
        """`Delta`, `Iceberg` or `Hudi`, where the root is such a table."""
        return self._table_format(self._infos(self.root.path))

    def files(self, pattern: Sequence[str]) -> list[Entry]:
        """The files that match, and all below the folders that match."""
        self._refuse_part_of_table()
        matches = self._match(self.root, pattern)
        found = (file for entry in matches for file in self._walk(entry))
        wanted = (file for file in found if not file.is_hidden or may_be_data(file, None))
        return self._committed(_in_order(wanted), whole=not pattern)

    def matches(self, pattern: Sequence[str]) -> list[Entry]:
        """The files and folders that match, as tables. A hidden one is too, if it may hold rows."""
        return _in_order(
            entry._replace(is_hidden=False)
            for entry in self._match(self.root, pattern)
            if not entry.is_hidden or any(may_be_data(file, None) for file in self._walk(entry))
        )

    def _committed(self, files: list[Entry], whole: bool) -> list[Entry]:
        """Keep the files that a Spark stream has committed, and refuse if one is missing.

        Names are counted, since one task gives its files in different partitions the same name.
        """
        for log in self.spark_logs:
            folder, unseen = log.removesuffix(_SPARK_LOG), _committed_names(self.filesystem, log)
            for file in (file for file in files if file.path.startswith(folder)):
                if (name := PurePosixPath(file.name).name) in unseen:
                    unseen[name] -= 1
                else:
                    self.left_out[file.name] = "not committed by the Spark stream"
            if whole and folder.startswith(self.root.path) and +unseen:
                raise SourceError(f"{min(+unseen)} is missing, though {_SPARK_LOG} lists it.")
        return [file for file in files if file.name not in self.left_out]

    def _match(self, entry: Entry, pattern: Sequence[str]) -> Iterator[Entry]:
        if not pattern:
            yield entry
        elif entry.is_folder:
            if pattern[0] == "**":
                yield from self._match(entry, pattern[1:])
            for child in self._children(entry, pattern[0]):
                yield from self._match(child, pattern if pattern[0] == "**" else pattern[1:])

    def _walk(self, entry: Entry) -> Iterator[Entry]:
        if entry.is_folder:
            for child in self._children(entry, "*"):
                yield from self._walk(child)
        else:
            yield entry

    def _children(self, folder: Entry, pattern: str) -> Iterator[Entry]:
        infos = self._infos(folder.path)
        if table_format := self._table_format(infos):
            raise _inside_table(folder.name or "it", table_format)
        for info in infos:
            if not fnmatchcase(info.base_name, pattern):
                continue
            name = f"{folder.name}/{info.base_name}".lstrip("/")
            is_hidden = _is_hidden(info.base_name) and info.base_name[0] != pattern[0]
            if is_hidden and _SCRATCH.fullmatch(info.base_name):
                self.left_out[name + _slash(name)] = "not committed by its job"
            elif is_hidden and _OF_A_TOOL.fullmatch(info.base_name):
                continue
            elif info.type in (fs.FileType.File, fs.FileType.Directory):
                is_folder, is_hidden = not info.is_file, is_hidden or folder.is_hidden
                yield Entry(name, info.path, is_folder, info.size, info.mtime_ns, is_hidden)
            elif not is_hidden:  # an editor's lock is a hidden link to nothing
                raise SourceError(f"{name}{_slash(name)} is a broken link, or no regular file.")

    def _infos(self, path: str) -> list[fs.FileInfo]:
        try:
            infos = children(self.filesystem, path)
        except OSError as error:
            raise SourceError(f"its files cannot be listed: {error}") from error
        if isinstance(self.filesystem, fs.LocalFileSystem):
            # Arrow leaves out a link whose target is gone, which would pass for a shorter table.
            listed = {info.base_name for info in infos}
            infos += [fs.FileInfo(f"{path}/{n}") for n in os.listdir(path) if n not in listed]  # noqa: PTH208
            return infos
        if odd := [
            info.path for info in infos if "//" in info.path or info.path.rstrip("/") == path
        ]:
            raise SourceError(
                f"a key that starts with {odd[0].rstrip('/')}// has an empty name in it, which "
                "pyarrow cannot read. Rename that object."
            )
        # Some tools mark a folder with an empty object of its name.
        folders = {info.path for info in infos if not info.is_file}
        return [
            info for info in infos if not (info.is_file and not info.size and info.path in folders)
        ]

    def _table_format(self, infos: list[fs.FileInfo]) -> str | None:
        self.spark_logs |= {info.path for info in infos if info.base_name == _SPARK_LOG}
        for info in infos:
            if info.base_name in _TABLE_LOGS:
                return _TABLE_LOGS[info.base_name]
            if info.base_name == "metadata" and info.type == fs.FileType.Directory:
                names = (inner.base_name for inner in self._infos(info.path))
                if any(name.endswith(".metadata.json") for name in names):
                    return "Iceberg"
        return None

    def _refuse_part_of_table(self) -> None:
        """Refuse a partition of a lake's table, since its files also hold deleted rows."""
        path = PurePosixPath(self.root.path)
        while "=" in path.name or path.name == "data":
            path = path.parent
            markers = [f"{path}/{name}" for name in (*_TABLE_LOGS, _SPARK_LOG, "metadata")]
            try:
                infos = [
                    i for i in self.filesystem.get_file_info(markers) if i.type.name != "NotFound"
                ]
            except OSError:  # access may be granted to the partition alone
                return
            if table_format := self._table_format(infos):
                raise _inside_table(str(path), table_format)


def children(filesystem: fs.FileSystem, path: str) -> list[fs.FileInfo]:
    """List a folder. On Google's store pyarrow omits unmarked folders, so infer them from keys."""
    if not isinstance(filesystem, fs.GcsFileSystem):
        return filesystem.get_file_info(fs.FileSelector(path))
    found = {}
    for info in filesystem.get_file_info(fs.FileSelector(path, recursive=True)):
        name, slash, _ = info.path[len(path) + 1 :].partition("/")
        child = fs.FileInfo(f"{path}/{name}", fs.FileType.Directory) if slash else info
        found[child.path, child.is_file] = child
    return list(found.values())


def _committed_names(filesystem: fs.FileSystem, log: str) -> Counter[str]:
    """Count the names in a Spark stream's log. Paths are no use, as the folder may have moved."""
    with library_faults("the output of a Spark stream"):
        infos = filesystem.get_file_info(fs.FileSelector(log))
        names = {
            info.base_name for info in infos if re.fullmatch(r"[0-9]+(\.compact)?", info.base_name)
        }
        # A compact file holds every batch up to its own.
        first = max((int(name.split(".")[0]) for name in names if "." in name), default=0)
        last = max((int(name.split(".")[0]) for name in names), default=-1)
        files = Counter[str]()
        for batch in range(first, last + 1):
            if not (name := max(names & {f"{batch}", f"{batch}.compact"}, default="")):
                raise SourceError(f"its {_SPARK_LOG} lacks batch {batch}.")
            with filesystem.open_input_file(f"{log}/{name}") as file:
                _version, *lines = file.read().splitlines()
            files.update(unquote(json.loads(line)["path"].rpartition("/")[2]) for line in lines)
        return files


def data_files(
    filesystem: fs.FileSystem, files: Sequence[Entry], format_name: str | None
) -> dict[Entry, registry.Connector]:
    """The files that are read, each with its connector."""
    files = [file for file in files if not file.is_hidden]
    files = [file for file in files if not _is_note(file)] or files
    known = {file: connector for file in files if (connector := registry.by_suffix(file.name))}
    # Hive names its files 000000_0.
    bare = [file for file in files if "." not in PurePosixPath(file.name).name]
    if format_name:
        wanted = registry.by_format(format_name)
        known = {file: connector for file, connector in known.items() if connector == wanted}
        known |= dict.fromkeys(bare if known else files, wanted)
    else:
        for file in bare if known else files:
            with filesystem.open_input_file(file.path) as stream:
                if connector := registry.by_magic(stream.read(registry.MAGIC_LENGTH)):
                    known[file] = connector
    # Beside other data, a .txt file may as well be a note as a part of the table.
    texts = {file for file in known if _is_plain_text(file)}
    skipped = texts if len(texts) < len(known) else set()
    return {file: known[file] for file in files if file in known and file not in skipped}


def may_be_data(unread: Entry, format_name: str | None) -> bool:
    """Whether a file that is not read may hold rows. Naming a format rules out the others."""
    connector = registry.by_suffix(unread.name)
    if format_name and connector and connector != registry.by_format(format_name):
        return False
    # Programs keep all sorts of files under names with a dot, so only those named as data count.
    if unread.is_hidden and not connector and re.search(r"(?:^|/)\.", unread.name):
        return False
    return bool(unread.size) and not _is_note(unread)


def _is_note(file: Entry) -> bool:
    return bool(_NO_DATA.fullmatch(PurePosixPath(file.name).name))


def _is_plain_text(file: Entry) -> bool:
    return file.name.lower().endswith(".txt")


def _slash(name: str) -> str:
    """Return the slash that must follow a partition's name for `hide_values` to recognise it."""
    return "/" if "=" in PurePosixPath(name).name else ""


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _inside_table(folder: str, table_format: str) -> SourceError:
    way_out = "Export it first." if table_format == "Hudi" else "Give the table's folder alone."
    return SourceError(
        f"{folder}{_slash(folder)} is a table in the {table_format} format, "
        f"whose files also hold deleted rows. {way_out}"
    )


def _in_order(entries: Iterator[Entry]) -> list[Entry]:
    """Each entry once, with part-2 before part-10."""

    def key(entry: Entry) -> tuple[list[str | int], str]:
        pieces = re.split(r"([0-9]+)", entry.name)
        return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)], entry.name

    return sorted(set(entries), key=key)
