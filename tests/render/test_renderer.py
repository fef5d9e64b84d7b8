import threading

import numpy as np
import pytest

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.render import Renderer
from v3_plugin.render.job import write_frames
from v3_plugin.settings import Settings
from v3_plugin.source import Layout, default_roles
from v3_plugin.view import View, Window


class ClockShot:
    """A shot whose pictures hold the time that they show."""

    layout = Layout(16, 8, default_roles(1))

    def __init__(self):
        self.buffers = 0
        self.prefetched = []
        self.leads = []

    def picture(self, time, view, *, method, out):
        if out is None:
            self.buffers += 1
            out = np.empty((view.height, view.width, 1), np.float32)
        if self.prefetched:
            self.leads.append(self.prefetched[-1] - time)
        out[:] = float(time)
        return out

    def expose(self, moment, *, method, out):
        return [moment(offset) for offset in (-0.5, 0.0, 0.5)]

    def prefetch(self, time, view, *, method):
        self.prefetched.append(time)


def renderer(window=None, **values):
    settings = Settings(**values)
    return Renderer(settings, settings.time_map(0, 99), ClockShot(), window)


def write_all(renderer, frames, write):
    write_frames(renderer, frames, write, lambda done, total: None)


def test_the_shutter_is_centred_and_passes_through_the_time_map_and_the_zoom():
    moments = renderer(speed="25%", shutter=0.5, zoom="0:1,16:17").picture(8)
    assert [time for time, _ in moments] == [1.9375, 2, 2.0625]
    assert [1 / view.step_x for _, view in moments] == pytest.approx([8.75, 9, 9.25])


def test_zoom_is_keyed_on_output_frames_about_a_centre_from_the_bottom_left():
    assert renderer(speed=0, zoom="0:1,10:2", center="0,0").moment(10) == (0, View(16, 8, 0, 4, 0.5, 0.5))


def test_the_window_may_carry_overscan():
    assert renderer(Window(-2, -2, 36, 20), scale=2).moment(0)[1] == View(36, 20, -1, -1, 0.5, 0.5)


def test_a_zoom_that_cannot_be_drawn_is_refused_before_any_frame():
    with pytest.raises(SettingsError, match="Scale times zoom"):
        renderer(scale=8, zoom="0:1,900:4000")


def test_frames_are_written_whole_and_in_order_from_a_few_buffers():
    slow, written = renderer(speed="1/4"), []
    write_all(slow, range(400), lambda frame, picture: written.append((frame, picture.min(), picture.max())))
    assert written == [(frame, min(frame / 4, 99), min(frame / 4, 99)) for frame in range(400)]
    assert slow.shot.buffers <= 3


def test_sampling_goes_on_while_a_frame_is_being_written():
    sampled_ahead = threading.Event()

    def write(frame, picture):
        assert sampled_ahead.wait(5)

    write_frames(renderer(), range(5), write, lambda done, total: done == 2 and sampled_ahead.set())


@pytest.mark.parametrize(("speed", "lead"), [("1/4", 2), ("0", 0), ("5", 5)])
def test_each_frame_is_prefetched_once_and_not_far_ahead(speed, lead):
    timed = renderer(speed=speed)
    write_all(timed, range(20), lambda frame, picture: None)
    assert len(timed.shot.prefetched) == 20
    assert max(timed.shot.leads) == lead


@pytest.mark.parametrize("bad_frame", [2, 49])
def test_nothing_is_written_after_a_failed_write(bad_frame):
    tried = []

    def write(frame, picture):
        tried.append(frame)
        if frame == bad_frame:
            raise MediaError("The disk is full.")

    with pytest.raises(MediaError):
        write_all(renderer(), range(50), write)
    assert tried[-1] == bad_frame
