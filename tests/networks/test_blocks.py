"""Each block against its formula, and each faster rewrite against the plain form."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from monai.losses import DiceFocalLoss
from torch import distributions, nn
from torch.nn import functional

from lungseg_monai.errors import LungsegError
from lungseg_monai.losses import VariationalLoss
from lungseg_monai.networks import ASPP, FVAE, DecoderAttention, ResidualBlock, ThreeTerminalAttention
from lungseg_monai.networks.blocks import draw_latents, gaussian_kl
from lungseg_monai.networks.blocks.batch_norm import BatchNorm
from lungseg_monai.networks.blocks.dinov2 import Dinov2
from lungseg_monai.training.network import read_imagenet

quick = settings(max_examples=15, derandomize=True, deadline=None)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_kl_equals_its_closed_form():
    mean, log_variance = torch.randn(2, 5, 32, 1, 1)
    posterior = distributions.Normal(mean, (log_variance / 2).exp())
    expected = distributions.kl_divergence(posterior, distributions.Normal(0.0, 1.0)).sum() / 5
    torch.testing.assert_close(gaussian_kl(mean, log_variance), expected)
    assert gaussian_kl(torch.zeros(1, 3), torch.zeros(1, 3)) == 0
    assert gaussian_kl(torch.ones(1, 2).bfloat16(), torch.zeros(1, 2).bfloat16()).dtype == torch.float32


def test_latents_are_sampled_in_training_and_are_means_otherwise():
    statistics = torch.tensor([[3.0, math.log(4)]]).expand(20_000, 2)
    sample, _ = draw_latents(statistics, sample=True)
    assert (sample.mean(), sample.std()) == pytest.approx((3, 2), abs=0.05)
    assert (draw_latents(statistics, sample=False)[0] == 3).all()


@quick
@given(st.integers(2, 9), st.integers(2, 9), st.integers(1, 3))
def test_fusion_equals_a_convolution_over_spread_latents(height, width, batch):
    block = FVAE(1, 4, latents=5).double()
    features = torch.randn(batch, 4, height, width, dtype=torch.double, requires_grad=True)
    latents = torch.randn(batch, 5, 1, 1, dtype=torch.double, requires_grad=True)
    plain = block.fusion(torch.cat([features, latents.expand(-1, -1, height, width)], dim=1))
    fast, inputs = block.fuse(features, latents), [features, latents, block.fusion.weight]
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), inputs) for out in (fast, plain)))


def test_three_terminal_attention_equals_its_formula():
    block = ThreeTerminalAttention(4, 6, map_channels=3).eval()
    skip, decoded, deeper = torch.randn(2, 4, 8, 12), torch.randn(2, 4, 8, 12), torch.randn(2, 6, 4, 6)

    def spatial(layers, x):
        for conv, norm in ((layers[0], layers[1]), (layers[3], layers[4])):
            x = norm(functional.conv2d(x, conv.weight, padding=1)).relu()
        return functional.conv2d(x, layers[6].weight, layers[6].bias, padding=1).sigmoid()

    fused, excite = skip + decoded, block.channel_gate.excite
    by_channel = ((fused.mean((2, 3)) @ excite[0].weight.T).relu() @ excite[2].weight.T).sigmoid()
    enlarged = deeper.repeat_interleave(2, 2).repeat_interleave(2, 3)
    maps = torch.cat([spatial(block.skip_map, skip), spatial(block.deeper_map, enlarged)], dim=1)
    by_position = block.merge_maps[0](maps).sigmoid()
    torch.testing.assert_close(
        block(skip, decoded, deeper), fused * by_channel[..., None, None] * by_position
    )


def test_the_residual_shortcut_is_a_strided_convolution():
    block, x = ResidualBlock(3, 5, stride=2).eval(), torch.randn(1, 3, 8, 8)
    conv, norm = block.shortcut
    expected = block.body(x) + norm(functional.conv2d(x, conv.weight, conv.bias, stride=2))
    torch.testing.assert_close(block(x), expected)


def test_aspp_sees_at_its_four_dilations():
    x = torch.zeros(1, 1, 41, 41, requires_grad=True)
    ASPP(1, 2).eval()(x)[0, 0, 20, 20].backward()
    assert (x.grad[0, 0, 20].nonzero().flatten() - 20).tolist() == [-18, -12, -6, -1, 0, 1, 6, 12, 18]


def test_decoder_attention_has_no_sigmoid():
    block = DecoderAttention(2, 3).eval()
    nn.init.zeros_(block.weights[2].weight)
    nn.init.constant_(block.weights[2].bias, -7)
    decoded = torch.randn(1, 3, 4, 4)
    torch.testing.assert_close(block(torch.randn(1, 2, 8, 8), decoded), -7 * decoded)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 3e-2)])
@pytest.mark.parametrize("channels", [4, 8, 20, 48])
def test_batch_norm_equals_pytorchs(channels, dtype, tolerance):
    # Columns of different means, since they are the ones that are folded.
    x = torch.randn(3, channels, 6, 16) * 2 + torch.arange(16.0) / 4
    x, gradient = x.to(dtype).contiguous(memory_format=torch.channels_last), torch.randn_like(x).to(dtype)
    results = []
    for layer in (BatchNorm(channels), nn.BatchNorm2d(channels)):
        layer.weight.data, layer.bias.data = torch.linspace(-1, 2, channels), torch.linspace(1, 0, channels)
        inputs = x.clone().requires_grad_()
        out = layer(inputs)
        out.backward(gradient)
        results.append([out, inputs.grad, layer.weight.grad, layer.bias.grad, *layer.buffers()])
    assert "Folded" in results[0][0].grad_fn.name()
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


def test_the_loss_is_focal_plus_dice_plus_weighted_kl():
    logits, target = torch.randn(2, 1, 8, 8), (torch.rand(2, 1, 8, 8) > 0.5).float()
    p = logits.sigmoid()
    right = torch.where(target > 0, p, 1 - p)
    focal = (-((1 - right) ** 2) * right.log()).mean()
    dice = (1 - 2 * (p * target).sum((2, 3)) / (p + target).sum((2, 3))).mean()
    loss = VariationalLoss(DiceFocalLoss(sigmoid=True), kl_weight=0.5)
    assert loss((logits, torch.tensor([1.0, 2, 3, 4])), target) == pytest.approx(
        float(focal + dice + 5), abs=1e-4
    )
    assert loss(logits, target) == pytest.approx(float(focal + dice), abs=1e-4)


def test_dinov2_gives_the_tokens_of_the_transformers_library():
    try:
        published = read_imagenet("facebook/dinov2-small", "cached")
    except LungsegError:
        pytest.skip("facebook/dinov2-small is not in Hugging Face's cache")
    network = Dinov2()
    network.load_published(published)
    stripes = torch.outer(torch.linspace(0, 1, 256), torch.linspace(0, 20, 256).cos().square())
    # From Dinov2Model's hidden states 5 and 10, on the same picture in colour.
    expected = [0.1368, -0.0468, 0.0555, -1.6271, -1.8609, 0.8266]
    assert network(stripes[None, None] - 0.5)[0, ::128, 5, 11].tolist() == pytest.approx(expected, abs=1e-3)
