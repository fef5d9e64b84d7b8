"""What each host is given, and where."""

import json
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from v3_plugin.install import folders, nuke_hook, tree
from v3_plugin.install.tree import Files, InstallError
from v3_plugin.kernels.device import built_file

ENGINE_RECORD = "Contents/Resources/engine.txt"


def program(name: str) -> Path:
    """One of this package's commands, wherever pip put it."""
    for file in metadata.files("v3-plugin") or ():
        if file.name in (name, f"{name}.exe"):
            return Path(os.path.normpath(str(file.locate())))
    raise InstallError(f"This copy of V3 has no {name} command; install V3 again with pip.")


class Host(ABC):
    """In every method, `base` is a folder that the host searches: what --to names."""

    name: str
    subfolder: str
    """V3's own folder inside `base`."""

    @abstractmethod
    def files(self) -> Files: ...

    @abstractmethod
    def searched(self) -> list[Path]:
        """The folders that the host would search, if it were started with this process's environment."""

    @abstractmethod
    def how_to_reach(self, base: Path) -> str:
        """What makes the host search a folder that it otherwise would not."""

    def defaults(self) -> list[Path]:
        """Where to install when no folder is named, best first."""
        return self.searched()[:1]

    def default(self) -> Path:
        return next(filter(folders.can_write, self.defaults()), self.defaults()[-1])

    def installed(self, bases: list[Path]) -> list[Path]:
        return [base for base in dict.fromkeys(bases) if tree.is_installed(base / self.subfolder)]

    def found(self) -> list[Path]:
        return self.installed(self.searched() + self.defaults())

    def is_reached(self, base: Path) -> bool:
        return base.resolve() in (folder.resolve() for folder in self.searched())

    def outdated(self, base: Path) -> list[str]:
        """The files that installing again would change."""
        with _explaining(base):
            return tree.differences(base / self.subfolder, self.files())

    def install(self, base: Path) -> None:
        with _explaining(base):
            tree.write(base / self.subfolder, self.files())

    def uninstall(self, base: Path) -> list[Path]:
        """Returns the user's own files, which stay."""
        with _explaining(base):
            return tree.remove(base / self.subfolder)


class OpenFx(Host):
    name = "ofx"
    subfolder = "V3.ofx.bundle"

    def files(self) -> Files:
        return {**_shipped(self.subfolder), ENGINE_RECORD: os.fsencode(program("v3-engine")) + b"\n"}

    def searched(self) -> list[Path]:
        return folders.searched_for_ofx()

    def defaults(self) -> list[Path]:
        return [folders.system_ofx(), folders.user_ofx()]

    def how_to_reach(self, base: Path) -> str:
        advice = f"add {base} to OFX_PLUGIN_PATH where the host starts, or install as an administrator without --to"
        return advice + (" (Nuke needs neither after `v3 install nuke`)" if base == folders.user_ofx() else "")


class Nuke(Host):
    name = "nuke"
    subfolder = "V3"

    def files(self) -> Files:
        # With ~ for the home folder, so that each user of a shared install gets their own plug-ins.
        user_ofx = folders.user_ofx()
        if user_ofx.is_relative_to(Path.home()):
            user_ofx = "~" / user_ofx.relative_to(Path.home())
        paths = {"python": sys.executable, "v3": str(program("v3")), "user_ofx": str(user_ofx)}
        paths |= {"engine": str(program("v3-engine")), "package": str(Path(__file__).parents[1])}  # For the panel.
        return {**_shipped("nuke/V3"), "paths.json": json.dumps(paths, indent=1).encode()}

    def searched(self) -> list[Path]:
        return folders.searched_by_nuke()

    def is_reached(self, base: Path) -> bool:
        return super().is_reached(base) or super().is_reached(base / self.subfolder)

    def how_to_reach(self, base: Path) -> str:
        return f"add {base} to NUKE_PATH"

    def outdated(self, base: Path) -> list[str]:
        with _explaining(base):
            return super().outdated(base) + ([] if nuke_hook.is_in(base / "init.py") else ["the line in init.py"])

    def install(self, base: Path) -> None:
        super().install(base)
        with _explaining(base):
            nuke_hook.add(base / "init.py")

    def uninstall(self, base: Path) -> list[Path]:
        with _explaining(base):
            nuke_hook.remove(base / "init.py")
        return super().uninstall(base)


class Resolve(Host):
    name = "resolve"
    subfolder = "Utility/V3"

    def files(self) -> Files:
        """Each menu entry with the library pasted above it, as the free edition's scripts cannot `require`."""
        library = b"\n".join(_shipped("resolve/library").values())
        return {name: library + b"\n" + entry for name, entry in _shipped("resolve/menu").items()}

    def searched(self) -> list[Path]:
        return folders.searched_by_resolve()

    def how_to_reach(self, base: Path) -> str:
        return f"add {base} to Scripts: under Fusion > Fusion Settings > Path Map"


HOSTS: dict[str, Host] = {host.name: host for host in (OpenFx(), Nuke(), Resolve())}


def recorded_engines() -> list[Path]:
    """The engines that the installed bundles start."""
    records = (base / OpenFx.subfolder / ENGINE_RECORD for base in HOSTS["ofx"].found())
    with _explaining(Path(ENGINE_RECORD)):
        return list(dict.fromkeys(Path(os.fsdecode(record.read_bytes().rstrip(b"\r\n"))) for record in records))


def _shipped(name: str) -> Files:
    """A folder of the package, in order of name."""
    folder = built_file(name)
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    if not paths:
        raise InstallError(f"This copy of V3 lacks {folder}; install V3 again with pip.")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@contextmanager
def _explaining(base: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InstallError(
            f"{error.filename or base} cannot be used ({error.strerror}); put that right, or choose a folder with --to."
        ) from error
