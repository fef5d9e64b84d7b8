"""The timeline panel: `widget.Panel`, which `app` puts in a window and a host may dock.

It is a client of the engine process, and imports only PySide6 and what needs no more than the standard library.
"""
