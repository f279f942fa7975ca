"""SegNet, a baseline of both papers."""

from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.networks.base import SegmentationNetwork
from lungseg_monai.networks.blocks import conv_stack, unpool
from lungseg_monai.networks.blocks.vgg import VGG_DEPTHS, vgg_channels, vgg_stages


class SegNet(SegmentationNetwork):
    """VGG16 and its mirror image, which unpools by the stored indices (Badrinarayanan et al. 2017)."""

    size_multiple = 32

    def __init__(self, *, width: int = 64) -> None:
        super().__init__()
        channels = vgg_channels(width)
        self.encoder = vgg_stages(width)
        self.decoder = nn.ModuleList(
            conv_stack(*[channels[stage]] * VGG_DEPTHS[stage], channels[stage - 1]) for stage in (4, 3, 2, 1)
        )
        self.decoder.append(nn.Sequential(*conv_stack(width, width), nn.Conv2d(width, 1, 3, padding=1)))

    def segment(self, image: Tensor) -> Tensor:
        features, indices = image, []
        for stage in self.encoder:
            features, where = functional.max_pool2d(stage(features), 2, return_indices=True)
            indices.append(where)
        for stage in self.decoder:
            features = stage(unpool(features, indices.pop()))
        return features
