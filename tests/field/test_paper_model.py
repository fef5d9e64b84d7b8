"""The paper's architecture, its field, and its files."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from known_pictures import pan
from small_paper import TINY, loud_network

from v3_plugin.errors import ModelError
from v3_plugin.field import psf
from v3_plugin.field.model import load_model
from v3_plugin.field.paper.alignment import Alignment, clip_flows
from v3_plugin.field.paper.flows import dis_flows
from v3_plugin.field.paper.layers import WindowLayer
from v3_plugin.field.paper.network import PaperNetwork, skeleton
from v3_plugin.field.paper.reference import Lattice, field_values
from v3_plugin.field.paper.shape import LARGE, PAPER


@pytest.mark.parametrize("shape, published", [(PAPER, 13.7e6), (LARGE, 20.6e6)])
def test_sizes_are_within_five_percent_of_the_published_with_raft_counted(shape, published):
    network = skeleton(shape)
    assert sum(value.numel() for value in network.parameters()) == pytest.approx(published, rel=0.05)
    assert sum(value.numel() for value in network.raft.parameters()) == 5_257_536  # As torchvision's raft_large.
    assert network.frequencies.shape == (512, 3)


def test_the_lattice_gives_the_sum_of_sinusoids_through_the_psf():
    torch.manual_seed(0)
    frequencies, projection, latents = 3 * torch.randn(5, 3), torch.randn(4, 5, 4), torch.randn(1, 2, 3, 4, 3)
    time, sigmas = 0.3, torch.tensor([0.1, 0.2, 0.15])
    optics = torch.tensor([[time - later, *sigmas, 0, 0.5, 0.6] for later in (0, 1)])
    lattice = Lattice(torch.tensor([[1.4]]), torch.rand(1, 3, 2), optics[None, None])
    values = field_values(frequencies, projection, latents, lattice)

    point, wanted = torch.tensor([2 + lattice.x[0, 2, 1], 1.4, time]), torch.zeros(3)
    for x, y, frame in itertools.product((2, 3), (1, 2), (0, 1)):
        terms = torch.tensordot(latents[0, frame, y, x], projection[:-1], 1) + projection[-1]
        offset = point - torch.tensor([x, y, frame])
        for sign, at, blur in (
            (1, offset, sigmas),
            (-1, offset * torch.tensor([1, 1, 0]), torch.tensor([0.5, 0.6, 0])),
        ):
            waves = torch.exp(-0.5 * (frequencies * blur).square().sum(1)) * (frequencies @ at + terms[:, 3]).sin()
            wanted += sign * (1 - offset.abs()).prod() * (waves @ terms[:, :3])
    assert torch.allclose(values[0, 0, 0, 0, 2, 1], wanted, atol=1e-4)


def test_the_field_adds_nothing_to_a_whole_frame_at_its_own_size():
    optics = torch.tensor([[[psf.optics(1, 1, time, True) for time in (0, -1)]]])
    lattice = Lattice(torch.rand(1, 2), torch.rand(1, 2, 2), optics)
    assert not field_values(torch.randn(5, 3), torch.randn(4, 5, 4), torch.randn(1, 2, 3, 3, 3), lattice).any()


@pytest.mark.parametrize("shifted, window", [(False, slice(4, 8)), (True, slice(2, 6))])
def test_a_voxel_reaches_just_its_own_attention_window_in_both_frames_of_its_clip(shifted, window):
    torch.manual_seed(0)
    layer, features = WindowLayer(TINY, 2, shifted), torch.randn(1, 4, 9, 11, TINY.width)
    changed = features.clone()
    changed[0, 2, 4, 5] = torch.randn(TINY.width)
    wanted = torch.zeros(4, 9, 11, dtype=torch.bool)
    wanted[2:, window, window] = True
    assert torch.equal((layer(changed) != layer(features)).any(-1)[0], wanted)


def test_deformable_attention_looks_where_the_chained_flows_lead():
    torch.manual_seed(0)
    steps = torch.tensor([[1.0, 0], [2, 0], [0, 1]]).view(1, 3, 1, 1, 2).expand(1, 3, 9, 9, 2)
    own, other, refined = torch.randn(3, 1, 2, 9, 9, TINY.width)
    aligned, _ = Alignment(TINY)(own, other, refined.requires_grad_(), *clip_flows(steps))
    aligned[0, 1, 4, 4].square().sum().backward()
    pull = refined.grad[0].abs().sum(-1)
    assert [divmod(frame.argmax().item(), 9) for frame in pull] == [(5, 7), (5, 6)]


def test_dis_flows_lead_to_the_next_frame_and_back():
    flows = dis_flows(np.stack(pan([0, 2, 3])))
    assert np.median(flows[..., 0], (2, 3)) == pytest.approx(np.array([[-2, -1], [2, 1]]), abs=0.1)


def test_recurrence_carries_each_end_of_a_window_to_the_other():
    frames = torch.rand(1, 8, 8, 8, 3, requires_grad=True)
    latents = loud_network()(frames, torch.zeros(1, 2, 7, 8, 8, 2))
    for near, far in ((0, -1), (-1, 0)):
        assert torch.autograd.grad(latents[0, near].square().sum(), frames, retain_graph=True)[0][0, far].any()


def test_working_clips_out_again_changes_no_gradient():
    network, gradients = loud_network(replace(TINY, depth=3)).requires_grad_(), []
    frames, flows = torch.rand(1, 4, 8, 8, 3), torch.rand(1, 2, 3, 8, 8, 2)
    for recomputes in (True, False):
        for refine in network.passes:
            refine.recomputes = recomputes
        gradients += torch.autograd.grad(network(frames, flows).square().sum(), network.shallow.fuse.weight)
    assert torch.equal(*gradients)


def test_a_file_holds_the_whole_model_and_a_damaged_one_is_refused(tmp_path):
    model, path = PaperNetwork.untrained(TINY, 0).to_model(), tmp_path / "paper.safetensors"
    path.write_bytes(model.to_bytes())
    assert load_model(path).shape == TINY and load_model(path).digest == model.digest
    path.write_bytes(replace(model, shape=replace(TINY, width=12)).to_bytes())
    with pytest.raises(ModelError, match="is damaged"):
        load_model(path)


@pytest.mark.parametrize("name, recipe", [("v3-paper", "paper"), ("v3-paper-large", "paper-large")])
def test_the_names_say_how_to_train_weights(name, recipe):
    with pytest.raises(ModelError, match=f"No trained weights ship .* --recipe {recipe}`"):
        load_model(name)
