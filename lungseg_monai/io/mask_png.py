"""Masks as palette PNGs: visible in a viewer, and labels to a program."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.io.labels import as_labels

# Okabe and Ito's colours, which colour-blind people can tell apart.
_COLOURS = np.array([(230, 159, 0), (86, 180, 233), (204, 121, 167), (0, 158, 115)], dtype=np.uint8)


def write_mask_png(path: Path | str, labels: np.ndarray) -> None:
    """Write labels, in the layout of their film's file, with as few bits as they need."""
    labels = as_labels(labels)
    highest = int(labels.max())
    bits = next(bits for bits in (1, 2, 4, 8) if highest < 2**bits)
    image = Image.fromarray(labels)
    image.putpalette(bytes(3) + np.resize(_COLOURS, (2**bits - 1, 3)).tobytes())
    with atomic_path(Path(path)) as partial:
        image.save(partial, "PNG", bits=bits, compress_level=1, compress_type=zlib.Z_RLE)
