"""A folder that keeps each finished table's result, so that a killed run can go on."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.files import whole_file, writing
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Tables
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.options import SIDES
from arrowdiff.result import storing
from arrowdiff.result.tables import TableResult
from arrowdiff_connectors.interface import Message, Option, local_root, redact

VERSION = 1

_RUN_FILE = "arrowdiff-run.json"
_TABLE_FILES = "arrowdiff-table-*.json"
#: No table's result depends on these, so they may change, as after a kill for lack of memory.
_FREE_SETTINGS = (
    *("jobs", "memory_limit", "threads", "temp_dir"),
    *("resume", "output", "format", "record", "store"),
)


class ResumeFolder:
    """Stores finished tables' results. It belongs to one run, until that run ends.

    Settings are kept only as digests, since they can quote values.
    """

    def __init__(self, job: Job, folder: Path, sources: Tables) -> None:
        self._folder = folder
        self._stamps: dict[TableTask, str] = {}
        digests = _digests(job, sources)
        with writing(str(folder)):
            folder.mkdir(parents=True, exist_ok=True)
        if (folder / _RUN_FILE).exists() and any(folder.glob(_TABLE_FILES)):
            self._run = self._earlier_run(digests)
        else:
            self.clear()
            self._run = os.urandom(8).hex()
            head = {"version": VERSION, "run": self._run, "settings": digests}
            with whole_file(folder / _RUN_FILE) as file:
                file.write(json.dumps(head, indent=2).encode())

    def kept(self, task: TableTask, tables: Tables) -> TableResult | None:
        """The task's result, if it was finished and its files have not changed since."""
        self._stamps[task] = _stamp(tables)
        try:
            kept = storing.loads(self._path(task).read_text(encoding="ascii"))
            if (kept["run"], kept["files"]) == (self._run, self._stamps[task]):
                return kept["result"]
        except (OSError, ValueError, KeyError, TypeError):
            pass  # what is missing or damaged is compared again
        return None

    def keep(self, task: TableTask, result: TableResult) -> TableResult:
        """Store the result, and return it with the time at which it was finished."""
        result = replace(result, finished_at=datetime.now(UTC).isoformat(timespec="seconds"))
        kept = {"run": self._run, "files": self._stamps[task], "result": result}
        with whole_file(self._path(task)) as file:
            file.write(storing.dumps(kept).encode())
        return result

    def clear(self) -> None:
        """End the run, so that none of it is ever used again."""
        with writing(str(self._folder)):
            for path in (self._folder / _RUN_FILE, *self._folder.glob(_TABLE_FILES)):
                path.unlink(missing_ok=True)

    def _path(self, task: TableTask) -> Path:
        name = _digest([task.name, task.pair.left, task.pair.right])
        return self._folder / _TABLE_FILES.replace("*", name)

    def _earlier_run(self, digests: Mapping[str, str]) -> str:
        way_out = "To start afresh, delete that folder or name another."
        try:
            head = json.loads((self._folder / _RUN_FILE).read_text(encoding="ascii"))
            version, run, earlier = head["version"], str(head["run"]), dict(head["settings"])
        except (OSError, ValueError, KeyError, TypeError):
            raise ArrowDiffError(f"{self._folder / _RUN_FILE} cannot be read. {way_out}") from None
        if version != VERSION:
            raise ArrowDiffError(f"{self._folder} was written by a later arrowdiff. {way_out}")
        for name in {**digests, **earlier}:
            if digests.get(name) != earlier.get(name):
                raise ArrowDiffError(
                    f"{self._folder} holds an unfinished run, which had ",
                    _other(name),
                    f". {way_out}",
                )
        return run


def _other(name: str) -> str:
    if name in SIDES:
        return f"another {name} source"
    if name == "tables":
        return "other settings under [tables]"
    return Message("another setting for ", Option(name))


def _digests(job: Job, sources: Tables) -> dict[str, str]:
    settings: dict[str, Any] = {
        name: value for name, value in job.config.settings.items() if name not in _FREE_SETTINGS
    }
    settings["tables"] = job.config.tables
    if "rules" in settings:
        settings["rules"] = job.options.rules
    if job.format == "html":  # a page carries more of each table
        settings["format"] = job.format
    for side, source in zip(SIDES, sources, strict=True):
        root = local_root(str(settings[side]), source.options)
        settings[side] = str(root.resolve()) + str(settings[side]) if root else source.name
    return {name: _digest(value) for name, value in settings.items()}


def _stamp(tables: Tables) -> str:
    stamps = []
    for side, table in zip(SIDES, tables, strict=True):
        with blaming(side, table.name):
            stats = [(path.name, path.stat()) for path in table.files()]
        stamps.append([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
    return _digest(stamps)


def _digest(value: object) -> str:
    """Hash what identifies a run, without passwords: a short one could be guessed from it."""
    text = redact(json.dumps(value, sort_keys=True, default=str))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
