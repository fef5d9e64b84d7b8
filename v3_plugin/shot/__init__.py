"""A shot: its analysis, its cache, and pictures of it at any time and zoom."""

from v3_plugin.shot.controls import Controls
from v3_plugin.shot.files import open_shot
from v3_plugin.shot.shot import Shot

__all__ = ["Controls", "Shot", "open_shot"]
