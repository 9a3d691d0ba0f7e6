"""Columns that folder names give, as in year=2024/month=1."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from urllib.parse import unquote

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.arrays import strings
from arrowdiff_connectors.formats.text.numbers import NumberInference
from arrowdiff_connectors.metadata import inferred_field
from arrowdiff_connectors.source import Source
from arrowdiff_connectors.support.names import fold

_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_partition(folder_name: str) -> bool:
    return "=" in folder_name[1:]


def partition_values(file_name: str, null_values: Iterable[str]) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for folder in filter(is_partition, file_name.split("/")[:-1]):
        name, value = (_unescape(part) for part in folder.split("=", 1))
        if name in values:
            raise SourceError(f"the path {file_name} gives the column {name!r} twice.")
        values[name] = None if value in (_NULL, *null_values) else value
    return values


def partition_field(name: str, values: Iterable[str | None], as_text: bool) -> pa.Field:
    """Infer a partition's type: numbers if every value is a plain number, as in a CSV file."""
    texts = strings(value for value in values if value is not None)
    numbers = NumberInference()
    if as_text or not numbers.add(texts):
        return inferred_field(pa.field(name, pa.string()))
    return inferred_field(numbers.field(name) if len(texts) else pa.field(name, pa.null()))


def partition_array(value: str | None, field: pa.Field, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, field.type)
    return pa.repeat(strings([value]).cast(field.type)[0], rows)


def contradicted_partitions(file: Source, partitions: Mapping[str, str | None]) -> frozenset[str]:
    """Name the partitions that a file also stores, with some other value than its folder's."""
    if not partitions:
        return frozenset()
    contradicted = set()
    names = {fold(name): name for name in partitions}
    for position, field in enumerate(file.schema()):
        if (name := names.get(fold(field.name))) is not None:
            with closing(file._checked(pa.schema([field]), [position])) as batches:
                if not all(_spells(partitions[name], batch[0]) for batch in batches):
                    contradicted.add(name)
    return frozenset(contradicted)


def _spells(text: str | None, values: pa.Array) -> bool:
    """Whether a folder's name stands for each of these values."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.null_count == len(values):
        return not text or not len(values)
    # Hive and Spark put the empty string in the folder for NULL.
    spelt = strings([text or ""])
    if text and values.null_count:
        return False
    with suppress(pa.ArrowException):
        distinct = values.drop_null().unique()
        return bool(
            distinct.cast(pa.string()).equals(spelt) or distinct.equals(_cast(spelt, values.type))
        )
    return False


def _cast(texts: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Read text as a type. A time without an offset is in UTC."""
    if pa.types.is_timestamp(wanted):
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.timestamp(wanted.unit)).cast(wanted)
    return texts.cast(wanted)


def _unescape(text: str) -> str:
    """Decode %XX escapes. Text that is no escaped UTF-8, such as 50%ff, stays as it is."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text
