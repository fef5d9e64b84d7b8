"""Puts V3's files where the hosts look for them, and takes them away again."""
