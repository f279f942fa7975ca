"""Augmentations that teach a network its findings: what is no frontal chest, and how a film lies.

Their keys are the film and its masks. A mask of -1 is unknown, and masks that are all 0 mark a picture
that is no frontal chest.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable
from torch import Tensor
from torch.nn import functional

from lungseg_monai.processing.anatomy import UNKNOWN
from lungseg_monai.processing.intensity import normalise
from lungseg_monai.transforms.batched import BatchAugmentation
from lungseg_monai.transforms.hospital import write_text


class RandNotChestd(BatchAugmentation):
    """Replace a film by a part that shows one lung at most, by shapes or by text. Real examples are few."""

    def __init__(self, keys: KeysCollection, prob: float = 0.04) -> None:
        super().__init__(keys, prob)

    def augment(self, batch: dict[Hashable, Tensor], like: Tensor) -> dict[Hashable, Tensor]:
        film_key, mask_key = self.keys
        makers = (self._flank, self._flank, self._belly, self._patch, self._shapes, self._shapes, self._page)
        pictures = [normalise(makers[self.R.randint(len(makers))](film)) for film in like[:, 0].cpu().numpy()]
        replaced = functional.interpolate
        return {
            film_key: torch.cat(
                [
                    replaced(torch.from_numpy(p)[None, None], like.shape[-2:], mode="bilinear")
                    for p in pictures
                ]
            ).to(like),
            mask_key: torch.zeros_like(batch[mask_key]),
        }

    def _flank(self, film: np.ndarray) -> np.ndarray:
        """One lung that fills the picture is the nearest thing to a lateral view."""
        flank = film[:, :: self.R.choice((-1, 1))][:, : int(self.R.uniform(0.35, 0.55) * film.shape[1])]
        before, after = self.R.randint(film.shape[1] // 8, size=2)
        return np.pad(flank, ((0, 0), (before, after)), constant_values=film.min())

    def _belly(self, film: np.ndarray) -> np.ndarray:
        belly = film[int(self.R.uniform(0.7, 0.8) * len(film)) :]
        return np.vstack([belly, belly[::-1]])

    def _patch(self, film: np.ndarray) -> np.ndarray:
        size = (self.R.uniform(0.15, 0.35, 2) * film.shape).astype(int)
        top, left = self.R.randint(film.shape - size)
        return film[top : top + size[0], left : left + size[1]]

    def _shapes(self, film: np.ndarray) -> np.ndarray:
        """Overlapping shapes of all sizes have the statistics of photographs; a few long ones, of limbs."""
        canvas, size = np.full(film.shape, self.R.rand() ** 2, np.float32), np.array(film.shape[::-1])
        for rank in range(1, 2 ** self.R.randint(1, 8) + 1):
            shape = (
                self.R.rand(2) * size,
                self.R.uniform(0.1, 1.2, 2) * size / rank**0.5,
                self.R.rand() * 180,
            )
            if self.R.rand() < 0.6:
                cv2.ellipse(canvas, shape, self.R.rand(), cv2.FILLED)
            else:
                cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), self.R.rand())
        grain = self.R.standard_normal(size // 2 ** self.R.randint(5)).astype(np.float32)
        grain = cv2.resize(grain, size.tolist())
        return cv2.GaussianBlur(canvas, (0, 0), self.R.uniform(0.3, 3)) + 0.2 * self.R.rand() ** 2 * grain

    def _page(self, film: np.ndarray) -> np.ndarray:
        page = np.zeros(film.shape, np.uint8)
        for _ in range(self.R.randint(3, 30)):
            write_text(page, self.R, 30)
        return (page if self.R.rand() < 0.3 else 255 - page).astype(np.float32)


class RandPosed(Randomizable, MapTransform):
    """Mirror, turn and invert films of a batch, and say how under `pose`: inverted, mirrored, quarter turns.

    A film that is turned or inverted loses its masks: a model puts such a film right before it segments it.
    """

    def __init__(self, keys: KeysCollection, mirror: float = 0.25, misplace: float = 0.08) -> None:
        super().__init__(keys)
        self.mirror, self.misplace = mirror, misplace

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        film_key, mask_key = self.keys
        films, masks, poses = data[film_key].clone(), data[mask_key].clone(), []
        for film, mask in zip(films, masks, strict=True):
            is_chest = bool(mask.any())
            misplaced = self.R.rand() < (self.misplace if is_chest else 0.5)
            inverted, turns = divmod(self.R.choice((1, 2, 3, 4, 4, 5, 6, 7)), 4) if misplaced else (0, 0)
            mirrored = self.R.rand() < (0.5 if misplaced else self.mirror)
            if mirrored:
                film[:], mask[:] = film.flip(-1), mask.flip(-1)
            if misplaced:
                film[:] = (1 - film if inverted else film).rot90(int(turns), (-2, -1))
                mask.fill_(UNKNOWN if is_chest else 0)
            poses.append((inverted, mirrored, turns))
        pose = torch.tensor(np.array(poses), device=films.device)
        return {**data, film_key: films, mask_key: masks, "pose": pose}
