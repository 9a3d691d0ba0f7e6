"""Whether two values are equal, for any two kinds."""

from dataclasses import replace

from arrowdiff.engine.equality import numbers, times
from arrowdiff.engine.equality.canonical import canonical_text, uuid_text
from arrowdiff.engine.equality.terms import (
    Term,
    all_of,
    any_of,
    first_of,
    function,
    is_missing,
    keep_apart,
    let,
    literal,
    loosened_text,
    trimmed,
    with_json_parts,
)
from arrowdiff.plan import kinds
from arrowdiff.plan.column import EXACT, Loosening

# Equality is symmetric, so each pair of families is handled once, with the earlier one as `left`.
_ORDER = ("mixed", "json", "text", "map", "uuid", "interval")


def equal(left: Term, right: Term, loosening: Loosening) -> str:
    """A SQL condition that is never NULL."""
    missing = is_missing(left, loosening), is_missing(right, loosening)
    both_missing = " AND ".join(missing)
    if "null" in (left.family, right.family):
        return f"({both_missing})"
    return first_of(
        [(" OR ".join(missing), both_missing)],
        f"coalesce({_equal_present(left, right, loosening)}, false)",
    )


def _equal_present(left: Term, right: Term, loosening: Loosening) -> str:
    """Compare two values that are not NULL. A result of NULL means different."""
    left, right = sorted((left, right), key=lambda term: (*_ORDER, term.family).index(term.family))
    if keep_apart(left.kind, right.kind):
        return "false"
    if left.family == "mixed":
        members = [member for member in left.members() if member.family != "null"]
        return first_of(
            (
                (f"{member} IS NOT NULL", _equal_present(member, right, loosening))
                for member in members
            ),
            "false",
        )
    if left.family == "json":
        return _equal_json(left, right, loosening)
    if left.family == "text":
        return _equal_text(left, right, loosening)
    if not loosening and kinds.are_one_nested_type(left.kind, right.kind):
        return f"{left} IS NOT DISTINCT FROM {right}"
    if left.family in kinds.NUMBERS and right.family in kinds.NUMBERS:
        return numbers.equal_numbers(left, right, loosening)
    match left.family, right.family:
        case ("instant", "instant") | ("time", "time") | ("duration", "duration"):
            return times.equal_times(left, right, loosening)
        case ("binary", "binary") | ("uuid", "uuid" | "binary") | ("interval", "interval"):
            return f"{left} = {right}"
        case "interval", "duration":
            nanoseconds = times.nanoseconds(right)
            return f"({left}).f0 = 0 AND ({left}).f1 = 0 AND ({left}).f2 = {nanoseconds}"
        case "list", "list":
            return _equal_lists(left, right, loosening)
        case "struct", "struct":
            return _equal_structs(left, right, loosening)
        case "map", "map":
            return _equal_maps(left, right, loosening)
        case "map", "struct":
            return _map_equals_struct(left, right, loosening)
    return "false"


def _equal_text(text: Term, other: Term, loosening: Loosening) -> str:
    bare = trimmed(text, loosening)
    if other.family == "text":
        ways = [f"{text} = {other}"]
        if loosening.trim or loosening.ignore_case:
            ways.append(f"{loosened_text(text, loosening)} = {loosened_text(other, loosening)}")
        if loosening.timestamp_precision or loosening.time_tolerance:
            for family in ("instant", "time"):
                parsed = [
                    times.parse_time(side, family) for side in (bare, trimmed(other, loosening))
                ]
                ways.append(times.equal_times(parsed[0], parsed[1], loosening))
        return any_of(ways)
    if other.family in kinds.NUMBERS:
        number = numbers.parse_number(bare, other.kind)
        return let(
            number,
            lambda parsed: numbers.equal_numbers(replace(number, sql=parsed), other, loosening),
        )
    if other.family in kinds.TIMES:
        return times.equal_times(times.parse_time(bare, other.family), other, loosening)
    if other.family == "uuid":
        return f"lower({bare}) = {uuid_text(other)}"
    if other.family == "binary":
        return f"encode({text}) = {other}"
    if other.family in kinds.NESTED and not text.kind.tagged:
        return with_json_parts(text, lambda parts: _equal_present(parts, other, loosening))
    return "false"


def _equal_json(json: Term, other: Term, loosening: Loosening) -> str:
    bands = f"'{loosening.tolerance}', '{loosening.rel_tolerance}'"
    switches = f"{loosening.ignore_case}, {loosening.trim}, {loosening.null_equals_empty}"
    as_json = [f"{json} = {other}", f"arrowdiff_json_equal({json}, {other}, {bands}, {switches})"]
    if other.family == "json":
        return any_of(as_json)
    by_parts = with_json_parts(json, lambda parts: _equal_present(parts, other, loosening))
    # Plain text may hold a JSON document; text that is tagged as a string does not.
    holds_json = other.family == "text" and not other.kind.tagged
    return any_of([*as_json, by_parts]) if holds_json else by_parts


def _pairwise(left: object, right: object, condition: str) -> str:
    mismatch = f"list_contains(list_transform(list_zip({left}, {right}), {condition}), false)"
    return all_of([f"len({left}) = len({right})", f"NOT {mismatch}"])


def _equal_lists(left: Term, right: Term, loosening: Loosening) -> str:
    def equal_items(pair: str) -> str:
        left_item = Term(f"{pair}[1]", left.kind.children[0])
        return equal(left_item, Term(f"{pair}[2]", right.kind.children[0]), loosening)

    return _pairwise(left, right, function(equal_items))


def _equal_structs(left: Term, right: Term, loosening: Loosening) -> str:
    """Compare field by field. A field that only one side has must be NULL there."""
    shared = kinds.fields_of(left.kind, right.kind)
    conditions = [equal(left.child(n), right.child(m), loosening) for n, m in shared]
    for side, struct in enumerate((left, right)):
        paired = {pair[side] for pair in shared}
        fields = (field for n, field in enumerate(struct.members()) if n not in paired)
        conditions += [is_missing(field, loosening) for field in fields]
    return all_of(conditions)


def _equal_maps(left: Term, right: Term, loosening: Loosening) -> str:
    def sorted_entries(this: Term, other: Term) -> str:
        def entry(variable: str) -> str:
            key, value = Term(variable, this.kind).members()
            return f"{{'f0': {canonical_text(key, other.kind.children[0], EXACT)}, 'f1': {value}}}"

        return f"list_sort(list_transform({this}, {function(entry)}))"

    def equal_entries(pair: str) -> str:
        entries = Term(f"{pair}[1]", left.kind), Term(f"{pair}[2]", right.kind)
        same_key = f"{entries[0].child(0)} = {entries[1].child(0)}"
        return all_of([same_key, equal(entries[0].child(1), entries[1].child(1), loosening)])

    return let(
        f"{{'l': {sorted_entries(left, right)}, 'r': {sorted_entries(right, left)}}}",
        lambda both: _pairwise(f"{both}.l", f"{both}.r", function(equal_entries)),
    )


def _map_equals_struct(entries: Term, struct: Term, loosening: Loosening) -> str:
    """How a JSON object meets a struct. A missing entry and a NULL field are alike."""
    if entries.kind.children[0].family != "text":
        return "false"

    def is_stray(entry: str) -> str:
        known = any_of(f"{entry}.f0 = {literal(name)}" for name in struct.kind.child_names)
        return f"{entry}.f1 IS NOT NULL AND NOT {known}"

    def equal_field(name: str, field: Term) -> str:
        def judge(found: str) -> str:
            value = Term(f"{found}[1]", entries.kind).child(1)
            return f"len({found}) <= 1 AND {equal(value, field, loosening)}"

        named = function(lambda entry: f"{entry}.f0 = {literal(name)}")
        return let(f"list_filter({entries}, {named})", judge)

    fields = map(equal_field, struct.kind.child_names, struct.members())
    return all_of([f"len(list_filter({entries}, {function(is_stray)})) = 0", *fields])
