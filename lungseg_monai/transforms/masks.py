"""From the network's logits to mask files."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform
from monai.utils import convert_to_numpy

from lungseg_monai.inference.findings import Sighting, View
from lungseg_monai.inference.masks import stored_masks
from lungseg_monai.inference.verdict import judge
from lungseg_monai.io import write_mask_png
from lungseg_monai.processing.anatomy import LUNGS
from lungseg_monai.processing.cleaning import clean
from lungseg_monai.processing.enlarging import shared_sides
from lungseg_monai.processing.geometry import Box
from lungseg_monai.transforms.films import Data


class NameChannelsd(MapTransform):
    """Turn (C, H, W) logits into a dictionary of maps, on which the transforms below work."""

    def __init__(self, keys: KeysCollection, names: Sequence[str] = (LUNGS,)) -> None:
        super().__init__(keys)
        self.names = names

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        named = {key: dict(zip(self.names, convert_to_numpy(data[key]), strict=True)) for key in self.keys}
        return {**data, **named}


class KeepLungsd(MapTransform):
    """Keep two lungs and one heart, without holes, and consistent with each other.

    The logits as they were go to `uncleaned`.
    """

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        return {**data, key: clean(data[key]), "uncleaned": data[key]}


class JudgeMasksd(MapTransform):
    """Add the `verdict` that `lungseg predict` gives: a status, its reasons, and the expected Dice."""

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        view = View(data["film"], data.get("box", Box()), data["image"])
        found = data.get("uncleaned", data[key])
        sighting = Sighting(view, found, note=data.get("note", ""), has_findings="note" in data)
        sides = shared_sides(data[key], view.film.upright_shape, view.box)
        return {**data, "verdict": judge(sighting, data[key], sides), "sides": sides}


class RestoreMaskd(MapTransform):
    """Turn logits into masks in the layout of the film's file, at its `reference`'s size or else its own.

    With `sides`, 1 is the patient's right lung and 2 the left. With `runs`, the masks are not filled into
    arrays, which `SaveMaskd` does not need.
    """

    def __init__(self, keys: KeysCollection, sides: bool = True, runs: bool = False) -> None:
        super().__init__(keys)
        self.sides, self.runs = sides, runs

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        film, logits = data["film"], data[key]
        shape = data["reference"].lungs.shape if "reference" in data else film.shape
        box = data.get("box", Box())
        sides = None
        if self.sides:
            sides = data["sides"] if "sides" in data else shared_sides(logits, film.upright_shape, box)
        masks = stored_masks(logits, sides, box, film.layout, shape)
        return {**data, key: masks if self.runs else {name: mask.pixels() for name, mask in masks.items()}}


class SaveMaskd(MapTransform):
    """Write masks as palette PNGs. The entry `mask_names` gives the path of each under `output_dir`."""

    def __init__(self, keys: KeysCollection, output_dir: str | Path) -> None:
        super().__init__(keys)
        self.output_dir = Path(output_dir)

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        for mask, name in data["mask_names"].items():
            write_mask_png(self.output_dir / name, data[key][mask])
        return dict(data)
