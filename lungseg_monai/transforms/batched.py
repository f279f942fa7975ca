"""The base of the augmentations: random dictionary transforms that work on a whole batch at once."""

from collections.abc import Hashable, Mapping
from typing import Any

import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, RandomizableTransform
from torch import Tensor
from torch.nn import functional


class BatchAugmentation(RandomizableTransform, MapTransform):
    """Changes each film with probability `prob`, by its own random amount, on the device where it lies.

    Takes batches (N, C, H, W) or, like MONAI's own transforms, single films (C, H, W).
    """

    def __init__(self, keys: KeysCollection, prob: float) -> None:
        MapTransform.__init__(self, keys)
        RandomizableTransform.__init__(self, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        """Return the changed entries of `batch`, which holds the chosen films; `like` is its first entry."""
        raise NotImplementedError

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        tensors = {key: torch.as_tensor(data[key]).float() for key in self.key_iterator(data)}
        batch = {key: value.reshape(-1, *value.shape[-3:]) for key, value in tensors.items()}
        first = batch[self.keys[0]]
        chosen = torch.from_numpy((self.R.random_sample(len(first)) < self.prob).nonzero()[0]).to(
            first.device
        )
        result = dict(data)
        if len(chosen):
            films = {key: value[chosen] for key, value in batch.items()}
            for key, changed in self.augment(films, films[self.keys[0]]).items():
                result[key] = batch[key].index_copy(0, chosen, changed).reshape(tensors[key].shape)
        return result

    def uniform(self, low: float, high: float, like: Tensor, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        """Return random values of `shape` for each film."""
        return like.new_tensor(self.R.uniform(low, high, (len(like), *shape)))

    def smooth_field(self, cells: int, like: Tensor, channels: int = 1) -> Tensor:
        """Return a smooth random map of about -1 to 1 for each film, with `cells` bumps a side."""
        coarse = self.uniform(-1, 1, like, (channels, cells, cells))
        # Bicubic enlargement is slow on a CPU, and at 32² the map is smooth enough for bilinear.
        fine = functional.interpolate(coarse, size=32, mode="bicubic", align_corners=True)
        return functional.interpolate(fine, size=like.shape[-2:], mode="bilinear", align_corners=True)
