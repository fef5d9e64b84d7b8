"""A movie's sound tracks, carried through the time map."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from v3_plugin.media.decoder import open_movie, reading
from v3_plugin.media.keep_pitch import Stretcher
from v3_plugin.media.movie_reader import Movie
from v3_plugin.media.output import Job
from v3_plugin.media.varispeed import Samples, play

BLOCK = 256
"""Output samples over which the time map is taken as straight: 5 ms at 48 kHz."""
GAP_SECONDS = 0.02
"""A smaller jump in timestamps is their rounding; a larger one is a real gap."""


class Tape:
    """One track's samples within the Input Range, numbered from frame 0, and silence outside it.

    Seeking in compressed sound is not sample-exact, so the track is decoded once, as far as it has been asked for,
    into a scratch file that can be read in any order.
    """

    def __init__(self, movie: Movie, container: InputContainer, number: int, scratch: IO[bytes]) -> None:
        self.stream = container.streams.audio[number]
        for other in container.streams:
            if other.index != self.stream.index:
                other.discard = av.stream.Discard.all
        self.codec = self.stream.codec_context
        self.rate, self.channels = self.codec.rate, self.codec.channels
        self._movie, self._scratch = movie, scratch
        self._first, self._stop = (round(frame / movie.rate * self.rate) for frame in (movie.first, movie.last + 1))
        self._sample_bytes = 8 * self.channels
        self._decoded_to = -math.inf
        self._chunks = self._decode(container)

    def read(self, first: int, stop: int) -> Samples:
        samples = np.zeros((stop - first, self.channels))
        low, high = max(first, self._first), min(stop, self._stop)
        if low < high:
            while self._decoded_to < high and (chunk := next(self._chunks, None)):
                self._store(*chunk)
            self._scratch.seek((low - self._first) * self._sample_bytes)
            stored = np.frombuffer(self._scratch.read((high - low) * self._sample_bytes)).reshape(-1, self.channels)
            samples[low - first :][: len(stored)] = stored
        return samples

    def _store(self, position: int, samples: Samples) -> None:
        self._decoded_to = position + len(samples)
        if self._decoded_to > self._first and position < self._stop:
            self._scratch.seek(max(0, position - self._first) * self._sample_bytes)
            self._scratch.write(samples[max(0, self._first - position) :].tobytes())

    def _decode(self, container: InputContainer) -> Iterator[tuple[int, Samples]]:
        position = None
        with reading(self._movie.path):
            for frame in self._as_doubles(container.decode(self.stream)):
                if frame.time is not None:
                    stamped = round((frame.time - self._movie.start_seconds) * self.rate)
                    if position is None or abs(stamped - position) > GAP_SECONDS * self.rate:
                        position = stamped
                yield position or 0, np.asarray(frame.to_ndarray(), np.float64).reshape(-1, self.channels)
                position = (position or 0) + frame.samples

    def _as_doubles(self, frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        """In the track's opening layout and rate, which broadcasts and joined clips change midway."""
        layout = self.codec.layout
        for _, run in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
            resampler = av.AudioResampler("dbl", layout, self.rate)
            for frame in run:
                yield from resampler.resample(frame)
            yield from resampler.resample(None)


class Track:
    """An output sound stream, encoded in step with the pictures."""

    def __init__(self, tape: Tape, job: Job, container: OutputContainer) -> None:
        self._tape, self._job = tape, job
        self._written = 0
        codec, self._rate = _encoding(tape, container.format.name)
        self._frame_samples = float(tape.rate / job.source_rate)
        self._stretcher = None
        if job.sound == "keep-pitch":
            position = partial(self._source_position, rate=tape.rate)
            self._stretcher = Stretcher(tape.read, position, tape.rate, self._frame_samples)
        layout = tape.codec.layout
        # AAC and MOV need to know which speakers the channels are for.
        named = not layout.name.endswith("channels") or tape.channels > 8
        stream = container.add_stream(codec, self._rate, layout=layout if named else f"{tape.channels}c")
        assert isinstance(stream, av.AudioStream)
        self.stream = stream
        if codec == "aac":
            stream.codec_context.bit_rate = 160_000 * tape.channels
        stream.metadata.update(
            {key: text for key, text in tape.stream.metadata.items() if key in ("language", "title")}
        )

    def encode_until(self, frames_written: int) -> list[av.Packet]:
        """The sound from where it stopped to the end of that many output frames."""
        stop = round(frames_written / self._job.rate * self._rate)
        if stop == self._written:
            return []
        if self._stretcher:
            step = self._tape.rate / self._rate
            samples = play(self._stretcher.read, self._written * step, step, stop - self._written)
        else:
            samples = self._varispeed(self._written, stop)
        interleaved = samples.reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "dbl", self.stream.codec_context.layout.name)
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._written
        self._written = stop
        return self.stream.encode(frame)

    def _varispeed(self, first: int, stop: int) -> Samples:
        edges = [*range(first, stop, BLOCK), stop]
        positions = [self._source_position(edge, self._rate) for edge in edges]
        # A frame's sound follows its time, so in reverse it is entered from its far end, one frame later.
        blocks = [
            play(self._tape.read, start + self._frame_samples * (end < start), (end - start) / count, count)
            for start, end, count in zip(positions, positions[1:], np.diff(edges).tolist(), strict=False)
        ]
        return np.concatenate(blocks)

    def _source_position(self, sample: int, rate: int) -> float:
        """Where on the tape an output sample lies, of `rate` to the second."""
        job = self._job
        frame = job.frames.start + job.frames.step * float(sample * job.rate / rate)
        return float(job.source_time(frame)) * self._frame_samples


def open_tracks(movie: Movie, job: Job, output: OutputContainer, folder: Path, resources: ExitStack) -> list[Track]:
    """Add a stream to `output` for each of the movie's. Scratch files go in `folder`; `resources` closes them."""
    tracks = []
    for number in () if job.sound == "none" else movie.sound_tracks:
        with reading(movie.path):
            container = resources.enter_context(open_movie(movie.path))
        scratch = resources.enter_context(_scratch_file(folder))
        tracks.append(Track(Tape(movie, container, number, scratch), job, output))
    return tracks


@contextmanager
def _scratch_file(folder: Path) -> Iterator[IO[bytes]]:
    """On a full disk closing it fails too, which would hide the first failure and its advice."""
    scratch = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield scratch
    finally:
        with suppress(OSError):
            scratch.close()


def _encoding(tape: Tape, container: str) -> tuple[str, int]:
    """The codec and sample rate: PCM at the source's depth, wherever players accept it."""
    if container == "mp4":
        return "aac", tape.rate if tape.rate in (av.Codec("aac", "w").audio_rates or ()) else 48000
    source = tape.codec.name
    codec = "pcm_s16le" if tape.codec.format and tape.codec.format.bits <= 16 else "pcm_s24le"
    if container == "mxf":
        return codec, 48000
    return (f"{source[:7]}le" if source.startswith(("pcm_s32", "pcm_f32", "pcm_f64")) else codec), tape.rate
