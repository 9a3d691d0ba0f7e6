"""The life of a recorded run, from the hashes taken before it to its receipt."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from arrowdiff import signals
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.layout import GROUPS, LayoutError, checked, merge
from arrowdiff.runs.privacy import HIDDEN, Privacy
from arrowdiff.runs.receipt import Draft, Receipt
from arrowdiff.runs.recording import assets, environment
from arrowdiff.runs.recording.reporting import Wrapper
from arrowdiff.runs.store import Folder, Store
from arrowdiff.signals import postponed
from arrowdiff_connectors import ReadOptions

# File systems round the time of a write down, by up to this much.
_FILE_CLOCK_SECONDS = 2
# What only the user can say about a run lies in these groups, or else in the invocation.
_LABELS = {"release": "code", "environment": "runtime", "upstream": "inputs"}


def ending(error: BaseException | None) -> dict[str, Any]:
    """The status and error of a block that ended with this exception."""
    if isinstance(error, KeyboardInterrupt | signals.Terminated):
        return {"status": "interrupted"}
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return {"status": "succeeded"}
    return {"status": "failed", "error": f"{type(error).__name__}: {error}".removesuffix(": ")}


def peak_memory(of_children: bool = False) -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Recording:
    """Gathers facts from when it is entered, and writes the receipt when it is left."""

    def __init__(
        self,
        name: str,
        origin: str,
        store: Folder | None,
        *,
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        code: Sequence[str | os.PathLike[str]] | None = None,
        params: Mapping[str, Any] | None = None,
        public: Iterable[str] = (),
        secrets: Mapping[str, str] | None = None,
        keep_outputs: bool = False,
        may_join: bool = False,
        **labels: Any,
    ) -> None:
        privacy = Privacy(public, (secrets or {}).values())
        # A data diff's checks are named by arrowdiff, never after its options.
        parameters = privacy.parameters(params or {}, in_names=origin != "diff")
        parameters |= dict.fromkeys(secrets or {}, HIDDEN)
        self.draft = Draft(name, origin, privacy, {"execution": {}})
        #: Set once the receipt is in the store.
        self.receipt: Receipt | None = None
        self._wrapper = Wrapper.around_this_process() if may_join else None
        self._store = Store(self._wrapper.store if self._wrapper else store)
        if self._wrapper:
            self.draft.id = self._wrapper.run_id
        self._keep_outputs = keep_outputs or bool(self._wrapper and self._wrapper.keep_outputs)
        self._declared = (inputs, outputs, code)
        self._unhashed_outputs: dict[str, tuple[Any, Any]] = {}
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._start = time.perf_counter()
        self.note({"invocation": {"parameters": parameters}})
        for label, value in labels.items():
            self.note({_LABELS.get(label, "invocation"): {label: None if value == {} else value}})

    def as_wrapper(self, reports: Path) -> Wrapper:
        return Wrapper(reports, self.draft.id, self._store.folder, self._keep_outputs)

    def note(self, facts: Mapping[str, Any]) -> None:
        """Add facts, laid out as in a receipt."""
        try:
            facts = checked(facts, GROUPS, "run")
        except LayoutError as error:
            raise ArrowDiffError(self.draft.privacy.text(str(error))) from None
        with self._lock:
            merge(self.draft.facts, facts)
            if self._wrapper:
                self._wrapper.tell(facts, self.draft.privacy)

    def add_input(
        self,
        source: Any,
        name: str | None,
        facts: Mapping[str, Any],
        reading: ReadOptions | None = None,
    ) -> None:
        name = _name_of(source, name and self.draft.privacy.name(name))
        self.note({"inputs": {"sources": {name: facts}}})
        if source is not None:
            self.note({"inputs": {"sources": {name: self._hashed("input", name, source, reading)}}})

    def add_output(self, source: Any, name: str | None, facts: Mapping[str, Any]) -> None:
        name = _name_of(source, name and self.draft.privacy.name(name))
        uri = assets.uri_of(source)
        self.note({"output": {"assets": {name: {**facts, "uri": uri}}}})
        if uri is not None:
            # The job may change its working folder before the output is hashed.
            path = assets.local_path(source) if isinstance(source, str | os.PathLike) else None
            source = path.absolute() if path else source
            self._unhashed_outputs.setdefault(name, (source, assets.stamps(source)))
        elif source is not None:
            self._hash_output(name, source)

    def __enter__(self) -> Self:
        inputs, outputs, code = self._declared
        self._store.prepare()
        if code is not None:
            data = {assets.uri_of(place) or "" for place in (*inputs, *outputs, self._store.folder)}
            self.note({"code": environment.code_facts(code, data)})
        self.note({"runtime": environment.machine_facts()})
        for source in (*inputs, *outputs):
            _name_of(source, None)
        self._cleanup.enter_context(signals.raising_on_sigterm())
        try:
            for source in outputs:
                self.add_output(source, None, {})
            for source in inputs:
                self.add_input(source, None, {})
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        self._start = time.perf_counter()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self._cleanup:
            try:
                with postponed():
                    self._note_ending(error)
                self._hash_outputs(self.draft.facts["execution"]["status"])
            except (KeyboardInterrupt, signals.Terminated):
                self.draft.warnings.append("The recorder was stopped before it hashed all outputs.")
                raise
            finally:
                with postponed():
                    self._finish(error)

    def _note_ending(self, error: BaseException | None) -> None:
        execution = self.draft.facts["execution"]
        measured = ending(error) | {"seconds": round(time.perf_counter() - self._start, 6)}
        if self.draft.origin != "command" and not self._wrapper:
            measured["peak_memory"] = peak_memory()
        if error and execution.get("status") == "succeeded":
            del execution["status"]
        self.note({"execution": {key: measured[key] for key in measured.keys() - execution}})

    def _finish(self, error: BaseException | None) -> None:
        if self._wrapper:
            self._wrapper.tell({}, self.draft.privacy, self.draft.safe_warnings())
            return
        code = self.draft.facts.get("code", {})
        if "files" in code:
            code["hash"] = environment.hash_listing(code["files"])
        if "uncommitted" in code:
            code["uncommitted"] = assets.outside(code["uncommitted"], self._not_code())
        with self._lock:
            receipt = self.draft.seal()
        try:
            self._store.add(receipt)
        except ArrowDiffError as failure:
            # How the job ended matters more than its receipt, so the failure must not hide that.
            exit_code = receipt.execution.get("exit_code")
            ended = f"status {receipt.status}" if exit_code is None else f"exit code {exit_code}"
            message = f"the run ended with {ended}, but has no receipt: {failure}"
            if not isinstance(error, Exception):
                raise ArrowDiffError(message) from failure.__cause__
            error.add_note(f"arrowdiff: {message}")
        else:
            self.receipt = receipt

    def _not_code(self) -> list[str]:
        """The run's data, lock files and store. Call it last: a run names data as it goes."""
        facts = self.draft.facts
        data = (
            *facts.get("inputs", {}).get("sources", {}).values(),
            *facts.get("output", {}).get("assets", {}).values(),
        )
        uris = [asset["uri"] for asset in data if "uri" in asset]
        return [*uris, *facts.get("runtime", {}).get("lock_files", ()), str(self._store.folder)]

    def _hash_outputs(self, status: str) -> None:
        declared = set(map(assets.uri_of, self._declared[1]))
        start_ns = (self.draft.started_at.timestamp() - _FILE_CLOCK_SECONDS) * 1e9
        for name, (source, before) in self._unhashed_outputs.items():
            touched = assets.stamps(source) != before
            # An output that is named during the run may have been written just before.
            earlier = before and (name in declared or all(at < start_ns for *_, at in before))
            if status == "succeeded" and earlier and not touched:
                self.draft.warnings.append(
                    f"The output {name} was not written by this run: "
                    "what is recorded was there before."
                )
            # After a failure, an output that was not touched is what an earlier run left.
            if status == "succeeded" or (status == "failed" and touched):
                self._hash_output(name, source)

    def _hash_output(self, name: str, source: Any) -> None:
        facts = self._hashed("output", name, source) | {"uri": None}
        self.note({"output": {"assets": {name: facts}}})

    def _hashed(
        self, role: str, name: str, source: Any, reading: ReadOptions | None = None
    ) -> dict[str, Any]:
        keep_in = self._store.kept_outputs if role == "output" and self._keep_outputs else None
        start = time.perf_counter()
        with signals.heeded():
            facts, trouble = assets.fingerprint(source, reading, keep_in)
        if role == "input" and "content_hash" in facts:
            facts |= assets.stored_form(source)
        # Hashing is no part of the job's duration.
        self._start += time.perf_counter() - start
        if trouble:
            self.draft.warnings.append(f"The {role} {name} was not fully recorded: {trouble}.")
        return facts


def _name_of(source: Any, name: str | None) -> str:
    if isinstance(source, str) and not source:
        raise ArrowDiffError("an input or output is the empty text. Give a path or a URI.")
    if name := name or assets.uri_of(source):
        return name
    raise ArrowDiffError(
        "data in memory needs a name: use run.input(data, name=...) or run.output(data, name=...)."
    )
