import tracemalloc

import cv2
import numpy as np
import pytest
from known_pictures import pan, texture
from small_paper import loud_network

from v3_plugin.cli.main import main
from v3_plugin.field.model import shipped_model
from v3_plugin.training import metrics, spectrum
from v3_plugin.training.protocols import Lazy, Protocol, dissolve_and_bicubic, luma, report


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "clip").mkdir()
    for number, frame in enumerate(pan([0, 3, 6, 9, 12])):
        cv2.imwrite(str(tmp_path / f"clip/{number}.png"), np.rint(frame * 255).astype(np.uint8))
    return tmp_path / "clip"


def test_evaluate_scores_each_clip(clip, capsys):
    assert main(["evaluate", str(clip), "--space", "1"]) == 0
    line, mean = (line.split() for line in capsys.readouterr().out.splitlines())
    assert float(line[0]) > 40 and float(line[3]) > 10 and mean[:-1] == line[:-1]
    assert float(line[line.index("SSIM") + 1]) > 0.99 and float(line[line.index("tOF") + 1]) < 0.1


def test_each_runs_the_three_protocols(clip, capsys):
    assert main(["evaluate", str(clip), "--space", "2", "--each", "--quality", "draft"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[::3] == ["Space and time: x2, x2", "Space alone: x2, x1", "Time alone: x1, x2"]
    assert len(set(lines[2::3])) == 3


def test_ssim_of_known_pictures():
    plane, flat = luma(texture(48, 32)), np.full((32, 48), 100, np.float32)
    assert metrics.ssim(plane, plane) == pytest.approx(1)
    assert metrics.ssim(flat, flat / 2) == pytest.approx((10000 + 2.55**2) / (12500 + 2.55**2))
    assert metrics.ssim(251 - plane, plane) < -0.5


def test_tof_is_the_error_in_motion():
    start, short, true = map(luma, pan([0, 1, 3], 192, 128))
    assert metrics.flow_error((start, short), (start, true)) == pytest.approx(2, abs=0.15)
    assert metrics.flow_error((start, true), (start, true)) == 0


def test_scoring_a_longer_clip_takes_no_more_memory():
    frame, peaks = texture(96, 64), []
    for length in (9, 45):
        tracemalloc.start()
        report(Lazy(length, lambda index: np.roll(frame, index, 1)), Protocol(1, 2), dissolve_and_bicubic)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2 * frame.nbytes


def test_amplitudes_are_those_of_each_term(clip):
    network = loud_network()
    network.head.weight[4:7] = 0
    network.head.bias[4:7] = 1
    amplitudes = spectrum.amplitudes(network.to_model(), [clip], Protocol(2, 1))
    assert amplitudes[1] == pytest.approx(network.projection()[-1, 1, 0].item()) and amplitudes.all()
    assert spectrum.amplitudes(shipped_model("draft"), [clip], Protocol(2, 1)).all()


def test_the_plot_is_drawn_and_never_over_a_frame(clip, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    words, frame = ["evaluate", str(clip), "--quality", "draft", "--plot"], (clip / "0.png").read_bytes()
    assert main([*words, str(tmp_path / "plot.png")]) == 0 and cv2.imread(str(tmp_path / "plot.png")).std() > 10
    assert main([*words, str(clip / "0.png")]) != 0 and "is a frame of" in capsys.readouterr().err
    assert (clip / "0.png").read_bytes() == frame
