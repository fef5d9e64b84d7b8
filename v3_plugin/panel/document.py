"""The shot and settings that the panel edits, with undo."""

import math
from collections.abc import Mapping
from fractions import Fraction

from PySide6.QtCore import QObject, QRectF, Signal

from v3_plugin.engine.viewing import Holdings, Subject, Survey
from v3_plugin.errors import SettingsError
from v3_plugin.settings import Settings
from v3_plugin.timing import FrameList, TimeMap
from v3_plugin.view import View, Window

MOST_UNDONE = 200
DEFAULT_RATE = Fraction(24)


class Document(QObject):
    changed = Signal()
    """The settings or the survey differ, for whatever reason."""
    edited = Signal()
    """The user changed the settings. A drag counts once, at its end."""
    refused = Signal(str)
    holdings_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.path, self.settings = "", Settings()
        self.survey: Survey | None = None
        self.holdings = Holdings()
        self.time_map: TimeMap | None = None
        self.extent = range(1)
        """The output frames that the timeline spans."""
        self.stored = self.settings
        """As last loaded or saved."""
        self._opening = 0
        self._past: list[Settings] = []
        self._future: list[Settings] = []
        self._committed = self.settings

    @property
    def subject(self) -> Subject:
        return Subject(self.path, self.settings, self._opening)

    @property
    def marked(self) -> tuple[int, int]:
        """The in and the out point."""
        return self.settings.frames or (self.extent[0], self.extent[-1])

    @property
    def rate(self) -> Fraction:
        return self.settings.fps or (self.survey and self.survey.rate) or DEFAULT_RATE

    @property
    def output_size(self) -> tuple[int, int]:
        assert self.survey
        return self.settings.output_size(Window(0, 0, self.survey.width, self.survey.height))

    @property
    def output_aspect(self) -> float:
        """Of its pixels. A Size of another shape changes those, and not the picture's."""
        assert self.survey
        width, height = self.settings.size or (self.survey.width, self.survey.height)
        return self.survey.pixel_aspect * (height * self.survey.width) / (width * self.survey.height)

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def dragging(self) -> bool:
        return self.settings is not self._committed

    def source_time(self, frame: float) -> float:
        return float(self.time_map.source_time(frame)) if self.time_map else frame

    def source_place(self, frame: float) -> QRectF:
        """Where the whole source lies in the output, in its pixels."""
        zoom = float(self.settings.zoom(frame))
        view = View.framing(Window(0, 0, 1, 1), (1, 1), zoom, self.settings.center)
        width, height = (zoom * side for side in self.output_size)
        return QRectF(-view.left * width, -view.top * height, width, height)

    def open(self, path: str, settings: Settings) -> None:
        self.path, self.survey, self.holdings = path, None, Holdings()
        self._opening += 1
        self.reset(settings)

    def reset(self, settings: Settings) -> None:
        """Take settings from outside. They are no edit, and what led to the old ones can no longer be undone."""
        self.stored = settings
        self._past.clear()
        self._future.clear()
        self._settle(settings)

    def set_survey(self, survey: Survey) -> None:
        if survey != self.survey:
            self.survey = survey
            self._show(self.settings)

    def set_holdings(self, holdings: Holdings) -> None:
        if holdings != self.holdings:
            self.holdings = holdings
            self.holdings_changed.emit()

    def edit(self, changes: Mapping[str, object], *, dragging: bool = False) -> bool:
        """Returns whether the changes were taken. Those of a drag become one step at `commit`."""
        try:
            settings = self.settings.overridden(changes)
        except SettingsError as error:
            self.refused.emit(str(error))
            return False
        if dragging:
            self._show(settings)
        else:
            self.commit(settings)
        return True

    def commit(self, settings: Settings | None = None) -> None:
        """Make these settings, or those that a drag has reached, a step that can be undone."""
        settings = settings or self.settings
        if settings == self._committed:
            self._settle(self._committed)
            return
        self._past = [*self._past[1 - MOST_UNDONE :], self._committed]
        self._future.clear()
        self._settle(settings)
        self.edited.emit()

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def mark_in(self, frame: float, *, dragging: bool = False) -> None:
        first, last = round(frame), self.marked[1]
        self.edit({"frames": (first, last if first <= last else self.extent[-1])}, dragging=dragging)

    def mark_out(self, frame: float, *, dragging: bool = False) -> None:
        first, last = self.marked[0], round(frame)
        self.edit({"frames": (first if first <= last else self.extent[0], last)}, dragging=dragging)

    def center_on(self, x: float, y: float, frame: float) -> None:
        """Put Center on what a frame shows at a place, in fractions of the output from its bottom left."""
        zoom, places = float(self.settings.zoom(frame)), zip(self.settings.center, (x, y), strict=True)
        self.edit({"center": tuple(round(center + (place - center) / zoom, 4) for center, place in places)})

    def is_cut(self, source_frame: int) -> bool:
        settings = self.settings
        found = settings.find_cuts and source_frame in self.holdings.cuts
        return (found or source_frame in settings.cuts) and source_frame not in settings.not_cuts

    def toggle_cut(self, source_frame: int) -> None:
        """Either choice is written down, so that it holds whatever is found."""
        into, out_of = ("not_cuts", "cuts") if self.is_cut(source_frame) else ("cuts", "not_cuts")
        added = FrameList([*getattr(self.settings, into).spans, (source_frame, source_frame)])
        self.edit({into: added, out_of: _without(getattr(self.settings, out_of), source_frame)})

    def _travel(self, towards: list[Settings], behind: list[Settings]) -> None:
        if towards and not self.dragging:
            behind.append(self._committed)
            self._settle(towards.pop())
            self.edited.emit()

    def _settle(self, settings: Settings) -> None:
        self._committed = settings
        self._show(settings)

    def _show(self, settings: Settings) -> None:
        self.settings, self.time_map = settings, None
        if survey := self.survey:
            first, last = settings.input_range or (survey.first, survey.last)
            try:
                self.time_map = settings.time_map(first, last, survey.rate)
            except SettingsError:
                pass  # The engine meets the same error, and the viewer shows it.
            else:
                if not self.dragging:  # The timeline must not stretch under the hand.
                    self.extent = _extent(self.time_map, settings)
        self.changed.emit()


def _extent(time_map: TimeMap, settings: Settings) -> range:
    try:
        first, last = time_map.frames[0], time_map.frames[-1]
    except SettingsError:  # A freeze has no end, so leave room after its last key to mark one.
        first = time_map.first
        last = max(first, math.ceil(time_map.curve.frames[-1])) + time_map.last - first
    marked = settings.frames or (first, last)
    return range(min(first, marked[0]), max(last, marked[1]) + 1)


def _without(frames: FrameList, frame: int) -> FrameList:
    parts = (((first, min(last, frame - 1)), (max(first, frame + 1), last)) for first, last in frames.spans)
    return FrameList(span for pair in parts for span in pair if span[0] <= span[1])
