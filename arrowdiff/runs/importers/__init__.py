"""Receipts from what other tools write. Each importer makes drafts, and the constructor scrubs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.importers import dbt, duckle, openlineage
from arrowdiff.runs.importers.reading import documents_in
from arrowdiff.runs.layout import LayoutError
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.receipt import Draft, Receipt

_SUFFIXES = (".json", ".jsonl", ".ndjson")


def import_runs(
    paths: Sequence[Path],
    name: str | None = None,
    public: Iterable[str] = (),
    secrets: Mapping[str, str] | None = None,
) -> list[Receipt]:
    """The runs in these files and folders, the earliest first. Nothing is stored yet."""
    privacy = Privacy(public, [*(secrets or {}).values(), *dbt.secrets()])

    def sealed(draft: Draft) -> Receipt:
        return replace(draft, name=name or draft.name).seal()

    receipts = []
    events: list[Any] = []
    for path in (file for given in paths for file in _files(given)):
        for document in documents_in(path):
            with _blaming(path, privacy):
                if dbt.recognises(document):
                    receipts.append(sealed(dbt.draft(document, path.parent, privacy)))
                elif duckle.recognises(document):
                    receipts.append(sealed(duckle.draft(document, privacy)))
                elif openlineage.recognises(document):
                    events.append(document)
                else:
                    raise ArrowDiffError(
                        f"cannot import {path}: it is not dbt's run_results.json, "
                        "OpenLineage events or a Duckle receipt."
                    )
    with _blaming("the OpenLineage events", privacy):
        receipts += map(sealed, openlineage.drafts(events, privacy))
    if not receipts:
        raise ArrowDiffError(f"there is no run in {', '.join(map(str, paths))}.")
    return sorted(receipts, key=lambda receipt: receipt.started_at)


def _files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = sorted(path.iterdir())
    except OSError as error:
        raise ArrowDiffError(f"cannot read {path}: {error.strerror}.") from error
    results = [file for file in files if file.name == dbt.RESULTS]
    return results or [file for file in files if file.suffix in _SUFFIXES]


@contextmanager
def _blaming(what: object, privacy: Privacy) -> Iterator[None]:
    """Turn an error from a file of the wrong shape into a message that quotes no value."""
    try:
        yield
    except LayoutError as error:
        raise ArrowDiffError(privacy.text(f"cannot import {what}: {error}")) from None
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
        raise ArrowDiffError(
            f"cannot import {what}: a field is missing or has the wrong type."
        ) from None
