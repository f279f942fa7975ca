"""VAE U-Net (lungVAE), a baseline of the first paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import Output, SegmentationNetwork
from lungseg_monai.networks.blocks import conv_stack, draw_latents

_POOLING = (4, 4, 2, 2)
# The original flattens its maps, which ties it to one image size. Resampling to fixed grids frees it.
_READ_GRID, _WRITE_GRID = 32, 8


class VAEUNet(SegmentationNetwork):
    """A U-Net with a second, variational encoder whose latents join it at the bottom (Selvan et al. 2020)."""

    size_multiple = 64

    def __init__(self, *, width: int = 16, latents: int = 8) -> None:
        super().__init__()
        channels = [width * 2**level for level in range(4)]
        bottom = 16 * width
        self.encoder = _encoder(width, _POOLING)
        self.latent_encoder = nn.Sequential(
            *_encoder(width, (2, 2, 2, 2)),
            nn.Conv2d(bottom, 1, 1),
            nn.Upsample(_READ_GRID, mode="bilinear"),
            nn.Flatten(),
            nn.Linear(_READ_GRID**2, 2 * latents),
        )
        self.latent_map = nn.Sequential(
            nn.Linear(latents, _WRITE_GRID**2),
            nn.Unflatten(1, (1, _WRITE_GRID, _WRITE_GRID)),
            *(nn.Conv2d(1, 4 * width, 1), nn.ReLU(), nn.Conv2d(4 * width, bottom, 1), nn.ReLU()),
        )
        self.decoder = nn.ModuleList(conv_stack(4 * c, c, c) for c in reversed(channels))
        self.head = nn.Sequential(*conv_stack(2 * width, width), nn.Conv2d(width, 1, 1))

    def segment(self, image: Tensor) -> Output:
        features, skips = image, []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        latents, kl = draw_latents(self.latent_encoder(image), self.training)
        features = functional.interpolate(self.latent_map(latents), features.shape[-2:], mode="bilinear")
        for block, factor in zip(self.decoder, reversed(_POOLING), strict=True):
            joined = torch.cat([features, skips.pop()], dim=1)
            features = block(functional.interpolate(joined, scale_factor=float(factor)))
        logits = self.head(torch.cat([features, skips.pop()], dim=1))
        return logits if kl is None else (logits, kl[None])


def _encoder(width: int, pooling: tuple[int, ...]) -> nn.ModuleList:
    levels = nn.ModuleList([conv_stack(1, width, width)])
    for level, factor in enumerate(pooling):
        c = width * 2**level
        levels.append(nn.Sequential(nn.AvgPool2d(factor), *conv_stack(c, 2 * c, 2 * c)))
    return levels
