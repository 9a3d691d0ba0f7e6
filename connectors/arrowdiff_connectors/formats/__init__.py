"""A table in one file: a connector for each format."""
