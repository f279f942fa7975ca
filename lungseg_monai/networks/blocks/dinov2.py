"""The first layers of DINOv2-small (Oquab et al. 2023), for grey films."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH, _HEADS, _PATCH = 384, 6, 14
_LAYERS = 10  # of 12: the last ones serve the picture as a whole
_CELL, _GRID = 16, 16  # a token stands for 16² of the film's pixels, and a film of 256² has 16² tokens
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PUBLISHED_NAMES = {
    "norm1": "norm1",
    "norm2": "norm2",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "merge": "attention.output.dense",
    "widen": "mlp.fc1",
    "narrow": "mlp.fc2",
}


class Dinov2(nn.Module):
    """Maps films with tones of -0.5 to 0.5 to the tokens of its middle and last layers, as one map."""

    channels = 2 * _WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(1, _WIDTH, _PATCH, _PATCH)
        self.positions = nn.Parameter(0.02 * torch.randn(1, _WIDTH, _GRID, _GRID))
        self.class_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.layers = nn.ModuleList(_Layer() for _ in range(_LAYERS))

    def forward(self, image: Tensor) -> Tensor:
        grid = [side // _CELL for side in image.shape[-2:]]
        image = functional.interpolate(image, [_PATCH * side for side in grid], mode="bilinear")
        patches = self.patches(image) + functional.interpolate(self.positions, grid, mode="bilinear")
        tokens = [torch.cat([self.class_token.expand(len(image), -1, -1), patches.flatten(2).mT], dim=1)]
        for layer in self.layers:
            tokens.append(layer(tokens[-1]))
        tapped = [functional.layer_norm(tokens[depth][:, 1:], [_WIDTH]) for depth in (_LAYERS // 2, _LAYERS)]
        return torch.cat(tapped, dim=2).unflatten(1, grid).permute(0, 3, 1, 2)

    def load_published(self, weights: Mapping[str, Tensor]) -> None:
        """Load the weights of `facebook/dinov2-small`, with its colours and their normalisation folded in."""
        colours = weights["embeddings.patch_embeddings.projection.weight"]
        colours = colours / torch.tensor(_IMAGENET_SPREAD)[:, None, None]
        offset = colours.sum((2, 3)) @ (0.5 - torch.tensor(_IMAGENET_MEAN))
        positions = weights["embeddings.position_embeddings"]
        square = positions[:, 1:].mT.unflatten(2, (round((positions.shape[1] - 1) ** 0.5), -1))
        state = {
            "patches.weight": colours.sum(1, keepdim=True),
            "patches.bias": weights["embeddings.patch_embeddings.projection.bias"] + offset,
            "positions": functional.interpolate(square, _GRID, mode="bicubic"),
            "class_token": weights["embeddings.cls_token"] + positions[:, :1],
        }
        for n in range(_LAYERS):
            for ours, theirs in _PUBLISHED_NAMES.items():
                for part in ("weight", "bias"):
                    state[f"layers.{n}.{ours}.{part}"] = weights[f"encoder.layer.{n}.{theirs}.{part}"]
            for step in (1, 2):
                state[f"layers.{n}.scale{step}"] = weights[f"encoder.layer.{n}.layer_scale{step}.lambda1"]
        self.load_state_dict(state)


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(_WIDTH, eps=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.merge = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(_WIDTH)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.scale1 * self._attend(self.norm1(tokens))
        return tokens + self.scale2 * self.narrow(functional.gelu(self.widen(self.norm2(tokens))))

    def _attend(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            part(tokens).unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        # Written out, since PyTorch's fused attention trains half as fast on a CPU.
        shares = (query * (_WIDTH // _HEADS) ** -0.5 @ key.mT).softmax(3)
        return self.merge((shares @ value).transpose(1, 2).flatten(2))
