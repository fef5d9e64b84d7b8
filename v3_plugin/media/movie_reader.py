"""Movies, read through PyAV."""

import bisect
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.media.channels import weight_by_alpha
from v3_plugin.media.decoder import Decoder, fraction, reading
from v3_plugin.media.footage import Footage, Orientation, input_range
from v3_plugin.media.formats import depth_for
from v3_plugin.media.planes import BT601, BT709, BT2020, FULL_RANGE, LUMA_WEIGHTS, RGB, Coding, guess_matrix
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.spaces import UNTAGGED, from_video_tags
from v3_plugin.source import Layout, Picture, default_roles
from v3_plugin.timing import FrameList, exact_rate
from v3_plugin.timing.timecode import Timecode

# FFmpeg's chroma locations: left, centre, top left and top.
SITINGS = {1: (True, False), 2: (False, False), 3: (True, True), 4: (False, True)}
MATRICES = {"601": BT601, "709": BT709, "2020": BT2020}


class Movie(Footage):
    """The first video stream of a file, upright, with frames counted from 0 at the stream's nominal rate."""

    rate: Fraction

    def __init__(
        self, path: Path, frames: tuple[int, int] | None, bad: FrameList, matrix: str | None, levels: str | None
    ) -> None:
        """`matrix` and `levels` are choices of the settings that replace the stream's tags."""
        self._matrix, self._levels = MATRICES[matrix] if matrix else None, levels
        self.path = path
        self.files = self.files_in_use = [path]
        self.naming = Pattern(path.parent, f"{path.stem}.", 4, ".png")
        with reading(path):
            self._decoder = Decoder(path)
            try:
                self._place_frames(frames, bad)
                self._describe(self._decoded(0))
            except BaseException:
                self.close()
                raise

    def read(self, index: int) -> Picture:
        frame = self._decoded(index)
        self._check(frame, self._numbers[index])
        picture = self._orientation.upright(self.coding.unpack(frame))
        return weight_by_alpha(picture) if self.straight else picture

    def close(self) -> None:
        self._decoder.close()

    def _decoded(self, index: int) -> av.VideoFrame:
        return self._decoder.frame(self._numbers[index], round(self.times[index]))

    def _place_frames(self, frames: tuple[int, int] | None, bad: FrameList) -> None:
        decoder, stream = self._decoder, self._decoder.stream
        average = fraction(stream.average_rate)
        rate = fraction(stream.guessed_rate) or average or Fraction(24)
        if average and rate > 120 and rate > 2 * average:
            # For uneven timestamps FFmpeg's guess is their common divisor, which is no frame rate.
            rate = Fraction(max(1, round(average)))
        self.rate = exact_rate(rate)
        decoder.find_frames((frames[1] + 1) / self.rate if frames and frames[0] >= 0 else None)
        self.start_seconds = decoder.stamps[0] * decoder.time_base
        """Where frame 0 lies on the clock that the sound shares."""
        tick = float(decoder.time_base * self.rate)
        times = (np.array(decoder.stamps) - decoder.stamps[0]) * tick
        # Timestamps are rounded to the container's tick, often a millisecond; that is not a variable rate.
        whole = np.rint(times)
        times = np.where(np.abs(times - whole) <= min(1.01 * tick, 0.25) + 1e-6, whole, times)
        self.first, self.last = input_range(self.path, 0, int(np.floor(times[-1] + 0.5)), frames)
        # The frame still on screen at the start of the range belongs to it.
        start = bisect.bisect_right(times, self.first) - 1
        numbers, even = range(start, bisect.bisect_left(times, self.last + 0.5)), range(self.first, self.last + 1)
        listed = {number for number, time in enumerate(times.tolist()) if round(time) in bad}
        decoder.avoid(listed)
        self._numbers = [number for number in numbers if number not in listed]
        self.times = even if np.array_equal(times[self._numbers], even) else times[self._numbers].tolist()
        self._check_bad_frames(self.path, bad)
        if not np.array_equal(times[start : numbers.stop], even):
            self.notes += (f"{self.path} has a variable rate or lost frames, so its frames are placed by timestamp.",)

    def _describe(self, frame: av.VideoFrame) -> None:
        stream, container = self._decoder.stream, self._decoder.container
        self._stored_size = frame.width, frame.height
        self._check(frame, self._numbers[0])
        # Some writers of ProRes tag only the container.
        own = self._matrix or frame.colorspace, frame.color_primaries, frame.color_trc
        self.tags = tuple(outer if tag == UNTAGGED else tag for tag, outer in zip(own, self._decoder.tags, strict=True))
        self.coding = self._coding_of(frame)
        self.codec, self.profile = stream.codec_context.name, stream.profile
        self.metadata = dict(container.metadata)
        self._orientation = _orientation_of(frame)
        self.channels = self.full_names = tuple("RGBA" if self.coding.alpha else "RGB")
        self.layout = Layout(*self._orientation.size(*self._stored_size), default_roles(len(self.channels)))
        self.set_colour(from_video_tags(*self.tags[1:]))
        self.bits, self.straight = self.coding.bits, self.coding.alpha
        self.pixel_aspect = self._orientation.pixel_aspect(fraction(stream.sample_aspect_ratio) or Fraction(1))
        for number, track in enumerate(container.streams.audio):
            if track.codec_context is None:
                self.notes += (f"Sound track {number + 1} of {self.path} cannot be decoded, so it is left out.",)
            else:
                self.sound_tracks += (number,)
        tagged = (stream.metadata, self.metadata, *(other.metadata for other in container.streams))
        start = Timecode.parse(next((tags[key] for tags in tagged for key in tags if key.lower() == "timecode"), ""))
        self.timecode = start.after(self.first, self.rate) if start else None

    def _check(self, frame: av.VideoFrame, number: int) -> None:
        if frame.interlaced_frame:
            raise MediaError(f"{self.path} is interlaced; deinterlace it first, to one frame for each field.")
        if (frame.width, frame.height) != self._stored_size:
            raise MediaError(
                f"{self.path} changes size to {frame.width}x{frame.height} at frame {number}; "
                "set an Input Range on one side of that."
            )

    def _coding_of(self, frame: av.VideoFrame) -> Coding:
        layout = frame.format
        alpha = layout.has_palette or any(component.is_alpha for component in layout.components)
        bits = depth_for(max(component.bits for component in layout.components), (8, 10, 12, 16))
        if layout.is_rgb or layout.has_palette or len(layout.components) < 3:
            if self._matrix or self._levels:
                raise SettingsError(f"{self.path} is not YUV; leave out Input Matrix and Input Levels.")
            return Coding(RGB, "444", bits, alpha, full_range=True)
        tagged_full = frame.color_range == FULL_RANGE or layout.name.startswith("yuvj")
        full_range = self._levels == "full" if self._levels else tagged_full
        matrix = self.tags[0]
        if matrix in (RGB, UNTAGGED):
            matrix = guess_matrix(frame.width, frame.height)
            guess = f"Rec. {709 if matrix == BT709 else 601}, {'full' if full_range else 'limited'} range"
            self.notes += (f"{self.path} has no colour matrix tag, so it is read as {guess}; --input-matrix sets it.",)
        if matrix not in LUMA_WEIGHTS:
            raise MediaError(f"{self.path} has a colour matrix that V3 lacks; convert it to Rec. 709, 2020 or RGB.")
        chroma = {(2, 1): "422", (2, 2): "420"}.get((4 // layout.chroma_width(4), 4 // layout.chroma_height(4)), "444")
        return Coding(matrix, chroma, bits, alpha, full_range, SITINGS.get(frame.chroma_location, SITINGS[1]))


def _orientation_of(frame: av.VideoFrame) -> Orientation:
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return Orientation()
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
