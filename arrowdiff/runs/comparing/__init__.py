"""Comparing two receipts, and explaining what differs."""
