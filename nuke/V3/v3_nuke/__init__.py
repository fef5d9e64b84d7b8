"""The Python behind V3's nodes. It runs inside Nuke, from 13 on: Python 3.7, and the standard library only."""
