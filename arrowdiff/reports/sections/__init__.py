"""The sections of a report. Each is a function that returns None when it has nothing to say."""
