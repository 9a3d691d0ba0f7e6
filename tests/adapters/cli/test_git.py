import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *identity, *words], env=environment, encoding="utf-8")


def test_git_diff_shows_changed_added_and_deleted_files(folder):
    Path("l.csv").rename("-my data.csv")
    Path(".gitattributes").write_text("*.csv diff=arrowdiff\n")
    git("init", "-q")
    command = f"{shlex.quote(sys.executable)} -m arrowdiff git-diff -k id --"
    git("config", "diff.arrowdiff.command", command)
    git("add", ".")
    git("commit", "-qm", "Add data")
    Path("r.csv").replace("-my data.csv")
    Path("new.csv").write_text("other\n1\n")
    git("add", "new.csv")
    shown = git("diff", "HEAD")
    assert shown.startswith("arrowdiff -my data.csv\n")
    assert "-my data.csv (working tree)" in shown
    assert "Pear" in shown
    assert shown.endswith("new.csv was added.\nr.csv was deleted.\n")


def test_a_rename_a_conflict_and_a_damaged_file(cli):
    versions = "l.csv 1234567890 100644 r.csv abcdef0123 100644"
    renamed = cli(f"git-diff -k id -- a.csv {versions} b.csv", "similarity index 60%\n")
    assert renamed.code == 0
    assert "a.csv (1234567)" in renamed.out
    assert "b.csv (abcdef0)" in renamed.out
    assert "--tolerance price=" in renamed.out
    assert cli("git-diff -- a.csv") == (0, "a.csv is unmerged.\n", "")
    Path("r.csv").write_text('id\n"1')
    assert cli(f"git-diff -- a.csv {versions}").code == 2
