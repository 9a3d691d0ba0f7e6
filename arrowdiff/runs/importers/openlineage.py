"""OpenLineage run events. A run whose parent is among the events becomes a node of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from arrowdiff.runs.importers.reading import count, stable_id
from arrowdiff.runs.layout import merge
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.receipt import Draft, parse_time
from arrowdiff.runs.recording.environment import hash_listing, hash_text

_ENDINGS = {"COMPLETE": "succeeded", "FAIL": "failed", "ABORT": "interrupted"}
_TEST_STATUSES = {"pass": "passed", "skip": "skipped"}
_FACET_FIELDS = ("facets", "inputFacets", "outputFacets")


@dataclass
class _Run:
    """The events of one run, folded together. A later facet replaces an earlier one."""

    id: str
    job: str
    start: datetime
    end: datetime | None = None
    status: str = "interrupted"
    saw_start: bool = False
    facets: dict[str, Any] = field(default_factory=dict)
    job_facets: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "eventTime" in document


def drafts(events: list[dict[str, Any]], privacy: Privacy) -> Iterator[Draft]:
    runs = _folded(events)
    families: dict[str, list[_Run]] = defaultdict(list)
    for run in runs.values():
        root, seen = run.id, set()
        while root not in seen and (parent := _get(runs[root].facets, "parent.run.runId")) in runs:
            seen.add(root)
            root = parent
        families[root].append(run)
    for root, family in families.items():
        yield _draft(runs[root], [run for run in family if run.id != root], privacy)


def _folded(events: list[dict[str, Any]]) -> dict[str, _Run]:
    # Job and dataset events describe no run.
    timed = [(parse_time(raw["eventTime"], "eventTime"), raw) for raw in events if "run" in raw]
    runs: dict[str, _Run] = {}
    for time, event in sorted(timed, key=lambda pair: pair[0]):
        run_id, kind = event["run"]["runId"], event.get("eventType")
        run = runs.setdefault(run_id, _Run(run_id, event["job"]["name"], time))
        run.facets |= event["run"].get("facets") or {}
        run.job_facets |= event["job"].get("facets") or {}
        run.saw_start |= kind == "START"
        # Some producers follow a failure with COMPLETE.
        if kind in _ENDINGS and run.status != "failed":
            run.status, run.end = _ENDINGS[kind], time
        for role, datasets in (("inputs", run.inputs), ("outputs", run.outputs)):
            for dataset in event.get(role) or ():
                name = f"{dataset['namespace'].rstrip('/')}/{dataset['name'].lstrip('/')}"
                for facets in _FACET_FIELDS:
                    datasets.setdefault(name, {}).update(dataset.get(facets) or {})
    return runs


def _draft(root: _Run, children: list[_Run], privacy: Privacy) -> Draft:
    family = [root, *children]
    facts: dict[str, Any] = {}
    for run in (*children, root):
        merge(facts, _context(run, privacy))
        merge(facts, {"quality": {"checks": dict(_checks(run)) or None}})
    nodes: dict[str, Any] = {}
    for child in children:
        before = nodes.get(child.job, {})
        retries = before.get("retries", 0) + (before.get("status") == "failed")
        nodes[child.job] = _step(child) | {"retries": retries}
    written = {name: _asset(facets) for run in family for name, facets in run.outputs.items()}
    # What one node writes and another reads is no input of the run.
    read = {
        name: _asset(facets)
        for run in family
        for name, facets in run.inputs.items()
        if name not in written or name in run.outputs
    }
    texts = {run.job: _get(run.job_facets, "sql.query", "sourceCode.sourceCode") for run in family}
    code = {job: hash_text(privacy.text(text)) for job, text in texts.items() if text}
    merge(
        facts,
        {
            "code": {"nodes": code, "hash": hash_listing(code)} if code else None,
            "inputs": {"sources": read or None},
            "execution": _step(root) | {"nodes": nodes or None},
            "output": {"assets": written or None},
        },
    )
    warnings = [] if root.end else ["The events do not say how the run ended."]
    run_id = stable_id("openlineage", *(f"{run.id} {run.status}" for run in family))
    return Draft(root.job, "openlineage", privacy, facts, warnings, root.start, run_id)


def _context(run: _Run, privacy: Privacy) -> dict[str, Any]:
    for variable in _get(run.facets, "environmentVariables.environmentVariables") or ():
        privacy.keep_out_of_errors(variable["value"])
    given = _get(run.facets, "executionParameters.parameters") or ()
    parameters = privacy.parameters(
        {parameter["key"]: parameter.get("value") for parameter in given}
    )
    engine = run.facets.get("processing_engine")
    upstream = {
        dependency["job"]["name"]: _get(dependency, "run.runId")
        for dependency in _get(run.facets, "jobDependencies.upstream") or ()
    }
    return {
        "code": {
            "commit": _get(run.job_facets, "sourceCodeLocation.version"),
            "release": _get(run.job_facets, "sourceCodeLocation.tag"),
        },
        "runtime": {"packages": engine and {engine.get("name") or "engine": engine["version"]}},
        "invocation": {
            "partition": _get(run.facets, "nominalTime.nominalStartTime"),
            "parameters": parameters or None,
        },
        "inputs": {"upstream": upstream or None},
    }


def _step(run: _Run) -> dict[str, Any]:
    rows = [_asset(facets)["rows"] for facets in run.outputs.values()]
    return {
        "status": run.status,
        "error": _get(run.facets, "errorMessage.message"),
        "seconds": (run.end - run.start).total_seconds() if run.end and run.saw_start else None,
        "rows": sum(rows) if rows and None not in rows else None,
    }


def _asset(facets: dict[str, Any]) -> dict[str, Any]:
    """A dataset's facts, without its minimums, maximums and quantiles, which are cells."""
    fields = _get(facets, "schema.fields") or ()
    columns = {column["name"]: {"type": column.get("type")} for column in fields}
    for name, metrics in (_get(facets, "dataQualityMetrics.columnMetrics") or {}).items():
        counts = {"nulls": metrics.get("nullCount"), "distinct": metrics.get("distinctCount")}
        merge(columns, {name: {key: count(value) for key, value in counts.items()}})
    measures = facets.get("outputStatistics") or facets.get("inputStatistics") or {}
    measures = (facets.get("dataQualityMetrics") or {}) | measures
    return {
        "generation": _get(facets, "version.datasetVersion"),
        "rows": count(measures.get("rowCount")),
        "bytes": count(_get(measures, "size", "bytes")),
        "chunks": count(measures.get("fileCount")),
        "columns": columns or None,
    }


def _checks(run: _Run) -> Iterator[tuple[str, dict[str, str]]]:
    for test in _get(run.facets, "test.tests") or ():
        yield test["name"], _check(test)
    for dataset, facets in (*run.inputs.items(), *run.outputs.items()):
        for assertion in _get(facets, "dataQualityAssertions.assertions") or ():
            subject = ".".join(filter(None, (dataset.rpartition("/")[2], assertion.get("column"))))
            yield (
                assertion.get("name") or f"{assertion['assertion']} of {subject}",
                _check(assertion),
            )


def _check(test: dict[str, Any]) -> dict[str, str]:
    status = _TEST_STATUSES.get(test.get("status") or ("pass" if test["success"] else ""), "failed")
    only_warns = status == "failed" and test.get("severity") == "warn"
    return {"kind": "check", "status": "warned" if only_warns else status}


def _get(data: Any, *paths: str) -> Any:
    """The value at the first of these dotted paths that has one."""
    for path in paths:
        value = data
        for key in path.split("."):
            value = None if value is None else value.get(key)
        if value is not None:
            return value
    return None
