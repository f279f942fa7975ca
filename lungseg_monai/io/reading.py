"""From a file or an array to a radiograph."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from lungseg_monai.io.errors import UnreadableImage
from lungseg_monai.io.radiograph import Radiograph


def _open(path: Path | str) -> Image.Image:
    try:
        return ImageOps.exif_transpose(Image.open(path))
    except OSError as error:
        raise UnreadableImage("the image cannot be decoded") from error


def read_radiograph(source: Any, min_size: int | None = None) -> Radiograph:
    if isinstance(source, np.ndarray):
        return Radiograph(source, source.shape)
    try:
        image = _open(source)
        pixels = np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L"))
    except UnreadableImage:
        import pydicom

        dataset = pydicom.dcmread(source)
        pixels = dataset.pixel_array
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            pixels = pixels.max() - pixels
    return Radiograph(pixels, pixels.shape)


def read_shape(path: Path | str) -> tuple[int, int]:
    return read_radiograph(path).shape


def read_mask_pixels(path: Path | str) -> np.ndarray:
    image = _open(path)
    if image.mode in ("P", "RGB", "RGBA", "LA"):
        colours = np.asarray(image.convert("RGB"))
        if (colours == colours[..., :1]).all():
            return colours[..., 0]
        return np.asarray(image) if image.mode == "P" else colours
    return np.asarray(image).astype(np.uint8) if image.mode == "1" else np.asarray(image)
