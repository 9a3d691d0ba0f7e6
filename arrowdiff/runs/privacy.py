"""Keeping secrets out of receipts: removal of the declared ones, keyed digests for the rest."""

import hmac
import json
import os
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import keep_out_of_git
from arrowdiff.runs.layout import FactType, Named, Shape, printable
from arrowdiff_connectors.interface import cached_property, redact

KEY_VARIABLE = "ARROWDIFF_RUNS_KEY"
HIDDEN = "***"

_DIGEST = re.compile(r"hmac:(?P<key>[0-9a-f]{8}):[0-9a-f]{32}")
# What an error may quote of a text: a number, or a quoted item.
_PIECE = re.compile(r"""[0-9][0-9.]*[0-9]|(?<=["'])[^"',]+(?=["'])""")
_SHORTEST_KEY = 16
# Shorter text turns up by chance: a private value in an error, and a secret in a hash.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_HASHES = 8
# A parameter that is too short for an error is still hidden where it is a whole word of a name.
_SHORTEST_IN_NAMES = 2
_NAME_LABEL = "(in a name)"
_HIDDEN_IN_A_NAME = r"(?P<hidden>\(private [0-9a-f]{6}\))"


def key_of(value: str) -> str | None:
    """The id of the key behind a keyed digest, or None for any other text."""
    match = _DIGEST.fullmatch(value)
    return match["key"] if match else None


class Privacy:
    """One run's secrets. Everything that goes into its receipt passes through `scrubbed`."""

    def __init__(self, public: Iterable[str] = (), declared: Iterable[object] = ()) -> None:
        self.public = set(public)
        self._secrets = {text for value in declared for text in _spellings(str(value or ""))}
        self._private: set[str] = set()
        self._private_in_names: set[str] = set()

    def keep_out_of_errors(self, value: object) -> None:
        for part in _parts(value):
            if len(part) >= _SHORTEST_IN_ERRORS:
                self._private |= _spellings(part)

    def keep_out_of_names(self, value: object, shortest: int = _SHORTEST_IN_ERRORS) -> None:
        if key_of(canonical(value)):
            return
        for part in _parts(value, within_prose=False):
            if len(part) >= shortest:
                self._private_in_names |= _spellings(part)

    def parameters(self, values: Mapping[str, Any], *, in_names: bool = True) -> dict[str, str]:
        """Parameters as they are stored: public ones as text, and the others as digests.

        `in_names` is false where no step or check can have been named after them.
        """
        stored = {}
        for name, value in values.items():
            is_public = name in self.public
            stored[str(name)] = canonical(value) if is_public else self.digest(value, str(name))
            if in_names and not is_public:
                self.keep_out_of_names(value, _SHORTEST_IN_NAMES)
        return stored

    def name(self, name: str) -> str:
        """Replace each private value in a name by a short digest, so that names stay distinct."""
        name = self.text(name)
        present = [value for value in self._private_in_names if value in name]
        if not present:
            return name
        patterns = (
            re.escape(value) if len(value) >= _SHORTEST_IN_ERRORS else _as_word(value)
            for value in sorted(present, key=len, reverse=True)
        )

        def hidden(match: re.Match[str]) -> str:
            return match["hidden"] or f"(private {self._keyed(_NAME_LABEL, match[0])[:6]})"

        return re.sub("|".join([_HIDDEN_IN_A_NAME, *patterns]), hidden, name)

    def digest(self, value: object, label: str = "") -> str:
        """A keyed digest. The label hides that two parameters hold the same value."""
        if key_of(text := canonical(value)):
            return text
        # A secret inside the value may be rotated without the value counting as changed.
        text = _without(printable(text), self._secrets)
        if text == HIDDEN:
            return HIDDEN
        self.keep_out_of_errors(value)
        key_id = hmac.digest(self._key, b"id", "sha256").hex()
        return f"hmac:{key_id[:8]}:{self._keyed(label, text)[:32]}"

    def _keyed(self, label: str, text: str) -> str:
        return hmac.digest(self._key, json.dumps([label, text]).encode(), "sha256").hex()

    def text(self, text: str) -> str:
        return redact(_without(printable(text), self._secrets))

    def scrubbed(self, value: Any, shape: Shape) -> Any:
        """Checked facts without secrets, in their values or in the names of their entries."""
        if isinstance(shape, dict):
            return {key: self.scrubbed(item, shape[key]) for key, item in value.items()}
        if isinstance(shape, Named):
            entries: dict[str, Any] = {}
            for position, (name, item) in enumerate(value.items(), start=1):
                safe = self.name(name) if shape.computed else self.text(name)
                safe = f"{safe} ({position})" if safe in entries else safe
                entries[safe] = self.scrubbed(item, shape.entry)
            return entries
        if shape is FactType.COMMAND:
            return [self.scrubbed(word, FactType.PRIVATE) for word in value]
        if isinstance(shape, tuple) or not isinstance(value, str):
            return value
        if shape is FactType.HASH or key_of(value):
            long = {secret for secret in self._secrets if len(secret) >= _SHORTEST_IN_HASHES}
            return redact(_without(value, long))
        if shape is FactType.ERROR:
            return _without(self.text(value), self._private)
        return self.text(value)

    @cached_property
    def _key(self) -> bytes:
        key = os.environ.get(KEY_VARIABLE) or _stored_key()
        if len(key) < _SHORTEST_KEY:
            raise ArrowDiffError(
                f"the key for digests is shorter than {_SHORTEST_KEY} characters, so it could be "
                f"guessed. Set {KEY_VARIABLE} to a longer, random one."
            )
        return os.fsencode(key)


def canonical(value: Any) -> str:
    """Text that is the same for the same value in every process."""
    if not isinstance(value, Mapping | set | frozenset | list | tuple | bool | None):
        return str(value)
    return json.dumps(_ordered(value), sort_keys=True, default=str, ensure_ascii=False)


def _ordered(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _ordered(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_ordered, value), key=canonical)
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def _parts(value: Any, within_prose: bool = True) -> Iterator[str]:
    """A value as text, and all that it holds. A list may be given as text too.

    Without `within_prose`, numbers and quoted items count only in a spelt list, map or object.
    """
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, bool):
        return
    if isinstance(value, Collection) and not isinstance(value, str | bytes | range):
        for item in (*value, *(value.values() if isinstance(value, Mapping) else ())):
            yield from _parts(item, within_prose)
        return
    text = str(value)
    listed = text.partition("=")[2] or text
    yield from (text, listed, *map(str.strip, listed.split(",")))
    is_collection = listed.startswith(("[", "{")) if isinstance(value, str) else "(" in text
    if within_prose or is_collection:
        yield from _PIECE.findall(text)


def _as_word(value: str) -> str:
    return rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"


def _spellings(value: str) -> set[str]:
    """A value as it appears in a URL, in JSON and in a Python error."""
    text = printable(value)
    escaped = (quote(text), quote(text, safe=""), quote_plus(text))
    spellings = {text, text.strip(), *escaped, json.dumps(value)[1:-1], repr(value)[1:-1]}
    return spellings if text.strip() else set()


def _without(text: str, values: set[str]) -> str:
    present = sorted((value for value in values if value in text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, present)), HIDDEN, text) if present else text


def _stored_key() -> str:
    """The user's own key. It lives outside the store, because stores get copied and shared."""
    import tempfile

    import click

    path = Path(click.get_app_dir("arrowdiff")) / "keys" / "runs"
    try:
        if not path.exists():
            keep_out_of_git(path.parent)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, "key")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_hex(32), encoding="ascii")
                # A link never replaces a file, so racing first runs end up with one whole key.
                with suppress(FileExistsError):
                    path.hardlink_to(draft)
        return os.fsdecode(path.read_bytes()).strip()
    except OSError as error:
        raise ArrowDiffError(
            f"cannot keep the key for digests in {path}: {error.strerror}. "
            f"Set {KEY_VARIABLE} to a long random text instead."
        ) from error
