"""Finding the tables that two runs wrote, for a diff of their rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.options import SIDES
from arrowdiff.runs.comparing.differences import ONLY_ALIKE, paired
from arrowdiff.runs.receipt import Receipt
from arrowdiff.runs.recording.assets import fingerprint, kept_copy
from arrowdiff_connectors.interface import Option

_HASHES = ("content_hash", "exact_hash")


def locate_outputs(
    left: Receipt, right: Receipt, name: str | None, kept: Path
) -> tuple[str, list[str], list[str]]:
    """Return an output's name, where each run's rows of it are, and warnings about them.

    Without a name, it is the only table that both runs wrote, or the only one that changed.
    """
    tables = [
        {key: one for key, one in run.output.get("assets", {}).items() if "content_hash" in one}
        for run in (left, right)
    ]
    pairs = {other: (tables[0][one], tables[1][other]) for one, other in paired(*tables)}
    if not pairs:
        lack = "the two runs share no output that was hashed as a table. Record them with "
        raise ArrowDiffError(lack, Option("output"), ".")
    changed = [key for key, (one, other) in pairs.items() if not _matches(one, other)]
    if name is None and len(changed) > 1:
        several = f"several outputs changed: {', '.join(changed)}. Give "
        raise ArrowDiffError(several, Option("asset"), ".")
    name = name or (changed or list(pairs))[0]
    if name not in pairs:
        raise ArrowDiffError(f"the runs share no table {name!r}. {near_misses(name, pairs)}")
    assets = dict(zip(SIDES, pairs[name], strict=True))
    inexact = [side for side, asset in assets.items() if "exact_hash" not in asset]
    # Then one copy, or one file, could stand for both runs, and would be compared with itself.
    alike = bool(inexact) and name not in changed
    if alike and assets["left"].get("uri") == assets["right"].get("uri"):
        raise ArrowDiffError(
            f"cannot tell whether the runs wrote the same {name}: {ONLY_ALIKE}. Record it again."
        )
    places = [
        _locate(side, name, asset, None if alike and side in inexact else kept)
        for side, asset in assets.items()
    ]
    warnings = [
        f"The {side} rows may be typed or spelt otherwise than the run wrote them: {ONLY_ALIKE}."
        for side in inexact
    ]
    return name, places, warnings


def _matches(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(one[key] == other[key] for key in _HASHES if key in one and key in other)


def _locate(side: str, name: str, asset: Mapping[str, Any], kept: Path | None) -> str:
    for place in (kept and str(kept_copy(kept, asset)), asset.get("uri")):
        if place and "exact_hash" in (found := fingerprint(place)[0]) and _matches(found, asset):
            return str(place)
    raise ArrowDiffError(
        f"the {side} run's output {name} cannot be read or no longer matches its hash, and no "
        "copy of its own was kept. Record runs with ",
        Option("keep_outputs", True),
        ".",
    )
