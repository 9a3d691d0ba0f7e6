"""The report as an Excel workbook: a summary, then sheets of changed, lost and new rows."""
