"""Numbers of any two types, compared without rounding either into the other's."""

from decimal import ROUND_FLOOR, Context, Decimal

from arrowdiff.engine.equality.terms import Term, any_of, first_of, let, literal
from arrowdiff.plan import kinds
from arrowdiff.plan.column import Loosening
from arrowdiff.plan.kinds import Kind
from arrowdiff_connectors.interface import metadata

_FIXED_POINT = ("bool", "integer", "decimal")
_NOT_FINITE = literal(r"(?i)^[+-]?(nan|inf|infinity)$")
# Any decimal with this few digits, in this range, is the shortest form of the float nearest to it.
_SAFE_DIGITS = {32: (6, "1e-37", "1e38"), 64: (15, "1e-307", "1e308")}
# Far more than the error of a few operations on doubles.
_MARGIN = "1e-14"
# Enough digits to spell any double in full.
_ALL_DIGITS = 770


def parse_number(text: Term, toward: Kind) -> Term:
    """The number that the text spells, or NULL."""
    plain = f"regexp_matches({text}, {literal(metadata.NUMBER_PATTERN)})"
    branches = [(plain, text.sql), (f"regexp_matches({text}, {_NOT_FINITE})", text.sql)]
    if toward.family == "bool":
        branches += [
            (f"lower({text}) IN ('true', 't')", "'1'"),
            (f"lower({text}) IN ('false', 'f')", "'0'"),
        ]
    return Term(first_of(branches, "NULL"), kinds.NUMBER)


def common_type(left: Kind, right: Kind, spare_digits: int = 0) -> str | None:
    """A SQL type that holds every value of both, if there is one."""
    if left.family == right.family == "float":
        return "DOUBLE"
    if left.family not in _FIXED_POINT or right.family not in _FIXED_POINT:
        return None
    scale = max(left.scale, right.scale)
    digits = max(left.whole_digits, right.whole_digits) + spare_digits + scale
    return f"DECIMAL({digits}, {scale})" if digits <= kinds.MOST_DECIMAL_DIGITS else None


def spelt(number: Term) -> str:
    """The number as text. A float's is its shortest decimal."""
    if number.kind.bits == 32:
        # DuckDB's own text for a FLOAT is at times longer than the shortest.
        return f"arrowdiff_shortest({number})"
    return f"{number}::TINYINT::VARCHAR" if number.family == "bool" else f"{number}::VARCHAR"


def spelt_in_full(number: Term) -> str:
    return f"printf('%.{_ALL_DIGITS}e', {number}::DOUBLE)"


def normal_form(text: str) -> str:
    """One spelling for each number: its digits without outer zeros, then an exponent."""

    def from_parts(parts: str) -> str:
        fraction = f"({parts}.fraction || {parts}.lone)"
        digits = f"rtrim({parts}.whole || {fraction}, '0')"
        exponent = f"coalesce(nullif({parts}.exponent, '')::INTEGER, 0)"
        shift = f"{exponent} + strlen({parts}.whole) - strlen({digits})"
        normal = f"{parts}.sign || ltrim({digits}, '0') || 'e' || ({shift})"
        return first_of([(f"{digits} = ''", "'0'")], normal)

    def from_text(value: str) -> str:
        groups = "['sign', 'whole', 'fraction', 'lone', 'exponent']"
        finite = let(
            f"regexp_extract({value}, {literal(metadata.NUMBER_PATTERN)}, {groups})", from_parts
        )
        branches = [
            (f"{value} IS NULL", "NULL"),
            (f"right({value}, 1) BETWEEN '0' AND '9'", finite),
            (f"{value} ILIKE '%nan'", "'nan'"),
        ]
        return first_of([*branches, (f"{value} LIKE '-%'", "'-inf'")], "'inf'")

    return let(text, from_text)


def as_double(number: Term) -> str:
    return f"TRY_CAST({number} AS DOUBLE)"


def equal_numbers(left: Term, right: Term, loosening: Loosening) -> str:
    exactly = _exactly_equal(left, right)
    # true is not nearly false, whatever the tolerance.
    if "bool" in (left.family, right.family):
        return exactly
    if not loosening.tolerance and not loosening.rel_tolerance:
        return exactly
    return any_of([_near(left, right, loosening), exactly])


def _exactly_equal(left: Term, right: Term) -> str:
    if left.family == right.family == "integer":
        return f"{left} = {right}"
    if right.family == "float" and (left.family != "float" or right.kind.bits == 32):
        left, right = right, left
    if left.family == "float" and left.kind.bits == 32 and right.kind.bits == 64:
        return any_of([f"{left}::DOUBLE = {right}", f"{spelt(left)}::DOUBLE = {right}"])
    if common := common_type(left.kind, right.kind):
        return f"{left}::{common} = {right}::{common}"
    if left.family == "float":
        by_text = let(spelt(right), lambda text: _float_equals_text(left, text))
        if (
            left.kind.bits == 32
            or right.family not in ("integer", "decimal")
            or right.kind.scale > 15
        ):
            return by_text
        # With so few digits the cast is one exact division, and the decimal is its shortest form.
        is_short = f"abs({right}::DOUBLE) < 1e{15 - right.kind.scale}"
        return first_of([(is_short, f"{right}::DOUBLE = {left}")], by_text)
    return let(
        spelt(right),
        lambda text: any_of(
            [f"{spelt(left)} = {text}", f"{normal_form(spelt(left))} = {normal_form(text)}"]
        ),
    )


def _float_equals_text(number: Term, text: str) -> str:
    bits = number.kind.bits
    digits, smallest, largest = _SAFE_DIGITS[bits]
    is_short = f"strlen(rtrim({text}, '0')) <= {digits} AND "
    is_short += f"abs({number}::DOUBLE) BETWEEN {smallest} AND {largest}"
    forms = [spelt(number), spelt_in_full(number)]
    if bits == 64:
        forms.insert(1, f"printf('%.16e', {number})")
    nearest = f"TRY_CAST({text} AS {'DOUBLE' if bits == 64 else 'FLOAT'})"
    return first_of(
        [(f"{nearest} IS DISTINCT FROM {number}", "false"), (is_short, "true")],
        let(
            normal_form(text), lambda normal: any_of(f"{normal} = {normal_form(f)}" for f in forms)
        ),
    )


def _near(left: Term, right: Term, loosening: Loosening) -> str:
    both_floats = left.family == right.family == "float"
    common = common_type(left.kind, right.kind, spare_digits=1)
    if common and not both_floats and not loosening.rel_tolerance:
        if loosening.tolerance >= 2 * 10 ** max(left.kind.whole_digits, right.kind.whole_digits):
            return "true"
        # A gap is a whole number of steps, so cutting the band to a step changes no verdict.
        step = Decimal(1).scaleb(-max(left.kind.scale, right.kind.scale))
        band = loosening.tolerance.quantize(step, ROUND_FLOOR, Context(prec=2 * 38))
        return f"abs({left}::{common} - {right}::{common}) <= '{band:f}'::{common}"

    bands = literal(str(loosening.tolerance)), literal(str(loosening.rel_tolerance))
    gap = f"abs({as_double(left)} - {as_double(right)})"
    size = f"greatest(abs({as_double(left)}), abs({as_double(right)}))"
    band_sql = f"greatest({bands[0]}::DOUBLE, {bands[1]}::DOUBLE * {size})"
    if both_floats:
        return f"isfinite({gap}) AND {gap} <= {band_sql}"
    # Doubles settle all but the values at the band's very edge, or beyond their own range.
    precise = 32 not in (left.kind.bits, right.kind.bits)
    error = f"({_MARGIN if precise else '1e-6'} * ({size} + {band_sql}) + 1e-37)"
    return first_of(
        [
            (f"isfinite({error}) AND {gap} + {error} < {band_sql}", "true"),
            (f"isfinite({error}) AND {gap} - {error} > {band_sql}", "false"),
        ],
        f"arrowdiff_near({spelt(left)}, {spelt(right)}, {bands[0]}, {bands[1]})",
    )


def plain_number(text: str) -> str:
    """Spell a number of ordinary size as people do, which is quicker than `normal_form`.

    Receipts store digests of this text, so it must not change.
    """
    is_ordinary = f"abs(TRY_CAST({text} AS DOUBLE)) BETWEEN 0.0001 AND 999999999999999"
    trimmed = f"replace('^' || rtrim(rtrim({text}, '0'), '.'), '-.', '-0.')"
    return first_of(
        [
            (f"NOT ({is_ordinary}) OR {text} ILIKE '%e%'", normal_form(text)),
            (f"contains({text}, '.')", f"replace({trimmed}, '^.', '^0.')[2:]"),
        ],
        text,
    )
