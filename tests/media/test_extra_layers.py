"""Vectors and confidence, written beside the source's channels."""

import numpy as np
import OpenImageIO as oiio
import pytest
from known_pictures import pan

from v3_plugin import V3Error
from v3_plugin.media import open_footage, open_output
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings

LAYERS = {"forward.u": 1000.123, "forward.v": -2.5, "confidence.Y": 0.3}


def write(source, destination, **options):
    with open_footage(source) as footage:
        frames, size = range(footage.first, footage.first + 1), footage.layout.frame[2:]
        with open_output(
            destination, footage, size=size, frames=frames, source_time=float, layers=list(LAYERS), **options
        ) as output:
            picture = footage.read(0)
            layers = np.tile(np.float32(list(LAYERS.values())), (*picture.shape[:2], 1))
            output.write(frames[0], np.concatenate([picture, layers], axis=2))
    return destination


def assert_layers(path):
    footage = open_footage(path)
    values = [footage.read(0)[2, 2, footage.full_names.index(name)] for name in LAYERS]
    assert np.array_equal(values, np.float32(list(LAYERS.values())))


@pytest.mark.parametrize("space", [None, "ACEScct"])
def test_layers_from_a_movie_are_floats_and_never_converted(tmp_path, files, space):
    path = write(files.movie(tmp_path / "in.mov"), tmp_path / "out.exr", space=space)
    assert_layers(path)
    header = files.stored(path)[0]
    assert header.channelformat(header.channelindex("R")) == oiio.TypeHalf


def test_layers_replace_the_sources_of_the_same_name(tmp_path, files):
    names = ["R", "G", "B", "forward.u", "forward.v", "other.R"]
    source = files.still(tmp_path / "in.exr", np.full((6, 8, 6), 0.5, np.float16), names=names)
    assert_layers(path := write(source, tmp_path / "out.exr"))
    footage = open_footage(path)
    assert sorted(footage.channels) == sorted([*names, "confidence.Y"])
    assert footage.read(0)[2, 2, footage.channels.index("other.R")] == 0.5


def test_in_a_multi_part_file_the_main_view_gets_the_layers(tmp_path):
    parts = {
        "forward_right": ("right", ("forward.u", "forward.v")),
        "forward": ("left", ("u", "v")),
        "rgba": ("left", ("R", "G", "B", "A")),
    }
    headers = [oiio.ImageSpec(8, 6, len(names), "half") for _, names in parts.values()]
    for header, (part, (view, names)) in zip(headers, parts.items(), strict=True):
        header.channelnames, header["name"], header["view"] = names, part, view
    file = oiio.ImageOutput.create(source := str(tmp_path / "in.exr"))
    for number, header in enumerate(headers):
        assert file.open(source, header, "AppendSubimage") if number else file.open(source, tuple(headers))
        file.write_image(np.ones((6, 8, header.nchannels), np.float32))
    file.close()
    footage = open_footage(write(source, tmp_path / "out.exr"))
    found = {part["name"]: (part["view"], part.channelnames) for part in footage.parts}
    assert found == parts | {"confidence": ("left", ("confidence.Y",))}
    assert np.array_equal(footage.read(0)[2, 2], np.float32([*[1] * 6, *LAYERS.values()]))


@pytest.mark.parametrize("name", ["out.mov", "out.#.png", "out/"])
def test_other_formats_are_refused(tmp_path, files, name):
    with pytest.raises(V3Error, match="write EXR"):
        write(files.movie(tmp_path / "in.mov"), f"{tmp_path}/{name}")


def test_a_matte_is_as_safe_as_the_source(tmp_path, files):
    source, matte = (files.still(tmp_path / f"{name}.0001.exr") for name in ("in", "matte"))
    with pytest.raises(V3Error, match="would overwrite"):
        write(source, tmp_path / "matte.####.exr", other_sources=[matte.with_name("matte.%04d.exr")])


def test_a_job_writes_its_vectors_and_spares_its_matte(tmp_path, files):
    for number, frame in enumerate(pan([0, 3, 6])):
        files.still(tmp_path / f"in.{number}.exr", frame)
        files.still(tmp_path / f"matte.{number}.exr", np.zeros_like(frame))
    settings = Settings(write_vectors=True, write_confidence=True, output_space="ACEScct")
    render_files(tmp_path / "in.#.exr", tmp_path / "out.#.exr", settings)
    header, pixels = files.stored(tmp_path / "out.1.exr")
    forward, backward, confidence = (
        np.median(pixels[..., header.channelindex(name)]) for name in ("forward.u", "backward.u", "confidence.Y")
    )
    assert (abs(forward), forward + backward, confidence) == pytest.approx((3, 0, 1), abs=0.1)
    with pytest.raises(V3Error, match="would overwrite"):
        render_files(tmp_path / "in.#.exr", tmp_path / "matte.#.exr", Settings(matte=str(tmp_path / "matte.#.exr")))
