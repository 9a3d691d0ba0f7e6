"""Causes of missing and new rows."""
