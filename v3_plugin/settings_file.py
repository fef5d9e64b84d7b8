"""Settings as a versioned JSON file. Standard library only, so that every front end can read and write it."""

import json
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

from v3_plugin.declaration import Kind, Setting
from v3_plugin.errors import SettingsError
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.staging import remove_leftovers, reporting, staged, writing
from v3_plugin.timing import Curve, exact_text, to_number

FORMAT = "v3-settings"
VERSION = 1
"""Raise this when a key changes its meaning, and upgrade older files in `_values_in`. A new key needs no rise."""
MOST_BYTES = 64 << 20

_BY_NAME = {setting.name: setting for setting in SETTINGS}
_JOINERS = {Kind.POINT: ",", Kind.SIZE: "x", Kind.RANGE: "-"}


def to_json(settings: Settings) -> str:
    """Defaults are written too, so that the file outlives a change in them. Curves are written in full."""
    values = {
        setting.name: _written(setting, value)
        for setting in SETTINGS
        if (value := getattr(settings, setting.name)) is not None
    }
    return json.dumps({"format": FORMAT, "version": VERSION, "settings": values}, indent=2) + "\n"


def from_json(text: str | bytes, folder: Path = Path()) -> Settings:
    """`folder` is what relative file names start from."""
    try:
        # Numbers stay as they were typed, since no float is 0.1.
        document = json.loads(text, parse_float=str, object_pairs_hook=_without_repeats)
    except SettingsError:
        raise
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"This is not JSON ({error}); correct it, or write it with `v3 settings`.") from error
    given = {name: value for name, value in _values_in(document).items() if value is not None}
    return Settings(**{name: _read(_BY_NAME[name], value, folder) for name, value in given.items()})


def load_settings(path: str | PathLike[str]) -> Settings:
    path = Path(path)
    with reporting(f"{path} cannot be read", "name a file that `v3 settings` wrote"), path.open("rb") as file:
        text = file.read(MOST_BYTES)
    try:
        return from_json(text, path.absolute().parent)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def save_settings(path: str | PathLike[str], settings: Settings) -> None:
    text = to_json(settings)
    from_json(text)  # A number with too many digits is refused now, not when the file is needed.
    save_json(Path(path), text, "format", FORMAT)


def save_json(path: Path, text: str, key: str, kind: str) -> None:
    """Write a file whole. It replaces only a file of its own kind, whose `key` is `kind`, and so never footage."""
    if path.suffix.lower() != ".json":
        raise SettingsError(f"{path} is to hold JSON; end its name with .json.")
    save_text(path, text, lambda old: _is_of_kind(old, key, kind))


def save_text(path: Path, text: str, replaceable: Callable[[Path], bool]) -> None:
    """Write a file whole, where there is none or a `replaceable` one."""
    with writing(path):
        if path.exists() and not (path.is_file() and replaceable(path)):
            raise SettingsError(f"{path} exists and is another kind of file; remove it, or choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_leftovers(path.parent, [path])
        with staged(path) as temporary:
            temporary.write_bytes(text.encode())


def _is_of_kind(path: Path, key: str, kind: str) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        return json.loads(path.read_bytes())[key] == kind
    return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise SettingsError(f"{key!r} is given twice; keep one.")
    return found


def _values_in(document: object) -> dict[str, Any]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SettingsError(f'These are not V3 settings, with "format": "{FORMAT}"; write them with `v3 settings`.')
    version, values = document.get("version"), document.get("settings")
    with suppress(SettingsError):
        version = to_number(version)  # Some tools save 1 as 1.0 or as text.
    if isinstance(version, Fraction) and version > VERSION:
        raise SettingsError(f"These settings are version {version}, from a newer V3; update V3 to open them.")
    if version != VERSION or not isinstance(values, dict):
        raise SettingsError('The "version" or the "settings" are missing or wrong; write them with `v3 settings`.')
    if unknown := (document.keys() - {"format", "version", "settings"}) | (values.keys() - _BY_NAME.keys()):
        raise SettingsError(f"The key {min(unknown)!r} is unknown here; correct it, or update V3 if it is a new one.")
    return values


def _written(setting: Setting, value: Any) -> object:  # noqa: ANN401
    if isinstance(value, Curve):
        keys = [[exact_text(frame), exact_text(key)] for frame, key in zip(value.frames, value.values, strict=True)]
        return keys[0][1] if value.frames == (0,) else keys
    if isinstance(value, bool):
        return value
    if setting.kind in _JOINERS:
        return _JOINERS[setting.kind].join(map(exact_text, value))
    if setting.kind is Kind.FILE:
        return str(Path(value).absolute())
    return exact_text(value) if setting.kind in (Kind.NUMBER, Kind.RATE) else str(value)


def _read(setting: Setting, value: object, folder: Path) -> Any:  # noqa: ANN401
    if setting.kind is Kind.FILE and isinstance(value, str) and value:
        return folder / value
    if not setting.keyable:
        return value
    # Text is never taken for a curve file's name, so that the settings stand alone.
    try:
        if not isinstance(value, list):
            return to_number(value)
        if not all(isinstance(key, list) and len(key) == 2 for key in value):
            raise SettingsError("A key is not a pair.")
        return Curve(value)
    except SettingsError as error:
        raise SettingsError(f"{setting.label}: {error} Write keys as [[1025, 1], [1041, 0.25]].") from error
