"""A node's parameters and its host's ways, as a request states them."""

import math
from functools import lru_cache
from typing import Any

from v3_plugin.engine.parameters import BY_NAME, MATTE_CHANNELS, Parameter, Type, shifted
from v3_plugin.engine.protocol import Message
from v3_plugin.errors import SettingsError
from v3_plugin.source import Role, Transfer, default_roles
from v3_plugin.timing import FrameList, format_number

RGBA = default_roles(4)
_ROLES = {"colour": RGBA, "data": (Role.DATA,) * 4, "IDs": (Role.ID,) * 4}


@lru_cache(16)
def _light_of(name: str) -> tuple[bool, Transfer | None]:
    from v3_plugin.media.colour import named

    space = named(name)
    return space.linear, None if space.linear or space.srgb_curve else space


class Node:
    """`node[name]` is a parameter's checked value at the request's time. One that is not in use is never checked."""

    def __init__(self, request: Message) -> None:
        self._request = request
        self.frame = request.frame()
        for name in request:
            if name.startswith("node.") and name.removeprefix("node.") not in BY_NAME:
                raise SettingsError(f"This V3 has no parameter {name.removeprefix('node.')!r}; update V3.")
        host = request.text("host").lower()
        self._in_nuke = host == "uk.co.thefoundry.nuke"
        self.range_is_doubtful = host.startswith(("davinciresolve", "com.blackmagicdesign"))
        """Resolve and Fusion report frames that they cannot deliver, and render at times outside them."""

    def __getitem__(self, name: str) -> Any:  # noqa: ANN401
        parameter, field = BY_NAME[name], f"node.{name}"
        if field not in self._request:
            return parameter.default
        if parameter.type in (Type.TEXT, Type.FILE):
            return self._request.text(field)
        if parameter.type is Type.CHOICE:
            return self._choice(parameter, field)
        values = self._request.numbers(field, 2 if parameter.type is Type.POINT else 1)
        low, high = parameter.limits or (0, 1)
        for value in values:
            if not low <= value <= high:
                raise SettingsError(
                    f"{parameter.label} is {format_number(value)}; "
                    f"give a number from {format_number(low)} to {format_number(high)}."
                )
        if parameter.type is Type.POINT:
            return tuple(values)
        return values[0] if parameter.type is Type.DOUBLE else math.floor(values[0] + 0.5)

    def _choice(self, parameter: Parameter, field: str) -> str:
        given = self._request[field]
        choice = given if isinstance(given, str) else self._request.integers(field, 1)[0]
        for position, text in enumerate(parameter.choices):
            if choice in (position, text):
                return text
        raise SettingsError(f"{parameter.label} is {choice!r}; choose one of {', '.join(parameter.choices)}.")

    def host_frames(self, *names: str) -> list[int]:
        """Frame numbers that the user typed, as the plug-in sees them."""
        return [self[name] + self["time_offset"] for name in names]

    def host_list(self, name: str) -> FrameList:
        """A list of frames that the user typed, as the plug-in sees them."""
        try:
            typed = FrameList.parse(self[name])
        except SettingsError as error:
            raise SettingsError(f"{BY_NAME[name].label}: {error}") from error
        return shifted(typed, self["time_offset"])

    def light(self) -> tuple[bool, Transfer | None]:
        """A `Layout`'s `linear` and `curve`."""
        if name := self["input_space"].strip():
            return _light_of(name)
        return self._in_nuke if self["encoding"] == "auto" else self["encoding"] == "linear", None

    @property
    def clips(self) -> list[str]:
        """Those that a picture reads."""
        used = {
            "Motion": self["use_motion"],
            "Matte": self["use_matte"] and MATTE_CHANNELS[self["matte_channel"]][0] == "Matte",
            "Vectors": self["use_vectors"],
        }
        return ["Source", *(clip for clip, is_used in used.items() if is_used)]

    @property
    def roles(self) -> tuple[Role, ...]:
        return _ROLES[self["treat_as"]]

    @property
    def resizes(self) -> bool:
        return bool(self["sizing"] == "Size" or self["scale"] != 1)
