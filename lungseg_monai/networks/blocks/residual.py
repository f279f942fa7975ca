"""Pre-activation residual units (He et al. 2016), as in ResUNet and ResUNet++."""

from torch import Tensor, nn

from lungseg_monai.networks.blocks.batch_norm import BatchNorm


def preactivated_conv(in_channels: int, channels: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        BatchNorm(in_channels), nn.ReLU(inplace=True), nn.Conv2d(in_channels, channels, 3, stride, padding=1)
    )


class ResidualBlock(nn.Module):
    """Two convolutions beside a 1×1 shortcut. A `stem` does not activate its input, which is the film."""

    def __init__(self, in_channels: int, channels: int, stride: int = 1, stem: bool = False) -> None:
        super().__init__()
        first = preactivated_conv(in_channels, channels, stride)
        self.body = nn.Sequential(first[-1] if stem else first, preactivated_conv(channels, channels))
        self.shortcut = nn.Sequential(nn.Conv2d(in_channels, channels, 1), BatchNorm(channels))
        self.stride = stride

    def forward(self, features: Tensor) -> Tensor:
        # The same as a strided 1×1 convolution, whose CPU kernel corrupts memory with few channels last.
        return self.body(features) + self.shortcut(features[:, :, :: self.stride, :: self.stride])
