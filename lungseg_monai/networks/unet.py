"""The first paper's network and its two ablations, which are the same code with parts left out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import Output, SegmentationNetwork
from lungseg_monai.networks.blocks import FVAE, ThreeTerminalAttention, conv_stack, unpool


class UNet(SegmentationNetwork):
    """U-Net (Ronneberger et al. 2015), with the options of Cao and Zhao 2021.

    Args:
        width: channels of the first level; each further level doubles them.
        levels: how often the map is halved.
        latents: latents of the FVAE at each encoder level; 0 gives plain convolutions.
        first_log_variance: where the latents' log σ² starts. Unit noise would drown a narrow network.
        attention: gate the skip connections with three-terminal attention.
        transposed: upsample by transposed convolution instead of max-unpooling.
    """

    def __init__(
        self,
        *,
        width: int = 32,
        levels: int = 4,
        latents: int = 0,
        first_log_variance: float = -6.0,
        attention: bool = False,
        transposed: bool = False,
    ) -> None:
        super().__init__()
        self.size_multiple = 2 ** (levels + 1)
        channels = [width * 2**level for level in range(levels)]
        above, below = [1, *channels[:-1]], [*channels[1:], channels[-1]]
        self.encoder = nn.ModuleList(
            FVAE(a, c, latents, first_log_variance) if latents else conv_stack(a, c, c)
            for a, c in zip(above, channels, strict=True)
        )
        self.bottom = conv_stack(*[channels[-1]] * 3)
        self.upsamplers = nn.ModuleList(nn.ConvTranspose2d(c, c, 2, stride=2) for c in channels if transposed)
        self.attention = nn.ModuleList(
            ThreeTerminalAttention(c, b, width) for c, b in zip(channels, below, strict=True) if attention
        )
        # Each level ends with the channels of the one above it, since unpooling cannot change them.
        self.decoder = nn.ModuleList(conv_stack(2 * c, c, max(width, c // 2)) for c in channels)
        self.head = nn.Conv2d(width, 1, 1)

    def segment(self, image: Tensor) -> Output:
        features, skips, kls = image, [], []
        for block in self.encoder:
            skip, kl = block(features) if isinstance(block, FVAE) else (block(features), None)
            features, indices = functional.max_pool2d(skip, 2, return_indices=True)
            skips.append((skip, indices))
            kls += [] if kl is None else [kl]
        features = deeper = self.bottom(features)
        for level, (skip, indices) in reversed(list(enumerate(skips))):
            decoded = self.upsamplers[level](features) if self.upsamplers else unpool(features, indices)
            if self.attention:
                skip = deeper = self.attention[level](skip, decoded, deeper)
            features = self.decoder[level](torch.cat([skip, decoded], dim=1))
        logits = self.head(features)
        return (logits, torch.stack(kls)) if kls else logits
