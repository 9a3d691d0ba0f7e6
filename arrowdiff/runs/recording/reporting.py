"""How a wrapped command adds to its receipt: it leaves JSON files in the wrapper's folder."""

import itertools
import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.runs.layout import GROUPS, FactType, LayoutError, Shape, checked, merge
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.receipt import Draft
from arrowdiff.runs.store import STORE_VARIABLE

_REPORTS_VARIABLE = "ARROWDIFF_RUN_REPORTS"
_ID_VARIABLE = "ARROWDIFF_RUN_ID"
_KEEP_VARIABLE = "ARROWDIFF_RUN_KEEPS_OUTPUTS"
_LARGEST_REPORT_MB = 16
_REPORT: dict[str, Shape] = {**GROUPS, "public": FactType.COMMAND, "warnings": FactType.COMMAND}
_serial = itertools.count()


@dataclass(frozen=True)
class Wrapper:
    """What `arrowdiff runs record` tells its command, through the environment."""

    reports: Path
    run_id: str
    store: Path | None
    keep_outputs: bool

    @classmethod
    def around_this_process(cls) -> Self | None:
        reports, store = os.environ.get(_REPORTS_VARIABLE), os.environ.get(STORE_VARIABLE)
        # A daemon that a wrapped command started keeps the variables after the wrapper has gone.
        if not reports or not Path(reports).is_dir():
            return None
        keep = bool(os.environ.get(_KEEP_VARIABLE))
        run_id = os.environ.get(_ID_VARIABLE, "")
        return cls(Path(reports), run_id, Path(store) if store else None, keep)

    def environment(self) -> dict[str, str]:
        return {
            **os.environ,
            _REPORTS_VARIABLE: str(self.reports),
            _ID_VARIABLE: self.run_id,
            STORE_VARIABLE: str(self.store),
            _KEEP_VARIABLE: "1" if self.keep_outputs else "",
        }

    def tell(
        self, facts: Mapping[str, Any], privacy: Privacy, warnings: Sequence[str] = ()
    ) -> None:
        """Report at once, so that the facts outlive a process that is killed."""
        report = privacy.scrubbed(facts, GROUPS) | {"warnings": list(warnings)}
        report["public"] = [privacy.text(name) for name in privacy.public]
        name = f"{time.time_ns():020}-{os.getpid()}-{next(_serial):09}.json"
        if self.reports.is_dir():
            try:
                (self.reports / name).write_text(json.dumps(report), encoding="ascii")
            except OSError as error:
                raise ArrowDiffError(
                    f"cannot report to the recorder in {self.reports}: {error.strerror}."
                ) from error

    def gather(self, draft: Draft) -> dict[str, Any]:
        """The facts in every report, merged in the order of the files' names."""
        facts: dict[str, Any] = {}
        for path in sorted(self.reports.glob("*.json")):
            try:
                data = parse_json(read_bytes(path, _LARGEST_REPORT_MB), path.name)
                report = checked(data, _REPORT, path.name)
            except (ArrowDiffError, LayoutError) as error:
                draft.warnings.append(f"A report of the command was left out: {error}")
                continue
            draft.privacy.public.update(report.pop("public", ()))
            draft.warnings += report.pop("warnings", ())
            invocation = report.get("invocation", {})
            invocation.pop("command", None)
            if "parameters" in invocation:
                invocation["parameters"] = draft.privacy.parameters(invocation["parameters"])
            merge(facts, report)
        return facts
