"""Errors and warnings as data: text, and the options that it advises.

No layer below the adapters knows how its user spells an option, so a message keeps each one apart.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

_HIDDEN = "(hidden)"
# A folder such as year=2024/ holds a cell value, and any library may quote a path.
_PARTITION_VALUE = re.compile(r"(?<==)[^/]+(?=/)")


@dataclass(frozen=True)
class Option:
    """An option by its Python name, perhaps with the value to give it and the side to set it on."""

    name: str
    value: object = None
    side: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.side}_{self.name}" if self.side else self.name

    def __str__(self) -> str:
        return self.full_name if self.value is None else f"{self.full_name}={self.value!r}"


@dataclass(frozen=True)
class Private:
    """Text that may quote a cell value, and what stands in for it where values are hidden."""

    text: str
    stand_in: str = _HIDDEN

    def __str__(self) -> str:
        return self.text


#: How one adapter's users write an option: as a flag, an argument or a setting.
Spelling = Callable[[Option], str]


class Message(str):
    """As text, it spells its options as Python arguments."""

    parts: tuple[str | Option | Private, ...]

    def __new__(cls, *parts: object) -> Self:
        """A part is an option, plain or private text, a message, or an error that holds one."""
        flat: list[str | Option | Private] = []
        for part in parts:
            part = getattr(part, "message", part) if isinstance(part, MessageError) else part
            if isinstance(part, Message):
                flat += part.parts
            else:
                flat.append(part if isinstance(part, Option | Private) else str(part))
        message = super().__new__(cls, "".join(map(str, flat)))
        message.parts = tuple(flat)
        return message

    def spelt(self, spelling: Spelling) -> str:
        """Write the options out. Private text stays marked, so that it can still be hidden."""
        return Message(
            *(spelling(part) if isinstance(part, Option) else part for part in self.parts)
        )

    def with_text(self, change: Callable[[str], str]) -> "Message":
        def changed(part: str | Option | Private) -> object:
            if isinstance(part, Private):
                return Private(change(part.text), change(part.stand_in))
            return change(part) if isinstance(part, str) else part

        return Message(*map(changed, self.parts))

    def without_values(self) -> "Message":
        """Replace private text, and the values in the names of partitions."""
        parts = (part.stand_in if isinstance(part, Private) else part for part in self.parts)
        return Message(*parts).with_text(lambda text: _PARTITION_VALUE.sub(_HIDDEN, text))

    def on_side(self, side: str, names: frozenset[str]) -> "Message":
        """The same advice, with the options of these names set on one side only."""
        return Message(
            *(
                replace(part, side=side)
                if isinstance(part, Option) and part.name in names
                else part
                for part in self.parts
            )
        )


class MessageError(Exception):
    """An error that is made of a message's parts."""

    def __init__(self, *parts: object) -> None:
        self.message = Message(*parts)
        super().__init__(self.message)
