"""Steps that change times."""
