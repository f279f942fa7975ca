"""Films as people look at them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.processing.geometry import find_content, resize

_JPEG_QUALITY = 88


def grey_picture(pixels: np.ndarray, shape: tuple[int, int], longest_side: int) -> np.ndarray:
    """Return a film as uint8, in the proportions of `shape`, with the contrast set by its content."""
    square = resize(pixels, longest_side)
    # Borders and burnt-in text would otherwise take most of the grey levels.
    content = square[find_content(pixels).slices(square.shape)]
    low, high = np.percentile(content[::4, ::4], (0.5, 99.5))
    rows, columns = (max(1, round(side * longest_side / max(shape))) for side in shape)
    picture = cv2.resize(square, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.clip((picture - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8)


def write_jpeg(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(picture).save(partial, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
