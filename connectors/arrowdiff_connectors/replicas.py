"""Asking a replica how far it has applied what its origin has written."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Feed:
    """One way by which a table receives rows, such as a subscription, as it stands now."""

    #: What a message calls it. It also tells one feed from another.
    name: str
    is_running: bool
    #: Whether it is known to have applied all that it has received.
    is_idle: bool
    #: What the database's `Replication` needs in order to tell the origin and the progress.
    details: Any
    #: If the user may not see whether there is such a feed at all: what would let it.
    needs: str = ""


class Replication(ABC):
    """The ability to tell how far a replica is. The origin is a database of the same kind."""

    def __init__(self, dialect: Any) -> None:
        self.dialect, self.session = dialect, dialect.session

    @abstractmethod
    def feeds(self, table: Any) -> list[Feed]:
        """On the replica: what feeds this `CatalogueEntry`."""

    @abstractmethod
    def is_origin(self, feed: Feed) -> bool:
        """On another database: whether the feed comes from here."""

    @abstractmethod
    def position(self) -> Any:
        """On the origin: a place in its log that lies after all that it has committed."""

    @abstractmethod
    def has_applied(self, feed: Feed, position: Any) -> bool:
        """On the origin: whether the replica has applied everything up to that place."""


class Replica:
    """A table that is fed by replication, and the other side of its comparison.

    `on_origin` runs a function on the other side's `Replication`. It is None if that has none.
    """

    def __init__(
        self,
        feeds: Callable[[], list[Feed]],
        on_origin: Callable[[Callable[[Replication], Any]], Any] | None,
    ) -> None:
        self._feeds, self._on_origin = feeds, on_origin
        #: The feeds as they were at first, and those of them that come from the other side.
        self.feeds = feeds()
        self.followed: list[Feed] = []
        if on_origin and self.feeds:
            self.followed = on_origin(lambda origin: list(filter(origin.is_origin, self.feeds)))

    def origin_position(self) -> Any:
        assert self._on_origin
        return self._on_origin(lambda origin: origin.position())

    def progress(self, position: Any) -> Literal["applied", "behind", "stopped"]:
        """How the feeds from the other side stand towards a place in its log."""
        assert self._on_origin
        names = {feed.name for feed in self.followed}
        feeds = [feed for feed in self._feeds() if feed.name in names]
        behind = self._on_origin(
            lambda origin: [feed for feed in feeds if not origin.has_applied(feed, position)]
        )
        if len(feeds) < len(names) or not all(feed.is_running for feed in behind):
            return "stopped"
        return "behind" if behind else "applied"
