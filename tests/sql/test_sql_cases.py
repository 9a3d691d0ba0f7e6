"""The SQL functions against `arrowdiff.diff`, on the hard inputs that DuckDB can hold."""

import duckdb
import pytest

import arrowdiff
from arrowdiff_connectors import open_source
from tests.cases.test_cases import kit
from tests.sql.test_sql import OFFLINE

ARGUMENTS = {
    "tolerance": "numeric_tolerance",
    **{name: name for name in ("timestamp_precision", "null_equals_empty", "columns", "ignore")},
}
BEYOND_DUCKDB = {"decimals_wider_than_38_digits", "names_that_differ_only_in_case"}
CASES = [
    name
    for name, case in kit.REGISTRY.items()
    if case.key and case.expect and set(case.options) <= set(ARGUMENTS)
    if name not in BEYOND_DUCKDB
]


@pytest.mark.parametrize("name", CASES)
def test_counts_agree(name, tmp_path):
    case = kit.REGISTRY[name]
    tables = []
    for location in case.build(tmp_path):
        with open_source(location) as source:
            tables.append(source.read().read_all())
    more = "".join(f", {ARGUMENTS[option]} := ${option}" for option in case.options)
    with duckdb.connect(config=OFFLINE) as con:
        arrowdiff.register(con)
        con.register("l", tables[0])
        con.register("r", tables[1])
        sql = f"FROM table_diff_summary('FROM l', 'FROM r', $pk, false, true{more})"
        [found] = con.execute(sql, {"pk": case.key, **case.options}).fetchall()
    with arrowdiff.diff(*tables, key=case.key, **case.options) as d:
        s = d.summary()
    assert found[:4] == (s.n_identical, s.n_different, s.n_left_only, s.n_right_only) == case.expect
