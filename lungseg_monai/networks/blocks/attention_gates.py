"""The attention of ResUNet++ and of Attention U-Net."""

from torch import Tensor, nn

from lungseg_monai.networks.blocks.residual import preactivated_conv


class DecoderAttention(nn.Module):
    """Weigh decoder features by the skip connection above them, with no sigmoid (Jha et al. 2019)."""

    def __init__(self, skip_channels: int, channels: int) -> None:
        super().__init__()
        self.from_skip = nn.Sequential(preactivated_conv(skip_channels, channels), nn.MaxPool2d(2))
        self.from_decoded = preactivated_conv(channels, channels)
        self.weights = preactivated_conv(channels, channels)

    def forward(self, skip: Tensor, decoded: Tensor) -> Tensor:
        return decoded * self.weights(self.from_skip(skip) + self.from_decoded(decoded))


class AdditiveAttention(nn.Module):
    """Gate a skip connection by the coarser features below it (Oktay et al. 2018, figure 2)."""

    def __init__(self, skip_channels: int, gate_channels: int) -> None:
        super().__init__()
        self.from_skip = nn.Conv2d(skip_channels, skip_channels, 2, stride=2, bias=False)
        self.from_gate = nn.Conv2d(gate_channels, skip_channels, 1)
        self.weights = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Conv2d(skip_channels, 1, 1),
            nn.Sigmoid(),
            nn.Upsample(scale_factor=2, mode="bilinear"),
        )

    def forward(self, skip: Tensor, gate: Tensor) -> Tensor:
        return skip * self.weights(self.from_skip(skip) + self.from_gate(gate))
