"""The JSRT set's .IMG files: no header, 2048 × 2048, 12 bits in big-endian words, air high."""

from pathlib import Path

import numpy as np

from lungseg_monai.io.raster import Raster

_SIDE = 2048
_SPACING = 0.175
FILE_SIZE = 2 * _SIDE**2


def is_plausible(path: Path) -> bool:
    """Whether some rows hold 12-bit values that resemble the rows below them, as a picture's do."""
    rows = np.fromfile(path, ">u2", count=32 * _SIDE, offset=FILE_SIZE // 2).reshape(-1, _SIDE)
    step = np.abs(np.diff(rows.astype(np.float32), axis=0)).mean()
    return bool(rows.max() <= 2**12 and step < rows.std() / 2)


def read_shape(path: Path) -> tuple[int, int]:
    return _SIDE, _SIDE


def read_raster(path: Path, min_size: int | None) -> Raster:
    samples = np.fromfile(path, ">u2").reshape(_SIDE, _SIDE)
    return Raster(samples, (_SIDE, _SIDE), inverted=True, spacing=(_SPACING, _SPACING), spacing_source="JSRT")
