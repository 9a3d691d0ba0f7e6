"""Recording a run from Python."""

import inspect
import numbers
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.privacy import canonical
from arrowdiff.runs.recording import interpreter
from arrowdiff.runs.recording.environment import hash_text
from arrowdiff.runs.recording.lifecycle import Recording, ending
from arrowdiff.runs.store import Folder


class Node:
    """One step of a run. In a `with` block it is timed, and an exception marks it as failed."""

    def __init__(self, recording: Recording, name: str) -> None:
        self._recording = recording
        self._name = name
        self._reported: set[str] = set()
        self._start = 0.0

    def report(self, **metrics: Any) -> None:
        """Set any of status, error, cached, retries, seconds, rows, bytes, peak_memory, spill,
        http_retries, rate_limits, rejects and skips."""
        self._note(**metrics)
        self._reported |= set(metrics)

    def __enter__(self) -> Self:
        # This is what stays on record if the process is killed inside the node.
        self._note_unless_reported(status="interrupted")
        self._start = time.perf_counter()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        seconds = round(time.perf_counter() - self._start, 6)
        if error:
            self._reported.discard("status")
        self._note_unless_reported(seconds=seconds, **ending(error))

    def _note_unless_reported(self, **metrics: Any) -> None:
        self._note(**{key: value for key, value in metrics.items() if key not in self._reported})

    def _note(self, **metrics: Any) -> None:
        self._recording.note({"execution": {"nodes": {self._name: _plain(metrics)}}})


class Run:
    """A run that is being recorded. Its methods may be called from any thread."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._starting_node = threading.Lock()

    @property
    def id(self) -> str:
        """The id of the receipt. Inside a wrapped command, it is the wrapper's."""
        return self._recording.draft.id

    def node(self, name: str, *, code: object = None, **metrics: Any) -> Node:
        """Add a step. `code` is its SQL or its configuration, of which only a hash is kept.

        To start a node again after it has failed counts as a retry.
        """
        if code is not None:
            text = self._recording.draft.privacy.text(canonical(code))
            self._recording.note({"code": {"nodes": {name: hash_text(text)}}})
        node = Node(self._recording, name)
        with self._starting_node:
            before = self._recording.draft.facts["execution"].get("nodes", {}).get(name, {})
            retried = before.get("status") == "failed"
            node._note(status="succeeded", cached=False, retries=before.get("retries", 0) + retried)
        node.report(**metrics)
        return node

    def check(
        self,
        name: str,
        passed: bool,
        *,
        failures: int | None = None,
        kind: Literal["check", "contract", "anomaly"] = "check",
    ) -> None:
        """Add a quality result. `failures` counts the rows that broke it."""
        check = {"kind": kind, "status": "passed" if passed else "failed", "failures": failures}
        self._recording.note({"quality": {"checks": {name: _plain(check)}}})

    def input(
        self,
        source: Any = None,
        *,
        name: str | None = None,
        generation: object = None,
        items: int | None = None,
        chunks: int | None = None,
    ) -> None:
        """Hash a source now. With only a name, add facts about one, such as an API."""
        facts = _plain({"generation": _text(generation), "items": items, "chunks": chunks})
        self._recording.add_input(source, name, facts)

    def output(
        self, source: Any = None, *, name: str | None = None, generation: object = None
    ) -> None:
        """Add an asset. A file or table is hashed when the run ends, and data in memory now."""
        self._recording.add_output(source, name, {"generation": _text(generation)})

    def watermark(self, name: str, *, before: object = None, after: object = None) -> None:
        """Say from where an incremental read started, and where it ended. Both are kept as text."""
        ends = {"before": _text(before), "after": _text(after)}
        self._recording.note({"inputs": {"watermarks": {name: ends}}})

    def report(self, **metrics: Any) -> None:
        """Set metrics of the whole run. They are those of `Node.report`."""
        self._recording.note({"execution": _plain(metrics)})


@contextmanager
def _recorded(recording: Recording) -> Iterator[Run]:
    with recording:
        yield Run(recording)


def record(
    name: str,
    *,
    inputs: Iterable[Any] = (),
    outputs: Iterable[Any] = (),
    code: Iterable[str | os.PathLike[str]] | None = None,
    params: Mapping[str, Any] | None = None,
    public: Iterable[str] = (),
    secrets: Mapping[str, str] | None = None,
    upstream: Mapping[str, str] | None = None,
    release: str | None = None,
    environment: str | None = None,
    trigger: str | None = None,
    actor: str | None = None,
    partition: object = None,
    backfill: bool | None = None,
    keep_outputs: bool = False,
    store: Folder | None = None,
) -> AbstractContextManager[Run]:
    """Record a `with` block as a run. It leaves a receipt however the block ends.

    `code` is by default the file that calls this. Parameters that `public` does not name are stored
    as keyed digests. Inside `arrowdiff runs record`, the facts go into the wrapper's receipt.
    """
    if not isinstance(name, str) or not name:
        raise ArrowDiffError("a run needs a name, as text.")
    if code is None:
        frame = inspect.currentframe()
        caller = frame and frame.f_back and frame.f_back.f_code.co_filename
        code = [caller] if caller and Path(caller).is_file() else []
    recording = Recording(
        name,
        "python",
        store,
        inputs=_listed(inputs),
        outputs=_listed(outputs),
        code=_listed(code),
        params=params,
        public=_listed(public),
        secrets=secrets,
        keep_outputs=keep_outputs,
        may_join=True,
        release=release,
        environment=environment,
        trigger=trigger,
        actor=actor,
        partition=_text(partition),
        backfill=backfill,
        upstream=upstream,
    )
    recording.note({"runtime": interpreter.describe()})
    return _recorded(recording)


def _listed(values: Any) -> list[Any]:
    """Make a list of the values, or of the one path or frame."""
    single = isinstance(values, str) or hasattr(values, "__arrow_c_stream__")
    return list(values) if isinstance(values, Iterable) and not single else [values]


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _plain(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Turn numpy's numbers into Python's."""
    return {
        key: value.item() if isinstance(value, numbers.Number) and hasattr(value, "item") else value
        for key, value in metrics.items()
    }
