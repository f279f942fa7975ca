"""The default model's network: three masks, and findings about the film as a whole."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.errors import LungsegError
from lungseg_monai.networks.base import Output, SegmentationNetwork
from lungseg_monai.networks.blocks.batch_norm import BatchNorm
from lungseg_monai.networks.blocks.dinov2 import Dinov2
from lungseg_monai.processing.anatomy import FINDINGS, MASKS


class LungsegNet(SegmentationNetwork):
    """A residual U-Net that adds its skips, and works at a quarter of the film's size and below.

    Args:
        width: channels of the stem. Multiples of 16 fill a CPU's vector registers.
        masks: the names of the output channels.
        dinov2: add that pretrained transformer to the encoder. It is too slow for users, but can teach.
    """

    size_multiple = 64
    imagenet_model = "facebook/dinov2-small"

    def __init__(self, *, width: int = 16, masks: Sequence[str] = MASKS, dinov2: bool = False) -> None:
        super().__init__()
        self.masks = list(masks)
        self.encoder = _Encoder(width, dinov2)
        channels = self.encoder.channels
        self.narrow = nn.ModuleList(_conv(below, above, kernel=1) for above, below in pairwise(channels))
        self.decoder = nn.ModuleList(_Residual(c, 2 if level else 1) for level, c in enumerate(channels[:-1]))
        self.draw = nn.Conv2d(channels[0], 4 * len(masks), 3, padding=1)  # 2×2 logits for each cell
        self.find = nn.Linear(channels[-1], len(FINDINGS))

    def examine(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the masks (N, masks, H, W) and of `FINDINGS` (N, 7)."""
        *skips, features = self.encoder(image - 0.5)
        findings = self._findings_from(features)
        for level, skip in reversed(list(enumerate(skips))):
            below = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.decoder[level](skip + below)
        logits = functional.pixel_shuffle(_at_least_float32(self.draw(features)).contiguous(), 2)
        return functional.interpolate(logits, scale_factor=2.0, mode="bilinear"), findings

    def findings(self, image: Tensor) -> Tensor:
        """Return the logits of `FINDINGS` alone, which need no decoder."""
        return self._findings_from(self.encoder(image - 0.5)[-1])

    def _findings_from(self, deepest: Tensor) -> Tensor:
        return _at_least_float32(self.find(deepest.mean((2, 3))))

    def segment(self, image: Tensor) -> Output:
        return self.examine(image)

    def load_imagenet(self, weights: Mapping[str, Tensor]) -> None:
        if self.encoder.adviser is None:
            raise LungsegError("Only the teacher preset takes pretrained weights.")
        try:
            self.encoder.adviser.pretrained.load_published(weights)
        except (KeyError, RuntimeError) as error:
            raise LungsegError(f"These are not the weights of {self.imagenet_model}.") from error

    def grow_from(self, state: Mapping[str, Tensor]) -> None:
        """Take the weights of the same network without DINOv2, which starts with no say."""
        self.load_state_dict(self.state_dict() | dict(state))
        for name, values in self.encoder.named_parameters():
            if name.startswith("adviser.spread") and values.ndim == 1:
                nn.init.zeros_(values)


class _Encoder(nn.Module):
    def __init__(self, width: int, dinov2: bool) -> None:
        super().__init__()
        self.channels = [width * factor for factor in (2, 3, 4, 6, 8)]
        self.stem = nn.Sequential(_conv(1, width, kernel=4, stride=2), nn.ReLU(inplace=True))
        self.levels = nn.ModuleList(
            nn.Sequential(_conv(above, below, stride=2), nn.ReLU(inplace=True), _Residual(below, 2))
            for above, below in pairwise([width, *self.channels])
        )
        self.adviser = _Adviser(self.channels) if dinov2 else None

    def forward(self, image: Tensor) -> list[Tensor]:
        maps, advice = [self.stem(image)], self.adviser(image) if self.adviser else []
        for level in self.levels:
            features = level(maps[-1])
            maps.append(features + advice.pop(0) if advice else features)
        return maps[1:]


class _Adviser(nn.Module):
    """Turns DINOv2's tokens into an addition to each of the encoder's maps at 1/4, 1/8 and 1/16."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.pretrained = Dinov2()
        self.spread = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(Dinov2.channels, count * factor**2, 1, bias=False),
                nn.PixelShuffle(factor),
                BatchNorm(count),
            )
            for count, factor in zip(channels, (4, 2, 1), strict=False)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        tokens = self.pretrained(image)
        return [spread(tokens) for spread in self.spread]


class _Residual(nn.Module):
    """BatchNorm follows its convolution, so that the export folds it away."""

    def __init__(self, channels: int, convolutions: int) -> None:
        super().__init__()
        first = [_conv(channels, channels), nn.ReLU(inplace=True)] if convolutions == 2 else []
        self.body = nn.Sequential(*first, _conv(channels, channels))

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(self.body(features) + features)


def _conv(in_channels: int, channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(in_channels, channels, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, BatchNorm(channels))


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
