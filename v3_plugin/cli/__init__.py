"""The `v3` command.

Each command is a module with `add_arguments(parser)`, `run(args)` and a docstring as its help, listed in
`main.COMMANDS`. Heavy imports belong inside `run`, so that help answers at once.
"""
