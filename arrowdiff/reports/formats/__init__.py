"""The formats of a report. JSON is made from the result, and the others draw a document."""
