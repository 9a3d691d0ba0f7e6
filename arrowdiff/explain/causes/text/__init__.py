"""Steps that change text."""
