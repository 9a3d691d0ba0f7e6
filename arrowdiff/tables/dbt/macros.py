"""Which macros a piece of Jinja can call, and what it reads from outside the manifest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

_OPENING = re.compile(r"\{#.*?#\}|\{[{%]", re.DOTALL)
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|%\}|[{}]""", re.DOTALL)
_NAME = re.compile(r"target\.type\b|adapter\.dispatch\b|\w+")

#: The ways in which Jinja reads a var or the environment.
VARIABLES = frozenset({"var", "env_var"})
#: With any of these, the same text can compile to other SQL.
CONTEXT = VARIABLES | {
    *("target", "model", "graph", "flags", "invocation_args_dict", "selected_resources"),
    *("dbt_metadata_envs", "dbt_version", "context", "render"),
}
#: With any of these, Jinja that dbt has parsed can ask the database, and fail when it is compiled.
QUERIES = frozenset(
    {"execute", "adapter", "run_query", "statement", "load_relation"}
    | {"get_columns_in_relation", "get_columns_in_query"}
)


class Macros:
    """The macros of one manifest.

    Calls are found by name. `depends_on` alone lacks those in a branch that parsing did not take,
    and those that `adapter.dispatch` picks.
    """

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self._macros = manifest["macros"]
        self._built_in = {"dbt", f"dbt_{manifest['metadata'].get('adapter_type')}"}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for unique_id, macro in self._macros.items():
            name = macro["name"]
            called_as = {name, name.partition("__")[2] or name}
            if name.startswith("materialization_"):
                called_as.add(name.rpartition("_")[0])
            for spelling in called_as:
                self._by_name[spelling].append(unique_id)
        self._reached_from = cache(self._search)

    def reached(self, names: Iterable[str]) -> frozenset[str]:
        """The ids of the macros with these names, and of those that they call at any depth."""
        return self._reached_from(frozenset(name for name in names if name in self._by_name))

    def texts(self, unique_ids: Iterable[str]) -> dict[str, str]:
        return {unique_id: self._macros[unique_id]["macro_sql"] for unique_id in unique_ids}

    def names_used(self, unique_ids: Iterable[str]) -> set[str]:
        """The names in these macros, but for dbt's own, which read nothing of a project's."""
        macros = (self._macros[unique_id] for unique_id in unique_ids)
        return {
            name
            for macro in macros
            if macro["package_name"] not in self._built_in
            for name in jinja_names(macro["macro_sql"])
        }

    def _search(self, names: frozenset[str]) -> frozenset[str]:
        found: set[str] = set()
        waiting = [unique_id for name in names for unique_id in self._by_name[name]]
        while waiting:
            unique_id = waiting.pop()
            if unique_id in found or unique_id not in self._macros:
                continue
            found.add(unique_id)
            macro = self._macros[unique_id]
            waiting += macro["depends_on"]["macros"]
            for name in jinja_names(macro["macro_sql"]):
                waiting += self._by_name.get(name, ())
        return frozenset(found)


@lru_cache(maxsize=4096)
def jinja_names(text: str) -> frozenset[str]:
    """The words in a template's tags. Those in strings count, since a string can be rendered."""
    return frozenset(name for tag in _tags(text) for name in _NAME.findall(tag))


def _tags(text: str) -> Iterator[str]:
    """Find the tags. One ends at the first closing mark outside a string or a dict."""
    end = 0
    while opening := _OPENING.search(text, end):
        end = opening.end()
        if opening[0].startswith("{#"):
            continue
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.end()):
            depth += {"{": 1, "}": -1, "%}": -1}.get(token[0], 0)
            if depth < 0:
                end = token.end()
                break
        yield text[opening.end() : end]
