"""Private: the sieve, the judge and the statistics. Only this package runs DuckDB for a diff."""
