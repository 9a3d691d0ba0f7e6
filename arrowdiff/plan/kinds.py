"""What a column holds, whatever its encoding."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import pyarrow as pa

from arrowdiff_connectors.interface import geometry_type, metadata

MOST_DECIMAL_DIGITS = 38
MOST_NESTING = 32
#: DuckDB takes twice as long to plan a query for each list inside a list.
MOST_LIST_NESTING = 8

#: `number` is an exact number held as text, since no SQL type is wide enough.
NUMBERS = frozenset({"bool", "integer", "decimal", "number", "float"})
#: The numbers that can be added up and measured.
MEASURES = NUMBERS - {"bool"}
TIMES = frozenset({"instant", "time", "duration"})
NESTED = frozenset({"list", "struct", "map"})
#: Equal values of these can be stored in different ways.
MANY_SPELLINGS = frozenset({"number", "json", "map", "mixed"})

_TICKS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_UTC_NAMES = ("Etc/UTC", "+00:00", "Z", "utc")


@dataclass(frozen=True)
class Kind:
    """A logical type. `name` is what reports show."""

    family: str
    name: str
    #: The most digits before and after the point, for booleans, integers and decimals.
    whole_digits: int = 0
    scale: int = 0
    #: The width of a float.
    bits: int = 0
    #: Nanoseconds in one step of an instant, a time or a duration.
    tick: int = 0
    #: A list's item, a map's key and value, a struct's fields or a mixed column's members.
    children: tuple["Kind", ...] = ()
    child_names: tuple[str, ...] = ()
    #: `text` or `json` where the type was worked out from a file's values.
    inferred: str = ""
    #: Each value states its own type, as in JSON, so that `1` is not `"1"`.
    tagged: bool = False
    #: A geometry's type, with its coordinate system.
    geometry: str = ""
    #: The column or field that has this kind, for errors.
    owner: str = dataclasses.field(default="", compare=False)

    @property
    def list_depth(self) -> int:
        below = max((child.list_depth for child in self.children), default=0)
        return below + 1 if self.family in ("list", "map") else below

    @property
    def is_number_from_text(self) -> bool:
        """Whether the values were text that lost its spelling, so that 1.10 is 1.1."""
        return self.inferred == "text" and self.family in MEASURES

    def walk(self) -> Iterator["Kind"]:
        yield self
        for child in self.children:
            yield from child.walk()


NULL = Kind("null", "null")
BOOL = Kind("bool", "bool", whole_digits=1)
NUMBER = Kind("number", "number")
TEXT = Kind("text", "string")
JSON = Kind("json", "json")


def kind_of(field: pa.Field, depth: int = 0) -> Kind:
    """Give a field's kind, or raise ValueError for a type that cannot be compared."""
    if depth > MOST_NESTING:
        raise ValueError(f"it is nested more than {MOST_NESTING} levels deep")
    if not field.metadata and (pa.types.is_primitive(field.type) or field.type == pa.string()):
        return _plain_kind(field.type, field.name)
    kind = NUMBER if metadata.holds(field) == "number" else _kind_of_type(field.type, depth)
    if metadata.holds(field) == "mixed":
        kind = _mixed(kind.children)
    if not depth and kind.list_depth > MOST_LIST_NESTING:
        raise ValueError(f"its lists and maps are nested more than {MOST_LIST_NESTING} deep")
    if geometry := geometry_type(field):
        name = f"{kind.name} of {geometry}" if kind.children else geometry
        kind = replace(kind, name=name, geometry=geometry)
    inferred = metadata.inferred_from(field)
    tagged = kind.tagged or inferred == "json"
    return replace(kind, inferred=inferred, tagged=tagged, owner=field.name)


@lru_cache(64)
def _plain_kind(arrow: pa.DataType, owner: str) -> Kind:
    """Both sides mostly have the same columns, so the last few are worth keeping."""
    return replace(_kind_of_type(arrow, 0), owner=owner)


def types_drift(left: Kind, right: Kind) -> bool:
    """Whether the two sides declare different types."""
    if "null" in (left.family, right.family) or "text" in (left.inferred, right.inferred):
        return False
    if left.inferred or right.inferred:
        classes = {_json_class(left), _json_class(right)}
        return len(classes) > 1 and None not in classes
    if left.geometry != right.geometry:
        return True
    if left.family != right.family or not left.children:
        return left.name != right.name
    if sorted(left.child_names) != sorted(right.child_names):
        return True
    return any(types_drift(left.children[n], right.children[m]) for n, m in fields_of(left, right))


def are_one_nested_type(left: Kind, right: Kind) -> bool:
    """Whether both are the same list or struct, whose equal values are stored in one way."""
    parts = [
        [(part.family, part.name, part.tick, part.child_names) for part in kind.walk()]
        for kind in (left, right)
    ]
    families = {part.family for part in left.walk()}
    return bool(left.children) and parts[0] == parts[1] and not families & MANY_SPELLINGS


def fields_of(left: Kind, right: Kind) -> list[tuple[int, int]]:
    """The positions of the children that both have. Repeated names pair in order."""
    others = {name: n for n, name in enumerate(numbered(right.child_names))}
    return [
        (n, others[name]) for n, name in enumerate(numbered(left.child_names)) if name in others
    ]


def numbered(names: tuple[str, ...]) -> list[tuple[str, int]]:
    """Each name with how often it came before."""
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [(name, next(counters[name])) for name in names]


def _json_class(kind: Kind) -> str | None:
    """Which of the types that JSON can declare this is."""
    if kind.family in ("text", "bool"):
        return kind.family
    return "number" if kind.family in NUMBERS else None


def _kind_of_type(arrow: pa.DataType, depth: int) -> Kind:
    types = pa.types
    if isinstance(arrow, pa.BaseExtensionType):
        known = {"arrow.json": JSON, "arrow.uuid": Kind("uuid", "uuid")}
        return known.get(arrow.extension_name) or _kind_of_type(arrow.storage_type, depth)
    if types.is_dictionary(arrow) or types.is_run_end_encoded(arrow):
        return _kind_of_type(arrow.value_type, depth)
    if types.is_nested(arrow):
        return _nested_kind(arrow, depth)
    if types.is_null(arrow):
        return NULL
    if types.is_boolean(arrow):
        return BOOL
    if types.is_integer(arrow):
        largest = 2 ** (arrow.bit_width - 1 if types.is_signed_integer(arrow) else arrow.bit_width)
        return Kind("integer", str(arrow), whole_digits=len(str(largest)))
    if types.is_floating(arrow):
        return Kind("float", f"float{arrow.bit_width}", bits=max(arrow.bit_width, 32))
    if types.is_decimal(arrow):
        name = f"decimal({arrow.precision}, {arrow.scale})"
        if not 0 <= arrow.scale <= arrow.precision <= MOST_DECIMAL_DIGITS:
            return Kind("number", name)
        return Kind("decimal", name, arrow.precision - arrow.scale, arrow.scale)
    if arrow in (pa.string(), pa.large_string(), pa.string_view()):
        return TEXT
    if arrow in (pa.binary(), pa.large_binary(), pa.binary_view()):
        return Kind("binary", "binary")
    if types.is_fixed_size_binary(arrow):
        return Kind("binary", "binary")
    return _temporal_kind(arrow)


def _temporal_kind(arrow: pa.DataType) -> Kind:
    types = pa.types
    if types.is_date(arrow):
        return Kind("instant", "date", tick=86_400 * 10**9 if types.is_date32(arrow) else 10**6)
    if types.is_timestamp(arrow):
        zone = "UTC" if arrow.tz in _UTC_NAMES else arrow.tz
        return Kind("instant", str(pa.timestamp(arrow.unit, zone)), tick=_TICKS[arrow.unit])
    if types.is_time(arrow) or types.is_duration(arrow):
        family = "time" if types.is_time(arrow) else "duration"
        return Kind(family, f"{family}[{arrow.unit}]", tick=_TICKS[arrow.unit])
    if arrow == pa.month_day_nano_interval():
        return Kind("interval", "interval")
    raise ValueError(f"its type, {arrow}, is not supported")


def _nested_kind(arrow: pa.DataType, depth: int) -> Kind:
    if pa.types.is_map(arrow):
        key, value = kind_of(arrow.key_field, depth + 1), kind_of(arrow.item_field, depth + 1)
        return map_of(key, value)
    fields = [arrow.field(n) for n in range(arrow.num_fields)]
    children = tuple(kind_of(field, depth + 1) for field in fields)
    is_union = pa.types.is_union(arrow)
    # Where two members have one type, which of them is set is part of the value.
    if is_union and len({child.name for child in children}) == len(children):
        return _mixed(children)
    if not is_union and not pa.types.is_struct(arrow):
        return list_of(children[0])
    names = tuple(field.name for field in fields)
    spelt = ", ".join(f"{name}: {child.name}" for name, child in zip(names, children, strict=True))
    return Kind("struct", f"struct<{spelt}>", children=children, child_names=names)


def list_of(item: Kind) -> Kind:
    return Kind("list", f"list<{item.name}>", children=(item,), child_names=("item",))


def map_of(key: Kind, value: Kind) -> Kind:
    name = f"map<{key.name}, {value.name}>"
    return Kind("map", name, children=(key, value), child_names=("key", "value"))


def _mixed(members: tuple[Kind, ...]) -> Kind:
    names = tuple(member.name for member in members)
    members = tuple(replace(member, tagged=True) for member in members)
    return Kind("mixed", f"mixed<{', '.join(names)}>", children=members, child_names=names)
