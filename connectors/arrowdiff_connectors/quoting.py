"""Names and texts as SQL, and back."""

import re
from collections.abc import Iterable

_LITERAL = re.compile(r"'((?:''|[^'])*+)'")


def identifier(*parts: str, mark: str = '"') -> str:
    """A name in quotes, with a dot between its parts."""
    return ".".join(mark + part.replace(mark, 2 * mark) + mark for part in parts)


def escaped_identifier(name: str, mark: str = '"') -> str:
    """A name in quotes, for a database in whose names a backslash escapes."""
    return mark + name.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def literal(text: str) -> str:
    """A text in standard SQL, where a backslash is an ordinary character."""
    return identifier(text, mark="'")


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def unescaped(text: str, mark: str = "'") -> str:
    """Undo the doubling of a quote, in what stood between two of them."""
    return text.replace(2 * mark, mark)


def texts_in(sql: str) -> list[str]:
    """The values of the text literals in some SQL, such as the labels of an enum type."""
    return [unescaped(text) for text in _LITERAL.findall(sql)]
