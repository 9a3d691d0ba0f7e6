"""A table of changes that jobs really make: the values before, the change, and a near miss."""

import base64
import json
import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

_NAMES = ["Zoë Müller", "Renée", "Øystein Ågård", "José", "plain name", "Straße", "Ann Lee"]


def real(chance):
    return chance.uniform(-500, 500)


def price(chance):
    return Decimal(chance.randrange(100_000)) / 100


def mills(chance):
    return Decimal(chance.randrange(20_000) * 5) / 1000


def moment(chance):
    return datetime(2023, 1, 1) + timedelta(microseconds=chance.randrange(365 * 86_400 * 10**6))


def day(chance):
    return moment(chance).date()


def name(chance):
    return f"{chance.choice(_NAMES)} {chance.randrange(1000)}"


def padded(chance):
    return " " * chance.randrange(3) + name(chance) + "\t" * chance.randrange(2)


def code(chance):
    return f"{chance.randrange(3000):05}"


def state(chance):
    return chance.choice(["open", "closed", "held", "void"])


def sparse(chance):
    return chance.choice([None, chance.randrange(1, 1000)])


def with_sentinel(chance):
    return chance.choice([-1, chance.randrange(1000)])


def long_id(chance):
    return chance.randrange(2**60, 2**62)


def count(chance):
    return chance.randrange(70_000)


def second(chance):
    return moment(chance).replace(microsecond=0)


def clock(chance):
    return second(chance).time()


def words(chance):
    return [chance.choice(["a b", "NULL", 'q"', "x,y", "c"]), name(chance), code(chance)]


def document(chance):
    return json.dumps({"to": name(chance), "n": count(chance)}, separators=(",", ":"))


def identifier(chance):
    return str(UUID(int=chance.getrandbits(128)))


def phone(chance):
    return f"({chance.randrange(100, 999)}) 555-{chance.randrange(1000, 9999)}"


def cyrillic(chance):
    return f"{chance.choice(['Москва', 'Київ', 'Omsk'])} {count(chance)}"


def digest(chance):
    return chance.randbytes(chance.randrange(5, 12))


def as_base64(data):
    return base64.b64encode(data).decode()


def as_debezium(amount):
    return as_base64(int(amount * 100).to_bytes(3, "big", signed=True))


def since(start, unit):
    return lambda at: (at - datetime.fromisoformat(start)) / timedelta(**{unit: 1})


def as_array(items):
    return "{" + ",".join('"' + item.replace('"', '\\"') + '"' for item in items) + "}"


def moved(left, right):
    left, right = ZoneInfo(left), ZoneInfo(right)
    return lambda at: at.replace(tzinfo=left).astimezone(right).replace(tzinfo=None)


def to_cents(rounding):
    return lambda value: value.quantize(Decimal("0.01"), rounding)


@dataclass(frozen=True)
class Change:
    kind: str
    text: str
    make: Any
    apply: Any


CHANGES = [
    Change("rounding", "v was rounded to 2 decimals", real, lambda x: round(x, 2)),
    Change("rounding", "v was rounded to whole numbers", real, round),
    Change("rounding", "v was rounded to multiples of 10", real, lambda x: round(x, -1)),
    Change("rounding", "v was cut to 1 decimal", real, lambda x: math.trunc(x * 10) / 10),
    Change("rounding", "v was rounded to 2 decimals", mills, to_cents(ROUND_HALF_UP)),
    Change(
        "rounding", "v was rounded to 2 decimals, halves to even", mills, to_cents(ROUND_HALF_EVEN)
    ),
    Change(
        "float32",
        "v passed through single precision (float32)",
        real,
        lambda x: float(np.float32(x)),
    ),
    Change("linear", "v was multiplied by 100", price, lambda x: int(x * 100)),
    Change("linear", "v changed its sign", real, lambda x: -x),
    Change("linear", "v was divided by 2.54", real, lambda x: x / 2.54),
    Change("linear", "v fell by 273.15", real, lambda x: x - 273.15),
    Change("linear", "v became 1.8 * x + 32", real, lambda x: x * 9 / 5 + 32),
    Change(
        "linear",
        "v was multiplied by 1.609344, then rounded to 3 decimals",
        real,
        lambda x: round(x * 1.609344, 3),
    ),
    Change("linear", "v moved 1 day later", day, lambda x: x + timedelta(days=1)),
    Change(
        "time_zone",
        "v moved 330 minutes later, as from one time zone to another",
        moment,
        moved("UTC", "Asia/Kolkata"),
    ),
    Change("time_zone", "v moved from UTC to Europe/Berlin", moment, moved("UTC", "Europe/Berlin")),
    Change("time_zone", "v moved from UTC to Europe/London", moment, moved("UTC", "Europe/London")),
    Change(
        "time_zone", "v moved from America/Chicago to UTC", moment, moved("America/Chicago", "UTC")
    ),
    Change("time_precision", "v was cut to the second", moment, lambda x: x.replace(microsecond=0)),
    Change("time_precision", "v was cut to the day", moment, lambda x: x.date()),
    Change(
        "time_precision",
        "v was rounded to the second",
        moment,
        lambda x: (x + timedelta(seconds=0.5)).replace(microsecond=0, tzinfo=UTC),
    ),
    Change("case", "v went to upper case", name, str.upper),
    Change("case", "v went to lower case", name, str.lower),
    Change("whitespace", "v was trimmed", padded, str.strip),
    Change(
        "whitespace",
        "v was padded with spaces at the end to 24 characters",
        name,
        lambda x: x.ljust(24),
    ),
    Change("truncation", "v was cut at 8 characters", name, lambda x: x[:8]),
    Change(
        "spelling", "v went to Unicode form NFD", name, lambda x: unicodedata.normalize("NFD", x)
    ),
    Change(
        "spelling", "v is UTF-8 misread as Latin-1", name, lambda x: x.encode().decode("latin-1")
    ),
    Change("spelling", "v lost its leading zeros", code, int),
    Change("spelling", "v lost its leading zeros", code, lambda x: str(int(x))),
    Change(
        "spelling",
        "v went from numbers like 1234.5 to numbers like 1234,5",
        price,
        lambda x: f"{x:.2f}".replace(".", ","),
    ),
    Change(
        "spelling",
        "v went from the date format ISO 8601 to %d/%m/%Y",
        day,
        lambda x: f"{x:%d/%m/%Y}",
    ),
    Change(
        "spelling",
        "v has day and month swapped",
        day,
        lambda x: x if x.day > 12 else x.replace(month=x.day, day=x.month),
    ),
    Change("float64", "v passed through double precision (float64)", long_id, float),
    Change(
        "float64", "v passed through double precision (float64)", long_id, lambda x: int(float(x))
    ),
    Change(
        "significant_digits",
        "v was cut to 15 significant digits",
        long_id,
        lambda x: x // 10**4 * 10**4,
    ),
    Change(
        "significant_digits",
        "v was rounded to 4 significant digits",
        lambda chance: 10 ** chance.uniform(-3, 7),
        lambda x: float(f"{x:.4g}"),
    ),
    Change(
        "float_noise",
        "v differs by floating-point noise, within 1e-14 of its size",
        lambda chance: chance.uniform(1, 500),
        lambda x: x * 1.1 / 60 * 60 / 1.1,
    ),
    Change(
        "wrap",
        "v wrapped around in a signed 16-bit integer",
        count,
        lambda x: (x + 2**15) % 2**16 - 2**15,
    ),
    Change(
        "time_number",
        "v went from times to seconds since 1970-01-01",
        second,
        lambda x: int(since("1970-01-01", "seconds")(x)),
    ),
    Change(
        "time_number",
        "v went from times to spreadsheet serials",
        second,
        since("1899-12-30", "days"),
    ),
    Change(
        "time_number",
        "v went from days since 1970-01-01 to times",
        lambda chance: chance.randrange(10_000, 20_000),
        lambda x: date(1970, 1, 1) + timedelta(x),
    ),
    Change(
        "time_number",
        "v went from times to seconds",
        clock,
        lambda x: 3600 * x.hour + 60 * x.minute + x.second,
    ),
    Change(
        "time_as_interval",
        "v holds the same time, as a time of day or as an interval",
        clock,
        lambda x: timedelta(hours=x.hour, minutes=x.minute, seconds=x.second),
    ),
    Change("affix", "v gained the suffix ' kg'", count, "{} kg".format),
    Change(
        "affix",
        "v lost the prefix 'SKU-'",
        lambda chance: f"SKU-{state(chance)}{count(chance)}",
        lambda x: x[4:],
    ),
    Change(
        "replacement",
        "v had ' ' and '(' and ')' and '-' removed",
        phone,
        lambda x: re.sub(r"\D", "", x),
    ),
    Change("replacement", "v had ' ' replaced by '_'", name, lambda x: x.replace(" ", "_")),
    Change(
        "decoding",
        "v was written as utf-8 and read as cp866",
        cyrillic,
        lambda x: x.encode().decode("cp866"),
    ),
    Change(
        "decoding",
        "v was written as cp1251 and read as cp1252",
        cyrillic,
        lambda x: x.encode("cp1251").decode("cp1252"),
    ),
    Change(
        "json_text",
        "v holds the same JSON, with other spacing or key order",
        document,
        lambda x: json.dumps(json.loads(x), sort_keys=True),
    ),
    Change("list_order", "v holds the same items in another order", words, sorted),
    Change(
        "list_order",
        "v holds the same items in another order, with '|' between them",
        lambda chance: "|".join(words(chance)),
        lambda x: "|".join(sorted(x.split("|"))),
    ),
    Change(
        "uuid_text",
        "v holds the same UUIDs, written another way",
        identifier,
        lambda x: UUID(x).bytes,
    ),
    Change("postgresql_text", "v became PostgreSQL's text for an array", words, as_array),
    Change("base64", "v was written as base64", digest, as_base64),
    Change("base64", "v was written as base64 of a decimal of scale 2", price, as_debezium),
    Change("hex", "v was written as hex", digest, lambda x: x.hex().upper()),
    Change("hex", "v was read from hex", lambda chance: digest(chance).hex(), bytes.fromhex),
    Change(
        "zero_padding",
        "v was padded with zero bytes to 16 bytes",
        digest,
        lambda x: x.ljust(16, b"\0"),
    ),
    Change("placeholder", "v was replaced by 'REDACTED'", name, lambda x: "REDACTED"),
    Change("chain", "v was trimmed, then went to upper case", padded, lambda x: x.strip().upper()),
    Change(
        "chain",
        "v moved from UTC to Europe/Berlin, then was cut to the minute",
        moment,
        lambda x: moved("UTC", "Europe/Berlin")(x).replace(second=0, microsecond=0),
    ),
    Change(
        "chain",
        "v was multiplied by 100, then was cut to whole numbers",
        real,
        lambda x: int(x * 100),
    ),
    Change(
        "chain",
        "v was rounded to 2 decimals, then went from numbers like 1234.5 to numbers "
        "like 1,234.5, "
        "then gained the prefix '$'",
        lambda chance: chance.uniform(-9000, 9000),
        lambda x: f"{'-' if x < 0 else ''}${abs(x):,.2f}",
    ),
    Change(
        "chain",
        "v was trimmed, then '' became NULL",
        lambda chance: chance.choice([padded(chance), " " * chance.randrange(4)]),
        lambda x: x.strip() or None,
    ),
    Change("null_fill", "in v, NULL became '0'", sparse, lambda x: x or 0),
    Change("null_fill", "in v, '-1' became NULL", with_sentinel, lambda x: None if x == -1 else x),
    Change("null_fill", "in v, every value became NULL", real, lambda x: None),
    Change(
        "recode",
        "v was recoded: 'held' became 'open', 'void' became 'X'",
        state,
        lambda x: {"held": "open", "void": "X"}.get(x, x),
    ),
]


def broken(value, chance, others=()):
    """Another value of the same type, which no rule would give."""
    value = next((one for one in (value, *others) if one is not None), None)
    if isinstance(value, str):
        return f"bug {chance.random()}"
    if isinstance(value, list):
        return [*value, "bug"]
    if isinstance(value, bytes):
        return value[::-1]
    if hasattr(value, "year") or isinstance(value, timedelta):
        return value + timedelta(days=chance.randrange(400, 4000))
    if isinstance(value, int | float) and abs(value) > 2**53:
        return value // 3
    return (value or 0) + chance.randrange(2_000, 900_000)
