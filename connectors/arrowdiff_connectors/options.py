"""How to read one source."""

from dataclasses import dataclass, field, fields
from typing import Any

from arrowdiff_connectors.errors import SourceError


def _option(kind: type, about: str, default: object = None, role: str = "parsing") -> Any:
    """`role` is parsing, choosing (a table), listing (the tables), query or connecting."""
    return field(default=default, metadata={"kind": kind, "help": about, "role": role})


@dataclass(frozen=True)
class ReadOptions:
    """Reader options. Flags, config settings and `diff()` arguments are all made from these."""

    format: str | None = _option(str, "The connector to use, where the name does not tell.")
    delimiter: str | None = _option(str, "The character between fields; 'tab' for a tab.")
    encoding: str | None = _option(str, "The encoding of a text file that is not UTF-8.")
    skip_rows: int | None = _option(int, "How many lines stand above the header.")
    skip_footer: int | None = _option(int, "How many lines stand below the last row.")
    header: bool | None = _option(bool, "Whether the first row names the columns.")
    quotes: bool | None = _option(bool, "Whether double quotes enclose fields, or are plain text.")
    escape: str | None = _option(str, "Backslashes as spark, postgresql or mysql write them.")
    null_values: tuple[str, ...] = _option(tuple, "Text that stands for NULL, such as NA.", ())
    decimal: str | None = _option(str, "The decimal mark, '.' or ','.")
    thousands: str | None = _option(str, "The mark that groups digits.")
    accounting: bool | None = _option(bool, "Whether (5) and 5- are negative numbers.")
    currency: str | None = _option(str, "The currency sign or code to drop from amounts.")
    date_format: str | None = _option(str, "How dates are spelt, such as %d/%m/%Y.")
    text_columns: tuple[str, ...] = _option(tuple, "Columns to keep as text.", ())
    table: str | None = _option(
        str, "The table or sheet to read, where a source holds several.", role="choosing"
    )
    schema: str | None = _option(
        str, "The schema of a database that holds the tables.", role="listing"
    )
    views: bool | None = _option(
        bool,
        "Whether a database's views count among all its tables. They do by default.",
        role="listing",
    )
    query: str | None = _option(
        str,
        "A database's own SQL, or for any other source DuckDB SQL on the table source.",
        role="query",
    )
    driver: str | None = _option(
        str, "An ADBC driver's name, manifest or library.", role="connecting"
    )
    password_env: str | None = _option(
        str, "The environment variable that holds the password.", role="connecting"
    )
    table_version: str | None = _option(
        str, "A Delta version or an Iceberg snapshot id.", role="choosing"
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, kind = getattr(self, option.name), option.metadata["kind"]
            if kind is tuple and isinstance(value, str | list | set | frozenset):
                value = (value,) if isinstance(value, str) else tuple(value)
            elif option.name == "table_version" and type(value) is int:
                value = str(value)
            if value is not None and type(value) is not kind:
                wanted = {str: "text", int: "a whole number", bool: "true or false"}
                raise SourceError(f"{option.name} must be {wanted.get(kind, 'a list of texts')}.")
            if kind is int and (value or 0) < 0:
                raise SourceError(f"{option.name} must not be negative.")
            if kind is tuple and not all(isinstance(item, str) for item in value or ()):
                raise SourceError(f"{option.name} must be a list of texts.")
            object.__setattr__(self, option.name, option.default if value is None else value)

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, ())}
