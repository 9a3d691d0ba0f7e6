"""The log in which a Spark stream commits its files. Failed batches leave others behind."""

import json
import re
from collections import Counter
from urllib.parse import unquote

from pyarrow import fs

from arrowdiff_connectors.errors import SourceError, library_faults

SPARK_LOG = "_spark_metadata"


def committed_names(filesystem: fs.FileSystem, log: str) -> Counter[str]:
    """Not their whole paths, since the folder may have moved."""
    with library_faults("the output of a Spark stream"):
        infos = filesystem.get_file_info(fs.FileSelector(log))
        names = {it.base_name for it in infos if re.fullmatch(r"[0-9]+(\.compact)?", it.base_name)}
        # A compact file holds every batch up to its own.
        first = max((int(name.split(".")[0]) for name in names if "." in name), default=0)
        last = max((int(name.split(".")[0]) for name in names), default=-1)
        files = Counter[str]()
        for batch in range(first, last + 1):
            if not (name := max(names & {f"{batch}", f"{batch}.compact"}, default="")):
                raise SourceError(f"its {SPARK_LOG} lacks batch {batch}.")
            with filesystem.open_input_file(f"{log}/{name}") as file:
                _version, *lines = file.read().splitlines()
            files.update(unquote(json.loads(it)["path"].rpartition("/")[2]) for it in lines)
        return files
