"""The running Python's version and packages.

A wrapped command's own Python also runs this text, so it needs nothing but Python 3.8.
"""

from __future__ import annotations

import json
import platform
import re


def describe() -> dict[str, object]:
    from importlib.metadata import distributions

    packages: dict[str, str] = {}
    for distribution in distributions():
        metadata = distribution.metadata
        if metadata and "Name" in metadata and "Version" in metadata:
            # Of two copies, the one that comes first on the path is the one that gets imported.
            name = re.sub(r"[-_.]+", "-", metadata["Name"]).lower()
            packages.setdefault(name, metadata["Version"])
    return {"python": platform.python_version(), "packages": dict(sorted(packages.items()))}


if __name__ == "__main__":
    print(json.dumps(describe()))
