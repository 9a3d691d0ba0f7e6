"""What the connectors share whose files declare no types: CSV, JSON and Excel."""
