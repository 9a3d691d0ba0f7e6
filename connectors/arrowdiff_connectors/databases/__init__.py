"""Database connectors.

A source (`base`) is one table or query. Through its link (`link`) it reaches a connection, which
the tables of a database share. A session (`session`) runs statements on that. A dialect (`dialect`)
knows which statements read a kind of database exactly, however the connection was made.
"""
