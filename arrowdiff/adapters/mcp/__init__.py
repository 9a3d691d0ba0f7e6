"""The MCP server, over standard input and output."""

import os
import sys
from pathlib import Path

import click

from arrowdiff.adapters.process import EXIT_ERROR, exit_code_of, invoke
from arrowdiff.version import __version__


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="A config file: the databases that an agent may read, and defaults for its options.",
)
@click.version_option(__version__, message="arrowdiff %(version)s")
def serve(folders: tuple[Path, ...], config: Path | None) -> int:
    """Serve arrowdiff's tools to an agent, which can read only under the FOLDERS.

    The default is the working directory. A relative path starts at the first folder.
    """
    from arrowdiff.adapters.mcp.access import Access
    from arrowdiff.errors import require_extra
    from arrowdiff.jobs.config import Config, load

    require_extra("mcp.server", "mcp")
    from arrowdiff.adapters.mcp.server import serve_stdio

    if not folders and Path.cwd() == Path(Path.cwd().anchor):
        raise click.ClickException(
            "the working directory is the whole disk. Name the folders that an agent may read."
        )
    serve_stdio(Access(folders or (Path.cwd(),), load(config) if config else Config()))
    return 0


def main() -> int:
    code = exit_code_of(lambda: invoke(serve, "arrowdiff-mcp", sys.argv[1:]))
    if code > EXIT_ERROR:
        # After a signal, Python would wait for the SDK's thread that reads standard input.
        os._exit(code)
    return code
