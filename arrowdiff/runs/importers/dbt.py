"""dbt's artifacts: run_results.json, and the manifest.json beside it."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from arrowdiff.runs.importers.reading import count, documents_in, stable_id
from arrowdiff.runs.layout import merge
from arrowdiff.runs.privacy import Privacy, canonical
from arrowdiff.runs.receipt import Draft, parse_time
from arrowdiff.runs.recording.environment import hash_listing, hash_text

RESULTS = "run_results.json"

_FAILURES = ("error", "fail", "runtime error", "partial success")
_CHECK_STATUSES = {
    **dict.fromkeys(("pass", "success", "reused"), "passed"),
    **dict.fromkeys(("skipped", "no-op"), "skipped"),
    "warn": "warned",
}
_TESTS = ("test.", "unit_test.")
_ARGUMENTS = ("select", "exclude", "selector", "full_refresh", "empty", "defer")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"metadata", "results", "args"} <= document.keys()


def secrets() -> list[str]:
    return [value for name, value in os.environ.items() if name.startswith("DBT_ENV_SECRET")]


def draft(run: dict[str, Any], folder: Path, privacy: Privacy) -> Draft:
    metadata, arguments, results = run["metadata"], run["args"], run["results"]
    names = _short_names([result["unique_id"] for result in results])
    tests = [result for result in results if result["unique_id"].startswith(_TESTS)]
    steps = [result for result in results if not result["unique_id"].startswith(_TESTS)]
    failed = any(result["status"] in _FAILURES for result in results)
    variables = {f"vars.{name}": value for name, value in (arguments.get("vars") or {}).items()}
    privacy.public |= {f"vars.{name}" for name in privacy.public}
    chosen = {f"--{name}": arguments[name] for name in _ARGUMENTS if arguments.get(name)}
    # A selection names nodes that the project has whatever is selected.
    parameters = privacy.parameters(variables) | privacy.parameters(chosen, in_names=False)
    facts: dict[str, Any] = {
        "runtime": {
            "packages": {"dbt-core": metadata.get("dbt_version")},
            "environment": arguments.get("target"),
        },
        "invocation": {
            "command": ["dbt", arguments["which"]] if "which" in arguments else None,
            # dbt 1 always writes `vars`. dbt 2 writes none of these, whatever it was given.
            "parameters": parameters if "vars" in arguments else None,
        },
        "execution": {
            "status": "failed" if failed else "succeeded",
            "seconds": run.get("elapsed_time"),
            "nodes": {names[step["unique_id"]]: _node(step) for step in steps},
        },
        "quality": {"checks": {names[test["unique_id"]]: _check(test) for test in tests}},
    }
    started_at = metadata.get("invocation_started_at") or metadata["generated_at"]
    made = Draft("dbt", "dbt", privacy, facts, started_at=parse_time(started_at, "generated_at"))
    made.id = stable_id("dbt", metadata["invocation_id"])
    path = folder / "manifest.json"
    (manifest,) = documents_in(path) if path.exists() else [{"metadata": {}}]
    made.name = manifest["metadata"].get("project_name") or made.name
    # Every dbt command writes a manifest, so a later one may describe other code than what ran.
    if manifest["metadata"].get("invocation_id") == metadata["invocation_id"]:
        merge(facts, _project(manifest, steps, names, privacy))
    else:
        made.warnings.append("No manifest.json of this invocation was found, so code is unknown.")
    return made


def _short_names(unique_ids: list[str]) -> dict[str, str]:
    """`model.shop.orders` is `orders`, unless another node would be called that too."""
    names = {
        unique: ".".join(unique.split(".")[2 : 3 if unique.startswith("test.") else None])
        for unique in unique_ids
    }
    uses = Counter(names.values())
    return {unique: name if name and uses[name] == 1 else unique for unique, name in names.items()}


def _node(result: dict[str, Any]) -> dict[str, Any]:
    status, response = result["status"], result.get("adapter_response") or {}
    idle = status in ("skipped", "no-op")
    return {
        "status": "failed" if status in _FAILURES else "skipped" if idle else "succeeded",
        "error": result.get("message") if status in _FAILURES else None,
        "cached": status == "reused",
        "seconds": result.get("execution_time"),
        "rows": count(response.get("rows_affected")),
        "bytes": count(response.get("bytes_processed")),
    }


def _check(result: dict[str, Any]) -> dict[str, Any]:
    status = _CHECK_STATUSES.get(result["status"], "failed")
    return {"kind": "check", "status": status, "failures": count(result.get("failures"))}


def _project(
    manifest: dict[str, Any], steps: list[dict[str, Any]], names: dict[str, str], privacy: Privacy
) -> dict[str, Any]:
    """The code, inputs, contracts and outputs of the nodes that the run selected."""
    nodes = manifest["nodes"]
    selected = {unique: nodes[unique] for unique in names if unique in nodes}
    code = {
        unique: _code_hash(node, privacy)
        for unique, node in nodes.items()
        if not unique.startswith("seed.")
    }
    macros = {
        unique: hash_text(privacy.text(macro["macro_sql"]))
        for unique, macro in manifest.get("macros", {}).items()
        if macro["package_name"] == manifest["metadata"].get("project_name")
    }
    read: dict[str, Any] = {
        parent: {}
        for node in selected.values()
        for parent in node.get("depends_on", {}).get("nodes", ())
        if parent not in selected
    }
    # A large seed has its path for a checksum.
    hashed = {
        unique: {"bytes_hash": checksum["checksum"]} if checksum["name"] == "sha256" else {}
        for unique, node in selected.items()
        if unique.startswith("seed.") and (checksum := node["checksum"])
    }
    built = [step for step in steps if step["status"] == "success" and step.get("relation_name")]
    contracts = {
        f"contract of {names[step['unique_id']]}": {"kind": "contract", "status": status}
        for step in steps
        if (status := _contract_status(step, selected.get(step["unique_id"], {})))
    }
    short = _short_names(list(code))
    return {
        "code": {
            "hash": hash_listing(code | macros),
            "nodes": {short[unique]: value for unique, value in code.items()} | macros,
        },
        "inputs": {"sources": read | hashed},
        "quality": {"checks": contracts},
        "output": {
            "assets": {names[step["unique_id"]]: {"uri": step["relation_name"]} for step in built}
        },
    }


def _code_hash(node: dict[str, Any], privacy: Privacy) -> str:
    """Hash the code as written, since compiled SQL and config hold the values of variables."""
    written = [node.get(part) for part in ("raw_code", "unrendered_config", "test_metadata")]
    return hash_text(privacy.text(canonical(written)))


def _contract_status(step: dict[str, Any], node: dict[str, Any]) -> str | None:
    if not (node.get("contract") or {}).get("enforced"):
        return None
    if "enforced contract" in (step.get("message") or ""):
        return "failed"
    return "passed" if step["status"] == "success" else "skipped"
