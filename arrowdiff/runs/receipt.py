"""The receipt of one run: its one constructor, and its stored form."""

import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.layout import GROUPS, FactType, LayoutError, Place, Shape, checked
from arrowdiff.runs.privacy import Privacy

SCHEMA_VERSION = 1
BAD_ENDINGS = ("failed", "interrupted")

_ID = re.compile(r"[0-9a-f]{12}")
_LONGEST_ERROR = 500
_HEAD: dict[str, Shape] = dict.fromkeys(("id", "name", "origin", "started_at"), FactType.TEXT)


@dataclass(frozen=True)
class Receipt:
    """What one run recorded. Each group holds JSON data, without the fields that are unknown."""

    id: str
    name: str
    origin: str
    started_at: datetime
    warnings: tuple[str, ...]
    code: Mapping[str, Any] = field(repr=False)
    runtime: Mapping[str, Any] = field(repr=False)
    invocation: Mapping[str, Any] = field(repr=False)
    inputs: Mapping[str, Any] = field(repr=False)
    execution: Mapping[str, Any] = field(repr=False)
    quality: Mapping[str, Any] = field(repr=False)
    output: Mapping[str, Any] = field(repr=False)

    @property
    def status(self) -> str:
        return self.execution["status"]

    def as_json(self) -> dict[str, Any]:
        """The receipt as it is stored."""
        return {
            "schema_version": SCHEMA_VERSION,
            **_head(self),
            "warnings": list(self.warnings),
            **groups_of(self),
        }


def groups_of(receipt: Receipt) -> dict[str, Any]:
    return {group: getattr(receipt, group) for group in GROUPS}


def heading(receipt: Receipt) -> dict[str, Any]:
    """What tells one run from another in a list."""
    listed = {"status": receipt.status, "seconds": receipt.execution.get("seconds")}
    failed = {"failed_checks": failed_checks(receipt), "failed_nodes": failed_nodes(receipt)}
    return _head(receipt) | listed | {key: len(names) for key, names in failed.items() if names}


def went_wrong(receipt: Receipt) -> bool:
    """A run can end well although a node or a check failed."""
    return receipt.status != "succeeded" or bool(failures(receipt))


def failures(receipt: Receipt) -> list[Place]:
    """The places of the nodes and checks that failed."""
    return [
        *(("execution", "nodes", name) for name in failed_nodes(receipt)),
        *(("quality", "checks", name) for name in failed_checks(receipt)),
    ]


def failures_first(receipt: Receipt, old: Iterable[Place] = ()) -> dict[str, Any]:
    """The receipt's groups, with the failed nodes and checks ahead, and the `old` after the new."""
    groups, failed = groups_of(receipt), set(failures(receipt))
    new = failed.difference(old)
    for group, key in {place[:2] for place in failed}:
        entries = groups[group][key]
        names = sorted(entries, key=lambda name: (group, key, name) not in failed)
        names.sort(key=lambda name: (group, key, name) not in new)
        groups[group] = groups[group] | {key: {name: entries[name] for name in names}}
    return groups


def failed_nodes(receipt: Receipt) -> list[str]:
    nodes = receipt.execution.get("nodes", {})
    return [name for name, node in nodes.items() if node.get("status") in BAD_ENDINGS]


def failed_checks(receipt: Receipt) -> list[str]:
    checks = receipt.quality.get("checks", {})
    return [name for name, check in checks.items() if check.get("status") == "failed"]


def _head(receipt: Receipt) -> dict[str, Any]:
    return {key: getattr(receipt, key) for key in _HEAD} | {
        "started_at": receipt.started_at.isoformat()
    }


@dataclass
class Draft:
    """A run's facts as they are gathered, which may still hold secrets."""

    name: str
    origin: str
    privacy: Privacy
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = field(default_factory=lambda: secrets.token_hex(6))

    def safe_warnings(self) -> list[str]:
        return [self.privacy.text(warning) for warning in dict.fromkeys(self.warnings)]

    def seal(self) -> Receipt:
        """The one constructor of new receipts."""
        facts = self.privacy.scrubbed(checked(self.facts, GROUPS, "run"), GROUPS)
        # Errors are cut after scrubbing, since half a secret would not be recognised.
        for step in (facts["execution"], *facts["execution"].get("nodes", {}).values()):
            if len(step.get("error", "")) > _LONGEST_ERROR:
                step["error"] = step["error"][:_LONGEST_ERROR] + "…"
        head = {"id": self.id, "name": self.privacy.text(self.name), "origin": self.origin}
        started_at = self.started_at.isoformat()
        return _receipt(head | facts | {"started_at": started_at, "warnings": self.safe_warnings()})


def parse_receipt(data: Any, where: object) -> Receipt:
    """A stored receipt. Fields that a later release has added to this version are left out."""
    version = data.get("schema_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise ArrowDiffError(
            f"{where} is not a receipt: it has no schema_version. "
            "For another tool's file, use `arrowdiff runs import`."
        )
    if version > SCHEMA_VERSION:
        raise ArrowDiffError(
            f"{where} is a receipt of format {version}, and this arrowdiff reads format "
            f"{SCHEMA_VERSION}. Upgrade arrowdiff."
        )
    try:
        return _receipt(data)
    except LayoutError as error:
        raise ArrowDiffError(f"{where} is damaged: {error}") from None


def _receipt(data: Mapping[str, Any]) -> Receipt:
    head = {key: checked(data.get(key), shape, key) for key, shape in _HEAD.items()}
    if not _ID.fullmatch(head["id"]):
        raise LayoutError("id must be 12 hexadecimal digits.")
    head["started_at"] = parse_time(head["started_at"], "started_at")
    groups = {
        group: checked(data.get(group, {}), shape, group, strict=False)
        for group, shape in GROUPS.items()
    }
    if "status" not in groups["execution"]:
        raise LayoutError("execution.status is missing.")
    # Tools report zeros for a node that never ran, which would read as counts.
    nodes = groups["execution"].get("nodes", {})
    nodes |= {
        name: {"status": "skipped"} for name in nodes if nodes[name].get("status") == "skipped"
    }
    warnings = checked(data.get("warnings", []), FactType.COMMAND, "warnings")
    return Receipt(**head, warnings=tuple(warnings), **groups)


def parse_time(text: str, name: str) -> datetime:
    """An instant in UTC, which is also the zone of a time that names none."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise LayoutError(f"{name} must be an ISO 8601 time.") from None
