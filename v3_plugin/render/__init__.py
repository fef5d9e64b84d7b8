"""From settings to pictures (`renderer`, which opens no file), and from files to files (`job`)."""

from v3_plugin.render.renderer import Renderer

__all__ = ["Renderer"]
