"""Attention U-Net, a baseline of the first paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import SegmentationNetwork
from lungseg_monai.networks.blocks import AdditiveAttention, conv_stack


class AttentionUNet(SegmentationNetwork):
    """U-Net with additive attention gates on its skip connections (Oktay et al. 2018), in 2D."""

    def __init__(self, *, width: int = 32) -> None:
        super().__init__()
        channels = [width * 2**level for level in range(4)]
        self.stem = conv_stack(1, width, width)
        self.encoder = nn.ModuleList(conv_stack(c, 2 * c, 2 * c) for c in channels)
        self.gates = nn.ModuleList(AdditiveAttention(c, 2 * c) for c in reversed(channels))
        self.decoder = nn.ModuleList(conv_stack(3 * c, c, c) for c in reversed(channels))
        self.head = nn.Conv2d(width, 1, 1)

    def segment(self, image: Tensor) -> Tensor:
        features, skips = self.stem(image), []
        for block in self.encoder:
            skips.append(features)
            features = block(functional.max_pool2d(features, 2))
        for gate, block in zip(self.gates, self.decoder, strict=True):
            enlarged = functional.interpolate(features, scale_factor=2.0)
            features = block(torch.cat([gate(skips.pop(), features), enlarged], dim=1))
        return self.head(features)
