"""Private: thin adapters over the API, with no logic of their own."""
