"""Movies, written through PyAV."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import av

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import Conversion
from v3_plugin.media.encoders import ALPHA_CODECS, choose_encoder
from v3_plugin.media.formats import CONTAINERS
from v3_plugin.media.movie_reader import SITINGS, Movie
from v3_plugin.media.output import Job, Output, prepare_folder
from v3_plugin.media.planes import RGB, guess_matrix
from v3_plugin.media.sound import Track, open_tracks
from v3_plugin.media.spaces import UNTAGGED
from v3_plugin.source import Picture
from v3_plugin.staging import reporting, staged, writing

_STALE_METADATA = ("major_brand", "minor_version", "compatible_brands", "encoder", "duration", "timecode")


class MovieOutput(Output):
    """A movie with the source's tags, timecode and sound."""

    def __init__(self, path: Path, job: Job, codec: str) -> None:
        super().__init__(job)
        self._path = path
        self._written = 0
        container_name, codecs = CONTAINERS[path.suffix.lower()]
        if codec not in codecs:
            raise MediaError(f"{path} cannot hold {codec}; choose {' or '.join(codecs)}, or write .mkv.")
        footage = job.footage
        self._conversion = Conversion.to(
            footage, job.space, floats=False, alpha=codec in ALPHA_CODECS, straight=True, grey=False
        )
        self._recoloured = self._recolouring(path, self._conversion, floats=False)
        self._encoder = choose_encoder(codec, job, self._conversion)
        self._note_dropped(path, self._conversion.dropped)
        if (container_name, codec) == ("mxf", "dnxhr") and job.pixel_aspect != 1:
            self.notes.append(f"{path} cannot hold the pixel aspect {job.pixel_aspect}; write .mov to keep it.")
        prepare_folder(path.parent, [path], job)
        refusal = f"{path} cannot hold {codec} at {job.size[0]}x{job.size[1]}, {job.rate} fps, with the source's sound"
        with ExitStack() as resources, reporting(refusal, "try .mov or .mkv", av.FFmpegError):
            temporary = resources.enter_context(staged(path))
            self._container = av.open(str(temporary), "w", format=container_name)
            resources.enter_context(self._finishing())
            self._add_video()
            self._tracks: list[Track] = []
            if isinstance(footage, Movie):
                self._tracks = open_tracks(footage, job, self._container, temporary.parent, resources)
            self._container.start_encoding()
            self._resources = resources.pop_all()

    def write(self, frame: int, picture: Picture) -> None:
        if frame != self._job.frames[self._written]:
            raise ValueError(f"Frame {frame} was written out of order.")
        packed = self._encoder.coding.pack(self._conversion(self._recoloured(picture)))
        self._tag(packed)
        packed = packed.reformat(format=self._encoder.pixel_format)
        packed.pts, packed.time_base = self._written, 1 / self._job.rate
        self._written += 1
        with writing(self._path, av.FFmpegError):
            self._container.mux(self._stream.encode(packed))
            for track in self._tracks:
                self._container.mux(track.encode_until(self._written))

    def _add_video(self) -> None:
        job, encoder = self._job, self._encoder
        stream = self._container.add_stream(encoder.name, job.rate, encoder.options)
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        context = stream.codec_context
        context.width, context.height = job.size
        context.pix_fmt = encoder.pixel_format
        context.thread_type = "AUTO"
        context.field_order = 1  # Progressive.
        context.chroma_sample_location = {siting: tag for tag, siting in SITINGS.items()}[encoder.coding.cosited]
        context.sample_aspect_ratio = job.pixel_aspect
        self._tag(context)
        if encoder.name == "libx265" and self._container.format.name != "matroska":
            context.codec_tag = "hvc1"  # QuickTime does not play FFmpeg's default, hev1.
        if isinstance(job.footage, Movie):
            kept = {key: text for key, text in job.footage.metadata.items() if key.lower() not in _STALE_METADATA}
            self._container.metadata.update(kept)
        if timecode := job.timecode(job.frames[0]):
            self._container.metadata["timecode"] = str(timecode)

    def _tag(self, target: av.VideoFrame | av.VideoCodecContext) -> None:
        footage, coding = self._job.footage, self._encoder.coding
        matrix, (primaries, curve) = coding.matrix, self._conversion.space.video_tags
        if isinstance(footage, Movie) and not self._job.space:
            source_matrix, primaries, curve = footage.tags
            # Untagged stays untagged, so that any player treats plate and output alike, unless the new size would
            # change its guess.
            if source_matrix == UNTAGGED and footage.coding.matrix != RGB and matrix == guess_matrix(*self._job.size):
                matrix = UNTAGGED
        elif footage.naming.extension == ".dpx" and self._conversion.space.guessed:
            primaries = curve = UNTAGGED  # Most likely log.
        target.colorspace, target.color_primaries, target.color_trc = matrix, primaries, curve
        target.color_range = coding.range_tag

    @contextmanager
    def _finishing(self) -> Iterator[None]:
        try:
            yield
            if self._written != len(self._job.frames):
                raise MediaError(
                    f"{self._path} got {self._written} of its {len(self._job.frames)} frames; render again."
                )
            with writing(self._path, av.FFmpegError):
                self._container.mux(self._stream.encode(None))
                for track in self._tracks:
                    self._container.mux(track.stream.encode(None))
                self._container.close()
        finally:
            # After a failure, a second one from closing would hide the reason.
            with suppress(av.FFmpegError, OSError):
                self._container.close()
