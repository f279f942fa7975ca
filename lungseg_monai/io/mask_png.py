"""Masks as palette PNGs: visible in a viewer, and labels to a program."""

import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.io.labels import as_labels
from lungseg_monai.io.png_chunks import SIGNATURE, chunk
from lungseg_monai.processing.runs import Runs

# Okabe and Ito's colours, which colour-blind people can tell apart.
_COLOURS = np.array([(230, 159, 0), (86, 180, 233), (204, 121, 167), (0, 158, 115)], dtype=np.uint8)
_INDEXED_COLOUR = 3


def write_mask_png(path: Path | str, labels: np.ndarray | Runs) -> None:
    """Write labels, in the layout of their film's file, with as few bits as they need.

    Pillow takes many times as long, which for a large DICOM film is more than reading it.
    """
    runs = labels if isinstance(labels, Runs) else Runs.of(as_labels(labels))
    bits = next(bits for bits in (1, 2, 4, 8) if runs.labels.max(initial=0) < 2**bits)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", *runs.shape[::-1], bits, _INDEXED_COLOUR),
        b"PLTE": bytes(3) + np.resize(_COLOURS, (2**bits - 1, 3)).tobytes(),
        b"IDAT": bytes(imagecodecs.zlibng_encode(_scanlines(runs, bits).tobytes(), 1)),
        b"IEND": b"",
    }
    write_bytes(Path(path), SIGNATURE + b"".join(part for item in chunks.items() for part in chunk(*item)))


def _scanlines(runs: Runs, bits: int) -> np.ndarray:
    """Return each row as a 0, for no filter, and its labels packed from the highest bit down."""
    together, (height, width) = 8 // bits, runs.shape
    filled = runs.labels * np.uint8(255 // (2**bits - 1))  # a byte with the label in every place

    def next_byte(column: Any) -> Any:
        return 1 + (column + together - 1) // together

    # Each byte is filled with its first label, and then corrected from each edge within it onwards.
    shape = height, next_byte(width)
    lines = Runs(shape, runs.rows, next_byte(runs.starts), next_byte(runs.stops), filled).pixels()
    for correct, edges in ((np.add, runs.starts), (np.subtract, runs.stops)):
        places_left = -edges % together
        tails = filled & ((1 << bits * places_left) - 1).astype(np.uint8)
        correct.at(lines.ravel(), runs.rows * shape[1] + next_byte(edges) - 1, tails)
    return lines
