"""JSON and JSON Lines files."""

from tests.cases.kit import ID, case, json_array, jsonl


@case(key=ID, expect=(3, 1, 0, 0), schema_drift=False)
def json_array_against_lines(folder):
    """Layout, key order and escapes are irrelevant and a missing field is null, but not ''."""
    left = [
        {"id": 1, "qty": 5},
        {"id": 2, "qty": 6, "name": "café"},
        {"id": 3, "qty": None, "name": "tea"},
        {"id": 4, "qty": 8},
    ]
    right = [
        {"name": None, "qty": 5, "id": 1},
        {"name": "café", "id": 2, "qty": 6},
        {"name": "tea", "id": 3},
        {"name": "", "qty": 8, "id": 4},
    ]
    return json_array(folder / "left.json", left), jsonl(folder / "right.jsonl", right)


@case(key=ID, expect=(1, 3, 0, 0), schema_drift=False)
def json_big_integers(folder):
    """Integers past 2^53, 2^63 and 2^64 keep their last digit."""
    left = [{"id": n, "v": v} for n, v in enumerate([10**25, 2**53, 2**63, 10**25])]
    right = [{"id": n, "v": v} for n, v in enumerate([10**25, 2**53 + 1, 2**63 + 1, 10**25 + 1])]
    return jsonl(folder / "left.jsonl", left), jsonl(folder / "right.jsonl", right)


@case(key=ID, expect=(30_000, 1, 0, 0), schema_drift=False)
def json_field_that_appears_late(folder):
    """`flag` first appears after 30,000 rows, and there it differs."""
    rows = [{"id": n, "pad": "x" * 20} for n in range(30_000)]
    left = jsonl(folder / "left.jsonl", [*rows, {"id": -1, "pad": "x", "flag": "on"}])
    return left, jsonl(folder / "right.jsonl", [*rows, {"id": -1, "pad": "x", "flag": "off"}])
