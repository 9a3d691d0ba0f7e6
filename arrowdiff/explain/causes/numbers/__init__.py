"""Steps that change numbers."""
