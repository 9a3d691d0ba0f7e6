"""Writing files that appear whole or not at all, and never in the place of a source."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from arrowdiff.errors import ArrowDiffError
from arrowdiff.signals import discard_rest, postponed
from arrowdiff_connectors.interface import Option

_REPORT_SUFFIXES = {
    **{".md": "markdown", ".markdown": "markdown", ".json": "json"},
    **{".html": "html", ".htm": "html", ".xlsx": "xlsx"},
}
_OTHER_FORMATS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".odp", ".pages", ".numbers"),
    *(".xls", ".xlsb", ".xlsm", ".ods", ".xml", ".yaml", ".yml", ".toml", ".ipynb", ".tex"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".zip", ".tar", ".gz", ".bz2", ".xz", ".zst"),
    *(".tsv", ".orc", ".avro", ".db", ".sqlite", ".duckdb"),
)


def format_by_name(name: str) -> str:
    return _REPORT_SUFFIXES.get(Path(name).suffix.lower(), "table")


def refuse_misleading_name(name: str, format: str, formats: Collection[str]) -> None:
    """Refuse a report's name that promises a format that the file will not have.

    One text format may have the suffix of another, since the file still opens.
    """
    suffix = Path(name).suffix.lower()
    promised = _REPORT_SUFFIXES.get(suffix, "table" if suffix == ".txt" else format)
    if "xlsx" in formats and (promised == "xlsx") != (format == "xlsx"):
        raise ArrowDiffError(
            f"the name {name} promises a format other than {format}. Rename it, or leave out ",
            Option("format"),
            ".",
        )
    if suffix in _OTHER_FORMATS or (promised == "xlsx" and promised not in formats):
        endings = {reported: suffix for suffix, reported in reversed(_REPORT_SUFFIXES.items())}
        known = ", ".join(endings.get(offered, ".txt") for offered in formats)
        raise ArrowDiffError(
            f"the name {name} promises a format that this report is not written in. "
            f"A report's name can end in {known}."
        )


@contextmanager
def whole_files(names: Iterable[str]) -> Iterator[dict[str, BinaryIO]]:
    """Open files to write. They all appear when the block ends cleanly, or none does."""
    with ExitStack() as renaming, ExitStack() as stack:
        files = {name: stack.enter_context(_draft(name)) for name in names}
        yield files
        # A full disk shows here, before any of the files has taken its name.
        for name, file in files.items():
            with writing(name):
                file.flush()
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    os.fsync(file.fileno())
                file.close()
        renaming.enter_context(postponed())


@contextmanager
def whole_file(path: str | Path) -> Iterator[BinaryIO]:
    """Open one file that appears only when it is whole. The block must only write it."""
    with whole_files([str(path)]) as files, writing(str(path)):
        yield files[str(path)]


@contextmanager
def _draft(name: str) -> Iterator[BinaryIO]:
    """Write to a hidden neighbour, which takes the name only if the block ends cleanly."""
    with writing(name):
        # A device or a pipe, such as /dev/null or >(gzip), cannot be replaced.
        in_place = Path(name).exists() and not Path(name).is_file()
        path = Path(name) if in_place else Path(os.path.realpath(name))
        draft = path if in_place else path.with_name(f".arrowdiff-{os.urandom(6).hex()}.tmp")
        if path.exists() and not os.access(path, os.W_OK):
            raise ArrowDiffError(f"cannot write {name}: it is read-only.")
    try:
        with ExitStack() as stack:
            with writing(name):
                file = stack.enter_context(draft.open("wb" if in_place else "xb"))
                stack.enter_context(abandoned_on_error(file))
                if not in_place and path.exists():
                    shutil.copymode(path, draft)
            yield file
        if not in_place:
            with writing(name):
                draft.replace(path)
    finally:
        if not in_place:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def abandoned_on_error(file: BinaryIO) -> Iterator[None]:
    """After an error the file gets no more bytes.

    A footer would make a short export look whole, and a flush could wait on a pipe for ever.
    """
    try:
        yield
    except BaseException:
        if not file.closed:
            discard_rest(file)
        raise


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Turn a failure to write into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ArrowDiffError(f"cannot write {name}: {error.strerror or error}.") from error


def refuse_clashes(outputs: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, lies in an input's folder, or is another output."""
    read = {_identity(path) for path in inputs if os.path.isfile(path) or os.path.isdir(path)}  # noqa: PTH112, PTH113
    written: set[Path] = set()
    for name in outputs:
        path = Path(os.path.realpath(name))  # `resolve` would raise on a loop of links
        if any(_identity(part) in read for part in (path, *path.parents)):
            raise ArrowDiffError(
                f"cannot write {name}: it is part of what this comparison reads. "
                "Choose another place."
            )
        if path in written and str(path) != os.devnull:
            raise ArrowDiffError(f"{name} is named for two outputs. Give each a file of its own.")
        written.add(path)


def _identity(path: Path) -> tuple[int, int] | None:
    """The device and inode, which all links to a file and all spellings of its name share."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
