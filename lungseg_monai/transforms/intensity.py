"""Augmentations that change a film's tones and leave its mask alone. Tones run from 0 to 1."""

import math
from collections.abc import Hashable

import torch
from monai.config import KeysCollection
from torch import Tensor
from torch.nn import functional

from lungseg_monai.transforms.batched import BatchAugmentation


class RandBlockMaskd(BatchAugmentation):
    """Hide a band of the film, as a heavy opacity would (Cao and Zhao 2021, figure 2).

    The band spans the whole width and a half or a third of the height, or the reverse.
    """

    def __init__(self, keys: KeysCollection, prob: float = 0.5, fill: float = 0.85) -> None:
        super().__init__(keys, prob)
        self.fill = fill

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        hidden = torch.zeros_like(like[:, :1], dtype=torch.bool)
        for film in hidden:
            axis = self.R.choice((1, 2))
            length = film.shape[axis] // self.R.choice((2, 3))
            film.narrow(axis, self.R.randint(film.shape[axis] - length + 1), length).fill_(True)
        return {key: value.masked_fill(hidden, self.fill) for key, value in batch.items()}


class RandToned(BatchAugmentation):
    """Vary gamma, contrast, shading and sharpness, as machines and their processing do."""

    def __init__(
        self,
        keys: KeysCollection,
        prob: float = 0.9,
        gamma: float = 1.8,
        contrast: float = 0.25,
        shading: float = 0.15,
        sharpness: float = 1.0,
    ) -> None:
        super().__init__(keys, prob)
        self.log_gamma, self.contrast, self.shading, self.sharpness = (
            math.log(gamma),
            contrast,
            shading,
            sharpness,
        )

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        gamma = self.uniform(-self.log_gamma, self.log_gamma, like).exp()
        gain = 1 + self.uniform(-self.contrast, self.contrast, like)
        sharpness = self.uniform(-self.sharpness, self.sharpness, like)
        shading = self.shading * self.uniform(0, 1, like) * self.smooth_field(4, like)

        def change(film: Tensor) -> Tensor:
            film = (film.clamp(min=1e-4).log() * gamma).exp()
            film = film + sharpness * (film - _blur(film))
            return (film - 0.5) * gain + 0.5 + shading

        return {key: change(value) for key, value in batch.items()}


class RandOpacityd(BatchAugmentation):
    """Whiten soft patches inside the lungs, as consolidation does. `keys` are the film and its mask."""

    def __init__(self, keys: KeysCollection, prob: float = 0.3, strength: float = 0.7) -> None:
        super().__init__(keys, prob)
        self.strength = strength

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        film_key, mask_key = self.keys
        patches = (self.smooth_field(6, like) + 0.3 * self.smooth_field(16, like)).clamp(0, 1)
        # Reaching past the mask, or the patches' edges would trace it for the network.
        coarse = functional.adaptive_avg_pool2d(batch[mask_key], 16).amax(1, keepdim=True).clamp(min=0)
        around = functional.max_pool2d(coarse, 3, 1, 1)
        around = functional.interpolate(around, size=like.shape[-2:], mode="bilinear")
        density = self.strength * self.uniform(0.3, 1, like) * patches * around
        return {film_key: like + density * (0.8 - like).clamp(min=0)}


def _blur(film: Tensor) -> Tensor:
    padded = functional.pad(film, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
