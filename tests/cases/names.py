"""Column names: how they are matched, chosen and quoted."""

from tests.cases.kit import ID, case, csvs, parquets


@case(key=ID, expect=(2, 1, 0, 0), schema_drift=False)
def reordered_columns(folder):
    """Columns meet by name, so only the changed `high` of row 3 differs."""
    left = {"id": [1, 2, 3], "low": [10, 20, 30], "high": [11, 21, 31]}
    right = {"high": [11, 21, 32], "low": [10, 20, 30], "id": [1, 2, 3]}
    return parquets(folder, left, right)


@case(key=ID, expect=(1, 2, 0, 0))
def names_in_another_case_or_padded(folder):
    """Each name has one partner once case and padding are ignored; rows 2 and 3 each change one."""
    left = {"id": [1, 2, 3], "amount": [5, 6, 7], "city": ["a", "b", "c"]}
    right = {"ID": [1, 2, 3], "AMOUNT": [5, 60, 7], " City ": ["a", "b", "x"]}
    return parquets(folder, left, right)


@case(key=ID, expect=(3, 1, 0, 0), schema_drift=False)
def names_that_differ_only_in_case(folder):
    """Exact names win, so `ph` and `pH` stay two columns in either order; row 4 changes `pH`."""
    left = {"id": [1, 2, 3, 4], "ph": [1, 2, 3, 4], "pH": [5, 6, 7, 8]}
    right = {"id": [1, 2, 3, 4], "pH": [5, 6, 7, 9], "ph": [1, 2, 3, 4]}
    return parquets(folder, left, right)


@case(key=ID, expect=(1, 3, 1, 0), schema_drift=False)
def names_that_the_output_also_uses(folder):
    """They are ordinary columns: rows 2, 3 and 4 each change one, and row 5 is gone."""
    left = {
        "id": [1, 2, 3, 4, 5],
        "diff_status": ["different", "identical", "a", "a", "a"],
        "x": [1, 1, 1, 1, 1],
        "x_left": [2, 2, 2, 2, 2],
        "x_right": [3, 3, 3, 3, 3],
    }
    right = {
        "id": [1, 2, 3, 4],
        "diff_status": ["different", "left_only", "a", "a"],
        "x": [1, 1, 1, 1],
        "x_left": [2, 2, 9, 2],
        "x_right": [3, 3, 3, 9],
    }
    return parquets(folder, left, right)


@case(key=["order"], expect=(1, 7, 0, 0), schema_drift=False)
def names_that_need_quoting(folder):
    """Each of seven awkward columns changes in a row of its own, and the last row is untouched."""
    names = ["select", 'size 5"', "it's", "net.total", "a..b", "unit price (€)", "数量"]
    rows = list(range(8))
    left = {"order": rows} | {name: [0] * 8 for name in names}
    right = {"order": rows} | {
        name: [int(row == n) for row in rows] for n, name in enumerate(names)
    }
    return parquets(folder, left, right)


@case(key=ID, expect=(1, 3, 0, 0), schema_drift=False)
def repeated_header_names(folder):
    """The two `tag` columns pair in order: a change in either counts, and so does a swap."""
    left = "id,tag,tag\n1,a,b\n2,a,b\n3,a,b\n4,a,b\n"
    right = "id,tag,tag\n1,a,b\n2,z,b\n3,a,z\n4,b,a\n"
    return csvs(folder, left, right)


@case(key=ID, expect=(2, 1, 0, 0), schema_drift=True)
def one_sided_columns(folder):
    """`fax` and `mail` are drift and are not compared with each other; `qty` still is."""
    left = {"id": [1, 2, 3], "fax": ["a", "b", "c"], "qty": [1, 2, 3]}
    right = {"id": [1, 2, 3], "mail": ["x", "y", "z"], "qty": [1, 2, 4]}
    return parquets(folder, left, right)


@case(key=["custmer"], refuse="custmer")
def misspelt_key(folder):
    """No column has that name, and guessing one would give counts that mean nothing."""
    table = {"customer": [1, 2], "qty": [1, 2]}
    return parquets(folder, table, table)


@case(key=ID, options={"columns": ["qty", "pirce"]}, refuse="pirce")
def misspelt_name_in_columns(folder):
    """Dropping the unknown name would hide the changed price."""
    left = {"id": [1], "qty": [1], "price": [10]}
    return parquets(folder, left, left | {"price": [11]})


@case(key=ID, options={"rename": {"cost": "price"}, "ignore": ["loaded"]}, expect=(2, 1, 0, 0))
def renamed_and_ignored_columns(folder):
    """`cost` is compared with `price` and changes in row 2; `loaded` changes but is ignored."""
    left = {"id": [1, 2, 3], "cost": [5, 6, 7], "loaded": ["mon", "mon", "mon"]}
    right = {"id": [1, 2, 3], "price": [5, 9, 7], "loaded": ["tue", "tue", "tue"]}
    return parquets(folder, left, right)
