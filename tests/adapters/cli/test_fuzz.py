"""Any flags and any config, through the whole command, end in a verdict or in a refusal."""

from pathlib import Path

import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arrowdiff.adapters.cli.commands import compare
from arrowdiff.jobs.settings import SETTINGS
from tests.adapters.fixtures import LEFT, RIGHT

# A driver is a library to load, and the sources stay the two files.
_NAMES = [name for name in SETTINGS if not name.endswith(("driver", "left", "right"))]
_WORDS = st.sampled_from(
    [
        *("id", "name", "price", "*", "id,name", "price=1", "name=price", "id>2", "0", "1", "-1"),
        *("0.5", "5%", "1e999", "nan", "9" * 30, "1s", "day", "64MB", "pair", "none", "csv"),
        *("json", "html", "utf-16", ",", '"', "%Y", "-", ".", "", "a.csv", "a.toml", "é\n", "\0"),
    ]
)
_VALUES = st.recursive(
    _WORDS | st.booleans() | st.sampled_from([0, 2, -1, 2**63 - 1, 0.5, float("inf")]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=2),
    max_leaves=2,
)
_FLAGS = st.sampled_from([flag for flag in compare.params if flag.name in _NAMES]).flatmap(
    lambda flag: (
        st.sampled_from([*flag.opts, *flag.secondary_opts])
        if flag.is_flag
        else _WORDS.map(lambda word: f"--{flag.name.replace('_', '-')}={word}")
    )
)
seeded = settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def check(ended):
    assert ended.code in (0, 1, 2)
    assert ("error: " in ended.err) == (ended.code == 2)
    assert "error: unexpected" not in ended.err
    assert not list(Path().glob(".arrowdiff-*"))
    assert (Path("l.csv").read_text(), Path("r.csv").read_text()) == (LEFT, RIGHT)


@seeded
@given(flags=st.lists(_FLAGS, min_size=1, max_size=2))
def test_any_flags(cli, flags):
    check(cli("l.csv r.csv -k id --export-format csv", *flags))


@seeded
@given(table=st.dictionaries(st.sampled_from(_NAMES), _VALUES, min_size=1, max_size=2))
def test_any_config(cli, table):
    Path("c.toml").write_text(tomlkit.dumps({"key": "id"} | table), encoding="utf-8")
    check(cli("l.csv r.csv --config c.toml"))
