"""The settings that say how a shot's frames follow one another, and how pictures are made of them."""

from dataclasses import dataclass, fields
from typing import Self

from v3_plugin.errors import SettingsError
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.timing import NO_FRAMES, FrameList


@dataclass(frozen=True)
class Controls:
    """Each field is the setting of that name, and may also be given as typed text or a list of frames."""

    find_cuts: bool = Settings.find_cuts
    cuts: FrameList = NO_FRAMES
    not_cuts: FrameList = NO_FRAMES
    duplicates: str = Settings.duplicates
    frame_over: FrameList = NO_FRAMES
    blend_over: FrameList = NO_FRAMES
    match: bool = Settings.match
    detail: float = Settings.detail

    def __post_init__(self) -> None:
        for setting in SETTINGS:
            if hasattr(self, setting.name):
                object.__setattr__(self, setting.name, setting.check(getattr(self, setting.name)))
        for one, other in ((self.cuts, self.not_cuts), (self.not_cuts, self.cuts)):
            if both := [first for first, _ in one.spans if first in other]:
                raise SettingsError(f"Frame {both[0]} is under both Cuts and Not Cuts; take it out of one.")

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**{field.name: getattr(settings, field.name) for field in fields(cls)})

    def method_at(self, time: float, method: str) -> str:
        """`method`, unless the time lies in a range that overrides it."""
        for override, ranges in (("frame", self.frame_over), ("blend", self.blend_over)):
            # A frame on its own has nothing inside it, so it stands for the times on both sides.
            if any(abs(time - first) < 1 if first == last else first <= time <= last for first, last in ranges.spans):
                return override
        return method


DEFAULT_CONTROLS = Controls()
