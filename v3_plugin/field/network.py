"""The model in torch: the encoder from features to latents, and the shared frequencies that give them meaning."""

import math
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from v3_plugin.field.model import GATE_CELL, MEAN_RADIUS, Model, Shape
from v3_plugin.kernels import Device, DeviceArray


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 is 2 to 3 times as fast as float32 on hardware that has it, and many times slower elsewhere."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _less_local_mean(latents: Tensor, keep_size: bool) -> Tensor:
    """Without their local mean, latents have no sum and no first moment: detail neither adds light nor moves it."""
    planes, width, r = latents.permute(0, 3, 1, 2), latents.shape[3], MEAN_RADIUS
    tent = (r + 1 - torch.arange(-r, r + 1, device=latents.device).abs()) / (r + 1) ** 2
    mean = functional.conv2d(planes, tent.repeat(width, 1, 1, 1), padding=(0, r * keep_size), groups=width)
    mean = functional.conv2d(mean, tent[:, None].repeat(width, 1, 1, 1), padding=(r * keep_size, 0), groups=width)
    return ((planes if keep_size else planes[..., r:-r, r:-r]) - mean).permute(0, 2, 3, 1)


class Network(nn.Module):
    """A residual network without biases, so that latents are proportional to the picture's contrast."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        tensors = {name: nn.Parameter(torch.zeros(size)) for name, size in shape.tensor_shapes().items()}
        self.stem, self.head = tensors["stem"], tensors["head"]
        self.body = nn.ParameterList(tensors[f"body.{index}"] for index in range(2 * shape.blocks))
        self.gate = nn.ParameterList(tensors[f"gate.{index}"] for index in range(2 * bool(shape.gate)))
        self.frequencies, self.mixing = tensors["frequencies"], tensors["mixing"]

    @classmethod
    @torch.no_grad()
    def untrained(cls, shape: Shape, seed: int) -> "Network":
        network, generator = cls(shape), torch.Generator().manual_seed(seed)
        for index, weight in enumerate((network.stem, *network.body)):
            weight.normal_(
                0, (1.0 if index % 2 or not index else 0.3) / math.sqrt(weight.shape[1]), generator=generator
            )
        for weight in network.gate[:1]:
            weight.normal_(0, 1 / math.sqrt(weight.shape[1]), generator=generator)
        network.head.normal_(0, 0.02, generator=generator)
        network.mixing.normal_(0, 1 / math.sqrt(shape.terms), generator=generator)
        # Frequencies start spread evenly over a half disc that reaches twice the source's Nyquist limit.
        order = torch.arange(shape.terms) + 0.5
        radius, angle = math.tau * (order / shape.terms).sqrt(), order * math.pi * (math.sqrt(5) - 1) / 2 % math.pi
        over_time = torch.randn(shape.terms, generator=generator)
        network.frequencies.copy_(torch.stack([radius * angle.cos(), radius * angle.sin(), over_time], 1))
        return network

    def to_model(self) -> Model:
        return Model(self.shape, {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()})

    def _gains(self, features: Tensor, planes: Tensor, padding: int) -> Tensor:
        """A gain on each latent, from how strong the features and the stem's planes are against each other.

        Such ratios tell grain, compression and a soft lens from aliased detail, and convolutions cannot take them.
        """
        features = features if padding else features[..., 1:-1, 1:-1]
        pooled = [functional.avg_pool2d(part.abs(), GATE_CELL, ceil_mode=True) for part in (features, planes)]
        levels = torch.cat([pooled[0][:, : self.shape.feature_count], pooled[1]], 1).float()
        for _ in range(2):  # One cell each way, along either axis in turn.
            levels = functional.pad(levels, (1, 1, 0, 0), "replicate")
            levels = (levels[..., :-2] + 2 * levels[..., 1:-1] + levels[..., 2:]).mT
        ratios = (levels / (levels[:, :1] + 1e-8) + 0.05).log().permute(0, 2, 3, 1)
        hidden = functional.linear(functional.pad(ratios, (0, 1), value=1), self.gate[0].float()).relu()
        gains = 2 * functional.linear(hidden, self.gate[1].float()).sigmoid().permute(0, 3, 1, 2)
        gains = functional.interpolate(gains, scale_factor=GATE_CELL, mode="bilinear").permute(0, 2, 3, 1)
        rim, (rows, columns) = 0 if padding else self.shape.halo - MEAN_RADIUS - 1, planes.shape[2:]
        return gains[:, rim : rows - rim, rim : columns - rim]

    def forward(self, features: Tensor, padding: int = 0) -> Tensor:
        """Batch x features x rows x columns, to batch x rows x columns x latent; unpadded, it loses the halo.

        Planes beyond the model's own features are ignored.
        """
        dtype = fast_dtype(features.device)

        def convolve(planes: Tensor, matrix: Tensor) -> Tensor:
            kernel = matrix.to(dtype).unflatten(1, (3, 3, -1))
            if spare := planes.shape[1] - kernel.shape[3]:
                kernel = functional.pad(kernel, (0, spare))
            return functional.conv2d(planes, kernel.permute(0, 3, 1, 2), padding=padding)

        planes = convolve(features.to(dtype, memory_format=torch.channels_last), self.stem)
        gains = self._gains(features, planes, padding) if self.gate else None
        if not padding and (spare := self.shape.halo - MEAN_RADIUS - 1 - len(self.body)):
            planes = planes[..., spare:-spare, spare:-spare]
        for index in range(0, len(self.body), 2):
            change = convolve(convolve(planes, self.body[index]).relu_(), self.body[index + 1])
            planes = change.add_(planes if padding else planes[..., 2:-2, 2:-2])
        latents = functional.linear(planes.permute(0, 2, 3, 1), self.head.to(dtype)).float()
        return _less_local_mean(latents if gains is None else latents * gains, keep_size=bool(padding))


def as_planes(features: DeviceArray) -> Tensor:
    """`make_features`' own memory, as features x rows x columns of bfloat16."""
    return torch.from_dlpack(features).view(torch.bfloat16).permute(2, 0, 1)


@lru_cache(4)
def _loaded(model: Model, device: Device) -> Network:
    network = Network(model.shape).requires_grad_(False)
    tensors = {name: torch.from_dlpack(device.upload(value)) for name, value in model.tensors.items()}
    network.load_state_dict({name: value.to(fast_dtype(value.device)) for name, value in tensors.items()}, assign=True)
    return network


def encode(model: Model, features: DeviceArray, device: Device) -> DeviceArray:
    """The latents, rows x columns x width, of features that carry the model's halo. Call it `with_room`."""
    return device.adopt(_loaded(model, device)(as_planes(features)[None])[0].contiguous())
