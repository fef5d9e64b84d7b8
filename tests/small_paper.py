"""The paper's architecture at sizes that tests can afford."""

from dataclasses import replace

import torch

from v3_plugin.field.paper.network import PaperNetwork
from v3_plugin.field.paper.shape import SMALL

TINY = replace(SMALL, width=8, heads=1, terms=6)


def loud_network(shape=TINY, seed=0):
    """Untrained, with a head strong enough for its field to show."""
    network = PaperNetwork.untrained(shape, seed)
    with torch.no_grad():
        network.head.weight *= 20
    return network.requires_grad_(False)
