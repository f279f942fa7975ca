"""Plain layers that most of the networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.blocks.batch_norm import BatchNorm


def conv_stack(*channels: int, batch_norm: bool = True) -> nn.Sequential:
    """Return a 3×3 convolution, BatchNorm and ReLU for each step from one channel count to the next."""
    layers: list[nn.Module] = []
    for in_channels, out_channels in pairwise(channels):
        layers.append(nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=not batch_norm))
        if batch_norm:
            layers.append(BatchNorm(out_channels))
        layers.append(nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


def channel_means(features: Tensor) -> Tensor:
    """Equal `features.mean((2, 3), keepdim=True)`, whose gradient would leave the channels-last layout."""
    height, width = (int(side) for side in features.shape[2:])
    with torch.autocast(features.device.type, enabled=False):
        return functional.avg_pool2d(features.sum(2, keepdim=True), (1, width)) / height


class EnlargingConv(nn.Conv2d):
    """Equals nearest-neighbour upsampling by 2 and then a 3×3 convolution, in 4/9 of the arithmetic."""

    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__(in_channels, channels, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        rows = functional.pad(self.weight, (0, 0, 1, 0)) + functional.pad(self.weight, (0, 0, 0, 1))
        kernel = functional.pad(rows, (1, 0)) + functional.pad(rows, (0, 1))
        return functional.conv_transpose2d(features, kernel.flip(2, 3).transpose(0, 1), stride=2, padding=1)


def unpool(features: Tensor, indices: Tensor) -> Tensor:
    """Undo 2×2 max-pooling. Autocast on a CPU would turn this, and all that follows, into float32."""
    with torch.autocast(features.device.type, enabled=False):
        # `functional.max_unpool2d` checks sizes in a way that TorchScript cannot trace.
        return torch.ops.aten.max_unpool2d(features, indices, [2 * side for side in features.shape[2:]])
