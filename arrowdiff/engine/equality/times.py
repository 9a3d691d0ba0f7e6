"""Instants, times of day and durations, compared as counts of nanoseconds."""

from arrowdiff.engine.equality.terms import Term, any_of, first_of, let, literal
from arrowdiff.plan.column import Loosening
from arrowdiff.plan.kinds import Kind
from arrowdiff.quantities import NANOSECONDS

_DAY = NANOSECONDS["day"]
_SECONDS = r"(?::([0-5][0-9])(?:\.([0-9]{1,9})0*)?)?"
_CLOCK = rf"([01][0-9]|2[0-3]):([0-5][0-9]){_SECONDS}"
_ZONE = r"(?:Z|UTC|([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)"
_INSTANT = rf"^([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})(?:[T ]{_CLOCK}(?: ?{_ZONE})?)?$"
_CLOCK_GROUPS = "'hours', 'minutes', 'seconds', 'fraction'"


def parse_time(text: Term, family: str) -> Term:
    """The instant or time of day that ISO 8601 text spells, or NULL. No text spells a duration."""

    def count(part: str) -> str:
        return f"('0' || {part})::BIGINT"

    def clock(parts: str) -> str:
        minutes = f"{count(f'{parts}.hours')} * 60 + {count(f'{parts}.minutes')}"
        seconds = f"({minutes}) * 60 + {count(f'{parts}.seconds')}"
        return f"({seconds}) * 1000000000 + rpad({parts}.fraction, 9, '0')::BIGINT"

    def instant(parts: str) -> str:
        days = f"TRY_CAST({parts}.day AS DATE) - DATE '1970-01-01'"
        offset = f"{count(f'{parts}.zone_hours')} * 60 + {count(f'{parts}.zone_minutes')}"
        sign = first_of([(f"{parts}.sign = '-'", "-1")], "1")
        return f"({days})::HUGEINT * {_DAY} + ({clock(parts)} - {sign} * ({offset}) * 60000000000)"

    if family == "instant":
        groups = f"['day', {_CLOCK_GROUPS}, 'sign', 'zone_hours', 'zone_minutes']"
        sql = let(f"regexp_extract({text}, {literal(_INSTANT)}, {groups})", instant)
    elif family == "time":
        sql = let(
            f"regexp_extract({text}, {literal(f'^{_CLOCK}$')}, [{_CLOCK_GROUPS}])",
            lambda parts: first_of([(f"{parts}.hours <> ''", clock(parts))], "NULL"),
        )
    else:
        sql = "NULL::HUGEINT"
    return Term(sql, Kind(family, family, tick=1))


def nanoseconds(term: Term) -> str:
    return f"({term}::HUGEINT * {term.kind.tick})" if term.kind.tick > 1 else f"{term}::HUGEINT"


def floor_to(count: str, step: int) -> str:
    """Round down to a step. SQL's plain remainder would move times before 1970 forward."""
    return let(count, lambda ticks: f"{ticks} - ({ticks} % {step} + {step}) % {step}")


def truncated(term: Term, unit: str) -> str:
    """Nanoseconds, cut to the unit in UTC. Only instants have weeks, months and years."""
    exact = nanoseconds(term)
    if unit in NANOSECONDS and term.family != "duration":
        return floor_to(exact, NANOSECONDS[unit])
    if not unit or term.family != "instant":
        return exact
    day = f"DATE '1970-01-01' + ({floor_to(exact, _DAY)} // {_DAY})::INTEGER"
    first_day = f"TRY(date_trunc('{unit}', {day})::DATE - DATE '1970-01-01')"
    return f"coalesce({first_day}::HUGEINT * {_DAY}, {exact})"


def equal_times(left: Term, right: Term, loosening: Loosening) -> str:
    unit = loosening.timestamp_precision
    if left.kind.tick == right.kind.tick and not unit:
        ways = [f"{left} = {right}"]
    else:
        ways = [f"{truncated(left, unit)} = {truncated(right, unit)}"]
    if loosening.time_tolerance:
        gap = f"abs({nanoseconds(left)} - {nanoseconds(right)})"
        ways.append(f"{gap} <= {loosening.time_tolerance}")
    return any_of(ways)
