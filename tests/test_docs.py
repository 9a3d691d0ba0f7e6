"""Every `sh` and `python` block of the manual runs, in a folder that holds only a copy of docs/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Examples run these, and pip does not install them.
PROGRAMS = ("curl", "dbt", "git", "jq", "mariadb", "mysql", "pgloader", "psql", "sqlite3")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "ARROWDIFF_RUNS_KEY": "a key for the examples"}
    environment |= {"PYTHONUTF8": "1", "COLUMNS": "100"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples need bash")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    script = "\n".join(blocks(page, "sh")).replace("pip install . && ", "")
    for program in set(PROGRAMS) & set(re.findall(r"(?:^|[|&;(] *)(\w+) ", script, re.MULTILINE)):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    commands = {
        "sh": ["bash", "-euo", "pipefail", "-c", script],
        "python": [sys.executable, "-c", "\n".join(blocks(page, "python"))],
    }
    in_order = dict.fromkeys(re.findall("^```(sh|python)$", page.read_text("utf-8"), re.MULTILINE))
    printed = "".join(run(commands[language], tmp_path) for language in in_order)
    if page == PAGES[0] or page.parent.name == "guides":
        shown = (part for block in blocks(page, "text") for part in re.split("[…\n]", block))
        assert [part for part in shown if part not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
