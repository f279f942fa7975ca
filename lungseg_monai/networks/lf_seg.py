"""An approximation of LF-SegNet, a baseline of the first paper."""

from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.blocks import unpool
from lungseg_monai.networks.blocks.vgg import vgg_channels
from lungseg_monai.networks.segnet import SegNet


class LFSeg(SegNet):
    """SegNet with skip connections, each stage's features also added to the next stage's output.

    After Mittal et al. 2018 as Cao and Zhao describe it: the original's exact layers could not be found.
    """

    def __init__(self, *, width: int = 64) -> None:
        super().__init__(width=width)
        channels = vgg_channels(width)
        self.carry = nn.ModuleList(
            nn.Conv2d(above, c, 1, bias=False) for above, c in zip([1, *channels], channels, strict=False)
        )

    def segment(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for stage, carry in zip(self.encoder, self.carry, strict=True):
            fused = stage(features) + carry(features)
            features, where = functional.max_pool2d(fused, 2, return_indices=True)
            skips.append((fused, where))
        for stage, (skip, where) in zip(self.decoder, reversed(skips), strict=True):
            features = stage(unpool(features, where) + skip)
        return features
