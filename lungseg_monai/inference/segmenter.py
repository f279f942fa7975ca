"""From a film to its masks: the steps of the bundles' transforms, without torch."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.devices import CPU
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.findings import View, look_at
from lungseg_monai.inference.masks import stored_masks
from lungseg_monai.inference.model import Model, find_model
from lungseg_monai.inference.verdict import Status, judge
from lungseg_monai.io import Radiograph, read_radiograph
from lungseg_monai.processing.anatomy import HEART, LUNGS, MASKS, WHOLE_LUNGS
from lungseg_monai.processing.cleaning import clean
from lungseg_monai.processing.enlarging import shared_sides
from lungseg_monai.processing.geometry import Box, find_content, resize
from lungseg_monai.processing.intensity import normalise
from lungseg_monai.processing.measurements import Measurements, cardiothoracic_ratio, measure
from lungseg_monai.processing.runs import Runs


@dataclass(frozen=True, eq=False)
class Result:
    """Masks are uint8, with the size and layout of the source, and None if the model does not give them.

    Attributes:
        status: `ok`, `review` (doubtful) or `rejected` (not a frontal chest).
        message: the reasons for any status but `ok`, and what was put right.
        quality: the Dice that the model expects of its own mask, 0 to 1.
        lungs: 0 background, 1 the patient's right lung, 2 the left.
        whole_lungs: the same, with the lung behind the heart.
        heart: 0 and 1.
        film: the film as it was read, with its spacing.
        runs: the masks by name, from which each array is filled when it is first read.
    """

    status: Status
    message: str
    quality: float
    measurements: Measurements
    film: Radiograph = field(repr=False)
    runs: dict[str, Runs] = field(repr=False)

    @cached_property
    def lungs(self) -> np.ndarray | None:
        return self._pixels(LUNGS)

    @cached_property
    def whole_lungs(self) -> np.ndarray | None:
        return self._pixels(WHOLE_LUNGS)

    @cached_property
    def heart(self) -> np.ndarray | None:
        return self._pixels(HEART)

    def _pixels(self, mask: str) -> np.ndarray | None:
        return self.runs[mask].pixels() if mask in self.runs else None


class Segmenter:
    """Segments films with a model that is loaded once. Safe to call from several threads, and to pickle.

    Args:
        model: a bundle's name or folder, or an `.onnx` file. The default is the pretrained model.
        threads: how many the network uses for one film. The default is all usable cores.
        device: `cpu`, `cuda` or `cuda:N`.
    """

    def __init__(
        self, model: str | Path | None = None, threads: int | None = None, device: str = CPU
    ) -> None:
        path = find_model(model)
        try:
            self.model = Model(path.read_bytes(), threads, device)
        except UsageError:
            raise
        except LungsegError as error:
            raise UsageError(f"{path}: {error}.") from error

    def __call__(self, source: Any, masks: Collection[str] = MASKS) -> Result:
        """Segment a path, a NumPy array, a PIL image or a pydicom Dataset.

        Leaving `whole_lungs` or `heart` out of `masks` saves the time of enlarging them.

        Raises:
            NotAnImage, NotARadiograph, UnreadableImage: if the source gives no film.
        """
        masks = [name.replace("-", "_") for name in ([masks] if isinstance(masks, str) else masks)]
        if unknown := set(masks) - set(MASKS):
            raise UsageError(f"masks must be a list of {', '.join(MASKS)}, and has '{min(unknown)}'.")
        self.refuse_demo(source)
        sighting = look_at(self._prepare(read_radiograph(source, self.model.min_size)), self.model)
        film, box, _ = sighting.view
        logits = clean(sighting.logits) if "keep_lungs" in self.model.steps else sighting.logits
        sides = shared_sides(logits, film.upright_shape, box)
        wanted = {name: values for name, values in logits.items() if name in masks or name == LUNGS}
        stored = stored_masks(wanted, sides, box, film.layout, film.shape)
        measurements = Measurements()
        if LUNGS in logits:
            ratio = cardiothoracic_ratio(logits[LUNGS], logits[HEART]) if HEART in logits else None
            measurements = measure(stored[LUNGS], film.spacing, ratio)
        status, message, quality = judge(sighting, logits, sides)
        return Result(status, message, quality, measurements, film, stored)

    def refuse_demo(self, source: Any) -> None:
        """Raise if the model was trained on phantoms and the source is not one."""
        if not self.model.info.demo:
            return
        from lungseg_monai.datasets import is_phantom

        if not isinstance(source, str | os.PathLike) or not is_phantom(Path(source)):
            raise UsageError(
                "The model holds demo weights, which are of no use on real films, and only takes "
                "generated phantoms. Train on real data, or use the default model."
            )

    def _prepare(self, film: Radiograph) -> View:
        box = find_content(film.pixels) if "crop_border" in self.model.steps else Box()
        image = resize(film.pixels[box.slices(film.pixels.shape)], self.model.size)
        return View(film, box, normalise(image) if "normalise" in self.model.steps else image)
