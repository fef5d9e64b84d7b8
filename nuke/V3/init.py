"""Nuke runs this at every start, on a farm too, before it looks for OpenFX plug-ins."""

import v3_nuke.outside

v3_nuke.outside.reveal_plugin()
