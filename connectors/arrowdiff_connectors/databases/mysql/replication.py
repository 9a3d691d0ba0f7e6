"""How far a replica of MySQL or MariaDB has applied.

Its status needs a privilege. Global transaction ids, where there are any, need none.
"""

from typing import NamedTuple

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.replicas import Feed, Replication

_NO_PRIVILEGE, _BAD_SYNTAX = 1227, 1064


class _Place(NamedTuple):
    """A place in the origin's log. Either way of giving it may be empty."""

    gtids: str
    file: str = ""
    offset: int = 0


class _Channel(NamedTuple):
    #: The servers' ids on MariaDB, and their UUIDs on MySQL. The origin's may be unknown.
    replica: str
    origin: str
    applied: _Place


class MysqlReplication(Replication):
    def feeds(self, table: CatalogueEntry) -> list[Feed]:
        if self.session.is_mariadb:
            channels = self._status("SHOW ALL SLAVES STATUS")
        else:
            channels = self._status("SHOW REPLICA STATUS", "SHOW SLAVE STATUS")
        if channels == []:
            return []
        variable = "gtid_slave_pos" if self.session.is_mariadb else "gtid_executed"
        [(gtids, own)] = self.session.rows(f"SELECT @@GLOBAL.{variable}, {self._identity}")
        if channels is None:
            privilege = "SLAVE MONITOR" if self.session.is_mariadb else "REPLICATION CLIENT"
            channel = _Channel(own, "", _Place(gtids))
            return [Feed("replication", True, False, channel, f"GRANT {privilege} ON *.*")]
        return [_feed(channel, own, gtids) for channel in channels]

    def is_origin(self, feed: Feed) -> bool:
        replica, origin, applied = feed.details
        [(own, has_log)] = self.session.rows(f"SELECT {self._identity}, @@log_bin")
        if own == replica or has_log != "1":
            return False
        if self.session.is_mariadb:
            return own == origin or any(server == own for _, server, _ in _parsed(applied.gtids))
        return own == origin or own in applied.gtids

    def position(self) -> _Place:
        variable = "gtid_binlog_pos" if self.session.is_mariadb else "gtid_executed"
        [(gtids, mode)] = self.session.rows(
            f"SELECT @@GLOBAL.{variable}, {'1' if self.session.is_mariadb else '@@gtid_mode'}"
        )
        gtids = gtids if mode in ("1", "ON") else ""
        for log in self._status("SHOW MASTER STATUS", "SHOW BINARY LOG STATUS") or ():
            return _Place(gtids, log["file"], int(log["position"]))
        return _Place(gtids)

    def has_applied(self, feed: Feed, position: _Place) -> bool:
        applied = feed.details.applied
        if position.file and applied.file and self._is_direct(feed):
            return _order(applied) >= _order(position)
        if not position.gtids:
            return False
        if self.session.is_mariadb:
            reached = {domain: int(number) for domain, _, number in _parsed(applied.gtids)}
            wanted = _parsed(position.gtids)
            return all(reached.get(domain, 0) >= int(number) for domain, _, number in wanted)
        sets = ", ".join(map(text_literal, (position.gtids, applied.gtids)))
        return bool(self.session.rows(f"SELECT GTID_SUBSET({sets})") == [("1",)])

    def _is_direct(self, feed: Feed) -> bool:
        """Whether the replica's places are in this server's log, and not in that of one between."""
        return bool(self.session.rows(f"SELECT {self._identity}") == [(feed.details.origin,)])

    @property
    def _identity(self) -> str:
        return "@@server_id" if self.session.is_mariadb else "@@server_uuid"

    def _status(self, *spellings: str) -> list[dict[str, str]] | None:
        """Run the spelling that the server knows. None if the user lacks the privilege."""
        for sql in spellings:
            try:
                rows = self.session.rows(sql)
                names = [field.name for field in self.session.describe(sql)] if rows else []
            except Exception as error:
                if error.args[:1] == (_NO_PRIVILEGE,):
                    break
                if error.args[:1] != (_BAD_SYNTAX,):
                    raise
            else:
                return [dict(zip(map(_in_new_words, names), row, strict=True)) for row in rows]
        return None


def _feed(channel: dict[str, str], own: str, gtids: str) -> Feed:
    applied = _Place(gtids, channel["relay_source_log_file"], int(channel["exec_source_log_pos"]))
    received = _Place("", channel["source_log_file"], int(channel["read_source_log_pos"]))
    is_running = channel["replica_io_running"] == channel["replica_sql_running"] == "Yes"
    name = channel.get("channel_name") or channel.get("connection_name")
    return Feed(
        f"replication channel {name}" if name else "replication",
        is_running,
        is_running and _order(applied) >= _order(received),
        _Channel(own, channel.get("source_uuid", channel["source_server_id"]), applied),
    )


def _in_new_words(name: str) -> str:
    return name.lower().replace("master", "source").replace("slave", "replica")


def _order(place: _Place) -> tuple[int, str, int]:
    """A file's number may outgrow its digits."""
    return len(place.file), place.file, place.offset


def _parsed(gtids: str) -> list[list[str]]:
    """MariaDB's ids: the domain, the server and the number of each."""
    found = (gtid.strip().split("-") for gtid in gtids.split(","))
    return [parts for parts in found if len(parts) == 3]
