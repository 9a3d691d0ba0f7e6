"""Real dbt, run on projects that the tests write."""

import json
import os
import subprocess
from pathlib import Path

from tests.adapters.action.test_action import program


def write_project(folder, files, output):
    profile = {"shop": {"target": "build", "outputs": {"build": output}}}
    files = {"dbt_project.yml": "name: shop\nprofile: shop\n"} | files
    for name, text in (files | {"profiles.yml": json.dumps(profile)}).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def edited(files, **edits):
    """Each edit is a file's stem, with the text to find in it and the text to put there."""
    files = dict(files)
    for stem, (old, new) in edits.items():
        [name] = [name for name in files if Path(name).stem == stem and old in files[name]]
        files[name] = files[name].replace(old, new)
    return files


def dbt(folder, words, *more, code=0, **environment):
    environment |= {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    done = subprocess.run(
        [program("dbt"), *words.split(), *more, "--no-version-check"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def in_duckdb(root, schema):
    return {"type": "duckdb", "path": str(root / "shop.duckdb"), "schema": schema}


def lines(ended):
    assert ended.out, ended.err
    tables = json.loads(ended.out)["tables"]
    return [(table["name"], table["status"], table["note"]) for table in tables]


def left_out(ended):
    return {item["name"]: item["reason"] for item in json.loads(ended.out)["not_compared"]}
