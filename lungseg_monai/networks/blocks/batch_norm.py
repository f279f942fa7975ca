"""BatchNorm that stays fast with few channels."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_LANES = 32  # bfloat16 values in an AVX-512 register


class BatchNorm(nn.BatchNorm2d):
    """`nn.BatchNorm2d`, with the same values and the same state.

    PyTorch's CPU kernel for channels-last maps works on one pixel at a time, and is several times slower
    when the channels do not fill its registers. Narrow networks would spend a third of each step there, so
    neighbouring pixels are read as further channels, which moves no data.
    """

    def forward(self, features: Tensor) -> Tensor:
        fold = _LANES // math.gcd(_LANES, self.num_features)
        if (
            fold == 1
            or not self.training
            or self.momentum is None
            or not features.is_cpu
            or features.shape[3] % fold
            or not features.is_contiguous(memory_format=torch.channels_last)
            or torch.compiler.is_compiling()
        ):
            return super().forward(features)
        return _FoldedBatchNorm.apply(features, self.weight, self.bias, self, fold)


def _fold(features: Tensor, fold: int) -> Tensor:
    batch, channels, height, width = features.shape
    pixels = features.contiguous(memory_format=torch.channels_last).permute(0, 2, 3, 1)
    return pixels.view(batch, height, width // fold, fold * channels).permute(0, 3, 1, 2)


def _affine(features: Tensor, scale: Tensor, shift: Tensor, fold: int) -> Tensor:
    """Return `features * scale + shift` by channel, in one pass and with float32 factors."""
    out = torch.empty_like(features)
    scale, shift = scale.repeat(fold), shift.repeat(fold)
    identity = torch.zeros_like(scale), torch.ones_like(scale)
    unused = scale.new_empty(0), scale.new_empty(0)
    torch.native_batch_norm(
        _fold(features, fold), scale, shift, *identity, False, 0.0, 0.0, out=(_fold(out, fold), *unused)
    )
    return out


class _FoldedBatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, layer: Any, fold: int) -> Tensor:
        # Float32 running statistics make the kernel return float32 ones.
        running = weight.new_zeros(2, fold * len(weight))
        means, variances = torch.batch_norm_update_stats(_fold(features, fold), running[0], running[1], 1.0)
        spread, mean = torch.var_mean(means.view(fold, -1), dim=0, correction=0)
        variance = variances.view(fold, -1).mean(0) + spread
        count = features.numel() // len(weight)
        layer.running_mean.lerp_(mean, layer.momentum)
        layer.running_var.lerp_(variance * count / (count - 1), layer.momentum)
        layer.num_batches_tracked += 1
        inverse_deviation = torch.rsqrt(variance + layer.eps)
        scale = weight * inverse_deviation
        ctx.save_for_backward(features, scale, mean, inverse_deviation)
        ctx.fold, ctx.count = fold, count
        return _affine(features, scale, bias - mean * scale, fold)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        features, scale, mean, inverse_deviation = ctx.saved_tensors
        fold, scales = ctx.fold, scale.repeat(ctx.fold)
        gradient = _fold(gradient, fold)
        saved = mean.repeat(fold), inverse_deviation.repeat(fold)
        _, by_weight, by_bias = torch.ops.aten.native_batch_norm_backward(
            gradient, _fold(features, fold), scales, None, None, *saved, True, 0.0, [False, True, True]
        )
        by_weight, by_bias = by_weight.view(fold, -1).sum(0), by_bias.view(fold, -1).sum(0)
        slope = -scale * inverse_deviation * by_weight / ctx.count
        by_features = _affine(features, slope, -slope * mean - scale * by_bias / ctx.count, fold)
        _fold(by_features, fold).addcmul_(gradient, scales.to(gradient.dtype).view(1, -1, 1, 1))
        return by_features, by_weight, by_bias, None, None
