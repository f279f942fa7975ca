"""The networks and their blocks. Bundles name them by these paths only."""

from lungseg_monai.networks.attention_unet import AttentionUNet
from lungseg_monai.networks.base import SegmentationNetwork, create_network
from lungseg_monai.networks.blocks import (
    ASPP,
    FVAE,
    AdditiveAttention,
    DecoderAttention,
    ResidualBlock,
    SqueezeExcitation,
    ThreeTerminalAttention,
)
from lungseg_monai.networks.fcn import FCN
from lungseg_monai.networks.lf_seg import LFSeg
from lungseg_monai.networks.lungseg_net import LungsegNet
from lungseg_monai.networks.resunet import ResUNet
from lungseg_monai.networks.resunetpp import ResUNetPlusPlus
from lungseg_monai.networks.segnet import SegNet
from lungseg_monai.networks.unet import UNet
from lungseg_monai.networks.vae_unet import VAEUNet

__all__ = [
    "ASPP",
    "FCN",
    "FVAE",
    "AdditiveAttention",
    "AttentionUNet",
    "DecoderAttention",
    "LFSeg",
    "LungsegNet",
    "ResUNet",
    "ResUNetPlusPlus",
    "ResidualBlock",
    "SegNet",
    "SegmentationNetwork",
    "SqueezeExcitation",
    "ThreeTerminalAttention",
    "UNet",
    "VAEUNet",
    "create_network",
]
