"""The second paper's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import SegmentationNetwork
from lungseg_monai.networks.blocks import ASPP, DecoderAttention, ResidualBlock, SqueezeExcitation


class ResUNetPlusPlus(SegmentationNetwork):
    """ResUNet++ (Jha et al. 2019): residual units with squeeze-and-excitation, ASPP and attention."""

    size_multiple = 8

    def __init__(self, *, width: int = 16) -> None:
        super().__init__()
        w = width
        self.encoder = nn.ModuleList(
            [_unit(1, w, stem=True), *(_unit(c, 2 * c, 2) for c in (w, 2 * w, 4 * w))]
        )
        self.bridge = ASPP(8 * w, 16 * w)
        skip_channels = (4 * w, 2 * w, w)
        self.attention = nn.ModuleList(DecoderAttention(c, 4 * c) for c in skip_channels)
        self.decoder = nn.ModuleList(_unit(5 * c, 2 * c) for c in skip_channels)
        self.head = nn.Sequential(ASPP(2 * w, w), nn.Conv2d(w, 1, 1))

    def segment(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for unit in self.encoder:
            features = unit(features)
            skips.append(features)
        features = self.bridge(skips.pop())
        for attention, unit, skip in zip(self.attention, self.decoder, reversed(skips), strict=True):
            enlarged = functional.interpolate(attention(skip, features), scale_factor=2.0)
            features = unit(torch.cat([enlarged, skip], dim=1))
        return self.head(features)


def _unit(in_channels: int, channels: int, stride: int = 1, stem: bool = False) -> nn.Sequential:
    return nn.Sequential(ResidualBlock(in_channels, channels, stride, stem), SqueezeExcitation(channels))
