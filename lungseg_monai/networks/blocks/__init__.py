"""The parts that the networks are built from."""

from lungseg_monai.networks.blocks.aspp import ASPP
from lungseg_monai.networks.blocks.attention_gates import AdditiveAttention, DecoderAttention
from lungseg_monai.networks.blocks.convolution import conv_stack, unpool
from lungseg_monai.networks.blocks.fvae import FVAE, draw_latents, gaussian_kl
from lungseg_monai.networks.blocks.residual import ResidualBlock
from lungseg_monai.networks.blocks.squeeze_excitation import SqueezeExcitation
from lungseg_monai.networks.blocks.three_terminal_attention import ThreeTerminalAttention

__all__ = [
    "ASPP",
    "FVAE",
    "AdditiveAttention",
    "DecoderAttention",
    "ResidualBlock",
    "SqueezeExcitation",
    "ThreeTerminalAttention",
    "conv_stack",
    "draw_latents",
    "gaussian_kl",
    "unpool",
]
