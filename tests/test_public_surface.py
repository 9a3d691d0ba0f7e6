"""What is released is a promise. A name may be added here, and never changed or taken away."""

import importlib
import inspect
from dataclasses import fields

import pytest

import arrowdiff
from arrowdiff.options import OPTION_NAMES

NAMES = {
    "arrowdiff": "AUTO POSITION ArrowDiffError Cause Comparison Explanation Result Summary "
    "TableResults __version__ diff diff_tables register render",
    "arrowdiff.spark": "SparkComparison diff",
    "arrowdiff.testing": "TablesDiffer assert_equal",
    "arrowdiff.runs": "Difference Explanation Node NotCompared Receipt Run RunDiff "
    "diff history load record",
    "arrowdiff_connectors": "Connector Database ReadOptions Source SourceError "
    "inferred_field mixed_field number_field open_source",
    "arrowdiff_connectors.conformance": "SourceConformance",
}
METHODS = {
    "cells": "",
    "changes": "",
    "close": "",
    "explain": "",
    "result": "limit stats explain identical",
    "rows": "identical",
    "schema": "",
    "schema_entries": "",
    "stats": "",
    "summary": "",
    "to_pandas": "",
    "to_polars": "",
    "unexplained": "",
}
OPTIONS = """key columns ignore rename where duplicates tolerance rel_tolerance timestamp_precision
    time_tolerance null_equals_empty ignore_case trim rules context prefix limit hide_values cache
    memory_limit temp_dir threads sieve loose_names by recheck checksums constraints triggers
    left_where right_where left_latest right_latest"""
READER_OPTIONS = """format delimiter encoding skip_rows header quotes null_values decimal
    thousands accounting currency date_format text_columns table query driver password_env
    table_version schema views skip_footer escape"""
FIELDS = {
    "Summary": "n_identical n_different n_left_only n_right_only schema_drift n_unverified",
    "Cause": "kind column text text_without_values parameters unit n_explained n_exceptions "
    "acceptable examples exceptions n_located",
    "Explanation": "causes n_unexplained unexplained n_likely_edits likely_edits suggested_key "
    "profiles",
    "Result": "left right key summary schema columns sample_columns samples not_compared warnings "
    "options seconds rules stats explanation identical_samples values_hidden "
    "profiles by constraints gate recheck totals",
}


@pytest.mark.parametrize("name", NAMES)
def test_names(name):
    module = importlib.import_module(name)
    assert set(module.__all__) == set(NAMES[name].split())
    assert all(hasattr(module, name) for name in module.__all__)


def test_methods():
    public = {
        name: " ".join(list(inspect.signature(method).parameters)[1:])
        for name, method in inspect.getmembers(arrowdiff.Comparison)
        if not name.startswith("_")
    }
    assert public == METHODS


def test_options():
    by_side = {side + name for name in READER_OPTIONS.split() for side in ("", "left_", "right_")}
    assert set(OPTION_NAMES) == set(OPTIONS.split()) | by_side


@pytest.mark.parametrize("name", FIELDS)
def test_fields(name):
    assert [field.name for field in fields(getattr(arrowdiff, name))] == FIELDS[name].split()
