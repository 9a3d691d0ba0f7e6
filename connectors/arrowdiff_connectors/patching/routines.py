"""Reading stored functions and triggers, to tell which columns they fill from a sequence.

No catalogue records what a routine's text calls, so it is searched. What draws from a sequence in
a way that is not understood here is reported as such, and so leads to a refusal.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from arrowdiff_connectors.patching.sequences import QUOTED, Default, replace_unquoted

#: For some names in lower case, gives the name and the body of each routine that has one.
LookUp = Callable[[Collection[str]], Iterable[tuple[str, str]]]

NAME = r'(?:"(?:[^"]|"")++"|`(?:[^`]|``)++`|[\w$@]++)'
_FLAGS = re.IGNORECASE | re.DOTALL
_COMMENT = r"--[^\n]*|/\*(?!!).*?\*/"
_CALLED = re.compile(rf"({NAME})\s*\(|\bcall\s+(?:{NAME}\.)?({NAME})", _FLAGS)
_PLAIN_CALL = re.compile(rf"{QUOTED}(?![.(])|(?:{NAME}\.)?(?P<name>{NAME})\(\s*\)", _FLAGS)
_ONE_EXPRESSION = re.compile(
    rf"\s*(?:begin(?:\s+atomic)?\s+)?(?:select|return)\b((?>{QUOTED}|[^;])*?)"
    r"(?:\s+as\s+\w+)?\s*(?:;\s*(?:end\s*;?\s*)?)?",
    _FLAGS,
)
_STATEMENT = re.compile(rf"(?:{QUOTED}|[^;])+", _FLAGS)
_TARGET = rf"(?:{NAME}\.)?{NAME}"
_KEYWORD = r"\b(?:begin|then|else|loop|declare|set|if|elsif|elseif|while|when|case)\b"
# A declaration has a type between the name and the value.
_ASSIGNMENT = re.compile(
    rf"(?:^|,|\b(?:begin|then|else|loop|declare|set)\b)\s*(?!{_KEYWORD})({_TARGET})"
    r"(?:\s+\w[\w.%]*(?:\([\d, ]+\))?){0,3}?\s*(?::?=|\bdefault\b)",
    _FLAGS,
)
_INTO = re.compile(rf"(?<!insert)\s+into\s+(?:strict\s+)?({_TARGET}(?:\s*,\s*{_TARGET})*)", _FLAGS)
_GIVEN = rf"\s*new\.{NAME}\s*"
_UNLESS_GIVEN = re.compile(
    rf"(?:coalesce|ifnull)\s*\({_GIVEN},(.*)\)|if\s*\({_GIVEN}[^,()]*,(.*),{_GIVEN}\)", _FLAGS
)


def folded(name: str) -> str:
    """A name without its quotes, in lower case."""
    if name[0] in '"`':
        name = name[1:-1].replace(name[0] * 2, name[0])
    return name.lower()


def statements_of(body: str) -> list[str]:
    """Each comes with the words that open its block or branch."""
    return _STATEMENT.findall(_plain(body))


class Routines:
    """A name stands for every routine that has it, in any schema and with any arguments."""

    def __init__(self, look_up: LookUp) -> None:
        self._look_up = look_up
        self._bodies: dict[str, set[str]] = {"nextval": set(), "cast": set()}

    def reached_from(self, sql: str) -> set[str]:
        """The bodies of all that it calls, however deep."""
        reached: set[str] = set()
        texts = {sql}
        while texts:
            calls = (call for text in texts for call in _CALLED.findall(text))
            names = {folded(function or procedure) for function, procedure in calls}
            self._read(names)
            texts = {body for name in names for body in self._bodies[name]} - reached
            reached |= texts
        return reached

    def default(self, column: str, sql: str, is_number: bool) -> Default:
        """A function that only returns an expression is replaced by that."""
        if not any(map(_names_nextval, self.reached_from(sql))):
            return Default(column, sql, is_number)
        return self._drawn(column, sql, is_number, f"its default, {sql}")

    def filled_by(self, label: str, body: str, is_number: dict[str, bool]) -> Iterator[Default]:
        """What a trigger draws for the new row. `is_number` has each column of its table."""
        variables: dict[str, str] = {}
        for target, value in (found for sql in statements_of(body) for found in _assignments(sql)):
            value = _with_values(value, variables)
            if not any(map(_names_nextval, {value, *self.reached_from(value)})):
                continue
            *row, name = map(folded, re.findall(NAME, target))
            is_whole_row = not row and name == "new"
            if row != ["new"] and not is_whole_row:
                # Which of two assignments holds is known only when the trigger runs.
                variables[name] = f"{variables[name]}, {value}" if name in variables else value
                continue
            if given := _UNLESS_GIVEN.fullmatch(value):
                value = given[1] or given[2] or value
            for column in is_number:
                if is_whole_row or column.lower() == name:
                    yield self._drawn(column, value, is_number[column], label)

    def _drawn(self, column: str, sql: str, is_number: bool, origin: str) -> Default:
        return Default(column, self._inlined(sql, frozenset()), is_number, origin)

    def _inlined(self, sql: str, callers: frozenset[str]) -> str:
        def expression(call: re.Match[str]) -> str:
            name = folded(call["name"]) if call["name"] else ""
            bodies = self._bodies.get(name, set())
            if len(bodies) != 1 or name in callers:
                return call[0]
            returned = _ONE_EXPRESSION.fullmatch(min(bodies))
            return f"({self._inlined(returned[1], callers | {name})})" if returned else call[0]

        return _PLAIN_CALL.sub(expression, sql)

    def _read(self, names: set[str]) -> None:
        if new := names - self._bodies.keys():
            self._bodies |= {name: set() for name in new}
            for name, body in self._look_up(sorted(new)):
                self._bodies.setdefault(name.lower(), set()).add(_plain(body))


def _plain(body: str) -> str:
    """Without comments, and with one spelling for a draw."""
    body, _ = replace_unquoted(f"(?s:{_COMMENT})", " ", body)
    return re.sub(rf"\bnext\s+value\s+for\s+({_TARGET})", r"nextval(\1)", body, flags=_FLAGS)


def _names_nextval(sql: str) -> bool:
    """Quoted text counts too, since a routine may execute it."""
    return bool(re.search(r"\bnextval\b", sql, _FLAGS))


def _assignments(statement: str) -> Iterator[tuple[str, str]]:
    """Each variable or field that a statement sets, and the SQL of its value."""
    for assignment in _ASSIGNMENT.finditer(statement):
        yield assignment[1], _first_value(statement[assignment.end() :])
    for into in _INTO.finditer(statement):
        query = f"{statement[: into.start()]} {statement[into.end() :]}"
        value = re.sub(r"^.*?\bselect\b|\bfrom\s+dual\s*$", "", query, flags=_FLAGS)
        yield from ((target, value.strip()) for target in re.findall(_TARGET, into[1]))


def _first_value(sql: str) -> str:
    """MySQL's SET takes a list of assignments."""
    depth = 0
    for token in re.finditer(rf"{QUOTED}|[][(),]", sql):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token[0] == "," and depth == 0:
            return sql[: token.start()].strip()
    return sql.strip()


def _with_values(sql: str, variables: dict[str, str]) -> str:
    def value(word: re.Match[str]) -> str:
        name = folded(word[0])
        return f"({variables[name]})" if name in variables else word[0]

    return re.sub(rf"{_TARGET}|{QUOTED}", value, sql)
