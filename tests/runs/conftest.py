import pytest

from arrowdiff.adapters.cli import main


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty working folder outside any clone, and a key that is not the developer's."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ARROWDIFF_RUNS_KEY", "a key that only the tests use")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    for variable in ("ARROWDIFF_RUNS_STORE", "ARROWDIFF_RUN_REPORTS", "FORCE_COLOR"):
        monkeypatch.delenv(variable, raising=False)
    return folder


@pytest.fixture
def cli(capfd):
    """Run `arrowdiff runs`, check its exit code, and return what it printed."""

    def run(*words, code=0):
        capfd.readouterr()
        actual = main(["runs", *map(str, words)])
        printed = capfd.readouterr()
        assert actual == code, printed.err
        return printed

    return run
