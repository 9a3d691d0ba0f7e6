"""The commands that read receipts."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from arrowdiff import runs
from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.cli.commands import print_report
from arrowdiff.adapters.cli.flags import flags_for, settings_from
from arrowdiff.adapters.cli.runs.shared import StoreCommand
from arrowdiff.adapters.process import say
from arrowdiff.comparison import Comparison
from arrowdiff.doors import Door
from arrowdiff.files import format_by_name, refuse_clashes, refuse_misleading_name, whole_file
from arrowdiff.jobs.settings import STREAM, options_among, settings_at
from arrowdiff.options import SIDES, Options
from arrowdiff.reports import FORMATS, draw, report_data
from arrowdiff.reports.document import Document
from arrowdiff.reports.formats.json import dumps
from arrowdiff.result import Result
from arrowdiff.runs import answers
from arrowdiff.runs.comparing.outputs import locate_outputs
from arrowdiff.runs.comparing.run_diff import spelt
from arrowdiff.runs.reports import documents, page
from arrowdiff.runs.store import Store
from arrowdiff_connectors import open_source

_NAME = click.option("--name", help="Count only the runs of this name.")


def _report_flags() -> list[click.Parameter]:
    return [
        click.Option(["--format"], type=click.Choice(FORMATS), help="Default: by file name."),
        click.Option(["--json"], is_flag=True, help="The same as --format json."),
        click.Option(["-o", "--output"], metavar="PATH", help="Write the report to this file."),
    ]


def _report(
    flags: Mapping[str, Any],
    document: Document,
    plain: Mapping[str, Any],
    references: Iterable[str] = (),
    html: Callable[[], str] | None = None,
) -> None:
    output = None if flags["output"] == STREAM else flags["output"]
    chosen = "json" if flags["json"] else flags["format"] or format_by_name(output or "")

    def render(format: str, **style: Any) -> str:
        if format == "json":
            return dumps(plain)
        return html() if format == "html" and html else draw(document, format, **style)

    if output is None:
        print_report(render, chosen, sys.stdout)
        return
    store = Store(flags["store"])
    # A store can be the working folder, which must stay open to reports in other formats.
    folder = [store.folder] if Path(output).suffix == ".json" else []
    refuse_clashes([output], [*folder, *store.paths(), *map(Path, references)])
    refuse_misleading_name(output, chosen, FORMATS)
    with whole_file(output) as file:
        file.write(render(chosen).encode())


@click.command("list", cls=StoreCommand, params=_report_flags())
@_NAME
@click.option(
    "--status",
    type=click.Choice(answers.STATUSES),
    help="List only the runs that ended so. A failed check counts as failed.",
)
@click.option("--before", metavar="RUN", help="List only the runs before this one.")
@click.option("--limit", default=20, show_default=True, help="The most runs to list.")
def list_(
    name: str | None, status: str | None, before: str | None, limit: int, **flags: Any
) -> None:
    """List the runs, the latest first."""
    listing = answers.list_runs(flags["store"], limit, name, status, before)
    _report(flags, documents.of_list(listing, filtered=bool(name or status or before)), listing)


@click.command(cls=StoreCommand, params=_report_flags())
@click.argument("run", default="latest")
@_NAME
def show(run: str, name: str | None, **flags: Any) -> None:
    """Show a receipt. RUN is an id, a unique prefix, a path, latest or previous."""
    receipt = runs.load(run, store=flags["store"], name=name)
    _report(flags, documents.of_run(receipt), receipt.as_json(), [run])


@click.command(
    cls=StoreCommand,
    params=[
        *_report_flags(),
        click.Option(["--data"], is_flag=True, help="Compare the rows of the runs' outputs too."),
        click.Option(["--asset"], metavar="NAME", help="The output to compare, among several."),
        *flags_for(Door.RUNS),
    ],
)
@click.argument("left_run", metavar="[LEFT]", default="previous")
@click.argument("right_run", metavar="[RIGHT]", default="latest")
@_NAME
def diff(left_run: str, right_run: str, name: str | None, **flags: Any) -> None:
    """Tell what changed between two runs, and the likely cause.

    LEFT and RIGHT are each an id, a unique prefix, a path, latest or previous. They default to
    previous and latest. The flags from --asset to --explain go with --data.
    """
    settings = settings_from(
        {setting.name: flags[setting.name] for setting in settings_at(Door.RUNS)}
    )
    if (settings or flags["asset"]) and not flags["data"]:
        flag = next(iter(settings), "asset").replace("_", "-")
        raise click.UsageError(f"--{flag} needs --data.", click.get_current_context())
    found = spelt(runs.diff(left_run, right_run, store=flags["store"], name=name), as_flag)
    rows = _rows(found, flags["asset"], Store(flags["store"]), settings) if flags["data"] else None
    _report(
        flags,
        documents.of_diff(found, rows),
        found.as_json() | ({"data": {"asset": rows[0], **report_data(rows[1])}} if rows else {}),
        [left_run, right_run],
        lambda: page.page(documents.overview(found), page.diff_panels(found, rows)),
    )


def _rows(
    found: runs.RunDiff, asset: str | None, store: Store, settings: Mapping[str, Any]
) -> tuple[str, Result]:
    asset, places, doubts = locate_outputs(found.left, found.right, asset, store.kept_outputs)
    with ExitStack() as stack:
        left, right = (stack.enter_context(open_source(place)) for place in places)
        for side, source in zip(SIDES, (left, right), strict=True):
            source.name = f"the output of run {getattr(found, side).id}"
        options = Options.parse(**options_among(settings))
        with Comparison(left, right, options, None, doubts, as_flag) as comparison:
            return asset, comparison.result(explain=settings.get("explain", False))


@click.command(cls=StoreCommand)
@click.option(
    "--port", default=8421, type=click.IntRange(0, 65535), help="Default: 8421. 0 picks a free one."
)
def serve(store: Path, port: int) -> None:
    """Serve a read-only page and JSON API, on loopback. This needs the web extra."""
    from arrowdiff.adapters import web

    web.serve(store, port, lambda url: say(f"serving {url} until Ctrl-C"))
