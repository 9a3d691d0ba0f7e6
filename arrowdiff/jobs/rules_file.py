"""Adding accepted causes to a config file, which keeps its comments and its layout."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import config
from arrowdiff.jobs.settings import SETTINGS, as_toml, setting_name
from arrowdiff.options import Options
from arrowdiff.result import Cause

_VERDICT_SECTIONS = ("Comparing", "Loosening", "Reading")


def with_rules(path: Path, key: Sequence[str], options: Options, causes: Sequence[Cause]) -> str:
    """The file's text with the key and the rules that it lacks.

    A file with no settings yet also gets the options that the verdict depends on.
    """
    text = config.read_text(path) if path.exists() else ""
    plain = config.parse_toml(path, text)
    present = config.table_in(path, plain) or {}
    settings = config.from_table(path, present).settings  # Another program's TOML is refused.
    added = {} if present else _verdict_settings(options)
    if key and not {"key", "guess_key"} & set(settings):
        added["key"] = list(key)
    if not isinstance(rules := present.get("rules", []), list):
        raise ArrowDiffError(f"rules in {path} must be a list of tables.")
    table = document = tomlkit.parse(text.replace("\r\n", "\n"))
    if config.is_shared(path, plain):
        table = table.setdefault("tool", tomlkit.table(True)).setdefault("arrowdiff", {})
    table.update({name: as_toml(value) for name, value in added.items()})
    for rule, sentence in [(rule, "") for rule in options.rules] + [
        (cause.as_rule(), cause.text_without_values if options.hide_values else cause.text)
        for cause in causes
        if cause.acceptable
    ]:
        if (entry := as_toml(rule).unwrap()) not in rules:
            rules = added["rules"] = [*rules, entry]
            _append(table.setdefault("rules", tomlkit.aot()), entry, sentence)
    text = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
    # tomlkit can damage or drop what it adds to an inline table, or to one made of dotted keys.
    with suppress(ArrowDiffError):
        if config.table_in(path, config.parse_toml(path, text)) == present | added:
            return text
    raise ArrowDiffError(f"cannot add rules to {path}. Put its settings under a [header].")


def _verdict_settings(options: Options) -> dict[str, Any]:
    """`as_json` leaves no password in them."""
    settings = {setting_name(name): value for name, value in options.as_json().items()}
    return {"version": config.VERSION} | {
        name: value
        for name, value in settings.items()
        if SETTINGS[name].section in _VERDICT_SECTIONS and name not in ("key", "rules")
    }


def _append(rules: Any, rule: Mapping[str, Any], sentence: str) -> None:
    entry = tomlkit.table() if isinstance(rules, AoT) else tomlkit.inline_table()
    if sentence and isinstance(rules, AoT):
        entry.add(tomlkit.comment("".join(c if c.isprintable() else " " for c in sentence)))
    entry.update({name: as_toml(value) for name, value in rule.items()})
    rules.append(entry)
