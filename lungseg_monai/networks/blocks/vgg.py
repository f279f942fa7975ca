"""VGG16's convolutions (Simonyan and Zisserman 2015), on which SegNet, LF-SegNet and FCN stand."""

from torch import nn

from lungseg_monai.networks.blocks.convolution import conv_stack

VGG_DEPTHS = (2, 2, 3, 3, 3)


def vgg_channels(width: int) -> list[int]:
    return [width, 2 * width, 4 * width, 8 * width, 8 * width]


def vgg_stages(width: int, in_channels: int = 1, batch_norm: bool = True) -> nn.ModuleList:
    """Return the 13 convolutions as five stages. The caller pools after each."""
    channels = vgg_channels(width)
    return nn.ModuleList(
        conv_stack(above, *[c] * depth, batch_norm=batch_norm)
        for above, c, depth in zip([in_channels, *channels], channels, VGG_DEPTHS, strict=False)
    )
