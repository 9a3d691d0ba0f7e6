"""What a database source reads: a table of the catalogue, or a query."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CatalogueEntry:
    """An entry of a database's catalogue."""

    schema: str
    name: str
    #: Whether the name alone finds it.
    in_default_schema: bool
    #: `table`, `view` and so on. It is empty for a partition or a system table.
    kind: str
    #: An estimate.
    rows: int | None = None
    catalog: str = ""
    #: None where it takes another look-up.
    primary_key: tuple[str, ...] | None = None
    #: The columns that the user has no right to read.
    forbidden: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name if self.in_default_schema else f"{self.schema}.{self.name}"


#: A table, or the text of a query.
Target = CatalogueEntry | str


def is_stored(target: Target) -> bool:
    """Whether it is sure to give the same rows throughout a snapshot."""
    return isinstance(target, CatalogueEntry) and target.kind == "table"
