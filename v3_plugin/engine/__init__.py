"""The local process that holds shots for hosts, and its Python client.

`client`, `parameters`, `protocol`, `channel` and `memory` need only the standard library, so a host can import them.
"""
