"""Tiny files made and inspected with the libraries themselves, so that V3 is never its own witness."""

from fractions import Fraction

import av
import numpy as np
import OpenImageIO as oiio

from v3_plugin.media import open_footage, open_output


class Files:
    @staticmethod
    def render(source, destination, *, speed=1, size=None, frames=None, input_range=None, codec=None, start=None):
        """Copy the nearest frames, as Method: Frame does. A change of size gives a flat grey picture."""
        with open_footage(source, frames=input_range) as footage:
            first, display = footage.first, footage.layout.frame

            def source_time(frame):
                return (first if start is None else start) + (frame - first) * speed

            frames = frames or range(first, first + int(np.ceil((footage.last + 1 - first) / abs(speed))))
            with open_output(
                destination, footage, size=size or display[2:], frames=frames, source_time=source_time, codec=codec
            ) as output:
                x, y, width, height = output.window
                for frame in frames:
                    picture = footage.read(int(np.abs(np.array(footage.times) - source_time(frame)).argmin()))
                    picture = np.ascontiguousarray(picture[display.y + y :, display.x + x :][:height, :width])
                    if size:
                        picture = np.full((height, width, picture.shape[2]), 0.5, np.float32)
                    picture.flags.writeable = False
                    output.write(frame, picture)
        return destination

    @staticmethod
    def still(path, pixels=None, *, names=None, formats=None, origin=(0, 0), display=None, attributes=()):
        pixels = np.full((6, 8, 3), 128, np.uint8) if pixels is None else pixels
        spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], _TYPES[pixels.dtype.name])
        spec.x, spec.y = origin
        if names:
            spec.channelnames = names
        if formats:
            spec.channelformats = tuple(map(oiio.TypeDesc, formats))
        if display:
            spec.full_x, spec.full_y, spec.full_width, spec.full_height = display
        for name, value in dict(attributes).items():
            spec.attribute(name, value)
        path.parent.mkdir(parents=True, exist_ok=True)
        file = oiio.ImageOutput.create(str(path))
        assert file.open(str(path), spec) and file.write_image(pixels) and file.close(), file.geterror()
        return path

    @staticmethod
    def stored(path, part=0):
        """A still's header and its values as stored."""
        config = oiio.ImageSpec()
        config.attribute("oiio:UnassociatedAlpha", 1)
        file = oiio.ImageInput.open(str(path), config)
        assert file.seek_subimage(part, 0)
        spec = oiio.ImageSpec(file.spec())
        pixels = file.read_image(part, 0, 0, spec.nchannels, spec.format)
        file.close()
        return spec, pixels

    @staticmethod
    def planes(frame):
        bits = frame.format.components[0].bits
        sample = np.dtype("u1" if bits == 8 else "u2")
        return [
            np.ndarray((plane.height, plane.width), sample, memoryview(plane), 0, (plane.line_size, sample.itemsize))
            for plane in frame.planes
        ]

    def movie(
        self,
        path,
        count=4,
        *,
        codec=None,
        pixel_format=None,
        size=(32, 24),
        rate=Fraction(24),
        fill=None,
        stamps_ms=None,
        options=None,
        muxing=None,
        timecode=None,
        rotation=None,
        sound=None,
        sound_codec="pcm_s16le",
        sound_start=0,
        **context,
    ):
        """Unless `fill(planes, number)` paints them, frames are flat, with luma 16 + 3 * number."""
        codec = codec or ("prores" if path.suffix == ".mov" else "ffv1")
        pixel_format = pixel_format or ("yuv422p10le" if codec == "prores" else "yuv420p")
        with av.open(str(path), "w", options=muxing) as container:
            stream = container.add_stream(codec, rate, options)
            context = {"width": size[0], "height": size[1], "pix_fmt": pixel_format, "colorspace": 1, **context}
            if stamps_ms:
                context["time_base"] = Fraction(1, 1000)
            for name, value in context.items():
                setattr(stream.codec_context, name, value)
            if timecode:
                container.metadata["timecode"] = timecode
            if rotation is not None:
                stream.set_display_rotation(*rotation)
            if sound is not None:
                track = container.add_stream(sound_codec, 48000, layout=f"{sound.shape[1]}c")
                samples = av.AudioFrame.from_ndarray(sound.reshape(1, -1), "s16", track.codec_context.layout.name)
                samples.sample_rate, samples.pts, samples.time_base = 48000, sound_start, Fraction(1, 48000)
                container.mux(track.encode(samples) + track.encode(None))
            for number in range(count):
                frame = av.VideoFrame(*size, pixel_format)
                step = 2 ** (frame.format.components[0].bits - 8)
                for index, plane in enumerate(self.planes(frame)):
                    plane[:] = step * (128 if index else 16 + 3 * number % 220)
                if fill:
                    fill(self.planes(frame), number)
                for name in ("colorspace", "color_primaries", "color_trc", "color_range"):
                    setattr(frame, name, getattr(stream.codec_context, name))
                frame.pts, frame.time_base = (stamps_ms[number], Fraction(1, 1000)) if stamps_ms else (number, 1 / rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    @staticmethod
    def frames(path):
        with av.open(str(path)) as container:
            return list(container.decode(video=0))

    @staticmethod
    def sound(path):
        with av.open(str(path)) as container:
            stream = container.streams.audio[0].codec_context
            resampler = av.AudioResampler("s16", stream.layout, stream.rate)
            chunks = [out.to_ndarray() for frame in container.decode(audio=0) for out in resampler.resample(frame)]
            return np.concatenate(chunks, axis=1).reshape(-1, stream.channels)


_TYPES = {"uint8": "uint8", "uint16": "uint16", "uint32": "uint", "float16": "half", "float32": "float"}
