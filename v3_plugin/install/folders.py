"""Where each host looks, on each system."""

import os
import sys
from pathlib import Path

# The OpenFX specification separates folders by semicolons on macOS, unlike every other search path there.
OFX_PATH_SEPARATOR = ":" if sys.platform == "linux" else ";"


def system_ofx() -> Path:
    """The one folder that every OpenFX host searches unasked."""
    if sys.platform == "win32":
        return Path(os.environ["COMMONPROGRAMFILES"], "OFX/Plugins")
    return Path("/Library/OFX/Plugins" if sys.platform == "darwin" else "/usr/OFX/Plugins")


def user_ofx() -> Path:
    """OpenFX has no folder for one user, so hosts find this one only through OFX_PLUGIN_PATH."""
    return _user_data() / "OFX/Plugins"


def searched_for_ofx() -> list[Path]:
    return [*_listed("OFX_PLUGIN_PATH", OFX_PATH_SEPARATOR), system_ofx()]


def user_nuke() -> Path:
    # Nuke prefers HOME on Windows too, where Python ignores it.
    return Path(os.environ.get("HOME") or Path.home(), ".nuke")


def searched_by_nuke() -> list[Path]:
    return [user_nuke(), *_listed("NUKE_PATH", os.pathsep)]


def searched_by_resolve() -> list[Path]:
    """The Scripts folders of this user, and of all users."""
    vendor = "Blackmagic Design/DaVinci Resolve"
    if sys.platform == "win32":
        roots = _user_data() / vendor / "Support", Path(os.environ["PROGRAMDATA"], vendor)
    elif sys.platform == "darwin":
        roots = _user_data() / vendor, Path("/Library/Application Support", vendor)
    else:
        roots = _user_data() / "DaVinciResolve", Path("/opt/resolve")
    return [root / "Fusion/Scripts" for root in roots]


def can_write(folder: Path) -> bool:
    """Whether this user may add files to the folder, or make it."""
    return os.access(next(step for step in (folder, *folder.parents) if os.path.lexists(step)), os.W_OK)


def _user_data() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"])
    return Path.home() / ("Library/Application Support" if sys.platform == "darwin" else ".local/share")


def _listed(variable: str, separator: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(separator) if entry]
