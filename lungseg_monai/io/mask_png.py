"""Masks as palette PNGs: visible in a viewer, and labels to a program."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np

from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.io.labels import as_labels

# Okabe and Ito's colours, which colour-blind people can tell apart.
_COLOURS = np.array([(230, 159, 0), (86, 180, 233), (204, 121, 167), (0, 158, 115)], dtype=np.uint8)
_SIGNATURE, _INDEXED_COLOUR = b"\x89PNG\r\n\x1a\n", 3


def write_mask_png(path: Path | str, labels: np.ndarray) -> None:
    """Write labels, in the layout of their film's file, with as few bits as they need.

    Pillow takes five times as long, which for a large DICOM film is more than reading it.
    """
    labels = as_labels(labels)
    highest = int(labels.max())
    bits = next(bits for bits in (1, 2, 4, 8) if highest < 2**bits)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", *labels.shape[::-1], bits, _INDEXED_COLOUR),
        b"PLTE": bytes(3) + np.resize(_COLOURS, (2**bits - 1, 3)).tobytes(),
        b"IDAT": bytes(imagecodecs.zlibng_encode(_scanlines(labels, bits).tobytes(), 1)),
        b"IEND": b"",
    }
    write_bytes(Path(path), _SIGNATURE + b"".join(_chunk(*chunk) for chunk in chunks.items()))


def _scanlines(labels: np.ndarray, bits: int) -> np.ndarray:
    """Return each row as a 0, for no filter, and its labels packed from the highest bit down."""
    together = 8 // bits
    if missing := -labels.shape[1] % together:
        labels = np.pad(labels, ((0, 0), (0, missing)))
    words = np.ascontiguousarray(labels).view(f"<u{together}")
    # One product moves each of a word's labels to its place in the word's highest byte.
    packed = words * words.dtype.type(sum(1 << n * (8 + bits) for n in range(together)))
    packed >>= 8 * together - 8
    lines = np.zeros((len(words), 1 + words.shape[1]), np.uint8)
    lines[:, 1:] = packed
    return lines


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
