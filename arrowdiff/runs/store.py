"""A folder of receipts. Each writer makes a file of its own, so none needs a lock."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import whole_file
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.runs.receipt import Receipt, parse_receipt
from arrowdiff_connectors.interface import redact

Folder: TypeAlias = str | os.PathLike[str]

DEFAULT_STORE = Path(".arrowdiff", "runs")
STORE_VARIABLE = "ARROWDIFF_RUNS_STORE"

IF_DAMAGED = "Restore that file, or move it out of the store to go on without that run."

_LARGEST_RECEIPT_MB = 64
_AGES = {"latest": 0, "previous": 1}
# The start time in the name orders the store without a read, damaged receipts included.
_FILE_NAME = re.compile(r"(?P<time>[0-9]{8}T[0-9]{12})Z-(?P<id>[0-9a-f]{12})")


def read_receipt(path: Path) -> Receipt:
    return parse_receipt(parse_json(read_bytes(path, _LARGEST_RECEIPT_MB), path), path)


class Store:
    def __init__(self, folder: Folder | None = None) -> None:
        # Absolute, because a job may change its working folder while it runs.
        self.folder = Path(folder or os.environ.get(STORE_VARIABLE) or DEFAULT_STORE).absolute()
        self.kept_outputs = self.folder / "outputs"

    def prepare(self) -> None:
        """Find out before a run, and not after it, that its receipt cannot be written."""
        import tempfile

        with self._using("write to"):
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()

    def add(self, receipt: Receipt) -> None:
        """Store a receipt. One that is there already stays as it is."""
        path = self.folder / f"{_time_of(receipt)}Z-{receipt.id}.json"
        with self._using("write to"):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                with whole_file(path) as file:
                    text = json.dumps(receipt.as_json(), indent=2, ensure_ascii=False)
                    file.write(f"{text}\n".encode())

    def paths(self) -> list[Path]:
        """The receipts' files, the latest run first."""
        return [path for _, path in self._placed()]

    def names(self) -> list[str]:
        """The names of the runs that can be read."""
        names = set()
        for path in self.paths():
            with suppress(ArrowDiffError, OSError):
                names.add(_name_in(path, path.stat().st_mtime_ns))
        return sorted(names)

    def _placed(self) -> list[tuple[tuple[str, str], Path]]:
        with self._using("read"):
            try:
                files = [path for path in self.folder.iterdir() if path.suffix == ".json"]
            except FileNotFoundError:
                return []
        return sorted(((_time_and_id(path), path) for path in files), reverse=True)

    def _runs(self) -> dict[tuple[str, str], Path]:
        """By time and id, the latest first. A copy of a receipt is no second run."""
        return dict(self._placed())

    def receipts(
        self, name: str | None = None, before: str | None = None
    ) -> Iterator[Receipt | ArrowDiffError]:
        """Each receipt, or the reason why it cannot be read, the latest run first."""
        last = self.find(before) if before else None
        for place, path in self._runs().items():
            if last and place >= (_time_of(last), last.id):
                continue
            try:
                receipt = read_receipt(path)
            except ArrowDiffError as error:
                yield error
            else:
                if name in (None, receipt.name):
                    yield receipt

    def find(self, reference: str, name: str | None = None) -> Receipt:
        """The run with this id or prefix, or `latest` or `previous` among those with this name."""
        if reference in _AGES:
            return self._by_age(reference, name)
        prefix = reference.lower()
        found = [path for (_, id), path in self._runs().items() if id.startswith(prefix)]
        if not found or not reference:
            raise ArrowDiffError(
                f"there is no run {redact(reference)!r} in {self.folder}. "
                "Give an id from `arrowdiff runs list`, latest or previous."
            )
        if len(found) > 1:
            ids = " and ".join(_time_and_id(path)[1] for path in found[:2])
            raise ArrowDiffError(
                f"{len(found)} runs start with {reference!r}, such as {ids}. Give more of the id."
            )
        return read_receipt(found[0])

    def _by_age(self, reference: str, name: str | None) -> Receipt:
        if reference == "previous" and name is None and self.paths():
            name = self._by_age("latest", None).name
        count = 0
        for receipt in self.receipts(name):
            wanted = count == _AGES[reference]
            # To pass over a damaged receipt would answer with another run than the one meant.
            if isinstance(receipt, ArrowDiffError) and (wanted or name is not None):
                raise ArrowDiffError(f"cannot find the {reference} run: {receipt} {IF_DAMAGED}")
            if isinstance(receipt, Receipt) and wanted:
                return receipt
            count += 1
        held = ("only one run" if count else "no run") + (f" called {name!r}" if name else "")
        raise ArrowDiffError(
            f"there is no {reference} run: {self.folder} holds {held}. "
            "Record one with `arrowdiff runs record`, or name another store."
        )

    @contextmanager
    def _using(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ArrowDiffError(
                f"cannot {verb} the store {self.folder}: {error.strerror}. Name another store."
            ) from error


@lru_cache(1 << 16)
def _name_in(path: Path, _modified: int) -> str:
    """Read a run's name. It is cached, since the web view asks for all on every page."""
    return read_receipt(path).name


def _time_and_id(path: Path) -> tuple[str, str]:
    if match := _FILE_NAME.fullmatch(path.stem):
        return match["time"], match["id"]
    try:
        renamed = read_receipt(path)
    except ArrowDiffError:
        return "", path.stem.lower()
    return _time_of(renamed), renamed.id


def _time_of(receipt: Receipt) -> str:
    digits = re.sub(r"\D", "", receipt.started_at.isoformat(timespec="microseconds"))
    return f"{digits[:8]}T{digits[8:20]}"


def load(
    reference: str | os.PathLike[str] = "latest",
    *,
    store: Folder | None = None,
    name: str | None = None,
) -> Receipt:
    """Read a receipt by its id, a unique prefix, its path, `latest` or `previous`.

    With `name`, `latest` and `previous` count only the runs of that name. Without,
    `previous` is the run before `latest` that has the same name.
    """
    if isinstance(reference, str) and re.fullmatch(r"[\w-]*", reference):
        return Store(store).find(reference, name)
    return read_receipt(Path(reference))


def history(*, store: Folder | None = None, name: str | None = None) -> list[Receipt]:
    """The receipts that can be read, the latest run first."""
    return [receipt for receipt in Store(store).receipts(name) if isinstance(receipt, Receipt)]
