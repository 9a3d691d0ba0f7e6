"""The ways in which options reach arrowdiff, and which kinds of option each one takes.

An option names its `Doors` where it is declared. A door that is closed to it gives the reason.
"""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field


class Door(enum.Enum):
    """Each value ends the sentence "This option is not available ..."."""

    #: The command, with its config file. The Action takes that file too.
    COMMAND = "on the command line"
    TABLE = "for one of many tables"
    SCHEMA = "in arrowdiff schema"
    DBT = "in arrowdiff dbt"
    GIT = "in arrowdiff git-diff"
    RUNS = "in arrowdiff runs diff"
    DIFF = "in diff()"
    DIFF_TABLES = "in diff_tables()"
    ASSERT = "in assert_equal()"
    MCP = "on this server"
    MCP_HIDING = "on a server that hides values"
    SPARK = "on Spark"
    SQL = "in table_diff"


@dataclass(frozen=True)
class Doors:
    """The reason for each door that is closed. All the others are open."""

    closed: Mapping[Door, str] = field(default_factory=dict)

    def __contains__(self, door: Door) -> bool:
        return door not in self.closed

    def without(self, *doors: Door, because: str) -> "Doors":
        return Doors({**self.closed, **dict.fromkeys(doors, because)})

    def plus(self, *doors: Door) -> "Doors":
        return Doors({door: reason for door, reason in self.closed.items() if door not in doors})


AGENTS = (Door.MCP, Door.MCP_HIDING)
#: These give a comparison to ask, where the others give a verdict.
HANDLES = (Door.DIFF, Door.SPARK, Door.SQL)

#: Options that say which columns there are, and how they pair.
OF_COLUMNS = (
    Doors()
    .without(Door.RUNS, because="For more options, compare the kept outputs with arrowdiff itself.")
    .without(Door.SQL, because="Its parameters are fixed. Do the rest in the sides' own queries.")
)
#: Options that say how rows are compared and shown.
OF_ROWS = OF_COLUMNS.without(Door.SCHEMA, because="It compares no rows.")
#: Options that say what the work may cost.
OF_RESOURCES = OF_ROWS.without(*AGENTS, because="The server's config sets it.")
#: Options of a finished report.
OF_THE_REPORT = OF_ROWS.without(*HANDLES, because="Ask the comparison for it.").without(
    *AGENTS, because="The tool and its own arguments decide it."
)
#: Options that say when a run fails.
OF_THE_POLICY = OF_ROWS.without(
    *HANDLES, because="It has no policy. Use assert_equal() or diff_tables()."
).without(Door.GIT, because="git stops at any exit code but 0.")
#: Options that make a run write files.
OF_OUTPUTS = (
    OF_ROWS.without(*HANDLES, Door.ASSERT, because="Ask the comparison or its result for it.")
    .without(*AGENTS, because="The tools write nothing.")
    .without(Door.GIT, because="It only prints.")
    .without(Door.TABLE, because="It belongs to the whole run.")
)
#: Options of a patch.
OF_PATCHES = OF_OUTPUTS.plus(Door.DIFF).without(Door.DBT, because="A build is mended by its SQL.")
#: Options of a run on many tables.
OF_MANY_TABLES = OF_ROWS.without(
    *HANDLES, Door.ASSERT, Door.GIT, because="It compares one pair of tables."
).without(Door.TABLE, because="It belongs to the whole run.")

_OF_READERS = OF_COLUMNS.without(
    Door.SPARK, because="Tell spark.read how to read the data."
).without(Door.DBT, because="The manifests say what to read.")
_COULD_SHOW_A_ROW = "It could turn a row into column names."
#: Reader options, by the role that `ReadOptions` gives each.
OF_READERS = {
    "parsing": _OF_READERS.without(Door.MCP_HIDING, because=_COULD_SHOW_A_ROW),
    "query": _OF_READERS.without(Door.MCP_HIDING, because=_COULD_SHOW_A_ROW),
    "choosing": _OF_READERS,
    "listing": _OF_READERS,
    "connecting": _OF_READERS.plus(Door.DBT).without(
        *AGENTS, because="The server's config says how to reach a database."
    ),
}
