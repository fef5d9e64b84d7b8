"""Frame-exact access, in any order, to a video stream."""

import bisect
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from v3_plugin.errors import MediaError
from v3_plugin.media.footage import bad_frame_advice
from v3_plugin.staging import reporting

RECENT_FRAMES = 16
"""Decoded frames kept for reads that look a little way back."""
REVERSE_FRAMES = 96
"""Frames kept once reads go further back, so that one pass from a keyframe serves many of them."""
CACHE_BYTES = 384 << 20
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders of these codecs ignore the alpha that WebM stores beside each frame."""


def reading(path: Path) -> AbstractContextManager[None]:
    return reporting(f"{path} is damaged or unreadable", "copy or export it again", av.FFmpegError)


def open_movie(path: Path) -> InputContainer:
    # An absolute path is never taken for a protocol, whatever colons it has.
    return av.open(str(path.absolute()))


def fraction(ratio: av.AVRational | Fraction | None) -> Fraction | None:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


class Decoder:
    """Frames are numbered in display order from 0, and found by their timestamps."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._cache: dict[int, av.VideoFrame] = {}
        self._capacity = RECENT_FRAMES
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._position: int | None = None
        """The frame that `_frames` gave last."""
        self.stamps: list[int] = []
        self._keys: list[int] = []
        self._avoided: set[int] = set()
        self.container = open_movie(path)
        covers = av.stream.Disposition.attached_pic
        streams = [stream for stream in self.container.streams.video if not stream.disposition & covers]
        if not streams or streams[0].codec_context is None:
            self.close()
            raise MediaError(f"{path} has no pictures that V3 can decode; export it as ProRes, DNxHR or frames.")
        self.stream = streams[0]
        self._codec = self.stream.codec_context
        self.tags = self._codec.colorspace, self._codec.color_primaries, self._codec.color_trc
        """The container's matrix, primaries and curve, which decoding replaces with the frames' own."""
        if self._codec.name in _ALPHA_DECODERS and "alpha_mode" in map(str.lower, self.stream.metadata):
            self._codec = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[self._codec.name], "r"))
        self.time_base = fraction(self.stream.time_base) or Fraction(1)
        # Frame threads decode ahead, which is wasted on every step backward when each frame stands alone.
        self._intra_only = self.stream.codec_context.codec.intra_only
        self._codec.thread_type = "SLICE" if self._intra_only else "AUTO"

    def find_frames(self, seconds: Fraction | None) -> None:
        """List the timestamps of at least the first `seconds`, or of all frames, without decoding any."""
        entries = self.stream.index_entries
        is_mov = "mov" in self.container.format.name
        if is_mov and len(entries) and self._intra_only:
            listed = [(entry.timestamp, True, entry.is_discard) for entry in entries]
        elif self.container.format.name == "mxf" and self._intra_only and self.stream.duration:
            listed = [(stamp, True, False) for stamp in range(self.stream.duration)]
        else:
            listed = list(self._scan(seconds))
        if seconds is None and is_mov and len(entries):
            last = entries[len(entries) - 1]
            self._check_whole(last.pos + last.size <= self._path.stat().st_size)
        elif seconds is None and self.container.format.name == "mxf":
            self._check_whole(len(listed) >= (self.stream.duration or 0))
        self._keys = sorted(stamp for stamp, is_key, _ in listed if is_key)
        if self._keys:
            self.stamps = sorted({stamp for stamp, _, hidden in listed if not hidden and stamp >= self._keys[0]})
        if not self.stamps:
            raise MediaError(f"{self._path} has no frames; copy or export it again.")

    def avoid(self, numbers: Iterable[int]) -> None:
        """Never decode these frames, unless the stream is one in which frames are built on each other."""
        if set(self._keys).issuperset(self.stamps):
            self._avoided = {self.stamps[number] for number in numbers}

    def frame(self, number: int, known_as: int) -> av.VideoFrame:
        """`known_as` is the user's number for the frame, which differs where the rate varies."""
        problem, advice = f"Frame {known_as} of {self._path} is damaged", bad_frame_advice(known_as)
        with self._lock, reporting(problem, advice, av.FFmpegError):
            if number not in self._cache:
                self._decode(number)
            frame = self._cache.get(number)
        if frame is None or frame.is_corrupt or frame.decode_error_flags:
            raise MediaError(f"{problem}; {advice}.")
        return frame

    def close(self) -> None:
        with self._lock:
            self._frames, self._position = iter(()), None
            self._cache.clear()
            self.container.close()

    def _scan(self, seconds: Fraction | None) -> Iterator[tuple[int, bool, bool]]:
        """Each packet's timestamp, and whether it is a keyframe or is cut by the edit list."""
        # A second's margin, since frames are stored out of order.
        limit = None if seconds is None else (self.stream.start_time or 0) + (seconds + 1) / self.time_base
        # AVI has no display times, and FFmpeg cannot infer them when these codecs reorder frames.
        codec = self.stream.codec_context
        untimed = self.container.format.name == "avi" and codec.name in ("h264", "hevc") and codec.has_b_frames
        end = 0.0
        for packet in self.container.demux():
            if packet.size and packet.pts is not None and packet.time_base:
                end = max(end, (packet.pts + 3 * (packet.duration or 0)) * float(packet.time_base))
            if not packet.size or packet.stream_index != self.stream.index:
                continue
            if untimed or packet.pts is None:
                raise MediaError(f"{self._path} has frames without timestamps; convert it to .mov, .mp4 or .mkv.")
            if limit is not None and packet.pts > limit and packet.is_keyframe:
                return
            yield packet.pts, packet.is_keyframe, packet.is_discard
        if seconds is None and "matroska" in self.container.format.name:
            self._check_whole(end + 0.1 >= (self.container.duration or 0) / av.time_base)

    def _check_whole(self, whole: bool) -> None:
        if not whole:
            raise MediaError(f"{self._path} is cut short; copy it again, or set an Input Range that ends in time.")

    def _decode(self, number: int) -> None:
        key = bisect.bisect_right(self._keys, self.stamps[number]) - 1
        position, self._position = self._position, None  # After an error the next read must seek.
        if position is not None and position >= number and not self._intra_only:
            self._capacity = REVERSE_FRAMES
        # Decoding through a short gap is cheaper than a seek, and other threads are about to ask for those frames.
        reach = 1 if self._intra_only else RECENT_FRAMES // 2
        near = position is not None and position < number
        if not (near and self._keys[key] <= self.stamps[min((position or 0) + reach, number)]):
            self._frames = self._from_keyframe(key)
        for frame in self._frames:
            found = bisect.bisect_left(self.stamps, frame.pts or 0)
            if found < len(self.stamps) and self.stamps[found] == frame.pts:
                self._keep(found, frame, number)
                if found >= number:
                    self._position = found
                    return

    def _from_keyframe(self, key: int) -> Iterator[av.VideoFrame]:
        wanted = self._keys[key]
        # Containers that seek by decoding time, or by estimate, can land late; then start further back.
        for seconds_early in (0, 1, 16, 4096):
            self.container.seek(wanted - round(seconds_early / self.time_base), stream=self.stream)
            self._codec.flush_buffers()
            packets = self.container.demux(self.stream)
            first = next((one for one in packets if one.is_keyframe and (one.pts or 0) >= wanted), None)
            if first is not None and first.pts == wanted:
                # Frames shown before the keyframe may refer to ones that were not decoded.
                for batch in ([first], packets):
                    for packet in batch:
                        yield from (frame for frame in self._decoded(packet) if (frame.pts or 0) >= wanted)
                return

    def _decoded(self, packet: av.Packet) -> list[av.VideoFrame]:
        # Decoders fill in what a truncated packet lacks; leaving it out makes its frame a reported one.
        return [] if packet.is_corrupt or packet.pts in self._avoided else self._codec.decode(packet)

    def _keep(self, number: int, frame: av.VideoFrame, wanted: int) -> None:
        self._cache[number] = frame
        affordable = max(8, CACHE_BYTES // sum(plane.buffer_size for plane in frame.planes))
        while len(self._cache) > min(self._capacity, affordable):
            # Later frames go first: they are there only when reads run backward, and have then been used.
            del self._cache[max(self._cache, key=lambda kept: max(wanted - kept, 4 * (kept - wanted)))]
