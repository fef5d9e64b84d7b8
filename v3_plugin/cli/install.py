"""Install V3 into a host, or remove it.

ofx is the plug-in itself. nuke and resolve add a node and menu scripts that use it. For example: v3 install ofx nuke
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from v3_plugin.errors import SettingsError

if TYPE_CHECKING:
    from v3_plugin.install.hosts import Host

_NEXT = {
    "ofx": "Restart the host to load it.",
    "nuke": "Restart Nuke, press Tab and type V3.",
    "resolve": "Restart Resolve and look under Workspace > Scripts > V3.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hosts", metavar="HOST", nargs="+", choices=_NEXT, help="ofx, nuke or resolve")
    parser.add_argument(
        "--to",
        metavar="DIR",
        help="the folder to use in place of the host's own: one of OpenFX plug-ins, one like ~/.nuke, "
        "or one like Resolve's Fusion/Scripts",
    )
    parser.add_argument("--uninstall", action="store_true", help="remove what this command installed")


def run(args: argparse.Namespace) -> None:
    from v3_plugin.install.hosts import HOSTS

    hosts = [HOSTS[name] for name in dict.fromkeys(args.hosts)]
    if args.to is not None and (len(hosts) > 1 or not args.to):
        raise SettingsError("--to takes one host's folder; name the folder, and install the hosts one at a time.")
    base = Path(args.to).expanduser().absolute() if args.to else None
    for host in hosts:
        if args.uninstall:
            _uninstall(host, [base] if base else host.defaults())
        else:
            _install(host, base or host.default())
    if not args.uninstall and HOSTS["ofx"] not in hosts and not HOSTS["ofx"].found():
        print("It needs the plug-in too: run `v3 install ofx`.")


def _install(host: "Host", base: Path) -> None:
    host.install(base)
    print(f"Installed {base / host.subfolder}. {_NEXT[host.name]}")
    if not host.is_reached(base):
        print(f"That folder is not searched yet: {host.how_to_reach(base)}.")


def _uninstall(host: "Host", bases: list[Path]) -> None:
    installed = host.installed(bases)
    if not installed:
        print(f"Nothing to remove in {' or '.join(map(str, bases))}; if V3 is elsewhere, name that folder with --to.")
    for base in installed:
        kept = host.uninstall(base)
        print(f"Removed V3 from {base}.")
        for path in kept:
            print(f"Kept {path}, which was added or edited after the install.")
