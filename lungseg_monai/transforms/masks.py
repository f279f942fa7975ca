"""From the network's logits to a mask file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform
from monai.utils import convert_to_numpy

from lungseg_monai.io import write_mask_png
from lungseg_monai.processing.cleaning import keep_lungs
from lungseg_monai.processing.geometry import Box, restore
from lungseg_monai.processing.sides import label_sides
from lungseg_monai.transforms.films import Data


class KeepLungsd(MapTransform):
    """Keep the two largest regions of (1, H, W) logits, and fill their holes."""

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        return {**data, **{key: keep_lungs(convert_to_numpy(data[key])[0])[None] for key in self.keys}}


class RestoreMaskd(MapTransform):
    """Turn logits into a mask in the layout of the film's file, at its `reference`'s size or else its own.

    With `sides`, 1 is the patient's right lung and 2 the left.
    """

    def __init__(self, keys: KeysCollection, sides: bool = True) -> None:
        super().__init__(keys)
        self.sides = sides

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        film, box = data["film"], data.get("box", Box())
        shape = film.to_upright(data["reference"].lungs).shape if "reference" in data else film.upright_shape
        enlarge = label_sides if self.sides else restore
        masks = {
            key: film.to_stored(enlarge(convert_to_numpy(data[key])[0], shape, box)) for key in self.keys
        }
        return {**data, **masks}


class SaveMaskd(MapTransform):
    """Write a mask as a palette PNG, at the relative path `mask_name` under `output_dir`."""

    def __init__(self, keys: KeysCollection, output_dir: str | Path) -> None:
        super().__init__(keys)
        self.output_dir = Path(output_dir)

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        write_mask_png(self.output_dir / data["mask_name"], data[key])
        return dict(data)
