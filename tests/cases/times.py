"""Dates, timestamps and zones."""

from datetime import date, datetime

import pyarrow as pa

from tests.cases.kit import ID, case, value_pairs

at = datetime.fromisoformat


@case(key=ID, expect=(3, 1, 0, 0))
def same_instant_in_two_zones(folder):
    """Instants are compared, not wall clocks."""
    same = [
        (at("2024-01-15 09:00+09:00"), at("2024-01-14 19:00-05:00")),
        (at("2024-07-15 09:00+09:00"), at("2024-07-14 20:00-04:00")),
        (at("2024-11-03 15:30+09:00"), at("2024-11-03 01:30-05:00")),
    ]
    differ = [(at("2024-01-15 09:00+09:00"), at("2024-01-15 09:00-05:00"))]
    east, west = pa.timestamp("us", "Asia/Tokyo"), pa.timestamp("us", "America/New_York")
    return value_pairs(folder, east, west, same=same, differ=differ)


@case(key=ID, expect=(2, 1, 0, 0))
def naive_timestamp_is_utc(folder):
    """A timestamp with no zone is read as UTC, not in the other side's zone."""
    same = [
        (at("2024-01-10 12:00"), at("2024-01-10 13:00+01:00")),
        (at("2024-07-10 12:00"), at("2024-07-10 14:00+02:00")),
    ]
    differ = [(at("2024-01-10 12:00"), at("2024-01-10 12:00+01:00"))]
    zoned = pa.timestamp("us", "Europe/Paris")
    return value_pairs(folder, pa.timestamp("us"), zoned, same=same, differ=differ)


@case(key=ID, expect=(1, 2, 0, 0), schema_drift=False)
def nanoseconds_count(folder):
    """Zoned timestamps that differ below the microsecond are different."""
    t = 1_700_000_000_123_456_000
    ns = pa.timestamp("ns", "UTC")
    return value_pairs(folder, ns, ns, same=[(t + 1, t + 1)], differ=[(t, t + 1), (t + 7, t + 400)])


@case(key=ID, expect=(3, 2, 0, 0), schema_drift=True)
def date_against_timestamp(folder):
    """A date is its midnight and no later moment, even in the year 9999."""
    same = [
        (date(2024, 2, 29), at("2024-02-29 00:00")),
        (date(1969, 12, 31), at("1969-12-31 00:00")),
        (date(9999, 12, 31), at("9999-12-31 00:00")),
    ]
    differ = [
        (date(2024, 2, 29), at("2024-02-29 10:00")),
        (date(2024, 2, 29), at("2024-02-29 00:00:00.000001")),
    ]
    return value_pairs(folder, pa.date32(), pa.timestamp("us"), same=same, differ=differ)


@case(key=ID, options={"timestamp_precision": "second"}, expect=(2, 1, 0, 0))
def timestamp_precision_across_units(folder):
    """Fractions within one second are forgiven; a later second is not."""
    same = [
        (at("2024-05-01 08:00:00.123"), at("2024-05-01 08:00:00.123456")),
        (at("2024-05-01 08:00:00"), at("2024-05-01 08:00:00.400")),
    ]
    differ = [(at("2024-05-01 08:00:00.100"), at("2024-05-01 08:00:01.200"))]
    return value_pairs(folder, pa.timestamp("ms"), pa.timestamp("us"), same=same, differ=differ)
