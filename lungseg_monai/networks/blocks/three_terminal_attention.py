"""The attention on the skip connections of the first paper."""

import torch
from torch import Tensor, nn

from lungseg_monai.networks.blocks.convolution import EnlargingConv, conv_stack
from lungseg_monai.networks.blocks.squeeze_excitation import SqueezeExcitation


class ThreeTerminalAttention(nn.Module):
    """Gate a skip connection by channel and by position (Cao and Zhao 2021, figure 4)."""

    def __init__(self, channels: int, deeper_channels: int, map_channels: int = 32) -> None:
        super().__init__()
        self.channel_gate = SqueezeExcitation(channels, reduction=2)
        self.skip_map = _spatial_map(channels, map_channels)
        self.deeper_map = _spatial_map(deeper_channels, map_channels)
        self.deeper_map[0] = EnlargingConv(deeper_channels, map_channels)
        self.merge_maps = nn.Sequential(nn.Conv2d(2, 1, 3, padding=1), nn.Sigmoid())

    def forward(self, skip: Tensor, decoded: Tensor, deeper: Tensor) -> Tensor:
        maps = torch.cat([self.skip_map(skip), self.deeper_map(deeper)], dim=1)
        return self.channel_gate(skip + decoded) * self.merge_maps(maps)


def _spatial_map(in_channels: int, channels: int) -> nn.Sequential:
    return nn.Sequential(
        *conv_stack(in_channels, channels, channels), nn.Conv2d(channels, 1, 3, padding=1), nn.Sigmoid()
    )
