"""Text: against text, against typed values, and under trim and ignore_case."""

from datetime import date

import pyarrow as pa

from tests.cases.kit import ID, case, ipc, parquets, value_pairs


@case(key=ID, expect=(1, 4, 0, 0), schema_drift=False)
def digits_stored_as_text_stay_text(folder):
    """Two string columns are compared as strings, however much they look like numbers."""
    long = "4" * 34
    same = [(long + "1", long + "1")]
    differ = [(long + "1", long + "2"), ("1.10", "1.1"), ("007", "7"), ("1e3", "1000")]
    return value_pairs(folder, pa.string(), pa.string(), same=same, differ=differ)


@case(key=ID, expect=(2, 5, 0, 0), schema_drift=True)
def text_against_integer(folder):
    """Text is parsed strictly, and what cannot be parsed differs even from NULL."""
    same = [("42", 42), ("-9007199254740993", -9007199254740993)]
    differ = [("1.5", 2), ("0x10", 16), ("007", 7), ("many", 3), ("many", None)]
    return value_pairs(folder, pa.string(), pa.int64(), same=same, differ=differ)


@case(key=ID, expect=(1, 3, 0, 0), schema_drift=True)
def text_against_date(folder):
    """A time of day is not cut off, and an impossible date is a difference, not an error."""
    same = [("2024-01-01", date(2024, 1, 1))]
    differ = [
        ("2024-01-01 10:00", date(2024, 1, 1)),
        ("2023-02-29", date(2023, 3, 1)),
        ("soon", None),
    ]
    return value_pairs(folder, pa.string(), pa.date32(), same=same, differ=differ)


@case(key=["code"], options={"trim": True, "ignore_case": True}, expect=(3, 1, 2, 2))
def trim_and_ignore_case_spare_the_key(folder):
    """Values a, b and c match once folded and trimmed, d does not, and keys stay as they are."""
    left = {
        "code": ["a", "b", "c", "d", "e", "f"],
        "v": ["Oak", "\telm\r\n", "ÉRABLE", "red fir", "x", "x"],
    }
    right = {
        "code": ["a", "b", "c", "d", "E", "f "],
        "v": [" oak  ", "elm", "érable", "red fur", "x", "x"],
    }
    return parquets(folder, left, right)


@case(key=ID, expect=(2, 1, 0, 0), schema_drift=False)
def string_encodings_are_not_drift(folder):
    """Dictionary, large and plain strings are one type, whatever the dictionary's order."""
    left = {
        "id": [1, 2, 3],
        "shade": pa.DictionaryArray.from_arrays([1, 0, 1], ["blue", "red"]),
        "note": pa.array(["a", "b", "c"], pa.large_string()),
    }
    right = {"id": [1, 2, 3], "shade": ["red", "blue", "blue"], "note": ["a", "b", "c"]}
    return ipc(folder / "left.arrow", left), ipc(folder / "right.arrow", right)
