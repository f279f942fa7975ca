"""From a file to the network's input. Each transform wraps one function of `io` or `processing`.

They pass two further entries along: `film`, the decoded `Radiograph`, and `box`, the part of it in use.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform

from lungseg_monai.datasets import read_masks, read_reference
from lungseg_monai.datasets.model import NOT_FRONTAL_CHEST
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import read_radiograph
from lungseg_monai.processing.anatomy import HEART, LUNGS, UNKNOWN
from lungseg_monai.processing.geometry import find_content, resize
from lungseg_monai.processing.intensity import normalise

Data = Mapping[Hashable, Any]


class LoadRadiographd(MapTransform):
    """Replace a path by the film's pixels, upright and bone bright.

    MONAI's readers transpose, leave MONOCHROME1 inverted and load palette PNGs as indices.
    With `min_size`, formats that can are decoded at a reduced size of at least that many pixels a side.
    """

    def __init__(self, keys: KeysCollection, min_size: int | None = None) -> None:
        super().__init__(keys)
        self.min_size = min_size

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        try:
            film = read_radiograph(data[key], self.min_size)
        except LungsegError as error:
            raise type(error)(f"{data[key]}: {error}") from error
        return {**data, key: film.pixels, "film": film, "path": data[key]}


class LoadReferenced(MapTransform):
    """Replace a `Case` by its lung mask, turned like its film, and add `heart` if it has one.

    The untouched masks go to `reference`, and a case without masks loses its key.
    Finding the mask's `spacing` may decode the film again, so only evaluation asks for it.
    """

    def __init__(self, keys: KeysCollection, spacing: bool = False) -> None:
        super().__init__(keys)
        self.read = read_reference if spacing else read_masks

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        if not data[key].masks:
            return {name: value for name, value in data.items() if name != key}
        reference = self.read(data[key])
        masks = {key: reference.lungs, HEART: reference.heart}
        upright = {name: data["film"].to_upright(mask) for name, mask in masks.items() if mask is not None}
        return {**data, **upright, "reference": reference}


class CropBorderd(MapTransform):
    """Cut the flat borders of the first key off all keys, whatever their sizes."""

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        box = find_content(data[self.keys[0]])
        cut = {key: data[key][box.slices(data[key].shape)] for key in self.key_iterator(data)}
        return {**data, **cut, "box": box}


class ResizeSquared(MapTransform):
    """Stretch to `size` × `size`. A mask becomes the share of each pixel that is lung."""

    def __init__(self, keys: KeysCollection, size: int, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, allow_missing_keys)
        self.size = size

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        return {**data, **{key: resize(data[key], self.size) for key in self.key_iterator(data)}}


class NormaliseTonesd(MapTransform):
    """Bring tones to 0 to 1, on a scale set by the middle of the film."""

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        return {**data, **{key: normalise(data[key]) for key in self.keys}}


class StackMasksd(MapTransform):
    """Put the mask and `heart` into a channel for each of `names`, by the entry `meaning`.

    A mask that is not known is -1 throughout. What is no frontal chest has 0 in all.
    """

    def __init__(self, keys: KeysCollection, names: Sequence[str] = (LUNGS,)) -> None:
        super().__init__(keys)
        self.names = names

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        known = {data["meaning"]: data.get(key), HEART: data.get(HEART)}
        blank = np.full_like(data["image"], 0 if data["meaning"] == NOT_FRONTAL_CHEST else UNKNOWN)
        masks = [blank if (mask := known.get(name)) is None else mask for name in self.names]
        return {**data, key: np.stack(masks)}


class ToChannelTensord(MapTransform):
    """Turn (H, W) or (C, H, W) arrays into plain (C, H, W) tensors. `half` halves the memory of a cache."""

    def __init__(self, keys: KeysCollection, half: bool = False) -> None:
        super().__init__(keys)
        self.dtype = np.float16 if half else np.float32

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        arrays = {key: np.array(data[key], self.dtype, ndmin=3) for key in self.keys}
        return {**data, **{key: torch.from_numpy(array) for key, array in arrays.items()}}
