"""Database connectors.

A source (`base`) knows where a database is and holds one session on it. A session (`session`)
runs statements. A dialect (`dialect`) knows which statements read a kind of database exactly,
however the connection was made.
"""
