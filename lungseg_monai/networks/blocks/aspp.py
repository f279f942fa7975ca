"""Atrous spatial pyramid pooling."""

from torch import Tensor, nn

from lungseg_monai.networks.blocks.batch_norm import BatchNorm


class ASPP(nn.Module):
    """Sum convolutions of several dilations, then mix the channels (Jha et al. 2019)."""

    def __init__(self, in_channels: int, channels: int, dilations: tuple[int, ...] = (1, 6, 12, 18)) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(nn.Conv2d(in_channels, channels, 3, padding=d, dilation=d), BatchNorm(channels))
            for d in dilations
        )
        self.mix = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        first, *others = (branch(features) for branch in self.branches)
        return self.mix(sum(others, first))
