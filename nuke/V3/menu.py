"""Nuke runs this when it starts with a window."""

import v3_nuke.node

v3_nuke.node.add_menu()
