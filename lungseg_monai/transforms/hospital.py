"""Augmentations that make a clean film look like one from a ward. They leave its masks alone."""

import string
from collections.abc import Hashable

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from torch import Tensor
from torch.nn import functional

from lungseg_monai.transforms.batched import BatchAugmentation

_LETTERS = list(string.ascii_uppercase + string.digits + "   ")


class RandWhiteOutd(BatchAugmentation):
    """Fill one side of the chest, or both, from below, as an effusion or a collapse does.

    It lifts whatever is darker than soft tissue, and so needs no mask whose edge it could give away.
    """

    def __init__(self, keys: KeysCollection, prob: float = 0.15) -> None:
        super().__init__(keys, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        down = torch.linspace(0, 1, like.shape[-2], device=like.device)[:, None]
        across = torch.linspace(-1, 1, like.shape[-1], device=like.device)
        side = self.uniform(-1.3, 1.3, like).round()
        level = self.uniform(-0.2, 0.7, like) + 0.1 * self.smooth_field(4, like)
        region = torch.sigmoid((down - level) / self.uniform(0.02, 0.15, like))
        region = region * (1 + 8 * side * across).clamp(0, 1) * (8 * (1 - across.abs())).clamp(max=1)
        density = region * self.uniform(0.5, 0.95, like)
        tissue = self.uniform(0.55, 0.85, like) + 0.25 * (down - 0.5)
        ribs = self.uniform(0, 0.6, like)

        def fill(film: Tensor) -> Tensor:
            shade = torch.lerp(film, _shrunk_and_enlarged(film, 8), ribs)
            return film + density * (tissue - shade).clamp(min=0)

        return {key: fill(value) for key, value in batch.items()}


class RandClutterd(BatchAugmentation):
    """Draw tubes, devices, burnt-in text and a collimator's border."""

    def __init__(self, keys: KeysCollection, prob: float = 0.35) -> None:
        super().__init__(keys, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        drawn = torch.from_numpy(np.stack([self._draw(*like.shape[-2:]) for _ in like]))
        lighter, darker = (drawn.to(like.device) / 255).chunk(2, dim=1)
        return {key: (film + lighter * (1 - film)) * (1 - darker) for key, film in batch.items()}

    def _draw(self, height: int, width: int) -> np.ndarray:
        layers, random, size = np.zeros((2, height, width), np.uint8), self.R, np.array([width, height])
        t = np.linspace(0, 1, 24)[:, None]
        bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
        for _ in range(random.randint(6)):
            tube = (bezier @ random.uniform(-0.2, 1.2, (4, 2)) * size * 16).astype(np.int32)
            cv2.polylines(
                layers[0], [tube], False, random.randint(40, 220), random.randint(1, 3), cv2.LINE_AA, 4
            )
        if random.rand() < 0.3:
            device = (
                random.uniform(0.1, 0.9, 2) * size,
                random.uniform(0.03, 0.18, 2) * size,
                random.rand() * 180,
            )
            cv2.ellipse(layers[0], device, random.randint(150, 256), cv2.FILLED, cv2.LINE_AA)
        for _ in range(random.randint(4)):
            write_text(layers[int(random.rand() < 0.3)], random, random.randint(1, 12))
        if random.rand() < 0.25:
            inside = np.zeros((height, width), np.uint8)
            field = (size / 2, random.uniform(0.85, 1.05, 2) * size, random.uniform(-10, 10))
            cv2.fillConvexPoly(inside, cv2.boxPoints(field).astype(np.int32), 1)
            layers[random.randint(2)][inside == 0] = random.randint(180, 256)
        return layers


class RandDegraded(BatchAugmentation):
    """Spoil a film by noise, blur, burnt-out exposure or a cover, so that a network learns when to doubt."""

    def __init__(self, keys: KeysCollection, prob: float = 0.2) -> None:
        super().__init__(keys, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        (key,) = self.keys
        faults = (self._noise, self._blur, self._burn, self._cover, self._cover)
        return {key: torch.cat([faults[self.R.randint(len(faults))](film) for film in like.split(1)])}

    def _noise(self, film: Tensor) -> Tensor:
        noise = torch.from_numpy(self.R.standard_normal(film.shape)).to(film)
        strength = 0.6 * self.R.rand() ** 2
        return (0.5 + (film - 0.5 + strength * noise) / (1 + 8 * strength**2) ** 0.5).clamp(0, 1)

    def _blur(self, film: Tensor) -> Tensor:
        return _shrunk_and_enlarged(film, self.R.choice((2, 3, 4, 8)))

    def _burn(self, film: Tensor) -> Tensor:
        lost = self.R.uniform(0.15, 0.75)
        low, high = (lost, 0.9) if self.R.rand() < 0.5 else (0.1, 1 - lost)
        return 0.1 + 0.8 * ((film - low) / (high - low)).clamp(0, 1)

    def _cover(self, film: Tensor) -> Tensor:
        # With rectangles alone, straight edges would give a cover away.
        hidden = self._rectangle(film) if self.R.rand() < 0.5 else self._blob(film)
        grain = 0.03 * max(0, self.R.uniform(-1, 1)) * torch.from_numpy(self.R.standard_normal(film.shape))
        return torch.where(hidden, self.R.choice((0.1, 0.9, *self.R.rand(2))) + grain.to(film), film)

    def _rectangle(self, film: Tensor) -> Tensor:
        size = np.array(film.shape[-2:])
        centre, half = self.R.rand(2) * size, self.R.uniform(0.08, 0.5, 2) * size
        (top, left), (bottom, right) = np.maximum(centre - half, 0).astype(int), (centre + half).astype(int)
        hidden = torch.zeros_like(film, dtype=torch.bool)
        hidden[..., top:bottom, left:right] = True
        return hidden

    def _blob(self, film: Tensor) -> Tensor:
        return self.smooth_field(self.R.randint(3, 6), film) > self.R.uniform(0.2, 0.8)


def write_text(canvas: np.ndarray, random: np.random.RandomState, letters: int) -> None:
    height, width = canvas.shape
    start = (random.randint(-width // 8, width), random.randint(height))
    scale = random.uniform(0.25, 0.8) * width / 256
    text = "".join(random.choice(_LETTERS, letters))
    cv2.putText(canvas, text, start, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, random.randint(1, 3), cv2.LINE_AA)


def _shrunk_and_enlarged(film: Tensor, factor: int) -> Tensor:
    return functional.interpolate(functional.avg_pool2d(film, int(factor)), film.shape[-2:], mode="bilinear")
