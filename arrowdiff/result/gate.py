"""What the policy made of a comparison: the part of a report that someone signs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Gate:
    """`policy` says what was demanded, and `reasons` why the gate is not passed. No cell is quoted.

    `status` is "off" with no policy in force, and "error" when some table was not compared.
    `finished_at` is in ISO 8601 and UTC, and `version` is arrowdiff's.
    """

    status: Literal["pass", "fail", "error", "off"]
    policy: tuple[str, ...]
    reasons: tuple[str, ...]
    finished_at: str
    version: str
