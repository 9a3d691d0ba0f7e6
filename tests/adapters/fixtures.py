from pathlib import Path
from typing import NamedTuple

import pytest

from arrowdiff.adapters.cli import main

LEFT = "id,name,price\n1,apple,1.00\n2,pear,2.00\n3,plum,3.00\n4,fig,4.00\n"
RIGHT = "id,name,price\n1,apple,1.00\n2,Pear,2.00\n3,plum,3.05\n5,kiwi,5.00\n"


class Ended(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory. In its two files 2 rows differ, 1 is lost and 1 is new."""
    path = tmp_path / "work"
    path.mkdir()
    monkeypatch.chdir(path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "100")
    Path("l.csv").write_text(LEFT)
    Path("r.csv").write_text(RIGHT)
    return path


@pytest.fixture
def cli(folder, capfd):
    """Run the command line in this process. The first text is split at its spaces."""

    def run(words, *more):
        code = main([*words.split(), *map(str, more)])
        return Ended(code, *capfd.readouterr())

    return run
