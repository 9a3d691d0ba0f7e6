"""How sources share one connection and one snapshot, and use it from any thread."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar
from weakref import WeakSet

from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Private
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.redact import MASK, redact

_T = TypeVar("_T")
_CANCEL_SECONDS = 1.0
_POLL_SECONDS = 0.1


class SharedConnection:
    """A connection, which is open from the first use until the last of its users is closed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users: WeakSet[Link] = WeakSet()
        #: The link whose statement is running, or ran last.
        self.user: Link | None = None
        self.read: Batches | None = None
        #: What `disconnect` releases.
        self.resources = ExitStack()
        #: Texts to take out of a driver's errors.
        self.secrets: set[str] = set()
        self.dialect: Dialect[Session] | None = None
        #: How a database's file looked when the snapshot was taken.
        self.file_state: Any = None
        #: A token for the present snapshot, or None if there is none.
        self.snapshot: object | None = None

    def begun(self, connect: Callable[[], Dialect[Session]]) -> Dialect[Session]:
        if self.dialect and not self.snapshot:
            with suppress(Exception):  # the server may have dropped an idle connection
                self._begin(self.dialect)
        if not self.dialect or not self.snapshot:
            self.disconnect()
            with ExitStack() as on_failure:
                on_failure.callback(self.disconnect)
                self.dialect = connect()
                self._begin(self.dialect)
                on_failure.pop_all()
        return self.dialect

    def end_read(self) -> None:
        """Close the read that is under way, since a connection has one result at a time."""
        read, self.read = self.read, None
        if read is not None:
            read.close()

    def end_snapshot(self) -> None:
        self.end_read()
        if self.snapshot is None:
            return
        self.snapshot = None
        with suppress(Exception):  # a lost connection holds nothing
            if self.dialect and (self.dialect.session.borrowed or self.dialect.end()):
                return
        self.disconnect()

    def disconnect(self) -> None:
        self.dialect = self.snapshot = self.file_state = None
        self.resources.close()

    def tidy(self) -> None:
        """Release what no user needs. A thread that holds the lock does so when it lets go."""
        if self.lock.acquire(blocking=False):
            try:
                if self.user not in self.users:
                    self.end_read()
                    self.user = None
                if not self.users:
                    self.disconnect()
            finally:
                self.lock.release()

    def _begin(self, dialect: Dialect[Session]) -> None:
        if not dialect.session.borrowed:
            dialect.begin()
        self.snapshot = object()


class Link:
    """One source's use of a database."""

    def __init__(self, connection: SharedConnection) -> None:
        self.connection = connection
        self.is_closed = False

    def look_up(self, ask: Callable[[], _T]) -> _T:
        """Ask on another thread: one that waits inside a driver cannot take a Ctrl-C."""
        answer: Future[_T] = Future()

        def run() -> None:
            try:
                with self._turn():
                    found = ask()
                answer.set_result(found)
            except BaseException as error:  # noqa: BLE001
                answer.set_exception(error)

        thread = threading.Thread(target=run, name="arrowdiff-database", daemon=True)
        try:
            thread.start()
            while not answer.done():
                wait([answer], _POLL_SECONDS)  # a signal does not end every wait
            return answer.result()
        finally:
            deadline = time.monotonic() + _CANCEL_SECONDS
            while not answer.done() and time.monotonic() < deadline:
                self.cancel()  # repeated, since one that lands between two statements is lost
                wait([answer], _POLL_SECONDS)
            if answer.done():
                thread.join()

    def stream(self, read: Batches) -> Batches:
        with self._turn() as connection:
            connection.read = read
        try:
            with closing(read):
                while True:
                    with self._holding(connection):
                        # A generator that was closed under its reader would just end.
                        if connection.read is not read:
                            raise SourceError(
                                "the read was cut short by another use of the source."
                            )
                        batch = next(read, None)
                    if batch is None:
                        return
                    yield batch
        finally:
            if connection.read is read:
                connection.read = None

    def cancel(self) -> None:
        if self.connection.user is self and (dialect := self.connection.dialect):
            dialect.session.cancel()

    def close(self) -> None:
        self.is_closed = True
        self._leave()

    def _leave(self) -> None:
        self.connection.users.discard(self)
        self.connection.tidy()

    @contextmanager
    def _turn(self) -> Iterator[SharedConnection]:
        """Take the connection. If another table is being read on it, move to a new one."""
        while True:
            with self._holding(connection := self.connection):
                other = connection.user is not self and connection.user in connection.users
                if not (other and connection.read):
                    connection.end_read()
                    connection.user = self
                    connection.users.add(self)
                    yield connection
                    return
            self._leave()
            self.connection = SharedConnection()

    @contextmanager
    def _holding(self, connection: SharedConnection) -> Iterator[None]:
        try:
            with connection.lock:
                if self.is_closed:
                    raise SourceError("the source is closed, and its snapshot is gone.")
                yield
        finally:
            if self.is_closed:
                connection.users.discard(self)
            connection.tidy()


@contextmanager
def driver_errors(secrets: Collection[str] = (), may_quote_values: bool = True) -> Iterator[None]:
    """Raise a `SourceError` in place of a driver's own error, which may quote a password."""
    try:
        yield
    except SourceError:
        raise
    except Exception as error:  # noqa: BLE001
        text = str(error) or type(error).__name__
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        text = redact(text).strip()
        cause = Private(text, _without_text(error)) if may_quote_values else text
        failure = SourceError("the database cannot be read: ", cause)
        try:
            raise failure from None
        finally:
            failure.__context__ = None


def _without_text(error: Exception) -> str:
    """Describe an error by its code alone, which quotes no value."""
    code = getattr(error, "sqlstate", None)
    if not code and error.args and isinstance(error.args[0], int):
        code = error.args[0]
    return f"error {code or type(error).__name__}. Its text is hidden, since it may quote a value."
