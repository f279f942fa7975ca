"""Augmentations that move a film and its mask together."""

import math
from collections.abc import Hashable

import torch
from monai.config import KeysCollection
from torch import Tensor
from torch.nn import functional

from lungseg_monai.transforms.batched import BatchAugmentation


class RandHorizontalFlipd(BatchAugmentation):
    """Mirror left and right. Only for masks that do not tell the sides apart."""

    def __init__(self, keys: KeysCollection, prob: float = 0.5) -> None:
        super().__init__(keys, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        return {key: value.flip(-1) for key, value in batch.items()}


class RandStepRotated(BatchAugmentation):
    """Rotate by a multiple of `step` degrees, up to `degrees` either way (Cao and Zhao 2021)."""

    def __init__(self, keys: KeysCollection, prob: float = 1.0, degrees: float = 20, step: float = 5) -> None:
        super().__init__(keys, prob)
        self.steps, self.step = int(degrees // step), step

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        angles = like.new_tensor(self.R.randint(-self.steps, self.steps + 1, len(like))) * self.step
        return _resample(batch, _grid(_rotation(angles), like.new_zeros(len(like), 2, 1), like), "zeros")


class RandTiltd(BatchAugmentation):
    """Lay a film askew on black or white, as a scanner does. `keys` are the film and its masks."""

    def __init__(self, keys: KeysCollection, prob: float = 0.04, degrees: float = 42) -> None:
        super().__init__(keys, prob)
        self.degrees = degrees

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        film_key, mask_key = self.keys
        rotation = _rotation(self.uniform(-self.degrees, self.degrees, like, ()))
        all_in_view = rotation[:, :1].abs().sum(2, keepdim=True)
        scale = all_in_view ** self.uniform(0, 1.3, like, (1, 1)).clamp(max=1)
        grid = _grid(rotation * scale, like.new_zeros(len(like), 2, 1), like)
        ground, masks = self.uniform(0, 0.7, like).round(), batch[mask_key]
        tilted = _resample({film_key: like - ground, mask_key: masks}, grid, "zeros")
        is_unknown = masks[..., :1, :1] < 0
        return {
            film_key: tilted[film_key] + ground,
            mask_key: torch.where(is_unknown, masks, tilted[mask_key]),
        }


class RandWarpd(BatchAugmentation):
    """Rotate, zoom, stretch, shift and bend in one resampling.

    `zoom` and `stretch` are the largest factors either way; `shift` and `bend` are fractions of a side.
    """

    def __init__(
        self,
        keys: KeysCollection,
        prob: float = 1.0,
        degrees: float = 10,
        zoom: float = 1.2,
        stretch: float = 1.1,
        shift: float = 0.06,
        bend: float = 0.025,
    ) -> None:
        super().__init__(keys, prob)
        self.degrees, self.shift, self.bend = degrees, shift, bend
        self.log_zoom, self.log_stretch = math.log(zoom), math.log(stretch)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        scale = self.uniform(-1, 1, like, (1, 1)) * self.log_zoom
        scale = scale + self.uniform(-1, 1, like, (2, 1)) * self.log_stretch
        linear = _rotation(self.uniform(-self.degrees, self.degrees, like, ())) * scale.exp()
        # A grid runs from -1 to 1, so a side is 2 long.
        grid = _grid(linear, 2 * self.shift * self.uniform(-1, 1, like, (2, 1)), like)
        grid = grid + 2 * self.bend * self.smooth_field(5, like, channels=2).permute(0, 2, 3, 1)
        return _resample(batch, grid, "border")


def _rotation(degrees: Tensor) -> Tensor:
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2)


def _grid(linear: Tensor, offset: Tensor, like: Tensor) -> Tensor:
    return functional.affine_grid(torch.cat([linear, offset], dim=2), list(like.shape), align_corners=False)


def _resample(batch: dict[Hashable, Tensor], grid: Tensor, padding: str) -> dict[Hashable, Tensor]:
    return {
        key: functional.grid_sample(value, grid, padding_mode=padding, align_corners=False)
        for key, value in batch.items()
    }
