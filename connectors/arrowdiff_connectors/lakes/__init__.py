"""Tables that a log makes of many files: Delta and Iceberg."""
