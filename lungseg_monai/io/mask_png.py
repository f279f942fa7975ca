"""Masks as palette PNGs: visible in a viewer, and labels to a program."""

from pathlib import Path

import numpy as np
from PIL import Image

from lungseg_monai.io.atomic import atomic_path


def write_mask_png(path: Path | str, labels: np.ndarray) -> None:
    """Write labels 0 to 3, in the layout of their film's file."""
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette([0, 0, 0, 230, 159, 0, 86, 180, 233, 204, 121, 167])
    with atomic_path(Path(path)) as partial:
        image.save(partial, "PNG", bits=2, compress_level=1)
