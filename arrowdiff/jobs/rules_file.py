"""Adding accepted causes to a config file, which keeps its comments and its layout."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import tomlkit
from tomlkit.items import AoT

from arrowdiff import shared_rules
from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import writing
from arrowdiff.jobs import config
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import KEY_SETTINGS, SETTINGS, as_toml, setting_name
from arrowdiff.options import POSITION, Options
from arrowdiff.reports.shared import for_columns
from arrowdiff.result import Cause
from arrowdiff.result.tables import EMPTY_TABLE, TableResult
from arrowdiff.tables.pairing import TablePair, named

_VERDICT_SECTIONS = ("Comparing", "Many tables", "Loosening", "Reading")
_BY_POSITION = Options(key=POSITION).as_json()["key"]


class RulesFile:
    """Adds to a rules file the keys and the rules that it lacks.

    One with no settings yet also gets those of the job's that the verdict depends on.
    """

    def __init__(self, job: Job, path: Path, file: BinaryIO) -> None:
        self._path, self._file, self._all_tables = path, file, job.all_tables
        #: By table. Where values are hidden, a result's causes have no parameters.
        self._hidden_causes: dict[str, Sequence[Cause]] = {}
        self._document = document = ConfigDocument(path)
        is_new = not document.settings
        if is_new:
            document.set(None, {"version": config.VERSION})
        sections = [(name, job.tables[name].own, own) for name, own in job.config.tables.items()]
        for table, options, settings in ((None, job.options, job.config.settings), *sections):
            if is_new:
                document.set(table, _verdict_settings(options, settings, job.all_tables))
            for rule in options.rules:
                document.add_rule(table, rule)

    def add(self, comparison: TaskComparison) -> None:
        if comparison.fit.options.hide_values:
            self._hidden_causes[comparison.task.name] = comparison.explain().causes

    def finish(self, tables: Sequence[TableResult]) -> None:
        for table in tables:
            if table.is_empty:
                side = table.status.removesuffix("_only")
                rule = {"kind": EMPTY_TABLE, "side": side}
                sentence = f"a table that only the {side} side has, for as long as it is empty"
                self._document.add_rule(self._section_of(table), rule, sentence)
            result = table.result
            if result is None or result.explanation is None:
                continue
            causes = self._hidden_causes.get(table.name, result.explanation.causes)
            # One of many tables finds its declared key again by itself.
            saves_key = table.key_is_guessed or not self._all_tables
            key = result.key if saves_key and result.options.get("key") != _BY_POSITION else ()
            self._document.accept(self._section_of(table), key, causes, result.values_hidden)
        with writing(str(self._path)):
            self._file.write(self._document.text().encode(errors="backslashreplace"))

    def _section_of(self, table: TableResult) -> str | None:
        if not self._all_tables:
            return None
        pair = TablePair(table.name, table.name, table.right_name)
        known = self._document.sections
        return next((name for name in known if named(name, [pair])), table.name)


def _verdict_settings(
    options: Options, settings: Mapping[str, Any], all_tables: bool
) -> dict[str, Any]:
    """The settings that decide a verdict, without passwords, and with one pair's key as found."""
    spelt = {setting_name(name): value for name, value in options.as_json().items()}
    if "key" not in settings:  # an automatic one has a setting of its own
        spelt.pop("key", None)
    spelt |= {name: value for name, value in settings.items() if not SETTINGS[name].option}
    return {
        name: value
        for name, value in spelt.items()
        if SETTINGS[name].section in _VERDICT_SECTIONS
        and SETTINGS[name].shape not in ("source", "path", "data")
        and name != "jobs"
        and (all_tables or name not in ("key", "guess_key"))
    }


def _single_rules(path: Path, settings: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    try:
        return list(Options.parse(rules=settings.get("rules", ())).rules)
    except ArrowDiffError as error:
        raise ArrowDiffError(f"in {path}, ", error.message) from None


class _NewRule(NamedTuple):
    table: str | None
    rule: Mapping[str, Any]
    sentence: str


class ConfigDocument:
    """A config file's text, and beside it the settings that the text must hold.

    `table` is None for the general settings, and else the NAME of `[tables.NAME]`.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        text = config.read_text(path) if path.exists() else ""
        plain = config.parse_toml(path, text)
        self.settings = config.table_in(path, plain) or {}
        parsed = config.from_table(path, self.settings)  # Another program's TOML is refused.
        #: The rules of the file and the new ones, each for one column of one table.
        self._rules = {
            table: _single_rules(path, settings)
            for table, settings in ((None, parsed.settings), *parsed.tables.items())
        }
        self._new_rules: list[_NewRule] = []
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._document = tomlkit.parse(text.replace("\r\n", "\n"))
        self._root = ["tool", "arrowdiff"] if config.is_shared(path, plain) else []

    @property
    def sections(self) -> list[str]:
        """The tables that have settings or rules of their own."""
        return [*self.settings.get("tables", ()), *filter(None, self._rules)]

    def accept(
        self, table: str | None, key: Sequence[str], causes: Sequence[Cause], hide_values: bool
    ) -> None:
        own = self.settings if table is None else self.settings.get("tables", {}).get(table, {})
        if key and not {name.replace("-", "_") for name in own} & set(KEY_SETTINGS):
            self.set(table, {"key": list(key)})
        for cause in causes:
            if cause.acceptable:
                sentence = cause.text_without_values if hide_values else cause.text
                self.add_rule(table, cause.as_rule(), sentence)

    def set(self, table: str | None, settings: Mapping[str, Any]) -> None:
        for name, value in settings.items():
            plain, styled = self._section(table)
            styled[name] = item = as_toml(value)
            plain[name] = item.unwrap()

    def add_rule(self, table: str | None, rule: Mapping[str, Any], sentence: str = "") -> None:
        present = self._rules.setdefault(table, [])
        if (entry := as_toml(rule).unwrap()) not in present:
            present.append(entry)
            self._new_rules.append(_NewRule(table, entry, sentence))

    def _write_new_rules(self) -> None:
        """Write the rules that differ only in their table or their column as one."""
        groups: dict[tuple[bool, str], list[_NewRule]] = {}
        for new in self._new_rules:
            groups.setdefault((new.table is None, shared_rules.likeness(new.rule)), []).append(new)
        self._new_rules = []
        for group in groups.values():
            table, rule = shared_rules.as_one([(new.table, new.rule) for new in group])
            columns = [new.rule.get("column") for new in group]
            self._write_rule(table, rule, for_columns(group[0].sentence, columns))

    def _write_rule(self, table: str | None, rule: Mapping[str, Any], sentence: str) -> None:
        plain, styled = self._section(table)
        plain.setdefault("rules", []).append(dict(rule))
        rules = styled.setdefault("rules", tomlkit.aot())
        item = tomlkit.table() if isinstance(rules, AoT) else tomlkit.inline_table()
        if sentence and isinstance(rules, AoT):
            item.add(tomlkit.comment("".join(c if c.isprintable() else " " for c in sentence)))
        for name, value in rule.items():
            if (
                name == shared_rules.IN_TABLES
                and isinstance(value, dict)
                and isinstance(rules, AoT)
            ):
                for own, columns in value.items():
                    item.add(tomlkit.key([name, own]), as_toml(columns))
            else:
                item.add(name, as_toml(value))
        rules.append(item)

    def text(self) -> str:
        self._write_new_rules()
        text = self._document.as_string().replace("\n", self._newline)
        # tomlkit can damage or drop what it adds to an inline table, or to one of dotted keys.
        with suppress(ArrowDiffError):
            if config.table_in(self._path, config.parse_toml(self._path, text)) == self.settings:
                return text
        raise ArrowDiffError(
            f"cannot add rules to {self._path}. Put its settings under a [header]."
        )

    def _section(self, table: str | None) -> tuple[dict[str, Any], Any]:
        plain, styled = self.settings, self._document
        below = [] if table is None else ["tables", table]
        for name in below:
            plain = plain.setdefault(name, {})
        for name in (*self._root, *below):
            styled = styled.setdefault(name, tomlkit.table())
        return plain, styled
