import unicodedata
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from arrowdiff.reports.document import spans
from arrowdiff.reports.text import edits, values, wording
from arrowdiff.reports.text.escaping import is_visible, shown
from arrowdiff.result import Spelt

TRICKY_TEXT = st.text("ab '\\tnux20␣…→->?\t\n\xa0\u200b\u0301é\u0430\ufe0f", max_size=8)


def drawn(text, encoding="utf-8"):
    return "".join(shown(span, encoding) for span in spans(text))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("a b", "a b ", "'a b' → 'a b␣'"),
        ("a b", "a  b", "'a b' → 'a␣␣b'"),
        ("a ", "a␣", r"'a␣' → 'a\u2423'"),
        ("a b", "a\xa0b", r"'a b' → 'a\u00a0b'"),
        ("a\tb", r"a\tb", r"'a\tb' → 'a\\tb'"),
        ("a\n", "a\r\n", r"'a\n' → 'a\r\n'"),
        ("ab", "a\u200bb", r"'ab' → 'a\u200bb'"),
        ("ab", "\u202eab", r"'ab' → '\u202eab'"),
        ("❤", "❤\ufe0f", r"'❤' → '❤\ufe0f'"),
        ("a", "a\u3164", r"'a' → 'a\u3164'"),
        ("café", "cafe\u0301", r"'caf\u00e9' → 'cafe\u0301'"),
        ("fin", "\ufb01n", r"'fin' → '\ufb01n'"),
        ("Pa", "P\u0430", "'Pa' → 'P\u0430' (U+0061 against U+0430, cyrillic small letter a)"),
        ("1-2", "1–2", "'1-2' → '1–2' (U+002D against U+2013, en dash)"),
        ("\u0219", "\u015f", "'\u0219' → '\u015f' (U+0219 against U+015F)"),
        ("Müller", "Mueller", "'Müller' → 'Mueller'"),
        (None, "", "NULL → ''"),
        (None, "NULL", "NULL → 'NULL'"),
        (1, "1", "1 → '1'"),
        (True, "true", "true → 'true'"),
        (Spelt("2024-01-01"), "2024-01-01", "2024-01-01 → '2024-01-01'"),
        (Spelt("1"), 1, "1 → 1 (spelt alike, but not equal)"),
        (5, 5, "5 → 5 (unchanged, but expected to change)"),
        (float("nan"), float("-inf"), "NaN → -Infinity"),
        (0.1 + 0.2, 0.3, "0.30000000000000004 → 0.3"),
        (Decimal("1E-9"), Decimal("1.50"), "0.000000001 → 1.5"),
        (Decimal("100.000"), Decimal("10.010"), "100 → 10.01"),
        (Decimal("0.000"), Decimal("1.0E+100"), "0 → 1.0E+100"),
        (2**53 + 1, float(2**53), "9007199254740993 → 9007199254740992.0"),
    ],
)
def test_a_difference_can_be_seen(left, right, expected):
    assert drawn(values.change(left, right).as_text()) == expected


@pytest.mark.parametrize(
    ("left", "right", "marked"),
    [
        ("2013-01-05", "2013-11-05", ["0", "1"]),
        (291.2903, 291.3, ["2903", "3"]),
        (1, "1", ["1"] * 2),
        ("12 High Street, Leeds", "14 High Street, York", ["2", "Leeds", "4", "York"]),
        ("abcdef the ghijkl", "mnopqr the stuvwx", ["abcdef the ghijkl", "mnopqr the stuvwx"]),
    ],
)
def test_only_the_changed_characters_are_marked(left, right, marked):
    change = values.change(left, right)
    assert [span.text for span in change.left + change.right if span.marked] == marked


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**40), 10**40), st.integers(0, 5), st.integers(-120, 120))
def test_a_decimal_without_its_padding_is_the_same_number(digits, zeros, exponent):
    number = Decimal(f"{digits}{'0' * zeros}E{exponent}")
    assert Decimal(values.characters(number)) == number


def test_long_values_are_cut_around_the_difference():
    change = values.change("x" * 500 + "1" + "y" * 500, "x" * 500 + "2" + "y" * 500, room=12)
    assert drawn(change.as_text()) == "…'xxxx1yyyyyyy'… → …'xxxx2yyyyyyy'…"


def test_a_long_value_shows_its_first_changes_and_counts_the_rest():
    left, right = ("".join(f"{'x' * 500}{mark}" for mark in marks) for marks in ("ABCDE", "12345"))
    assert drawn(values.change(left, right, room=12).as_text()) == (
        "…'xxAxxx'…'xxBxxx'…'xxCxxx'… → …'xx1xxx'…'xx2xxx'…'xx3xxx'… (and 2 more changes)"
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("abc ", max_size=40), st.text("abc ", max_size=40))
def test_outside_its_edits_a_text_is_the_other_one(left, right):
    for on_left, on_right in reversed(edits.between(left, right)):
        left = left[: on_left.start] + right[on_right.start : on_right.stop] + left[on_left.stop :]
    assert left == right


def test_a_visible_difference_past_the_cut_does_not_hide_a_look_alike_before_it():
    change = values.change("a" + "x" * 99 + "1", "\u0430" + "x" * 99 + "22")
    assert "U+0430" in change.note


def test_a_composed_letter_in_a_long_value_is_told_from_its_parts():
    change = values.change("é" + "x" * 99, "e\u0301" + "x" * 99)
    assert drawn(change.left).startswith(r"'\u00e9x")


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    TRICKY_TEXT, TRICKY_TEXT, TRICKY_TEXT, st.integers(0, 12), st.sampled_from(["utf-8", "cp1252"])
)
def test_texts_that_differ_never_look_the_same(left, right, shared, repeats, encoding):
    assume(left != right)
    padding = shared * repeats
    change = values.change(padding + left + padding, padding + right + padding)
    sides = [drawn(side, encoding) for side in change[:2]]
    assert is_visible("".join(sides))
    assert len({unicodedata.normalize("NFC", side) for side in sides}) == 2


@settings(derandomize=True, deadline=None)
@given(TRICKY_TEXT | st.text() | st.floats() | st.integers() | st.none())
def test_the_quick_spelling_is_the_full_one(cell):
    assert values.spelt(cell) == drawn(values.value(cell))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("größe in m", "größe in m"), ("", "''"), ("a ", "'a␣'"), ("e\u0301", r"'e\u0301'")],
)
def test_a_name_is_quoted_only_where_it_would_mislead(name, expected):
    assert drawn(values.name(name)) == expected


@pytest.mark.parametrize(
    ("share", "expected"),
    [
        (0, "0%"),
        (0.001, "<0.01%"),
        (8.163, "8.16%"),
        (90, "90%"),
        (99.999, ">99.99%"),
        (100, "100%"),
    ],
)
def test_a_share_is_not_rounded_to_none_or_all(share, expected):
    assert wording.percent(share) == expected


@pytest.mark.parametrize(
    ("amount", "expected"),
    [(12345678, "+12,345,678"), (-1e-9, "-1e-09"), (1e300, "+1e+300"), (1234.5, "+1,234.5")],
)
def test_a_delta_keeps_its_sign_and_size(amount, expected):
    assert wording.signed(amount) == expected
