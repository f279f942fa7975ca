"""The residual U-Net, a baseline of the second paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import SegmentationNetwork
from lungseg_monai.networks.blocks import ResidualBlock


class ResUNet(SegmentationNetwork):
    """Deep residual U-Net (Zhang et al. 2018): pre-activation units, and stride 2 instead of pooling."""

    def __init__(self, *, width: int = 64, levels: int = 3) -> None:
        super().__init__()
        self.size_multiple = 2**levels
        channels = [width * 2**level for level in range(levels)]
        self.stem = ResidualBlock(1, width, stem=True)
        self.encoder = nn.ModuleList(ResidualBlock(c, 2 * c, stride=2) for c in channels)
        self.decoder = nn.ModuleList(ResidualBlock(3 * c, c) for c in reversed(channels))
        self.head = nn.Conv2d(width, 1, 1)

    def segment(self, image: Tensor) -> Tensor:
        features, skips = self.stem(image), []
        for unit in self.encoder:
            skips.append(features)
            features = unit(features)
        for unit in self.decoder:
            features = unit(
                torch.cat([functional.interpolate(features, scale_factor=2.0), skips.pop()], dim=1)
            )
        return self.head(features)
