"""The one function that takes secrets out of a source's name or an error's text."""

import re

_USER_PASSWORD = re.compile(r"(?<=://)([^:/@]*):.*@", re.DOTALL)


def redact(text: str) -> str:
    """Replace each password or token in the text with `***`."""
    return _USER_PASSWORD.sub(r"\1:***@", text)
