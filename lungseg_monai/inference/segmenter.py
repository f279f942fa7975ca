"""From a film to its masks: the steps of the bundles' transforms, without torch."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.model import HEART, LUNGS, WHOLE_LUNGS, Model, find_model
from lungseg_monai.inference.verdict import Status, judge
from lungseg_monai.io import Radiograph, read_radiograph
from lungseg_monai.processing.cleaning import keep_lungs
from lungseg_monai.processing.geometry import Box, find_content, resize, restore
from lungseg_monai.processing.intensity import normalise
from lungseg_monai.processing.measurements import Measurements, measure
from lungseg_monai.processing.sides import label_sides


@dataclass(frozen=True, eq=False)
class Result:
    """Masks are uint8, with the size and layout of the source, and None if the model does not give them.

    Attributes:
        status: `ok`, `review` (doubtful) or `rejected` (no lung was found).
        message: the reasons for any status but `ok`.
        quality: the Dice that the model expects of its own mask, 0 to 1.
        lungs: 0 background, 1 the patient's right lung, 2 the left.
        whole_lungs: the same, with the lung behind the heart.
        heart: 0 and 1.
        film: the film as it was read, with its spacing.
    """

    status: Status
    message: str
    quality: float
    measurements: Measurements
    film: Radiograph = field(repr=False)
    lungs: np.ndarray | None = field(default=None, repr=False)
    whole_lungs: np.ndarray | None = field(default=None, repr=False)
    heart: np.ndarray | None = field(default=None, repr=False)


class Segmenter:
    """Segments films with a model that is loaded once. Safe to call from several threads, and to pickle.

    Args:
        model: a bundle's name or folder, or an `.onnx` file. The default is the pretrained model.
        threads: how many the network uses for one film. The default is all usable cores.
    """

    def __init__(self, model: str | Path | None = None, threads: int | None = None) -> None:
        path = find_model(model)
        try:
            self.model = Model(path.read_bytes(), threads)
        except LungsegError as error:
            raise UsageError(f"{path}: {error}.") from error

    def __call__(self, source: Any) -> Result:
        """Segment a path, a NumPy array, a PIL image or a pydicom Dataset.

        Raises:
            NotAnImage, NotARadiograph, UnreadableImage: if the source gives no film.
        """
        self.refuse_demo(source)
        film = read_radiograph(source, self.model.min_size)
        image, box = self._prepare(film.pixels)
        logits = self.model(image)
        cleaned = {name: self._clean(name, values) for name, values in logits.items()}
        masks = {name: _enlarge(name, values, film, box) for name, values in cleaned.items()}
        judged = LUNGS if LUNGS in logits else WHOLE_LUNGS
        status, message, quality = judge(logits[judged], cleaned[judged], film.doubts)
        measurements = Measurements()
        if LUNGS in masks:
            measurements = measure(masks[LUNGS], film.spacing, masks.get(HEART), film.layout.transpose)
        return Result(status, message, quality, measurements, film, **masks)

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

    def _prepare(self, pixels: np.ndarray) -> tuple[np.ndarray, Box]:
        box = find_content(pixels) if "crop_border" in self.model.steps else Box()
        image = resize(pixels[box.slices(pixels.shape)], self.model.size)
        return normalise(image) if "normalise" in self.model.steps else image, box

    def _clean(self, name: str, logits: np.ndarray) -> np.ndarray:
        return keep_lungs(logits, 1 if name == HEART else 2) if "keep_lungs" in self.model.steps else logits


def _enlarge(name: str, logits: np.ndarray, film: Radiograph, box: Box) -> np.ndarray:
    enlarge = restore if name == HEART else label_sides
    return film.to_stored(enlarge(logits, film.upright_shape, box).view(np.uint8))
