"""docs/flags.md holds the help of each command. Run this file to write that part anew."""

from pathlib import Path

import click

from arrowdiff.adapters.cli import COMMANDS, load
from arrowdiff.adapters.mcp import serve

PAGE = Path(__file__).parents[3] / "docs/flags.md"
MARK = "<!-- The rest is written by: python tests/adapters/cli/test_cli_reference.py -->\n"


def sections(command, name):
    context = click.Context(
        command, info_name=name, terminal_width=100, help_option_names=["-h", "--help"]
    )
    text = getattr(command, "full_help", command.get_help)(context)
    yield f"\n## {name}\n\n```text\n{text}\n```\n"
    for word, inner in getattr(command, "commands", {}).items():
        yield from sections(inner, f"{name} {word}")


def current_page():
    commands = {f"arrowdiff {name}".strip(): load(name) for name in COMMANDS}
    commands["arrowdiff-mcp"] = serve
    written = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return written + MARK + "".join(s for name, c in commands.items() for s in sections(c, name))


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), f"run: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8", newline="\n")
