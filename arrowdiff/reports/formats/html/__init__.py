"""The HTML report: one file that makes no request, and a fragment for notebooks."""
