"""Private: how two schemas will be compared. Pure functions that read no rows."""
