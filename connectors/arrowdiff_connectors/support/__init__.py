"""Plumbing that the connectors and arrowdiff share."""
