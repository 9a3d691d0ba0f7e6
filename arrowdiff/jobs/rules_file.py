"""Adding accepted causes to a config file, while every byte that it holds stays in place."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import config
from arrowdiff.jobs.settings import SETTINGS, setting_name
from arrowdiff.options import Options
from arrowdiff.result import Cause

_SHARED_HEADER = re.compile(r"^[ \t]*\[tool\.arrowdiff\].*\n", re.MULTILINE)
_VERDICT_SECTIONS = ("Comparing", "Loosening", "Reading")


def with_rules(path: Path, key: Sequence[str], options: Options, causes: Sequence[Cause]) -> str:
    """The file's text with the key and the rules that it lacks.

    A file with no settings yet also gets the options that the verdict depends on.
    """
    text = config.read_text(path) if path.exists() else ""
    document = config.parse_toml(path, text)
    shared = config.is_shared(path, document)
    present = config.table_in(path, document) or {}
    config.from_table(path, present)  # A TOML file of another program's is left alone.
    settings = {} if present else _verdict_settings(options)
    if key and not {"key", "guess_key", "guess-key"} & set(present):
        settings["key"] = list(key)
    present_rules = present.get("rules", [])
    if not isinstance(present_rules, list):
        raise ArrowDiffError(f"rules in {path} must be a list of tables.")

    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    lines = "".join(_line(name, value) for name, value in settings.items()).replace("\n", newline)
    if not shared:
        text = lines + text
    elif header := _SHARED_HEADER.search(text):
        text = text[: header.end()] + lines + text[header.end() :]
    else:
        text += f"{newline}[tool.arrowdiff]{newline}{lines}"

    rules = list(present_rules)
    for rule, comment in _candidates(options, causes):
        if rule not in rules:
            rules.append(rule)
            text += _block(rule, comment, shared).replace("\n", newline)
    _verify(path, text, present | settings | ({"rules": rules} if rules else {}))
    return text


def _verdict_settings(options: Options) -> dict[str, Any]:
    """`as_json` leaves no password in them."""
    settings = {setting_name(name): value for name, value in options.as_json().items()}
    return {"version": config.VERSION} | {
        name: value
        for name, value in settings.items()
        if SETTINGS[name].section in _VERDICT_SECTIONS and name not in ("key", "rules")
    }


def _candidates(options: Options, causes: Sequence[Cause]) -> list[tuple[Any, str]]:
    found = [(rule, "") for rule in options.rules] + [
        (cause.as_rule(), cause.text_without_values if options.hide_values else cause.text)
        for cause in causes
        if cause.acceptable
    ]
    # Through TOML and back, a rule compares equal to its copy in the file.
    return [(config.parse_toml(Path(), tomli_w.dumps(rule)), text) for rule, text in found]


def _line(name: str, value: Any) -> str:
    """One setting as dotted keys, since a table header would claim the lines below it."""
    if isinstance(value, Mapping):
        return "".join(f"{name}.{tomli_w.dumps({key: item})}" for key, item in value.items())
    return tomli_w.dumps({name: value})


def _block(rule: Mapping[str, Any], comment: str, shared: bool) -> str:
    table: dict[str, Any] = {"rules": rule}
    header, _, body = tomli_w.dumps({"tool": {"arrowdiff": table}} if shared else table).partition(
        "\n"
    )
    sentence = "".join(character if character.isprintable() else " " for character in comment)
    return ("\n" + (f"# {sentence}\n" if sentence else "")) + f"[{header}]\n{body}"


def _verify(path: Path, text: str, expected: Mapping[str, Any]) -> None:
    try:
        found = config.table_in(path, config.parse_toml(path, text))
    except ArrowDiffError:
        found = None
    if found != expected:
        raise ArrowDiffError(
            f"cannot add rules to {path} without changing what it holds. Spell its rules as "
            "[[rules]] tables, or save to another file."
        )
