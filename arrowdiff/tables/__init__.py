"""Many tables: which go together, which options fit each, and their constraints. Private."""
