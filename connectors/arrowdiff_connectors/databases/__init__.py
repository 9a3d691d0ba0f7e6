"""Database connectors. Each database has a folder, whose `DATABASE` lists what it can do.

The modules here are shared, and name no database. A source (`base`) is one table or query.
Through its link (`link`) it reaches a connection, which the tables of a database share. A session
(`session`) runs statements on that. A dialect (`dialect`) knows which statements read a kind of
database exactly, and holds its other abilities: `catalogue`, `filters`, `checksums`, `patching`
and `replication`.
"""
