"""The one value that a key is matched, ordered and bucketed by.

Unlike `equal`, this is transitive. It depends on the other side's kind, which says what text
should be read as.
"""

from collections.abc import Iterable
from dataclasses import replace

from arrowdiff.engine.equality import numbers, times
from arrowdiff.engine.equality.terms import (
    JSON_PARTS,
    Term,
    first_of,
    function,
    is_missing,
    keep_apart,
    literal,
    loosened_text,
    sort_key,
    trimmed,
    with_json_parts,
)
from arrowdiff.plan import kinds
from arrowdiff.plan.column import EXACT, Loosening
from arrowdiff.plan.kinds import Kind

_UUID = literal("(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
#: A UUID with or without dashes or braces, or as a report spells its bytes.
ANY_UUID = (
    r"(?i)^(?:0x|\{|urn:uuid:)?([0-9a-f]{8})" + r"-?([0-9a-f]{4})" * 3 + r"-?([0-9a-f]{12})\}?$"
)
# A duration is an interval of no months and no days.
_TIME_TAGS = {"instant": "t", "time": "c", "duration": "i0,0,"}
_LEADING_ZEROS = literal("^0+([0-9])")


def canonical(term: Term, other: Kind, loosening: Loosening) -> str:
    """SQL for a value's canonical form, which has the same SQL type on both sides."""
    if not loosening and kinds.are_one_nested_type(term.kind, other):
        return f"CASE WHEN {term} IS NOT NULL THEN {sort_key([term.sql])} END"
    if not keep_apart(term.kind, other):
        if term.family == other.family == "text" and not loosening:
            return term.sql
        if common := numbers.common_type(term.kind, other):
            return f"{term}::{common}"
        if term.family == other.family and term.family in kinds.TIMES:
            return times.truncated(term, loosening.timestamp_precision)
    return canonical_text(term, other, loosening)


def value_order(term: Term, other: Kind, loosening: Loosening) -> list[str]:
    """Expressions that put both sides' values in the same, natural order."""
    typed = other if term.family == "text" else term.kind
    natural = []
    if typed.family in kinds.NUMBERS:
        number = numbers.parse_number(term, typed) if term.family == "text" else term
        natural.append(numbers.as_double(number))
    elif typed.family in kinds.TIMES:
        time = times.parse_time(term, typed.family) if term.family == "text" else term
        natural.append(times.nanoseconds(time))
    return [*natural, canonical(term, other, loosening)]


def canonical_text(term: Term, other: Kind, loosening: Loosening) -> str:
    """Text that begins with a letter for the family, or NULL for NULL."""
    if term.family == "null":
        return "NULL::VARCHAR"
    return first_of([(is_missing(term, loosening), "NULL")], _present(term, other, loosening))


def uuid_text(uuid: Term) -> str:
    groups = literal("(.{8})(.{4})(.{4})(.{4})")
    return f"regexp_replace(lower(hex({uuid})), {groups}, '\\1-\\2-\\3-\\4-')"


def _present(term: Term, other: Kind, loosening: Loosening) -> str:
    family = term.family
    if family == "mixed":
        return _first_present(canonical_text(member, other, loosening) for member in term.members())
    if family == "json":
        return _json(term, other, loosening)
    candidates = _candidates(term.kind, other)
    if family == "text":
        return _text(term, candidates, loosening)
    if family in kinds.NUMBERS:
        return _number(term, other, candidates)
    if family in kinds.TIMES:
        nanoseconds = times.truncated(term, loosening.timestamp_precision)
        return f"'{_TIME_TAGS[family]}' || {nanoseconds}"
    if family == "interval":
        return f"'i' || concat_ws(',', ({term}).f0, ({term}).f1, ({term}).f2)"
    if family in ("binary", "uuid"):
        return f"'b' || hex({term})"
    return _nested(term, candidates, loosening)


def _candidates(kind: Kind, other: Kind) -> list[Kind]:
    """The kinds that the other side's values can have, and that this one can equal."""
    if other.family == "text" and kind.family in kinds.NESTED:
        other = kinds.JSON
    if other.family == "json":
        other = JSON_PARTS
    members = other.children if other.family == "mixed" else (other,)
    return [member for member in members if not keep_apart(kind, member)]


def _first_present(texts: Iterable[str]) -> str:
    return f"coalesce({', '.join([*texts, 'NULL::VARCHAR'])})"


def _json(json: Term, other: Kind, loosening: Loosening) -> str:
    if other.family == "json":
        return _json_document(json, loosening, "arrowdiff_json_strict")
    if other.family == "text" and not other.tagged:
        return _json_document(json, loosening)
    by_parts = with_json_parts(json, lambda parts: _present(parts, other, loosening))
    return _first_present([by_parts, f"'!' || {_quoted(json)}"])


def _json_document(text: Term, loosening: Loosening, by: str = "arrowdiff_json_canonical") -> str:
    switches = f"{loosening.ignore_case}, {loosening.trim}, {loosening.null_equals_empty}"
    return f"{by}({text}, {switches})"


def _text(text: Term, candidates: list[Kind], loosening: Loosening) -> str:
    """Text that parses as what the other side holds becomes that. Other text stays itself."""
    if candidates == list(JSON_PARTS.children):
        return _json_document(text, loosening)
    bare = trimmed(text, loosening)
    if loosening.strip_zeros:
        bare = replace(bare, sql=f"regexp_replace({bare}, {_LEADING_ZEROS}, '\\1')")
    families = {candidate.family for candidate in candidates}
    if loosening.timestamp_precision:
        families |= {"instant", "time"}
    readings = []
    if loosening.any_uuid:
        whole, pattern = trimmed(text, loosening), literal(ANY_UUID)
        digits = f"'b' || upper(regexp_replace({whole}, {pattern}, '\\1\\2\\3\\4\\5'))"
        readings.append(first_of([(f"regexp_matches({whole}, {pattern})", digits)], "NULL"))
    if families & kinds.NUMBERS:
        number = numbers.parse_number(bare, kinds.BOOL if "bool" in families else kinds.NUMBER)
        readings.append(f"'n' || {numbers.normal_form(number.sql)}")
    for family in sorted(families & {"instant", "time"}):
        readings.append(_present(times.parse_time(bare, family), kinds.NULL, loosening))
    if "uuid" in families:
        as_bytes = f"'b' || upper(replace({bare}, '-', ''))"
        readings.append(first_of([(f"regexp_matches({bare}, {_UUID})", as_bytes)], "NULL"))
    for other in candidates:
        if other.family in kinds.NESTED and not text.kind.tagged:
            readings.append(_json_nested(text, other, loosening))
    if "binary" in families:
        readings.append(f"'b' || hex(encode({text}))")
    return _first_present([*readings, f"'s' || {_quoted(loosened_text(bare, loosening))}"])


def _json_nested(text: Term, other: Kind, loosening: Loosening) -> str:
    return with_json_parts(
        text,
        lambda parts: _first_present(
            canonical_text(member, other, loosening)
            for member in parts.members()
            if member.family in kinds.NESTED
        ),
    )


def _number(number: Term, other: Kind, candidates: list[Kind]) -> str:
    families = {candidate.family for candidate in candidates}
    other_is_tagged = other.tagged or other.family in ("json", "mixed")
    if number.family == "bool" and number.kind.tagged and other_is_tagged:
        return f"'l' || {number}"
    spelling = numbers.spelt(number)
    if number.family == "float" and families and not families & {"decimal", "number", "text"}:
        # Against integers and floats a float is its exact value. That differs from its shortest
        # decimal only in a wide whole number, or between floats of two widths.
        widened = Term(f"{number}::DOUBLE", replace(number.kind, bits=64))
        is_wide = f"abs({widened}) BETWEEN 9e15 AND 2e19"
        spelling = first_of([(is_wide, numbers.spelt_in_full(number))], numbers.spelt(widened))
    return f"'n' || {numbers.normal_form(spelling)}"


def _quoted(text: object) -> str:
    """Quote a text, so that it cannot run into its neighbour in a list or a struct."""
    return f"to_json({text})::VARCHAR"


def _joined(opening: str, texts: str, separator: str, closing: str) -> str:
    # `array_to_string` is a macro that repeats its argument, at every level of nesting.
    return f"concat('{opening}', list_aggr({texts}, 'string_agg', '{separator}'), '{closing}')"


def _nested(term: Term, candidates: list[Kind], loosening: Loosening) -> str:
    alike = ("list",) if term.family == "list" else ("struct", "map")
    other = next((kind for kind in candidates if kind.family in alike), term.kind)
    if term.family == "list":

        def item(variable: str) -> str:
            text = canonical_text(
                Term(variable, term.kind.children[0]), other.children[0], loosening
            )
            return f"coalesce({text}, '-')"

        return _joined("[", f"list_transform({term}, {function(item)})", ";", "]")
    if term.family == other.family == "map":
        entries = _map_entries(term, other, loosening)
    elif term.family == "map":
        entries = _map_as_fields(term, other, loosening)
    else:
        # `concat` leaves out a NULL field, like a missing one.
        return f"concat('{{', {', '.join([*_fields(term, other, loosening), literal('}')])})"
    return _joined("{", f"list_sort({entries})", "", "}")


def _map_entries(entries: Term, other: Kind, loosening: Loosening) -> str:
    def entry(variable: str) -> str:
        key, value = Term(variable, entries.kind).members()
        key_text = canonical_text(key, other.children[0], EXACT)
        value_text = canonical_text(value, other.children[1], loosening)
        return f"concat({key_text}, '=', {value_text}, ';')"

    return f"list_transform({entries}, {function(entry)})"


def _fields(struct: Term, other: Kind, loosening: Loosening) -> list[str]:
    """Spell each field with its label, sorted by label as a map's entries are."""
    partners = dict(kinds.fields_of(struct.kind, other)) if other.family == "struct" else {}
    fields = {}
    for position, (name, repeat) in enumerate(kinds.numbered(struct.kind.child_names)):
        field = struct.child(position)
        partner = other.children[1] if other.family == "map" else field.kind
        if position in partners:
            partner = other.children[partners[position]]
        label = f"{name.encode().hex().upper()}{'+' * repeat}="
        fields[label] = f"'{label}' || {canonical_text(field, partner, loosening)} || ';'"
    return [fields[label] for label in sorted(fields)]


def _map_as_fields(entries: Term, struct: Kind, loosening: Loosening) -> str:
    def entry(variable: str) -> str:
        key, value = Term(variable, entries.kind).members()
        if key.family != "text":
            return f"'?' || {_quoted(f'{variable}::VARCHAR')}"
        by_name = [
            (f"{key} = {literal(name)}", canonical_text(value, field, loosening))
            for name, field in zip(struct.child_names, struct.children, strict=True)
        ]
        # No field has any other name, so whatever stands under one makes a difference.
        text = first_of(by_name, f"'?' || {_quoted(f'{value}::VARCHAR')}")
        return f"hex(encode({key})) || '=' || {text} || ';'"

    return f"list_transform({entries}, {function(entry)})"
