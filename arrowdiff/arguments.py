"""The keyword arguments of the Python functions, for editors and type checkers.

`python tests/test_options.py` writes this file from the options' declarations.
"""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict

from arrowdiff.options import Auto
from arrowdiff.result import Cause

Names = str | Iterable[str]
Amount = str | int | float | Decimal | timedelta


class SparkArguments(TypedDict, total=False):
    columns: Names | None
    ignore: Names | None
    rename: Mapping[str, str] | None
    loose_names: bool | None
    where: str | None
    duplicates: Literal["error", "pair"] | None
    tolerance: Amount | Mapping[str, Amount] | None
    rel_tolerance: Amount | Mapping[str, Amount] | None
    timestamp_precision: Amount | Mapping[str, Amount] | None
    time_tolerance: Amount | Mapping[str, Amount] | None
    null_equals_empty: bool | list[str] | tuple[str, ...] | Mapping[str, bool] | None
    ignore_case: bool | list[str] | tuple[str, ...] | Mapping[str, bool] | None
    trim: bool | list[str] | tuple[str, ...] | Mapping[str, bool] | None
    rules: Iterable[Cause | Mapping[str, Any]] | None
    context: Names | None
    prefix: str | None
    limit: int | None
    hide_values: bool | None
    memory_limit: str | int | None
    threads: int | None
    sieve: bool | None


class _LocalArguments(SparkArguments, total=False):
    left_where: str | None
    right_where: str | None
    left_latest: Names | None
    right_latest: Names | None
    recheck: Amount | None
    constraints: bool | None
    by: str | None
    cache: bool | None
    temp_dir: str | os.PathLike[str] | None
    checksums: bool | None
    format: str | None
    left_format: str | None
    right_format: str | None
    delimiter: str | None
    left_delimiter: str | None
    right_delimiter: str | None
    encoding: str | None
    left_encoding: str | None
    right_encoding: str | None
    skip_rows: int | None
    left_skip_rows: int | None
    right_skip_rows: int | None
    skip_footer: int | None
    left_skip_footer: int | None
    right_skip_footer: int | None
    header: bool | None
    left_header: bool | None
    right_header: bool | None
    quotes: bool | None
    left_quotes: bool | None
    right_quotes: bool | None
    escape: str | None
    left_escape: str | None
    right_escape: str | None
    null_values: Names | None
    left_null_values: Names | None
    right_null_values: Names | None
    decimal: str | None
    left_decimal: str | None
    right_decimal: str | None
    thousands: str | None
    left_thousands: str | None
    right_thousands: str | None
    accounting: bool | None
    left_accounting: bool | None
    right_accounting: bool | None
    currency: str | None
    left_currency: str | None
    right_currency: str | None
    date_format: str | None
    left_date_format: str | None
    right_date_format: str | None
    text_columns: Names | None
    left_text_columns: Names | None
    right_text_columns: Names | None
    table: str | None
    left_table: str | None
    right_table: str | None
    schema: str | None
    left_schema: str | None
    right_schema: str | None
    views: bool | None
    left_views: bool | None
    right_views: bool | None
    query: str | None
    left_query: str | None
    right_query: str | None
    driver: str | None
    left_driver: str | None
    right_driver: str | None
    password_env: str | None
    left_password_env: str | None
    right_password_env: str | None
    table_version: str | int | None
    left_table_version: str | int | None
    right_table_version: str | int | None


class DiffArguments(_LocalArguments, total=False):
    triggers: Literal["skip", "run"] | None
    patch: str | os.PathLike[str] | None


class AssertArguments(_LocalArguments, total=False):
    explain: bool | None
    stats: bool | None
    max_different: str | int | None
    max_left_only: str | int | None
    max_right_only: str | int | None
    max_unverified: str | int | None
    fail_on_schema: Names | None
    min_rows: int | None


class TablesArguments(DiffArguments, AssertArguments, total=False):
    key: Names | Auto | None
    guess_key: bool | None
    by_position: bool | None
    include_tables: Names | None
    exclude_tables: Names | None
    jobs: int | None
    resume: str | os.PathLike[str] | None
    save_rules: str | os.PathLike[str] | None
    output: str | os.PathLike[str] | None
    rows: str | os.PathLike[str] | None
    cells: str | os.PathLike[str] | None
    export_format: str | None
    fail_on_drift: bool | None
