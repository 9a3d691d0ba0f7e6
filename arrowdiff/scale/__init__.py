"""One comparison spread over a Spark cluster: the engine runs once for each bucket of keys."""
