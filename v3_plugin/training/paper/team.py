"""The processes that train one model together, as torchrun starts them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, distributed


class Team(NamedTuple):
    device: torch.device
    rank: int = 0
    size: int = 1

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over all processes."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(joined)
            for tensor, total in zip(tensors, joined.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view(tensor.shape))

    def agrees(self, numbers: Sequence[int]) -> bool:
        """Whether every process has the same numbers."""
        own = torch.tensor(numbers, device=self.device)
        total = own.clone()
        self.add_up([total])
        return torch.equal(total, own * self.size)


@contextmanager
def joined_team(device: torch.device) -> Iterator[Team]:
    """Outside torchrun, a team of one."""
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
        # Gloo's threads must let go of the last sum's tensor before Python exits, or the process aborts.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
