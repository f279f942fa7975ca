"""The fusion variational auto-encoder, and the Gaussian latents that it shares with VAE U-Net."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.blocks.batch_norm import BatchNorm
from lungseg_monai.networks.blocks.convolution import channel_means, conv_stack


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, variance) ‖ N(0, 1)) in nats: summed over the latents, averaged over the batch."""
    mean, log_variance = mean.float(), log_variance.float()
    return 0.5 * (mean.square() + torch.expm1(log_variance) - log_variance).flatten(1).sum(1).mean()


def draw_latents(statistics: Tensor, sample: bool) -> tuple[Tensor, Tensor | None]:
    """Split channels into means and log variances. Return a sample and its KL, or just the means."""
    mean, log_variance = statistics.to(torch.promote_types(statistics.dtype, torch.float32)).chunk(2, dim=1)
    if not sample:
        return mean, None
    return mean + torch.randn_like(mean) * torch.exp(0.5 * log_variance), gaussian_kl(mean, log_variance)


class FVAE(nn.Module):
    """Two convolutions, fused with latents that describe the whole map (Cao and Zhao 2021, figure 3)."""

    def __init__(
        self, in_channels: int, channels: int, latents: int = 32, first_log_variance: float = 0.0
    ) -> None:
        super().__init__()
        self.convolutions = conv_stack(in_channels, channels, channels)
        self.statistics = nn.Conv2d(channels, 2 * latents, 1)
        self.fusion = nn.Conv2d(channels + latents, channels, 3, padding=1, bias=False)
        self.activation = nn.Sequential(BatchNorm(channels), nn.ReLU(inplace=True))
        nn.init.constant_(self.statistics.get_parameter("bias")[latents:], first_log_variance)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor | None]:
        features = self.convolutions(image)
        latents, kl = draw_latents(self.statistics(channel_means(features)), self.training)
        return self.activation(self.fuse(features, latents)), kl

    def fuse(self, features: Tensor, latents: Tensor) -> Tensor:
        """Equal `fusion(cat([features, latents spread over the map]))`, without spreading them.

        A 3×3 convolution of a constant map has nine values: the corners, the edges and the inside.
        """
        batch, channels, height, width = features.shape
        on_features, on_latents = self.fusion.weight.split([channels, latents.shape[1]], dim=1)
        nine = functional.conv2d(latents.expand(-1, -1, 3, 3), on_latents, padding=1).permute(0, 2, 3, 1)
        three_rows = (_edge_inside_edge(width, nine) @ nine).flatten(2)
        spread = (_edge_inside_edge(height, nine).expand(batch, -1, -1) @ three_rows).unflatten(
            2, (width, channels)
        )
        return functional.conv2d(features, on_features, padding=1) + spread.permute(0, 3, 1, 2)


def _edge_inside_edge(length: int, like: Tensor) -> Tensor:
    """Return the (length, 3) matrix that gives each position the first, the middle or the last value."""
    position = torch.arange(length, device=like.device)
    first, last = position == 0, position == length - 1
    return torch.stack([first, ~(first | last), last], dim=1).to(like.dtype)
