"""Finding the tables that two runs wrote, for a diff of their rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.runs.comparing.differences import paired
from arrowdiff.runs.receipt import Receipt
from arrowdiff.runs.recording.assets import fingerprint, kept_copy


def locate_outputs(
    left: Receipt, right: Receipt, name: str | None, kept: Path
) -> tuple[str, str, str]:
    """The name of one output, and where each run's rows of it are. Both still match their hashes.

    Without a name it is the only output that is a table in both runs, or the only one that changed.
    """
    tables = [
        {key: one for key, one in run.output.get("assets", {}).items() if "content_hash" in one}
        for run in (left, right)
    ]
    pairs = {other: (tables[0][one], tables[1][other]) for one, other in paired(*tables)}
    if not pairs:
        raise ArrowDiffError(
            "the two runs share no output that was hashed as a table. Record them with --output."
        )
    if name is None:
        changed = [
            key
            for key, (one, other) in pairs.items()
            if one["content_hash"] != other["content_hash"]
        ]
        if len(changed) > 1:
            raise ArrowDiffError(f"several outputs changed: {', '.join(changed)}. Give --asset.")
        name = (changed or list(pairs))[0]
    if name not in pairs:
        raise ArrowDiffError(f"the runs share no table {name!r}. {near_misses(name, pairs)}")
    one, other = pairs[name]
    return name, _locate("left", name, one, kept), _locate("right", name, other, kept)


def _locate(side: str, name: str, asset: Mapping[str, Any], kept: Path) -> str:
    for place in (str(kept_copy(kept, asset["content_hash"])), asset.get("uri")):
        if place and fingerprint(place)[0].get("content_hash") == asset["content_hash"]:
            return place
    raise ArrowDiffError(
        f"the {side} run's output {name} cannot be read or no longer matches its hash, and no "
        "copy was kept. Record runs with --keep-outputs."
    )
