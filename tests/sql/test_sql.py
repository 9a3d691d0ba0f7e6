"""The SQL functions: their results, their refusals, and the connections that they run on."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import arrowdiff

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
TABLES = """
    CREATE TABLE l AS FROM (VALUES (1, 'apple', 1.00), (2, 'pear', 2.00), (3, 'plum', 3.00),
        (4, 'fig', 4.00)) t(id, name, price);
    CREATE TABLE r AS FROM (VALUES (1, 'apple', 1.00), (2, 'Pear', 2.50), (3, 'plum', 3.05),
        (5, 'kiwi', 5.00), (6, NULL, 6.00)) t(id, name, price)"""
COUNTS = (1, 2, 1, 2)
LENIENT = "require_matching_columns := false"
UPCAST = f"{LENIENT}, upcast_types := true"


@pytest.fixture
def con():
    with duckdb.connect(config={**OFFLINE, "threads": 2}) as connection:
        connection.execute(TABLES).fetchall()
        arrowdiff.register(connection)
        yield connection


def call(left="FROM l", right="FROM r", more="", pk="'id'", function="table_diff"):
    return f"{function}($q${left}$q$, $q${right}$q$, {pk}{more and ', '}{more})"


def counts(con, *args, **kwargs):
    summary = call(*args, **kwargs, function="table_diff_summary")
    return con.sql(f"FROM {summary}").fetchall()[0][:4]


def records(con, *args, **kwargs):
    relation = con.sql(f"FROM {call(*args, **kwargs)} ORDER BY 1")
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def cell(value):
    return f"SELECT 1 AS id, {value} AS v"


def test_every_key_has_a_row(con):
    both = '{"name":{"left":"pear","right":"Pear"},"price":{"left":2.00,"right":2.50}}'
    one = '{"price":{"left":3.00,"right":3.05}}'
    chosen = "id, diff_status, diff_data, name_left, name_right, name_diff_status"
    assert con.sql(f"SELECT {chosen} FROM {call()} ORDER BY id").fetchall() == [
        (1, "identical", None, "apple", "apple", "identical"),
        (2, "different", both, "pear", "Pear", "different"),
        (3, "different", one, "plum", "plum", "identical"),
        (4, "left_only", None, "fig", None, "left_only"),
        (5, "right_only", None, None, "kiwi", "right_only"),
        (6, "right_only", None, None, None, "right_only"),
    ]


def test_rows_are_those_of_the_python_api(con):
    left, right = (con.table(name).to_arrow_table() for name in "lr")
    with arrowdiff.diff(left, right, key="id", prefix="x_") as d:
        expected = d.rows(identical=True).read_all().sort_by("id")
    found = records(con, more="prefix := 'x_'")
    assert found == expected.to_pylist()
    assert list(found[0]) == expected.column_names


def test_summary(con):
    summary = con.sql(f"FROM {call(function='table_diff_summary')}")
    statuses = ["identical", "different", "left_only", "right_only"]
    names = [
        *(f"n_{status}" for status in statuses),
        "n_total",
        *(f"pct_{status}" for status in statuses),
    ]
    assert summary.columns == names
    assert summary.fetchall() == [(*COUNTS, 6, 16.67, 33.33, 16.67, 33.33)]
    empty = call("FROM l LIMIT 0", "FROM r LIMIT 0", function="table_diff_summary")
    assert con.sql(f"FROM {empty}").fetchall() == [(0,) * 5 + (None,) * 4]


def test_schema_diff_reads_no_rows(con):
    left = "SELECT error('read')::INTEGER AS id, name, price FROM l"
    right = "SELECT id, price::HUGEINT AS price, [1] AS tags FROM r"
    found = con.sql(f"FROM schema_diff($${left}$$, $${right}$$)")
    assert found.columns == ["column_name", "left_type", "right_type", "status"]
    assert found.fetchall() == [
        ("id", "INTEGER", "INTEGER", "identical"),
        ("name", "VARCHAR", None, "left_only"),
        ("price", "DECIMAL(3,2)", "HUGEINT", "type_differs"),
        ("tags", None, "INTEGER[]", "right_only"),
    ]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("numeric_tolerance := 0.05", (2, 1, 1, 2)),
        ("numeric_tolerance := 0.04999999999999999999", COUNTS),
        ("numeric_tolerance := {'price': 0.5}, ignore := ['name']", (3, 0, 1, 2)),
        ("columns := ['name']", (2, 1, 1, 2)),
        ("ignore := ['name', 'price']", (3, 0, 1, 2)),
        ("require_matching_columns := NULL, prefix := NULL", COUNTS),
    ],
)
def test_options(con, more, expected):
    assert counts(con, more=more) == expected


def test_arguments_come_from_variables_and_parameters(con):
    con.execute("SET VARIABLE q = 'FROM l WHERE id < getvariable(''most'')'").fetchall()
    con.execute("SET VARIABLE most = 3; SET VARIABLE pk = ['id', 'name']").fetchall()
    sql = "FROM table_diff_summary(getvariable('q'), ?, pk := getvariable('pk'))"
    assert con.execute(sql, ["FROM r; -- all"]).fetchall()[0][:4] == (1, 0, 1, 4)


def test_lenient_calls_leave_columns_out_and_context_brings_them_back(con):
    left = "SELECT 1 id, 1 same, 1 wider, 1 apart, 'l' lost"
    right = "SELECT 1 id, 1 same, 2::BIGINT wider, [1] apart, 'r' gained"
    [row] = records(con, left, right, LENIENT)
    assert row["diff_status"] == "identical"
    assert list(row)[3:] == ["same_left", "same_right", "same_diff_status"]
    [row] = records(con, left, right, f"{UPCAST}, context := ['*']")
    assert json.loads(row["diff_data"]) == {"wider": {"left": 1, "right": 2}}
    assert list(row.items())[9:] == [
        *[("apart_left", 1), ("apart_right", [1])],
        *[("lost_left", "l"), ("lost_right", None)],
        *[("gained_left", None), ("gained_right", "r")],
    ]
    assert counts(con, left, right, "ignore := ['wider', 'apart', 'lost', 'gained']")[0] == 1


TWICE = "FROM l UNION ALL FROM l WHERE id = 2"


@pytest.mark.parametrize("function", ["table_diff", "table_diff_summary"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"left": "l"}, "left side is not a query.*'FROM orders'"),
        ({"right": "data/r.parquet"}, "right side is not a query"),
        ({"right": "FROM r; DROP TABLE r"}, "right side must be a single SELECT"),
        ({"left": "DELETE FROM l RETURNING *"}, "left side must be a single SELECT"),
        ({"left": "FROM absent"}, "absent does not exist"),
        ({"right": "SELECT id, name FROM r"}, "'price' is only in the left side"),
        ({"right": "SELECT * REPLACE (id::BIGINT AS id) FROM r"}, "INTEGER on the left and BIGINT"),
        ({"more": "upcast_types := true"}, "needs require_matching_columns := false"),
        ({"more": "upcast_types := 'yes'"}, "must be true or false"),
        ({"pk": "prefix := 'x'"}, "pk is required"),
        ({"pk": "[]"}, "pk is required"),
        ({"pk": "'idd'"}, "pk names 'idd'.*Did you mean 'id'"),
        ({"right": "SELECT name FROM r", "more": LENIENT}, "'id' is not in the right side.*AS"),
        ({"right": "SELECT current_date AS id", "more": UPCAST}, "no common type"),
        (
            {"left": "SELECT 1 Xdata", "right": "SELECT 1 Xdata", "pk": "'Xdata', prefix := 'x'"},
            "clashes",
        ),
        ({"more": "numeric_tolerance := -0.5"}, "numeric_tolerance must not be negative"),
        ({"more": "timestamp_precision := 'age'"}, "timestamp_precision must be one of"),
        ({"left": TWICE}, r"duplicate keys.* in the left side \(such as 2\)\. "),
        ({"right": TWICE}, r"unique in the right side \(such as 2\)\. "),
        ({"left": TWICE, "right": TWICE}, "left side .* and in the right side"),
        ({"left": "SELECT * REPLACE (NULL::INTEGER AS id) FROM l"}, "such as NULL"),
    ],
)
def test_refusals_fire_under_count(con, function, arguments, message):
    with pytest.raises(duckdb.Error, match=message):
        con.sql(f"SELECT count(*) FROM {call(**arguments, function=function)}").fetchall()
    assert con.sql("SELECT count(*) FROM l, r").fetchall() == [(20,)]


@pytest.mark.parametrize(
    "rest",
    [
        *("WHERE diff_status = 'different'", "WHERE diff_status = 'none'", "WHERE v_left = 9"),
        *("WHERE id = 99", "WHERE id > 99 ORDER BY id LIMIT 1", "LIMIT 1"),
        "JOIN (SELECT 99 AS id) USING (id)",
    ],
)
@pytest.mark.parametrize("size", [0, 3, 5_000])
def test_no_filter_hides_a_duplicate(con, rest, size):
    # A stored table has statistics, by which DuckDB knows that a filter leaves no row.
    con.execute(f"CREATE TABLE once AS SELECT range AS id, 0 AS v FROM range({size})")
    con.execute("CREATE TABLE twice AS FROM once UNION ALL SELECT -1, 0 FROM range(2)")
    for sides in (("FROM once", "FROM twice"), ("FROM twice", "FROM once")):
        with pytest.raises(duckdb.Error, match="duplicate keys"):
            con.sql(f"SELECT id FROM {call(*sides)} {rest}").fetchall()


def test_an_unset_variable_is_named(con):
    with pytest.raises(duckdb.Error, match="left side is NULL"):
        con.sql("FROM schema_diff(getvariable('unset'), 'FROM r')")


DIFFERENT = [
    ("9007199254740993", "9007199254740992::DOUBLE"),
    ("16777217", "16777216::FLOAT"),
    ("0::HUGEINT", "-1::HUGEINT"),
    ("340282366920938463463374607431768211455::UHUGEINT", "-1"),
    (f"'{10**80}'::BIGNUM", f"'{10**80 + 1}'::BIGNUM"),
    ("'01'", "1"),
    ("'a' COLLATE NOCASE", "'A' COLLATE NOCASE"),
    ("['a' COLLATE NOCASE]", "['A']"),
    ("MAP {'a': 1}", "MAP {'A': 1}"),
    ("'\"a\"'::JSON", "'\"A\"'::JSON"),
    ("INTERVAL 1 MONTH", "INTERVAL 30 DAY"),
    ("[INTERVAL 1 DAY]", "[INTERVAL 24 HOUR]"),
    ("INTERVAL 3000000 HOUR", "INTERVAL 3000001 HOUR"),
    ("'2024-01-01 00:00:00.000000001'::TIMESTAMP_NS", "TIMESTAMP '2024-01-01'"),
    ("'2024-01-01 00:00:00.000000001Z'::TIMESTAMPTZ_NS", "TIMESTAMPTZ '2024-01-01 00:00:00Z'"),
    ("'infinity'::DATE", "'-infinity'::DATE"),
    ("'infinity'::TIMESTAMP", "NULL::TIMESTAMP"),
    ("TIME '24:00:00'", "TIME '00:00:00'"),
    ("'10:00:00.000000001'::TIME_NS", "TIME '10:00:00'"),
    ("TIMETZ '10:00:00+01'", "TIMETZ '10:00:00+02'"),
    ("'a'::ENUM('a', 'b')", "'b'::ENUM('b', 'a')"),
    ("'01'::BIT", "'001'::BIT"),
    ("'1'::JSON", "'\"1\"'::JSON"),
    ("1::VARIANT", "'1'::VARIANT"),
    ("union_value(c := 1)::UNION(c INT, f INT)", "union_value(f := 1)::UNION(c INT, f INT)"),
    ("[1, 2]::INTEGER[2]", "[2, 1]::INTEGER[2]"),
    ("{'a': NULL::INTEGER}", "NULL::STRUCT(a INTEGER)"),
    ("(1, 2)", "(2, 1)"),
    ("{'a': 1, 'b': 2}", "{'b': 1, 'a': 2}"),
    ("{'a': 9007199254740993}", "{'a': 9007199254740992::DOUBLE}"),
    ("[TIME '00:00:01']", "['00:00:00.001'::TIME_NS]"),
    ("{'a': 'a' COLLATE NOCASE}", "{'a': 'A'}"),
    ("''", "NULL"),
]
SAME = [
    ("'nan'::DOUBLE", "'nan'::FLOAT"),
    ("0.0::DOUBLE", "'-0.0'::DOUBLE"),
    ("0.1::DOUBLE", "0.10"),
    ("5::HUGEINT", "5.0"),
    ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}"),
    ("NULL::INTEGER", "NULL::VARCHAR"),
    ("DATE '2024-01-01'", "TIMESTAMPTZ '2024-01-01 01:00:00+01'"),
    ("'2024-01-01'::TIMESTAMP_S", "'2024-01-01T00:00:00Z'"),
    ("'infinity'::DATE", "'infinity'::TIMESTAMP_NS"),
    ("INTERVAL 1 YEAR", "INTERVAL 12 MONTH"),
    ("'a'::ENUM('a', 'b')", "'a'"),
    ("""'{"a": 1, "b": 2.0}'::JSON""", """'{"b":2,"a":1}'::JSON"""),
    ("MAP {'a': 1, 'b': 2}", "MAP {'b': 2, 'a': 1}"),
    ("union_value(c := 1)::UNION(c INT, t TEXT)", "1"),
    ("'0000000a-0000-0000-0000-000000000000'::UUID", "'0000000A-0000-0000-0000-000000000000'"),
]
# None of these may change a verdict.
SETTINGS = "SET TimeZone = 'Asia/Tokyo'; SET integer_division = true; SET default_order = 'desc'"


@pytest.mark.parametrize(("left", "right"), DIFFERENT + SAME)
def test_values_as_cells_and_as_keys(con, left, right):
    con.execute(SETTINGS).fetchall()
    same = (left, right) in SAME
    [row] = con.sql(f"SELECT diff_status FROM {call(cell(left), cell(right), UPCAST)}").fetchall()
    assert row == ("identical" if same else "different",)
    as_keys = counts(con, cell(left), cell(right), UPCAST, pk="'v'")
    assert as_keys == ((1, 0, 0, 0) if same else (0, 0, 1, 1))


@pytest.mark.parametrize(
    "form",
    [
        "'{}'",
        "['{}']",
        "{{'f': '{}'}}",
        "[{{'f': [['{}']]}}]",
        "union_value(t := '{}')",
        "['{}'::ENUM('a', 'A')]",
        "'\"{}\"'::JSON",
    ],
)
def test_the_default_collation_is_not_heeded(con, form):
    con.execute("SET default_collation = 'nocase'").fetchall()
    sides = cell(form.format("a")), cell(form.format("A"))
    assert counts(con, *sides) == (0, 1, 0, 0)
    assert counts(con, *sides, pk="'v'") == (0, 0, 1, 1)


@pytest.mark.parametrize(
    ("left", "right"),
    [("{'a': 1}", """'{"A": 1}'::JSON"""), ("MAP {'a': 1, 'A': 2}", "MAP {'A': 1, 'a': 2}")],
)
def test_the_default_collation_is_refused_where_it_would_count(con, left, right):
    con.execute("SET default_collation = 'nocase'").fetchall()
    with pytest.raises(duckdb.Error, match="default_collation is set"):
        counts(con, cell(left), cell(right), UPCAST)


def test_keys_may_have_different_collations(con):
    left = "SELECT 'a' COLLATE NOCASE AS k, 'é' COLLATE NOACCENT AS j, 'x' COLLATE NOCASE AS v"
    right = "SELECT 'a' COLLATE NOACCENT AS k, 'é' COLLATE NOCASE AS j, 'X' COLLATE NOACCENT AS v"
    [row] = records(con, left, right, pk="['k', 'j']")
    assert list(row.values())[:4] == ["a", "é", "different", '{"v":{"left":"x","right":"X"}}']


@pytest.mark.parametrize(
    ("left", "right", "more", "n_identical"),
    [
        ("''", "NULL::VARCHAR", "null_equals_empty := true", 1),
        (
            "TIMESTAMP '2024-01-01 10:00:00.9'",
            "TIMESTAMP '2024-01-01 10:00'",
            "timestamp_precision := 'second'",
            1,
        ),
        (
            "TIMESTAMP '2024-01-01 09:59:59.9'",
            "TIMESTAMP '2024-01-01 10:00'",
            "timestamp_precision := 'second'",
            0,
        ),
        ("'infinity'::DATE", "'-infinity'::DATE", "timestamp_precision := 'year'", 0),
        ("1.0::DOUBLE", "NULL::DOUBLE", "numeric_tolerance := 5", 0),
    ],
)
def test_loosening(con, left, right, more, n_identical):
    assert counts(con, cell(left), cell(right), more)[0] == n_identical


def test_every_type_is_told_apart_and_keeps_its_type(con):
    con.execute(
        "CREATE TABLE every AS SELECT row_number() OVER () AS id, * FROM test_all_types()"
    ).fetchall()
    table = con.table("every")
    names, types = table.columns[1:], [str(type_) for type_ in table.types[1:]]
    moved = "SELECT * REPLACE (id % 3 + 1 AS id) FROM every"
    assert counts(con, "FROM every", "FROM every") == (3, 0, 0, 0)
    con.execute(f"CREATE TABLE found AS FROM {call('FROM every', moved)}").fetchall()
    assert [str(type_) for type_ in con.table("found").types[3::3]] == types
    changed = [
        list(json.loads(data, parse_constant=pytest.fail))
        for (data,) in con.sql("SELECT diff_data FROM found ORDER BY id").fetchall()
    ]
    # An empty struct has only one value, which the sample's first two rows share.
    assert changed == [names, [name for name in names if name != "empty_struct"], names]
    by_all = call("FROM every", moved, pk=str(names))
    con.execute(f"CREATE TABLE keyed AS FROM {by_all}").fetchall()
    assert con.sql("SELECT diff_status FROM keyed").fetchall() == [("different",)] * 3
    assert [str(type_) for type_ in con.table("keyed").types[: len(names)]] == types


def test_diff_data_keeps_every_digit(con):
    wide = "12345678901234567890.123456789012345678"
    left = f"SELECT 1 id, {wide} z, 0.1::FLOAT f, [{{'x': 'nan'::DOUBLE}}] a"
    right = "SELECT 1 id, NULL z, 'inf'::FLOAT f, [{'x': 1.5::DOUBLE}] a"
    [row] = records(con, left, right)
    assert list(json.loads(row["diff_data"], parse_float=Decimal).items()) == [
        ("z", {"left": Decimal(wide), "right": None}),
        ("f", {"left": Decimal("0.1"), "right": "inf"}),
        ("a", {"left": [{"x": "nan"}], "right": [{"x": 1.5}]}),
    ]


@pytest.mark.parametrize(
    ("left", "right", "keys"),
    [
        (
            "9007199254740993",
            "9007199254740992::DOUBLE",
            ["9007199254740992.0", "9007199254740993"],
        ),
        ("18446744073709551615::UBIGINT", "-1", [-1, 2**64 - 1]),
        ("9007199254740993", "0.25", [Decimal("0.25"), 2**53 + 1]),
    ],
)
def test_keys_of_two_types_are_shown_unrounded(con, left, right, keys):
    assert [row["v"] for row in records(con, cell(left), cell(right), UPCAST, "'v'")] == keys


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("-0.5::DECIMAL(2, 2)", "-0.50"),
        ("[]::DOUBLE[]", "[]"),
        ("[0.1::FLOAT, NULL]", "[0.1,null]"),
        ("MAP {1: {'a\"': 1.10, 'b': NULL}}", '{"1":{"a\\"":1.10,"b":null}}'),
        (f"'{10**50}'::BIGNUM", str(10**50)),
    ],
)
def test_values_as_json(con, value, expected):
    found = con.sql(f"SELECT diff_data FROM {call(cell(value), cell('NULL'))}").fetchall()
    assert found == [(f'{{"v":{{"left":{expected},"right":null}}}}',)]


def test_columns_that_change_between_bindings_are_refused(con):
    """Each time that the left side is bound, it finds one more column."""
    bindings = []

    def widening():
        bindings.append(f"0 AS x{len(bindings)}")
        return f"SELECT *, {', '.join(bindings)} FROM l"

    con.create_function("widening", widening, [], "VARCHAR")
    with pytest.raises(duckdb.Error, match="columns of the left side changed"):
        counts(con, "FROM query(widening())", "FROM r", LENIENT)


def test_a_wide_table(con):
    columns = ", ".join(f"{n} AS v{n}" for n in range(1100))
    con.execute(f"CREATE TABLE wide AS SELECT 1 AS id, {columns}").fetchall()
    assert counts(con, "FROM wide", "SELECT * REPLACE (0 AS v1099) FROM wide") == (0, 1, 0, 0)


def test_any_name_works(con):
    names = ["k\"'; --", "status", "left0", "c0", "differs0", "select", "{}", "left_key", "answer"]
    for side, value in (("one", 1), ("two", 2)):
        con.register(side, pa.table({name: [1 if name == names[0] else value] for name in names}))
    [row] = records(con, "FROM one", "FROM two", pk=f"$k${names[0]}$k$")
    assert row[names[0]] == 1
    assert json.loads(row["diff_data"]) == {name: {"left": 1, "right": 2} for name in names[1:]}


def test_each_side_is_evaluated_once(con):
    con.execute("CREATE SEQUENCE s").fetchall()
    left = "SELECT nextval('s') AS id FROM range(3)"
    assert counts(con, left, "SELECT range AS id FROM range(1, 4)") == (3, 0, 0, 0)
    assert con.sql("SELECT nextval('s')").fetchall() == [(4,)]
    con.register("stream", con.table("l").to_arrow_table().to_reader())
    assert counts(con, "FROM stream") == COUNTS


def test_a_side_is_what_the_connection_itself_sees(con):
    wider = "CREATE TEMP TABLE {0} AS SELECT *, '{0}' AS extra FROM memory.main.l"
    con.execute(f"BEGIN; {wider.format('l')}; {wider.format('r')}").fetchall()
    assert counts(con) == (0, 4, 0, 0)
    con.execute("ROLLBACK").fetchall()
    assert counts(con) == COUNTS
    con.execute(f"ATTACH ':memory:' AS other; USE other; {TABLES}; DELETE FROM r").fetchall()
    assert counts(con) == (0, 0, 4, 0)


def test_calls_nest_and_join(con):
    inner = "SELECT id, name_left AS name, price_left AS price FROM "
    inner += "table_diff('FROM l', 'FROM r', 'id') WHERE diff_status <> 'right_only'"
    assert counts(con, "FROM r", inner) == (1, 2, 2, 1)
    joined = f"SELECT count(*) FROM {call()} JOIN {call(cell(1), cell(2))} USING (id)"
    assert con.sql(joined).fetchall() == [(1,)]


def test_registering_again_and_on_other_connections(con):
    arrowdiff.register(con)

    def compare(n):
        with con.cursor() as cursor:
            arrowdiff.register(cursor)
            wider = f"SELECT *, 1 AS x{n} FROM "
            return counts(cursor, wider + "l", wider + "r")

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(compare, range(6))) == [COUNTS] * 6
    assert counts(con) == COUNTS


def test_the_functions_outlive_the_connection_that_added_them():
    with duckdb.connect(config=OFFLINE) as con:
        with con.cursor() as first:
            arrowdiff.register(first)
            arrowdiff.register(con)
        del first
        assert counts(con, cell("0.1::FLOAT"), cell("0.1"), UPCAST) == (1, 0, 0, 0)


def test_a_read_only_database_and_its_settings_are_left_alone(tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path, config=OFFLINE) as con:
        con.execute(TABLES).fetchall()
    with duckdb.connect(path, read_only=True, config=OFFLINE) as con:
        con.execute("SET enable_external_access = false; SET lock_configuration = true").fetchall()
        settings = con.sql("FROM duckdb_settings()").fetchall()
        arrowdiff.register(con)
        assert counts(con) == COUNTS
        assert con.sql("FROM duckdb_settings()").fetchall() == settings
    # Opening with other settings fails while anything still holds the database.
    duckdb.connect(path, config=OFFLINE).close()


def test_register_needs_an_open_connection(con):
    with pytest.raises(arrowdiff.ArrowDiffError, match="takes a DuckDB connection"):
        arrowdiff.register("shop.duckdb")
    con.close()
    with pytest.raises(arrowdiff.ArrowDiffError, match="closed"):
        arrowdiff.register(con)


def test_duplicate_keys_are_refused_in_a_summary_even_if_all_rows_agree(con):
    twice = "FROM l UNION ALL FROM l"
    for sides in ((twice, "FROM l"), ("FROM l", twice)):
        with pytest.raises(duckdb.Error, match="duplicate keys"):
            counts(con, *sides)


@pytest.mark.parametrize("function", ["table_diff", "table_diff_summary"])
def test_an_empty_list_of_columns_is_refused(con, function):
    with pytest.raises(duckdb.Error, match="columns must name a column"):
        con.sql(f"FROM {call(more='columns := []', function=function)}").fetchall()


def test_the_refusal_of_a_pivot_names_a_way_that_works(con):
    with pytest.raises(duckdb.Error, match="lists its values"):
        counts(con, "PIVOT l ON name USING sum(price)")
    listed = "PIVOT l ON name IN ('fig') USING sum(price)"
    assert counts(con, listed, listed) == (4, 0, 0, 0)
