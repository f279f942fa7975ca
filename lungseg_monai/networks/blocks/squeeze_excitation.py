"""Channel attention."""

from torch import Tensor, nn

from lungseg_monai.networks.blocks.convolution import channel_means


class SqueezeExcitation(nn.Module):
    """Weigh each channel by a function of all channels' means (Hu et al. 2018).

    Unlike MONAI's `ChannelSELayer` it has no biases, as in ResUNet++, and works at any width.
    """

    def __init__(self, channels: int, reduction: int = 8) -> None:
        super().__init__()
        hidden = max(2, channels // reduction)
        self.excite = nn.Sequential(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        weights = self.excite(channel_means(features).flatten(1))
        # Repeated along a row, so that channels-last maps are multiplied a row and not a pixel at a time.
        return features * weights[:, None, None].repeat(1, 1, features.shape[3], 1).permute(0, 3, 1, 2)
